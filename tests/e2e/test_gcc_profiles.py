"""--format gcc: what each release of GCC makes of a real recording, and how the release is chosen."""
import functools
import gzip
import re
import struct
from pathlib import Path

import pytest

from support import compile_c, convert, fixup, need, perf_record, run, tool
from support.binaries import recording_of, symbol_addresses
from support.tools import CACHE
from support.windows import line
from test_compiler_profiles import without_code

# A block is known in GCC's dumps by the number that it adds. The hot one of a pair is the one that GCC would guess to
# be the rarer, and its divisions draw the samples.
BLOCKS = """
#define HOT(pair) x = x / three / three / three + 700##pair##001
#define COLD(pair) sink = x = x % three + 700##pair##000
#define INLINE inline __attribute__((always_inline))
volatile unsigned sink, mode = 7, three = 3;
"""
# GCC 12 has one count for a line, so it cannot tell these pairs apart.
PAIRS_ON_ONE_LINE = {1, 5}

# `late` is too large for the early inliner, and its call has a discriminator.
C_PROGRAM = BLOCKS + """
static INLINE unsigned early(unsigned x) {
    if (mode == 7)
        HOT(2);
    else
        COLD(2);
    return x;
}
static unsigned late(unsigned x) {
    if (mode == 7)
        HOT(3);
    else
        COLD(3);
    sink = x * 3, sink = x * 5, sink = x * 7, sink = x * 11;
    return x;
}
__attribute__((noinline)) unsigned work(unsigned x) {
    for (int i = 0; i < 3000000; i++) {
        if (mode == 7) HOT(1); else COLD(1);
        if (mode != 7) sink = x; else x = late(early(x));
    }
    return x;
}
int main(void) {
    sink = work(sink + 1);
    return 0;
}
"""

# GCC gives the functions of an anonymous namespace no linkage name.
CPP_PROGRAM = BLOCKS + """
namespace geo {
struct Unit {};
template <class T> struct Shared {
    static T late(T x) {
        if (mode == 7)
            HOT(2);
        else
            COLD(2);
        sink = x * 3, sink = x * 5;
        return x;
    }
};
}
namespace {
template <class T> struct Box {
    template <class U> INLINE T step(T x) {
        if (mode == 7)
            HOT(3);
        else
            COLD(3);
        return mode ? geo::Shared<T>::late(x) : 0;
    }
    INLINE T operator<<(T x) {
        if (mode == 7)
            HOT(4);
        else
            COLD(4);
        if (mode == 7) HOT(5); else COLD(5);
        return x;
    }
};
__attribute__((noinline)) unsigned work(unsigned x) {
    Box<unsigned> box;
    for (int i = 0; i < 2000000; i++) {
        if (mode == 7) HOT(1); else COLD(1);
        if (mode != 7) sink = x; else x = box << box.step<geo::Unit>(x);
    }
    return x;
}
}
int main() {
    sink = work(sink + 1);
}
"""

# `step` is too large to be inlined without a profile.
OUTLINED = """
#define ROUND(n) x = (x ^ x >> 13) * (2 * n + 0x9e3779b1u);
#define FOUR(n) ROUND(n) ROUND(n + 1) ROUND(n + 2) ROUND(n + 3)
volatile unsigned sink, never, three = 3;
unsigned step(unsigned x) {
    FOUR(0) FOUR(4)
    return x;
}
__attribute__((noinline)) unsigned work(unsigned x) {
    for (int i = 0; i < 6000000; i++) {
        if (never)
            sink = step(x + 1) / never;
        sink = x += x / three;
        x = step(x); // @call_step
    }
    return x;
}
int main(void) {
    sink = work(sink + 1);
    return 0;
}
"""

VECTORIZED = """
unsigned a[4096], b[4096];
__attribute__((noinline)) void work(int n) {
    for (int i = 0; i < n; i++)
        a[i] = a[i] * b[i] + 7001001;
}
int main(int count, char **arguments) {
    for (int i = 0; i < 100000; i++)
        work(4096 * count);
    return 0;
}
"""

SMALL = """
volatile int sink;
int main(void) {
    if (sink) __asm__ volatile("one: nop"); else __asm__ volatile("other: nop; nop");
    __asm__ volatile("last: nop");
    return 0;
}
"""

every_release = pytest.mark.parametrize("release", [12, 13, 14, 15, 16, "system"])


