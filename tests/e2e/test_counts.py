"""The gates, the summary and the report describe what is written."""
import random
import re
import shutil
import struct
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from support import compile_c, convert, fixup, perf_record
from support.chance import EVEN_PERIODS
from support.flame_page import samples_in_flamegraph
from support.pprof import Frame, Location, Mapping, Profile
from support.pprof_writer import Row, encode, simple
from support.tools import compile_go

# The leaf pushes no frame, so a frame-pointer walk skips its caller.
PROGRAM = """
#include <stdlib.h>
__attribute__((noinline)) unsigned leaf(unsigned x) { for (int i = 0; i < 1000; i++) x = x * x + 7; return x; }
__attribute__((noinline)) unsigned middle(unsigned x) { return leaf(x) + 1; }
volatile unsigned sink;
int main(int c, char **v) { for (long i = atol(v[1]); i; i--) sink = middle(sink); }
"""
GO_PROGRAM = """package main
var sink uint32
//go:noinline
func leaf(x uint32) uint32 { for i := 0; i < 1000; i++ { x = x*x + 7 }; return x }
func main() { for i := 0; i < 60000; i++ { sink = leaf(sink) } }
"""


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    folder = tmp_path_factory.mktemp("counts")
    load, service = compile_c(folder / "load", PROGRAM), compile_c(folder / "service", PROGRAM, "-O1")
    go = compile_go(folder / "gopher", GO_PROGRAM)

    def record(name, script):
        return perf_record(folder / name, ["sh", "-c", script], "-g", EVEN_PERIODS, event="cpu-clock:u")

    return SimpleNamespace(service=service, go=go, alone=record("alone.data", f"{load} 50000"),
                           mixed=record("mixed.data", f"{load} 150000; {service} 20000; {go}"))


def dropped(result):
    return {reason: count for reason, count in result.report["samples"]["dropped"].items() if count}


def contributions(result):
    return [entry["samples_written"] for entry in result.report["inputs"]]


@pytest.mark.parametrize("format", ["llvm", "gcc"])
def test_a_compilers_profile_counts_only_its_program(real, format):
    whole = convert(real.mixed)
    leaves = [(sample.locations[0], sample.values[0]) for sample in whole.profile.samples]
    own = sum(count for leaf, count in leaves if leaf.path == str(real.service) and leaf.frames and leaf.frames[0].line)
    options = real.mixed, "--format", format, "-b", real.service
    result = convert(*options, "--min-samples", own)
    assert result.report["samples"]["written"] == own and contributions(result) == [own]
    assert f": {own} samples in" in result.stderr and "outside the program" in result.stderr
    assert [entry["path"] for entry in result.report["modules"]] == [str(real.service)]
    assert 0 < sum(result.report["callers"].values()) <= own
    assert f"{own} samples of {real.service}" in convert(*options, "--min-samples", own + 1, status=3).stderr


def test_skipped_callers_are_of_the_samples_written(real):
    assert convert(real.mixed, "--pgo", "go").report["callers"] == convert(real.mixed, "-p", "gopher").report["callers"]


def test_an_input_without_the_program_fails_strict(real):
    options = real.alone, real.mixed, "--format", "llvm", "-b", real.service
    result = convert(*options)
    assert contributions(result) == [0, result.report["samples"]["written"]]
    assert f"{real.alone}: none of the samples" in result.stderr
    assert f"{real.alone} contributes no samples" in convert(*options, "--strict", status=3).stderr


@pytest.mark.parametrize("content", [b"", b"some notes\n"])
def test_a_skipped_file_is_reported_and_fails_strict(real, content):
    Path("all").mkdir()
    Path("all/a.pprof").write_bytes(convert(real.alone).output)
    Path("all/b.data").write_bytes(content)
    assert convert("all").report["inputs"][1] == {"path": "all/b.data", "format": None, "damaged": False,
                                                  "samples_written": 0, "skipped": "no recording or profile"}
    assert "all/b.data was skipped" in convert("all", "--no-symbolize", "--strict", status=3).stderr


def test_a_link_in_a_folder_does_not_count_a_recording_twice(real):
    for folder in "all", "links":
        Path(folder).mkdir()
    shutil.copy(real.alone, "all/m.data")
    for link in "all/a", "all/z", "links/a", "links/b":
        Path(link).symlink_to("../all/m.data")
    once = convert(real.alone).profile.total()
    for inputs in ["all"], ["links"], ["links", "all"], ["links", "all/m.data"]:
        assert contributions(convert(*inputs)) == [once]
    assert contributions(convert("all/m.data", "all/a")) == [once, once]


def test_min_symbolized_says_that_callers_are_missing(real):
    profile = convert(real.mixed, "-p", "gopher").profile
    cut = [Row(sample.locations[:1], sample.values) for sample in profile.samples]
    result = fixup(encode([*profile.samples, *cut]), "--pgo", "go", "--min-symbolized", 90, status=3)
    assert float(re.search(r"callers are missing in ([\d.]+)%", result.stderr).group(1)) > 40


APP, LIBRARY = (Mapping(f"/missing/{name}", f"{n:02x}" * 20, n << 32, (n + 1) << 32, 0, True, True, True, True)
                for n, name in enumerate(["app", "libother.so"], 1))
CALL_OFFSET = 1000


