"""How often code ran, inferred from samples: real recordings of a program whose counts are known, and built ones."""
import random
import re
from pathlib import Path

import pytest

from support import compile_c, convert, fixup, need, perf_record, tool
from support.binaries import recording_of, symbol_addresses
from support.etl import app_trace, etl2pprof
from support.loaded_images import BASE, header_fields
from support.windows import clang_dll, line, pdb_id
from test_compiler_profiles import parse_llvm
from test_gcc_profiles import OUTLINED

SOURCE = """
#ifdef _WIN32
#define FUNCTION __declspec(dllexport) __attribute__((noinline)) unsigned
#else
#define FUNCTION __attribute__((noinline)) unsigned
#endif
#define ROUND(n) x = (x ^ x >> 13) * (2 * n + 0x9e3779b1u);
#define FOUR(n) ROUND(n) ROUND(n + 1) ROUND(n + 2) ROUND(n + 3)
#define MANY(n) FOUR(n) FOUR(n + 4) FOUR(n + 8) FOUR(n + 12)
volatile unsigned sink, other, never, rounds = 400;
FUNCTION slow(unsigned x) { // @slow
    for (unsigned i = 0; i < rounds; i++) {
        FOUR(0) // @loop
    }
    return x;
}
FUNCTION quick(unsigned x) { sink = x; MANY(20) return x; }
FUNCTION frequent(unsigned x) { sink = x; FOUR(40) FOUR(44) return x; }
FUNCTION lengthy(unsigned x) { sink = x; MANY(50) MANY(70) MANY(90) MANY(110) return x; }
unsigned (*volatile table[4])(unsigned) = {frequent, frequent, frequent, lengthy};
FUNCTION descend(unsigned x, unsigned depth) { // @descend
    MANY(130)
    if (depth)
        sink = descend(x, depth - 1); // @recursion
    return x;
}
FUNCTION finish(unsigned x) { sink = x; MANY(150) return x; }
FUNCTION wrapper(unsigned x) { // @wrapper
    return finish(x + 1); // @tail
}
FUNCTION choose(unsigned x, unsigned i) { // @choose
    MANY(170) // @before
    if (i % 4) {
        sink = x; MANY(190) // @often
    } else {
        MANY(210) other = x; // @seldom
    }
    if (never) {
        MANY(230) sink = x; other = x; // @cold
    }
    MANY(250) return x; // @after
}
int main(void) { // @main
    unsigned x = sink + 1;
    for (unsigned i = 0; i < 5000000; i++) {
        x = quick(x); // @call_quick
        x = table[i % 4](x); // @call_table
        x = choose(x, i);
        x = wrapper(x); // @call_wrapper
        if (i % 64 == 0) {
            x = slow(x); // @call_slow
            x = descend(x, 49); // @call_descend
            rounds = 144 + (x >> 23); // a fixed rhythm can lock on to the sampling timer
        }
    }
    sink = x;
    return 0;
}
"""
FLAGS = ("-fdebug-info-for-profiling", "-fno-unroll-loops", "-mno-omit-leaf-frame-pointer")


class Counts:
    def __init__(self, result):
        self.result = result
        self.heads, self.counts, self.targets = parse_llvm(result.output)

    @staticmethod
    def _at(table, function, mark):
        offset = str(line(SOURCE, mark) - line(SOURCE, function))
        return [value for key, value in table.items() if key[0] == function and key[1].split(".")[0] == offset]

    def line(self, function, mark):
        return max(self._at(self.counts, function, mark))

    def calls(self, function, mark):
        found, = self._at(self.targets, function, mark)
        return found


def counts_of(*args, **options):
    return Counts(convert("--format", "llvm", *args, **options))


def near(value, wanted, factor):
    return wanted / factor <= value <= wanted * factor


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return compile_c(tmp_path_factory.mktemp("inferred") / "app", SOURCE, *FLAGS, compiler="clang")


@pytest.fixture(scope="module")
def recording(app):
    return perf_record(app.with_name("perf.data"), app, "-g", frequency=20000)


@pytest.fixture(scope="module")
def real(recording):
    return counts_of(recording)


def test_branches_split_as_they_ran_and_add_up(real):
    before, often, seldom, after = (real.line("choose", mark) for mark in ("before", "often", "seldom", "after"))
    assert near(often / seldom, 3, 1.6)
    assert abs(often + seldom - before) <= 2 and before == after == real.heads["choose"]


def test_a_branch_that_never_ran_is_0(real):
    assert real.line("choose", "cold") == 0


def test_a_long_callee_is_not_taken_for_a_frequent_one(real):
    """It takes more time than the quick one, in a 64th of the calls."""
    assert real.calls("main", "call_quick")["quick"] > 15 * real.calls("main", "call_slow")["slow"]
    assert real.line("slow", "loop") > 50 * real.heads["slow"]


def test_recursion_is_counted_once_a_level(real):
    assert near(real.calls("descend", "recursion")["descend"] / real.heads["quick"], 49 / 64, 2)


def test_an_indirect_call_is_shared_by_calls_and_not_by_time(real):
    targets = real.calls("main", "call_table")
    assert set(targets) == {"frequent", "lengthy"}
    assert near(targets["frequent"] / targets["lengthy"], 3, 2.5)
    assert abs(sum(targets.values()) - real.line("main", "call_table")) <= 2


def test_a_tail_call_goes_through_its_wrapper(real):
    assert set(real.calls("main", "call_wrapper")) == {"wrapper"}
    assert set(real.calls("wrapper", "tail")) == {"finish"}


