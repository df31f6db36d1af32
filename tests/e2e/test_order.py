"""--format order, judged by where linkers then put the functions."""
import re
from pathlib import Path

import pytest

from support import compile_c, convert, fixup, need, perf_record, tool
from support.binaries import recording_of, symbol_addresses
from support.etl import Trace, etl2pprof
from support.walks import disassemble, recorded_walks
from support.windows import clang_dll, link_dll, pdb_id, profile_of

# Two chains of calls, scattered among functions that never run. Each callee is busier than its caller.
CHAINS = """
#define OUTLINE __attribute__((noinline))
#define IDLE(n) OUTLINE void idle##n(void) { sink = n; }
volatile int sink;
IDLE(1)
OUTLINE void parse_leaf(void) { sink = 11; }
IDLE(2)
OUTLINE void draw_leaf(void) { sink = 12; }
IDLE(3)
OUTLINE static void parse_middle(void) { parse_leaf(); sink = 13; }
IDLE(4)
OUTLINE void draw(void) { draw_leaf(); sink = 14; }
IDLE(5)
OUTLINE void parse(void) { parse_middle(); sink = 15; }
"""
MAIN = "int main(void) { parse(); draw(); }\n"
SAMPLES = {"parse": 10, "parse_middle": 20, "parse_leaf": 40, "draw": 30, "draw_leaf": 90}
EXPECTED = ["draw", "draw_leaf", "parse", "parse_middle", "parse_leaf"]


def sampled(binary, samples):
    """That many samples at each instruction of those functions, up to their first return."""
    addresses, done = [], set()
    for instruction in disassemble(binary):
        if instruction.function not in done:
            addresses += [instruction.address] * samples.get(instruction.function, 0)
        if instruction.mnemonic.startswith("ret"):
            done.add(instruction.function)
    return addresses


def order_of(*args):
    Path("app.order").write_bytes(convert(*args, "--format", "order").output)
    return Path("app.order").read_text().splitlines()


def functions_by_address(binary):
    return re.findall(r" [tTW] (.*)", tool("nm", "-n", binary))


def relink_with_lld(source, *flags, compiler="gcc"):
    """lld warns of a name that it cannot find or order, or that is there twice."""
    return compile_c("ordered", source, "-ffunction-sections", "-fuse-ld=lld", *flags,
                     "-Wl,--symbol-ordering-file=app.order,--fatal-warnings", compiler=compiler)


def assert_laid_out(names, order):
    start = names.index(order[0])
    assert names[start:start + len(order)] == order


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_callees_follow_their_callers_and_the_hotter_chain_is_first(compiler):
    app = compile_c("app", CHAINS + MAIN, compiler=compiler)
    assert order_of(recording_of(app, sampled(app, SAMPLES))) == EXPECTED
    assert_laid_out(functions_by_address(relink_with_lld(CHAINS + MAIN, compiler=compiler)), EXPECTED)


def test_gold_takes_the_names_as_sections():
    app = compile_c("app", CHAINS + MAIN)
    order_of(recording_of(app, sampled(app, SAMPLES)))
    Path("app.sections").write_text(tool("sed", "s/^/.text*./", "app.order"))
    need("ld.gold")
    ordered = compile_c("ordered", CHAINS + MAIN, "-ffunction-sections", "-fuse-ld=gold",
                        "-Wl,--section-ordering-file=app.sections")
    assert_laid_out(functions_by_address(ordered), EXPECTED)


def test_a_callee_without_samples_is_listed():
    app = compile_c("app", CHAINS + MAIN)
    assert order_of(recording_of(app, sampled(app, {"draw": 30}))) == ["draw", "draw_leaf"]


def test_a_large_lukewarm_caller_does_not_come_between_hot_functions():
    source = CHAINS.replace("draw_leaf(); sink = 14;", 'draw_leaf(); if (sink) __asm__(".fill 9000, 1, 0xf8");') + MAIN
    app = compile_c("app", source)
    addresses = sampled(app, {**SAMPLES, "draw": 0}) + [symbol_addresses(app)["draw"]] * 10
    assert order_of(recording_of(app, addresses)) == ["draw_leaf", "parse", "parse_middle", "parse_leaf", "draw"]


def test_branch_records_clones_and_cold_parts():
    source = """
    #define OUTLINE __attribute__((noinline))
    static volatile int sink;
    OUTLINE static void scale(int by) { sink *= by; }
    OUTLINE __attribute__((cold)) static void rare(void) { sink = 1; }
    void idle(void) { sink = 2; }
    void top(void) { scale(7); if (sink) { rare(); sink = 3; } scale(7); sink = 4; }
    """
    flags = "-O3", "-shared", "-fPIC", "-nostdlib"
    order = order_of(recorded_walks(compile_c("app.so", source, *flags), "top")[0])
    assert order[0] == "top" and sorted(order) == ["rare", "scale.constprop.0", "top", "top.cold"]
    assert_laid_out(functions_by_address(relink_with_lld(source, *flags)), order)