def gcc(release, driver="gcc"):
    """The distribution's compiler of that release, or else conda-forge's."""
    if release == "system":
        return need(driver)
    return need(f"{driver}-{release}", *map(str, CACHE.glob(f"gcc-{release}/bin/*-linux-gnu-{driver}")))


@functools.lru_cache(maxsize=None)
def major_version(compiler):
    return int(tool(compiler, "-dumpversion").split(".")[0])


def record_profile(compiler, source, *flags):
    binary = compile_c("app", source, *flags, compiler=compiler)
    run("--format", "gcc", "-o", "app.afdo", perf_record("perf.data", binary, "-g", frequency=20000))
    return Path("app.afdo").absolute()


def block_counts(compiler, source, profile):
    """The count that the profile gave each numbered block. GCC's own guesses are left out."""
    compile_c("app.o", source, "-c", f"-fauto-profile={profile}", "-fdump-ipa-afdo-blocks-details=dump",
              compiler=compiler)
    counts = {}
    for block in re.split(r";; +basic block \d+, loop depth \d+", Path("dump").read_text()):
        count = re.match(r", count (\d+) \(auto FDO", block)
        for number in re.findall(r"\+ (700\d00[01]);", block.split("succ:")[0]) if count else []:
            counts[int(number)] = max(int(count.group(1)), counts.get(int(number), 0))
    return counts


@every_release
def test_a_vectorized_and_unrolled_loop_has_a_count(release):
    compiler = gcc(release)
    counts = block_counts(compiler, VECTORIZED, record_profile(compiler, VECTORIZED, "-O3", "-funroll-loops"))
    assert counts.get(7001001, 0) >= 20


@every_release
@pytest.mark.parametrize("driver, source, pairs", [("gcc", C_PROGRAM, 3), ("g++", CPP_PROGRAM, 5)], ids=["c", "c++"])
def test_hot_blocks_have_counts_and_cold_ones_are_colder(release, driver, source, pairs):
    compiler = gcc(release, driver)
    counts = block_counts(compiler, source, record_profile(compiler, source))
    for pair in range(1, pairs + 1):
        hot, cold = (counts.get(7000000 + pair * 1000 + is_hot, 0) for is_hot in (1, 0))
        assert hot > max(counts.values()) / 10, (pair, counts)
        if major_version(compiler) > 12 or pair not in PAIRS_ON_ONE_LINE:
            assert hot > cold, (pair, counts)


@every_release
def test_a_hot_call_is_inlined(release):
    compiler = gcc(release)
    profile = record_profile(compiler, OUTLINED)

    def inlined_steps(path):
        notes = path.with_suffix(".notes")
        compile_c("app.o", OUTLINED, "-c", f"-fauto-profile={path}", f"-fopt-info-inline-optimized={notes}",
                  compiler=compiler)
        return {int(number) for number in re.findall(r":(\d+):\d+: optimized: +Inlin\w+ step/", notes.read_text())}

    # The flag alone turns optimizations on, so the control is a profile of other functions.
    unrelated = Path("unrelated").absolute()
    unrelated.write_bytes(profile.read_bytes().replace(b"work", b"WORK").replace(b"step", b"STEP"))
    assert inlined_steps(unrelated) == set()
    assert line(OUTLINED, "call_step") in inlined_steps(profile)


def small_recording(compiler, *flags, signed=None, samples=(3, 2, 1)):
    """SMALL, sampled at its three labels. `signed` replaces the start of the compiler's name in the DWARF."""
    binary = compile_c("small", SMALL, *flags, compiler=compiler)
    if signed:
        data, count = re.subn(rb"GNU C\d\d \d\d\.", signed, binary.read_bytes())
        assert count and len(data) == binary.stat().st_size
        binary.write_bytes(data)
    symbols = symbol_addresses(binary)
    labels = zip(("one", "other", "last"), samples)
    return recording_of(binary, [symbols[label] for label, count in labels for _ in range(count)])


def for_gcc(*args, command=convert, **options):
    return command("--format", "gcc", *args, **options)


def file_version(result):
    return struct.unpack_from("=I", result.output, 4)[0]


@every_release
@pytest.mark.parametrize("flags", [(), ("-gsplit-dwarf",), ("-flto",)], ids=["plain", "split", "lto"])
def test_the_default_is_the_release_that_built_the_program(release, flags):
    compiler = gcc(release)
    recording = small_recording(compiler, *flags)
    result = for_gcc(recording)
    assert "GCC" not in result.stderr
    assert result.output == for_gcc("--gcc-version", tool(compiler, "-dumpfullversion").strip(), recording).output
    assert file_version(result) == (3 if major_version(compiler) >= 16 else 2)