def test_entries_agree_with_calls(real):
    for name in ("quick", "frequent", "lengthy", "choose", "wrapper", "finish", "descend"):
        assert near(sum(targets.get(name, 0) for targets in real.targets.values()), real.heads[name], 1.15), name


def test_the_bytes_do_not_depend_on_threads(recording, real):
    assert all(counts_of(recording, "--jobs", jobs).result.output == real.result.output for jobs in (1, 7))


def test_a_merged_pprof_gives_the_same_counts(app, recording, real):
    Path("stored.pprof").write_bytes(convert(recording).output)
    merged = Counts(fixup("stored.pprof", "--format", "llvm", "-b", app))
    assert merged.counts.keys() == real.counts.keys() and merged.targets.keys() == real.targets.keys()
    assert {key: (count, merged.counts[key]) for key, count in real.counts.items()
            if abs(merged.counts[key] - count) > 2 + count / 50} == {}


def test_large_values_stay_within_clangs_branch_weights(app, recording, real):
    Path("stored.pprof").write_bytes(convert(recording).output)
    merged = Counts(fixup("--weight", "100000:stored.pprof", "--format", "llvm", "-b", app))
    assert 2**30 < max(merged.counts.values()) <= 2**31
    assert near(merged.line("choose", "often") / merged.line("choose", "seldom"),
                real.line("choose", "often") / real.line("choose", "seldom"), 1.05)


def test_entries_agree_with_two_calls_to_a_function_without_a_frame():
    app = compile_c("app", OUTLINED)
    counts = counts_of(perf_record("perf.data", app, "-g", frequency=20000))
    assert near(sum(targets.get("step", 0) for targets in counts.targets.values()), counts.heads["step"], 1.05)


def test_without_the_code_samples_stand_for_counts(app):
    recording = recording_of(app, [symbol_addresses(app)["quick"]] * 7, path="/missing/app")
    tool("objcopy", "--only-keep-debug", app, "app.debug")
    counts = counts_of(recording, "-b", "app.debug")
    assert list(counts.counts.values()) == [7]
    assert "stand for time" in counts.result.stderr


def addresses_by_mark(binary):
    """The instructions of each marked line, as LLVM's tools see them."""
    marks = {line(SOURCE, mark): mark for mark in re.findall(r"// @(\w+)", SOURCE)}
    addresses = re.findall(r"^ *([0-9a-f]+):", tool(need("llvm-objdump-19", "llvm-objdump"), "-d", binary), re.M)
    lines = tool(need("llvm-addr2line-19", "llvm-addr2line"), "-e", binary, *addresses).splitlines()
    found = {}
    for address, place in zip(addresses, lines, strict=True):
        found.setdefault(marks.get(int(re.search(r":(\d+)( .*)?$", place)[1])), []).append(int(address, 16))
    return found


def test_few_samples_leave_no_branch_at_0(app):
    counts = counts_of(recording_of(app, addresses_by_mark(app)["before"][5:7]))
    assert all(counts.line("choose", mark) > 0 for mark in ("often", "seldom", "cold", "after"))


def even_samples(binary):
    """What a processor would give whose instructions all take the same time."""
    marks = addresses_by_mark(binary)
    return [address for mark, runs in {"before": 8, "often": 6, "seldom": 2, "after": 8}.items()
            for address in marks[mark] * runs]


def assert_choose_is_counted(counts):
    assert near(counts.line("choose", "often") / counts.line("choose", "seldom"), 3, 1.2)
    assert counts.line("choose", "cold") == 0 and counts.heads["choose"] == counts.line("choose", "after")


def test_arm64():
    app = compile_c("app", SOURCE, *FLAGS, "--target=aarch64-linux-gnu", "-nostdlib", "-static", "-fuse-ld=lld",
                    "-Wl,-e,main", compiler="clang")
    assert_choose_is_counted(counts_of(recording_of(app, even_samples(app))))


def test_a_windows_trace():
    image = clang_dll("app.dll", SOURCE)
    trace = app_trace()
    trace.image(r"C:\bin\app.dll", BASE, pdb=("app.pdb", pdb_id(image)), **header_fields(image))
    for address in even_samples(image):
        trace.sample(BASE + (address & 0xfffff))
    assert_choose_is_counted(Counts(etl2pprof(trace, "--format", "llvm", "-b", image)))


def maze(blocks, reach):
    """A function in which each block may jump to any within `reach`."""
    pick = random.Random(1).randint
    body = "".join(f".loc 1 {i + 2}\n.L{i}: inc %eax; jz .L{pick(max(i - reach, 0), min(i + reach, blocks - 1))}\n"
                   for i in range(blocks))
    Path("maze.c").write_text('int main(void) { __asm__ volatile("' + body.replace("%", "%%").replace("\n", "\\n")
                              + '" ::: "eax"); }')
    return compile_c("maze", Path("maze.c"))


@pytest.mark.parametrize("reach", [3, 5000], ids=["orderly", "tangled"])
def test_a_large_function_is_counted_whatever_its_shape(reach):
    app = maze(5000, reach)
    code = [int(address, 16) for address in re.findall(r"(\w+):\t.*\tinc", tool("objdump", "--disassemble=main", app))]
    counts = counts_of(recording_of(app, code[:2500] * 4 + code[2500:] * 1)).counts
    first, second = (sum(counts["main", str(i)] for i in half) for half in (range(100, 2400), range(2600, 4900)))
    assert near(first / second, 4, 1.5)
