"""--format bolt, judged by what BOLT makes of the file."""
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import compile_c, convert, fixup, need, perf_record, tool
from support.binaries import recording_of, symbol_addresses
from support.walks import disassemble, recorded_walks

# `rare` is cold, so GCC splits its callers. The likely side of the test in `step` is the one that hardly runs.
WORK = """
#include <stdio.h>
#define OUTLINE __attribute__((noinline))
volatile unsigned sink;
__thread unsigned calls;
OUTLINE __attribute__((cold)) void rare(unsigned x) { sink += x; }
OUTLINE static unsigned choose(unsigned x) {
    switch (x >> 8 & 7) {
    case 0: return x * 3 + sink;
    case 1: return x / (sink | 5);
    case 2: sink = x; return x + 11;
    case 3: return x ^ x >> 7;
    case 4: return x % (sink | 9) + x;
    case 5: sink ^= 1; return x - 1;
    default: return x * x + 1;
    }
}
OUTLINE unsigned step(unsigned x) {
    calls++;
    if (__builtin_expect(x % 1024 == 0, 1)) {
        sink += 7;
        sink *= 3;
    } else {
        x += x / (sink | 3);
        x += x / (sink | 7);
    }
    if (x % 4096 == 1) {
        rare(x);
        rare(x + sink);
    }
    return choose(x);
}
unsigned (*volatile pointer)(unsigned) = step;
OUTLINE void work(void) {
    unsigned x = 1;
    for (unsigned i = 0; i < 6000000; i++)
        x = pointer(x + i);
    printf("%u\\n", x);
}
"""
MAIN = "void work(void);\nint main(void) { work(); }\n"

SHAPES = """
#include <cstdio>
#include <map>
#include <memory>
#include <stdexcept>
#include <vector>
namespace {
struct Shape { virtual ~Shape() {} virtual unsigned area(unsigned x) const = 0; };
template <unsigned N> struct Polygon : Shape {
    __attribute__((noinline)) unsigned area(unsigned x) const override {
        if (x % 50021 == 0)
            throw std::runtime_error("flat");
        return x / (x % N + 1) + N;
    }
};
}
int main() {
    std::vector<std::unique_ptr<Shape>> shapes;
    shapes.emplace_back(new Polygon<3>);
    shapes.emplace_back(new Polygon<5>);
    std::map<unsigned, unsigned> seen;
    unsigned failures = 0;
    for (unsigned i = 0; i < 2000000; i++) {
        try {
            seen[shapes[i % 7 == 0]->area(i) % 64]++;
        } catch (const std::exception &) {
            failures++;
        }
    }
    std::printf("%u %u\\n", failures, seen[9]);
}
"""

WALKED = """
#define OUTLINE __attribute__((noinline, visibility("hidden")))
static volatile int sink;
OUTLINE void leaf(void) { if (sink) sink = 2; sink = 3; }
OUTLINE __attribute__((cold)) void rare(void) { sink = 4; }
OUTLINE static void middle(void) {
    sink = 5;
    while (sink) {
        if (sink > 6) leaf(); else sink = 7;
        if (sink == 8) { rare(); sink = 9; }
    }
    leaf();
}
void top(void) { if (sink) middle(); sink = 10; leaf(); sink = 11; }
"""
ARM64 = "--target=aarch64-linux-gnu", "-fuse-ld=lld"


@dataclass
class Function:
    """As BOLT has it once the profile is attached."""
    address: int
    count: int
    accuracy: float
    blocks: dict  # counts by offset
    edge_total: int


def parse_function(text):
    def field(name, default=None):
        match = re.search(rf"^  {name} *: ([\w.]+)", text, re.M)
        return match[1] if match else default

    # BOLT adds a block .LTC for each conditional jump to another symbol, and tells input offsets with -enable-bat.
    blocks = re.findall(r"^(?!\.LTC)\S.*\n(?:  \S.*\n)*?  Exec Count : (\d+)\n(?:  \S.*\n)*?  Input offset: (\w+)",
                        text, re.M)
    return Function(int(field("Address"), 16), int(field("Exec Count", 0)), float(field("Profile Acc", 0)),
                    {int(offset, 16): int(count) for count, offset in blocks},
                    sum(map(int, re.findall(r"mispreds: \d+, count: (\d+)\)", text))))


def edges_of(fdata):
    """(from, offset, to, offset, count), with None for a name outside the binary."""
    end = r"([01]) ((?:\\.|[^\\ ])+) ([0-9a-f]+)"
    for line in fdata.decode().splitlines():
        fields = re.fullmatch(rf"{end} {end} 0 ([1-9]\d*)", line).groups()
        source, target = (re.sub(r"\\(.)", r"\1", fields[i + 1]) if fields[i] == "1" else None for i in (0, 3))
        yield source, int(fields[2], 16), target, int(fields[5], 16), int(fields[6])