def test_statics_of_one_name_are_listed_once():
    source = "static volatile int sink;\n__attribute__((noinline)) static void twin(void) { sink = 1; }\n" \
             "void NAME(void) { twin(); sink = 0; }\n"
    other = compile_c("other.o", source.replace("NAME", "other"), "-c", "-ffunction-sections")
    source = source.replace("NAME", "own") + "int main(void) {}"
    app = compile_c("app", source, other)
    twins = [int(address, 16) for address in re.findall(r"(\w+) t twin", tool("nm", app))]
    assert order_of(recording_of(app, twins)) == ["twin"]
    assert_laid_out(functions_by_address(relink_with_lld(source, other)), ["twin", "twin"])


@pytest.mark.parametrize("name", ["#draw", "draw\nidle1", "draw\r", " draw", "draw "])
def test_a_name_that_a_linker_would_misread_is_dropped(name):
    app = compile_c("app", CHAINS + MAIN)
    addresses = symbol_addresses(app)
    tool("objcopy", "--redefine-sym", f"draw_leaf={name}", app)
    result = convert(recording_of(app, [addresses["draw_leaf"], addresses["parse_leaf"]]), "--format", "order")
    assert (result.output, result.report["samples"]["dropped"]["unsafe_name"]) == (b"parse_leaf\n", 1)


def test_a_real_recording_of_cpp():
    source = """
    volatile unsigned sink = 3;
    template <int N> __attribute__((noinline)) unsigned mix(unsigned x) { return x / sink + x % sink + N; }
    void idle() { sink = 1; }
    namespace { __attribute__((noinline)) unsigned turn(unsigned x) { return mix<1>(x) / sink + x; } }
    int main() { for (unsigned i = 0, x = 1; i < 10000000; i++) x = turn(x + i); }
    """
    order = order_of(perf_record("perf.data", compile_c("app", source, compiler="clang++"), "-g"))
    assert {"_ZN12_GLOBAL__N_14turnEj", "_Z3mixILi1EEjj"} <= set(order) and "_Z4idlev" not in order
    ordered = relink_with_lld(source, compiler="clang++")
    assert_laid_out(functions_by_address(ordered), order)
    tool(ordered)


def functions_in_map(path):
    """RVAs by name, in the order of a map in link.exe's format."""
    found = re.findall(r"^ 0001:\w+ +(\S+) +0000000180(\w{6})", Path(path).read_text(), re.M)
    return {name: int(rva, 16) for name, rva in sorted(found, key=lambda entry: entry[1])}


@pytest.mark.parametrize("suffix, spelling", [(".c", "{}"), (".cc", "?{}@@YAXXZ")])
def test_windows_image_from_a_trace(suffix, spelling):
    base, source = 0x7ff600000000, CHAINS if suffix == ".c" else CHAINS.replace("static ", "")
    image = clang_dll("app.dll", source, suffix=suffix, link=("/debug", "/map:app.map"),
                      flags=("-g", "-gcodeview", "-ffunction-sections"))
    trace = Trace()
    trace.process("app.exe")
    trace.thread()
    trace.image(r"C:\app\app.dll", base, pdb=("app.pdb", pdb_id(image)))
    rvas = functions_in_map("app.map")
    for name, count in SAMPLES.items():
        for _ in range(count):
            trace.sample(base + rvas[spelling.format(name)], [])
    Path("app.order").write_bytes(etl2pprof(trace, "--format", "order", "-b", image).output)
    expected = [spelling.format(name) for name in EXPECTED]
    assert Path("app.order").read_text().splitlines() == expected
    assert "BOLT takes only ELF" in etl2pprof(trace, "--format", "bolt", "-b", image, status=1).stderr
    link_dll(image, "/order:@app.order", "/opt:noref", "/map:ordered.map", "/WX")
    assert list(functions_in_map("ordered.map"))[:len(expected)] == expected


def test_code_that_msvc_moved_away_counts_for_its_function():
    """Only a chained entry in .pdata ties it to the function."""
    Path("a.s").write_text("""
        .globl outer, inner
        outer: test %ecx, %ecx; jne .Lmoved; ret
        .Lend:
        inner: inc %eax; ret
        .Lmoved: call inner; ret
        .Lmoved_end:
        .section .xdata, "dr"; .p2align 2
        .Lplain: .long 1
        .Lchained: .long 0x21; .rva outer, .Lend, .Lplain
        .section .pdata, "dr"; .p2align 2
        .rva outer, .Lend, .Lplain, .Lmoved, .Lmoved_end, .Lchained""")
    tool("clang", "--target=x86_64-windows-msvc", "-c", "a.s", "-o", "a.obj")
    tool("lld-link", "/dll", "/noentry", "/debug", "/nodefaultlib", "/out:a.dll", "a.obj")
    inner, moved = 0x1005, 0x1008
    result = fixup(profile_of((Path("a.dll").absolute(), "", [moved] * 5 + [inner] * 9)), "--format", "order",
                   "-b", "a.dll")
    assert (result.output, result.report["samples"]["written"]) == (b"outer\ninner\n", 14)
