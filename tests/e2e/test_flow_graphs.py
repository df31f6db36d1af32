"""Flow graphs, against the compilers' assembly and objdump."""
import collections
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from support import switches
from support.tools import BUILD, compile_c, tool
from test_compiler_profiles import CLANG_SUFFIXES

pytestmark = pytest.mark.linux_only("the program that prints graphs is not shipped")


def graphs(*files):
    """The functions by name, each with the printed rows of each kind."""
    functions = []
    for line in tool(BUILD / "tests" / "print_graphs", *files).splitlines():
        kind, *fields = line.split()
        if kind == "function":
            functions.append(SimpleNamespace(part=[], block=[], instruction=[], edge=[], call=[]))
        else:
            getattr(functions[-1], kind).append(fields)
    return {f.part[0][-1] + "'" * int(f.part[0][2]): f for f in functions}


def table_sizes(function):
    return sorted(collections.Counter(source for source, _, kind in function.edge if kind == "table").values())


def exits(function):
    return [kind for _, kind in function.block]


def small_tables(target):
    """Newer releases of Clang give a table on arm64 only to larger switches."""
    if "aarch64" not in target or int(tool("clang", "-dumpversion").partition(".")[0]) < 18:
        return []
    return ["-mllvm", "-aarch64-min-jump-table-entries=4"]


def check_switches(functions):
    assert table_sizes(functions["checked"]) == [9]
    assert set(table_sizes(functions["interpret"])) == {21}
    assert set(table_sizes(functions["after"])) == {7, 8}
    assert set(table_sizes(functions["threaded"])) == {4}
    for name in "checked", "interpret", "after", "threaded":
        assert "unknown" not in exits(functions[name])


@pytest.mark.parametrize("target, compiler, flag", [
    *((target, "clang", flag) for target in switches.TARGETS for flag in ("-O2", "-Os")),
    *((switches.TARGETS[0], compiler, flag) for flag in ("-fpie", "-fno-pie")
      for compiler in ("gcc", *(f"clang{suffix}" for suffix in CLANG_SUFFIXES)))])
def test_tables_and_calls(target, compiler, flag):
    program = switches.build(target, flag, *small_tables(target), compiler=compiler)
    functions = graphs(program)
    check_switches(functions)
    assert [call[1:] for call in functions["tail"].call] == [["tail", "direct", "work"]]
    assert [call[1:] for call in functions["through"].call] == [["tail", "indirect", "?"]]
    guarded = functions["guarded"]
    assert exits(guarded).count("never") == [call[-1] for call in guarded.call].count("die") > 0
    starts = set(re.findall(r"^ *(\w+):", tool("llvm-objdump", "-d", program), re.M))
    assert {row[0] for row in functions["interpret"].instruction} <= starts


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_unoptimized_tables(compiler):
    program = switches.build(switches.TARGETS[0], "-O0", "-fjump-tables", compiler=compiler)  # GCC 16 must be asked
    assert table_sizes(graphs(program)["checked"]) == [9]


@pytest.mark.parametrize("target", ["x86_64", "aarch64"])
def test_names_from_a_pdb(target):
    Path("a.c").write_text(switches.SOURCE)
    tool("clang", f"--target={target}-windows-msvc", "-O2", "-g", *small_tables(target), "-c", "a.c", "-o", "a.obj")
    tool("lld-link", "/debug", "/entry:start", "/subsystem:console", "/nodefaultlib", "/out:a.exe", "a.obj")
    check_switches(graphs("a.exe"))


def test_cold_parts_of_static_namesakes():
    for folder in "a", "b":
        Path(folder).mkdir()
        Path(folder, "util.c").write_text(f"""
            #include <stdlib.h>
            __attribute__((noinline)) static int step(int x) {{ if (x == 7) abort(); return rand() + x; }}
            int {folder}(int x) {{ return step(x) + 1; }}""")
    functions = graphs(compile_c("program", "int main(void) { return 0; }", "a/util.c", "b/util.c"))
    for name in "step", "step'":
        function = functions[name]
        assert [part[-2:] for part in function.part] == [["util.c", "step"], ["util.c", "step.cold"]]
        assert function.part[1][0] in [target for _, target, _ in function.edge]
        assert sorted(exits(function)) == ["never", "none", "return"]


def test_a_library_may_have_its_own_terminate():
    source = "void terminate(void);\nint stop(void) { terminate(); return 1; }"
    assert exits(graphs(compile_c("a.so", source, "-shared", "-fPIC"))["stop"]) == ["return"]


def test_two_level_table_among_the_code():
    """MSVC's layout: RVAs and then their indexes, inside the function's extent."""
    Path("a.s").write_text("""
        .globl start
        start: cmp $5, %ecx; ja 3f; lea __ImageBase(%rip), %rdx
        movzbl indexes@IMGREL(%rdx,%rcx), %eax; mov cases@IMGREL(%rdx,%rax,4), %ecx; add %rdx, %rcx; jmp *%rcx
        one: mov $1, %eax; ret
        two: mov $2, %eax; ret
        3: other: xor %eax, %eax; ret
        .p2align 2
        cases: .rva one, two, other
        indexes: .byte 0, 2, 1, 1, 2, 0""")
    tool("clang", "--target=x86_64-windows-msvc", "-c", "a.s", "-o", "a.obj")
    tool("lld-link", "/debug", "/entry:start", "/subsystem:console", "/nodefaultlib", "/out:a.exe", "a.obj")
    function = graphs("a.exe")["start"]
    assert table_sizes(function) == [3]
    assert len(function.instruction) == 13


def test_function_of_100000_blocks():
    Path("big.s").write_text("""
        .globl main; .type main, @function
        main: lea table(%rip), %rbx; movslq (%rbx,%rdi,4), %rax; add %rbx, %rax; jmp *%rax
        """ + "".join(f".L{i}: inc %eax; ret\n" for i in range(100000)) + """
        .size main, . - main
        .section .rodata
        table:""" + "".join(f".long .L{i} - table\n" for i in range(100000)))
    assert table_sizes(graphs(compile_c("big", Path("big.s"), "-g0"))["main"]) == [100000]