def bolt(binary, fdata):
    """Writes BINARY.bolt, and checks that BOLT took every function and edge. Returns its functions and its log."""
    Path("profile.fdata").write_bytes(fdata)
    log = tool(need("llvm-bolt-19", "llvm-bolt"), binary, "-o", f"{binary}.bolt", "-data=profile.fdata",
               "-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions", "-dyno-stats", "-print-cfg",
               "-enable-bat")
    assert not re.findall(r"BOLT-.*(?:invalid|stale).*", log)
    has_unknown_caller = any(edge[0] is None for edge in edges_of(fdata))
    assert re.findall(r"profile for (\d+) objects was ignored", log) == ["1"] * has_unknown_caller
    functions = {name: parse_function(text) for name, text in re.findall(
        r'^Binary Function "([^\n]*?)(?:\(\*\d+\))?" after building cfg(.*?)^End of Function', log, re.M | re.S)}
    entries = Counter()
    for source, _, target, offset, count in edges_of(fdata):
        entries[source] += 0
        entries[target] += 0 if offset else count
    for name in entries.keys() & functions.keys():
        assert (functions[name].count, functions[name].accuracy) == (entries[name], 100), name
    return functions, log


def assert_edges_arrived(fdata, functions, name):
    """BOLT keeps a jump in one block with the conditional branch before it, so has no edge between the two."""
    inside = sum(count for source, _, target, offset, count in edges_of(fdata)
                 if source == target == name and offset in functions[name].blocks)
    assert functions[name].edge_total >= inside > 0


def taken_branches(log):
    """Before and after."""
    return [int(count) for count in re.findall(r"(\d+) : taken branches", log)[-2:]]


def everywhere(binary):
    """A sample at each instruction, so that nearly every edge gets a count."""
    return recording_of(binary, [instruction.address for instruction in disassemble(binary)])


@pytest.mark.parametrize("compiler, flags", [("gcc", ["-no-pie", "-fno-pie"]), ("gcc", ["-pie", "-fpie"]),
                                             ("clang", ["-pie", "-fpie", "-fuse-ld=lld"])])
def test_a_program_takes_fewer_branches_and_still_works(compiler, flags):
    app = compile_c("app", WORK + MAIN, "-Wl,--emit-relocs", *flags, compiler=compiler)
    fdata = convert(perf_record("perf.data", app, "-g"), "--format", "bolt").output
    functions, log = bolt(app, fdata)
    for name in ("work", "step", "choose/1"):
        assert_edges_arrived(fdata, functions, name)
    assert {("work", "step"), ("step", "choose/1")} <= {(edge[0], edge[2]) for edge in edges_of(fdata)}
    assert int(re.findall(r"(\d+) : taken jump table branches", log)[-1]) > 0
    before, after = taken_branches(log)
    assert after < before
    assert tool(f"{app}.bolt") == tool(app)


def test_a_shared_library_through_a_stored_profile():
    library = compile_c("libwork.so", WORK, "-shared", "-fPIC", "-Wl,--emit-relocs")
    app = compile_c("app", MAIN, library)
    expected = tool(app)
    stored = convert(perf_record("perf.data", app, "-g")).output
    fdata = fixup(stored, "--format", "bolt", "-b", library).output
    functions, log = bolt(library, fdata)
    assert_edges_arrived(fdata, functions, "step")
    before, after = taken_branches(log)
    assert after < before
    Path(f"{library}.bolt").replace(library)
    assert tool(app) == expected


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp_with_exceptions(compiler):
    app = compile_c("app", SHAPES, "-Wl,--emit-relocs", compiler=compiler)
    fdata = convert(perf_record("perf.data", app, "-g"), "--format", "bolt").output
    functions, _ = bolt(app, fdata)
    assert functions["_ZNK12_GLOBAL__N_17PolygonILj3EE4areaEj/1"].count > 0
    assert_edges_arrived(fdata, functions, "main")
    assert tool(f"{app}.bolt") == tool(app)


@pytest.mark.parametrize("compiler, source, flags", [
    ("gcc", WORK + MAIN, ["-fcf-protection", "-fno-plt"]), ("gcc", WORK, ["-shared", "-fPIC"]),
    ("clang", WORK + MAIN, ["-Os"]), ("clang", WORK, ["-shared", "-fPIC"]), ("g++", SHAPES, []),
    ("clang++", SHAPES, [])], ids=lambda value: value if value in ("gcc", "clang", "g++", "clang++") else "")
def test_edges_all_over_the_code_fit_bolts_flow_graph(compiler, source, flags):
    app = compile_c("app", source, "-Wl,--emit-relocs", *flags, compiler=compiler)
    fdata = convert(everywhere(app), "--format", "bolt").output
    functions, _ = bolt(app, fdata)
    assert_edges_arrived(fdata, functions, "main" if source == SHAPES else "step")


@pytest.mark.parametrize("compiler, flags", [("gcc", []), ("clang", []), ("clang", ARM64)],
                         ids=["gcc", "clang", "arm64"])