def location(number, name, start=10, line=None, mapping=APP):
    """Each has a line of its own, since of a line's instructions a compiler's profile holds only the busiest."""
    frame = Frame(name, name, "a.go", start, 11 + number if line is None else line, 0)
    return Location(mapping, mapping.start + 16 * number, (frame,))


LEAVES = {**{location(n, f"f{n % 3}"): "written" for n in range(8)},
          location(8, "g", line=0): "no_line", location(9, "h", start=0): "no_start_line",
          location(10, "#i"): "unsafe_name", location(11, "j", mapping=LIBRARY): "outside_program"}
CALLERS = [location(CALL_OFFSET + n, f"caller{n}") for n in range(3)]
GOOD_LEAF = next(iter(LEAVES))


def test_samples_that_a_format_cannot_hold_are_dropped_with_the_reason():
    profile = encode([Row((leaf,), (1, 10)) for leaf in LEAVES])
    result = fixup(profile, "--format", "llvm")
    assert dropped(result) == {"no_line": 1, "no_start_line": 1, "unsafe_name": 1, "outside_program": 1}
    assert "1 dropped for lack of a start line" in result.stderr
    fixup(profile, "--format", "llvm", "--min-symbolized", 95, status=3)


def test_a_format_of_one_column_drops_other_events():
    result = fixup(simple({"a": (3, 4), "b": (0, 5)}, ("cycles_sample/count", "faults_sample/count"),
                          default_sample_type="cycles_sample"), "--format", "folded")
    assert (result.output, dropped(result), contributions(result)) == (b"a 3\n", {"no_value": 9}, [3])


def samples_in_folded(data):
    return sum(int(line.rsplit(b" ", 1)[1]) for line in data.splitlines())


def samples_in_llvm(data):
    """The count of a call's line is an estimate, and no sample."""
    return sum(int(count) for offset, count in re.findall(rb"(?m)^ (\d+): (\d+)", data) if int(offset) < CALL_OFFSET)


def samples_in_gcc(data):
    """Of version 2, without inlined functions."""
    position = 20

    def take(layout):
        nonlocal position
        position += struct.calcsize("<" + layout)
        return struct.unpack("<" + layout, data[position - struct.calcsize("<" + layout):position])

    for _ in range(take("I")[0]):
        take(f"{take('I')[0]}s")
    total = 0
    for _ in range(take("8xI")[0]):
        for _ in range(take("12xI4x")[0]):
            place, targets, count = take("IIQ")
            take("IQQ" * targets)
            total += count if place >> 16 < CALL_OFFSET else 0
    return total


DECODERS = {"pprof": lambda data: Profile(data).total(), "folded": samples_in_folded,
            "flamegraph": samples_in_flamegraph, "llvm": samples_in_llvm, "gcc": samples_in_gcc}


def random_profile(chance):
    def row(leaf, depth, pid, count):
        return Row((leaf, *chance.choices(CALLERS, k=depth)), (count, count * 10), (("pid", pid, "pid"),))

    # The first row outlasts every option, so that there is always something to write.
    return [row(GOOD_LEAF, 1, 1, 500)] + [
        row(chance.choice(list(LEAVES)), chance.randrange(4), chance.randrange(3), chance.randrange(1, 30))
        for _ in range(chance.randrange(25))]


def check_counts(result, format):
    written = result.report["samples"]["written"]
    assert DECODERS[format](result.output) == written == sum(contributions(result))
    assert re.search(rf": {written} samples? in ", result.stderr)
    assert sum(result.report["callers"].values()) <= written


def some_of(chance, *options):
    return [word for option in options if chance.random() < 0.3 for word in option.split()]


@pytest.mark.parametrize("seed", range(100))
def test_random_profiles_decode_to_the_reported_count(seed):
    chance, format = random.Random(seed), list(DECODERS)[seed % len(DECODERS)]
    for_compiler = format in ("llvm", "gcc")
    inputs = [random_profile(chance) for _ in range(chance.randrange(1, 5))]
    options = some_of(chance, "--pid 1", "--no-idle", "--trim 5", "--max-depth 2", "--jobs 1",
                      *([] if for_compiler else ["--pgo go"]))
    result = fixup(*map(encode, inputs), "--format", format, *options, *["--gcc-version", 12] * (format == "gcc"))
    check_counts(result, format)
    if "--trim" in options or "--pgo" in options:
        return
    pids = {1} if "--pid" in options else {1, 2} if "--no-idle" in options else {0, 1, 2}
    fates = [Counter() for _ in inputs]
    for rows, counts in zip(inputs, fates):
        for row in rows:
            if row.all_labels[0][1] in pids:
                fate = LEAVES[row.locations[0]]
                is_held = not for_compiler or (fate, format) == ("unsafe_name", "gcc")
                counts["written" if is_held else fate] += row.values[0]
    assert contributions(result) == [counts.pop("written") for counts in fates]
    assert dropped(result).items() >= sum(fates, Counter()).items()


@pytest.mark.parametrize("seed", range(18))
def test_real_recordings_decode_to_the_reported_count(real, seed):
    chance, format = random.Random(seed), ["pprof", "folded", "flamegraph"][seed % 3]
    inputs = [real.mixed, *chance.choices([real.mixed, real.alone], k=chance.randrange(3))]
    choice = chance.choice(["", "--pgo go", "-p service", "--group-by process", "--no-symbolize"])
    options = some_of(chance, "--trim 5", "--max-depth 2", "--jobs 1")
    check_counts(convert(*inputs, "--format", format, *choice.split(), *options), format)
