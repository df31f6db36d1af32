"""A program without a C library that has jump tables, tail calls and a call that does not return."""
from pathlib import Path

from .tools import need, tool

TARGETS = ["x86_64-linux-gnu", "aarch64-linux-gnu", "x86_64-windows-gnu", "aarch64-windows-gnu"]


def cases(count, body):
    return "\n".join(f"case {i}: {body.format(i=i, n=i * i + 3)}" for i in range(count))


SOURCE = f"""
#define APART __attribute__((noinline))
#define UNIQUE(n) __asm__ volatile("/* " #n " */") /* keeps cases from being merged */
volatile int sink[64];
APART int work(int x) {{ return sink[x & 63] + 1; }}
APART __attribute__((noreturn)) void die(int x) {{ for (;;) sink[0] = x; }}
APART int tail(int x) {{ return work(x + 1); }}
APART int through(int (**f)(int), int x) {{ return f[x](x); }}
APART int guarded(int x) {{ if (x == 5) die(1); if (x == 9) die(work(x)); return work(x) + 2; }}
APART int checked(int x) {{ switch (x) {{ {cases(9, "sink[{i}] = {n}; return work({n}) * {n};")} }} return 0; }}
APART int interpret(const unsigned char *p, int a) {{
    for (;;) switch (*p++) {{
        {cases(20, "a = work(a + {n}) ^ sink[{i}]; break;")}
        case 20: return a;
        default: __builtin_unreachable();
    }}
}}
APART int after(int x, int y) {{
    switch (x) {{ {cases(7, "sink[{i}] += y * {n}; break;")} default: __builtin_unreachable(); }}
    switch (y) {{ {cases(8, "sink[{i}] ^= x + {n}; UNIQUE({i}); break;")} default: __builtin_unreachable(); }}
    return x;
}}
APART int threaded(const unsigned char *p, int a) {{
    static const void *const labels[] = {{&&add, &&call, &&store, &&end}};
    goto *labels[*p++];
    add: a += sink[1]; goto *labels[*p++];
    call: a = work(a); goto *labels[*p++];
    store: sink[2] = a; goto *labels[*p++];
    end: return a;
}}
APART static int own(void) {{ return sink[3]; }}
int start(void) {{ return own(); }}
"""


def build(target, *flags, compiler="clang"):
    """Also writes the compiler's assembly beside the program."""
    output = Path(f"switches-{target}.exe").absolute()
    source, assembly = output.with_suffix(".c"), output.with_suffix(".s")
    source.write_text(SOURCE)
    is_windows = "windows" in target
    options = [f"--target={target}"] if "clang" in compiler else []
    tool(compiler, *options, "-O2", "-fno-stack-protector", *flags, "-S", "-o", assembly, source)
    need("ld.lld")
    linking = [] if is_windows else ["-no-pie" if "-fno-pie" in flags else "-pie"]
    tool("clang", f"--target={target}", "-fuse-ld=lld", "-nostdlib", "-Wl,-e,start", *linking, "-o", output, assembly)
    return output