def test_branch_records_give_bolt_the_true_count_of_every_block(compiler, flags):
    app = compile_c("app.so", WALKED, "-shared", "-fPIC", "-nostdlib", "-Wl,--emit-relocs", *flags, compiler=compiler)
    recording, truth = recorded_walks(app, "top")
    functions, _ = bolt(app, convert(recording, "--format", "bolt").output)
    assert {"top", "middle/1", "leaf/1", "rare/1"} <= functions.keys()
    assert ("middle.cold/1" in functions) == (compiler == "gcc")
    for name, function in functions.items():
        assert function.blocks == {offset: truth[function.address + offset] for offset in function.blocks}, name
        assert function.count == truth[function.address] > 0


def test_arm64_from_samples():
    app = compile_c("app.so", WALKED, "-shared", "-fPIC", "-nostdlib", "-Wl,--emit-relocs", *ARM64, compiler="clang")
    fdata = convert(everywhere(app), "--format", "bolt").output
    assert_edges_arrived(fdata, bolt(app, fdata)[0], "middle/1")


STATIC = "static volatile int sink;\n__attribute__((noinline)) static void twin(void) { sink = N; }\n" \
         "void callN(void) { twin(); sink = 0; }\n"


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_statics_of_one_name_in_files_of_one_name(linker):
    """lld puts the constant before the code, where it takes the first number."""
    sources = [STATIC.replace("N", str(n)) for n in range(3)] + ["__attribute__((used)) static const int twin = 1;"]
    for n, source in enumerate(sources):
        Path(str(n)).mkdir()
        compile_c(f"{n}/util.o", source, "-c")
    app = compile_c("app", "int main(void) {}", *(f"{n}/util.o" for n in range(4)), f"-fuse-ld={linker}",
                    "-Wl,--emit-relocs")
    twins = sorted(int(address, 16) for address in re.findall(r"(\w+) t twin", tool("nm", app)))
    functions, _ = bolt(app, convert(recording_of(app, [twins[1]] * 5 + [twins[2]] * 50), "--format", "bolt").output)
    counts = {function.address: function.count for function in functions.values()}
    assert 0 == counts.get(twins[0], 0) < counts[twins[1]] < counts[twins[2]]


def test_odd_names():
    app = compile_c("app", "void one(void) {}\nint two(void) { return 2; }\nint main(void) { return 3; }",
                    "-Wl,--emit-relocs")
    addresses = symbol_addresses(app)
    tool("objcopy", "--redefine-sym", "one=a b\\c", "--redefine-sym", "two=x 0 0 1\n1 main", app)
    result = convert(recording_of(app, [addresses["one"], addresses["two"]]), "--format", "bolt")
    assert {edge[2] for edge in edges_of(result.output)} == {"a b\\c"}
    assert result.report["samples"]["dropped"]["unsafe_name"] == 1
    assert bolt(app, result.output)[0]["a b\\c"].count > 0


@pytest.mark.parametrize("format", ["bolt", "order"])
class TestSymbolsAreAllThatIsNeeded:
    SOURCE = "int one(void) { return 1; }\nint two(void) { return 2; }\nint main(void) { return 3; }"

    def test_without_lines(self, format):
        app = compile_c("app", self.SOURCE, "-g0")
        addresses = symbol_addresses(app)
        tool("objcopy", "--strip-symbol=two", app)
        recording = recording_of(app, [addresses["one"]] * 19 + [addresses["two"]])
        result = convert(recording, "--format", format, "--min-symbolized", 95)
        assert (result.report["samples"]["written"], result.report["samples"]["dropped"]["no_symbol"]) == (19, 1)
        assert "1 dropped for lack of a symbol" in result.stderr and not re.search(r"\bline", result.stderr)
        refused = convert(recording, "--format", format, "--min-symbolized", 96, status=3)
        assert "95.00% of samples have a symbol" in refused.stderr

    def test_a_stripped_binary_takes_its_debug_file(self, format):
        app = compile_c("app", self.SOURCE)
        recording = recording_of(app, [symbol_addresses(app)["one"]])
        expected = convert(recording, "--format", format).output
        tool("objcopy", "--only-keep-debug", app, "symbols")
        tool("strip", app)
        assert "name an unstripped copy" in convert(recording, "--format", format, status=1).stderr
        assert convert(recording, "--format", format, "-b", "symbols").output == expected

    def test_two_binaries_are_not_mixed(self, format):
        apps = [compile_c(f"app{n}", self.SOURCE.replace("3", str(n))) for n in (4, 5)]
        recordings = [recording_of(app, [symbol_addresses(app)[name]] * count)
                      for app, name, count in zip(apps, ("one", "two"), (2, 1))]
        refused = convert(*recordings, "--format", format, "-b", apps[0], "-b", apps[1], status=1)
        assert re.search("describes one binary, but both .*app4 .* and .*app5 ", refused.stderr)
        busiest = convert(*recordings, "--format", format)
        assert b"one" in busiest.output and b"two" not in busiest.output and "were left out" in busiest.stderr
        named = convert(*recordings, "--format", format, "-b", apps[1]).output
        assert b"two" in named and b"one" not in named