@pytest.mark.parametrize("release, of_library, version", [(12, 16, 2), (16, 12, 3)])
def test_the_release_behind_most_of_the_sampled_code_is_chosen(release, of_library, version):
    library = compile_c("library.o", "int helper(int x) { return x * 3; }", "-c", compiler=gcc(of_library))
    recording = small_recording(gcc(release), "-no-pie", library)
    recording.sample(symbol_addresses("small")["helper"])
    assert file_version(for_gcc(recording)) == version


@pytest.mark.parametrize("release", [12, 14, 16])
@pytest.mark.parametrize("options", [(), ("--no-symbolize",)])
def test_a_stored_pprof_gives_what_its_recording_gives(release, options):
    recording = small_recording(gcc(release))
    expected, stored = for_gcc(recording).output, convert(*options, recording).output
    assert for_gcc(stored, command=fixup).output == expected
    Path("small").rename("moved")
    assert for_gcc("-b", "moved", stored, command=fixup).output == expected


def test_gcc_12_needs_no_binary_beside_a_stored_pprof():
    recording = small_recording(gcc(12))
    stored = convert(recording).output
    expected = for_gcc(*without_code(Path("small")), recording).output
    Path("small.debug").unlink()
    result = for_gcc(stored, command=fixup)
    assert result.output == expected and "assumed" not in result.stderr


def test_a_later_gcc_is_refused_a_profile_without_discriminators():
    stored = convert(small_recording(gcc(14))).output
    Path("small").unlink()
    assert re.search("GCC 14 .* discriminators .* --binary", for_gcc(stored, command=fixup, status=1).stderr)


@pytest.mark.parametrize("key", [b'"other_thing":14', b'"gcc_version":-1', b'"gcc_version":""'])
def test_a_stored_pprof_without_a_usable_release_opens(key):
    stored = gzip.decompress(convert(small_recording(gcc(14))).output).replace(b'"gcc_version":14', key)
    assert "assumed" not in for_gcc(stored, command=fixup).stderr
    Path("small").unlink()
    assert "GCC 12 is assumed" in for_gcc(stored, command=fixup).stderr


@pytest.mark.parametrize("signed, warning, version", [
    (b"GNU C17 31.", "GCC 31 is newer than any that is known", 3),
    (b"GNU C17 11.", "built by GCC 11, which is older", 2),
    (b"GNU AS 142.", "GCC 12 is assumed", 2),
    (b"clang v 19.", "GCC 12 is assumed", 2)])
def test_an_unknown_compiler_gets_a_warning(signed, warning, version):
    result = for_gcc(small_recording(gcc("system"), signed=signed))
    assert any(warning in text for text in result.report["warnings"])
    assert file_version(result) == version


def test_the_option_overrides_the_program():
    recording = small_recording(gcc(12))
    known, newer = (for_gcc("--gcc-version", version, recording) for version in (16, 31))
    assert file_version(known) == 3 and known.output == newer.output
    assert "built by GCC 12, whose discriminators" in known.stderr
    assert "newer than any" in newer.stderr and "newer than any" not in known.stderr


@pytest.mark.parametrize("version", ["", "0", "11", "-14", "x", "14x", "14.", "14..2", "14.x", "1400", "9" * 30])
def test_a_senseless_version_is_a_usage_error(version):
    assert "--gcc-version" in for_gcc(f"--gcc-version={version}", "perf.data", status=2).stderr


def test_a_version_goes_with_no_other_format():
    assert "--format gcc" in convert("--gcc-version", 14, "perf.data", status=2).stderr


def test_the_summary_gives_gcc_16_its_threshold_for_hot_code():
    recording = small_recording(gcc(16), samples=(900, 95, 5))
    profile = for_gcc(*without_code(Path("small")), recording).output
    total, largest, _, counts, functions, percentiles = struct.unpack_from("=6q", profile, 16)
    assert (total, largest, counts, functions, percentiles) == (1000, 900, 3, 1, 16)
    Path("small.afdo").write_bytes(profile)
    for permille, threshold in [(900, 899), (990, 94), (999, 4)]:
        tool(gcc(16), "-O2", "-g", "-S", "small.c", "-fauto-profile=small.afdo", "-fdump-ipa-afdo_offline=dump",
             f"--param=hot-bb-count-ws-permille={permille}")
        assert f"Unscaled hot count threshold {threshold}\n" in Path("dump").read_text()
