"""gperftools' CPU, heap and growth profiles, for which pprof is the reference."""
import gzip
import math
import struct
from pathlib import Path

import pytest

from support import Profile, compile_c, corpus, fixup, go_pprof, need, tool

MAPS = "00400000-00500000 r-xp 00001000 08:01 42   {}\n00600000-00700000 rw-p 00000000 00:00 0    [heap]\n"

PROGRAM = """
#include <stdlib.h>
#include <time.h>

void *volatile kept;

void spin(void)
{
    while (clock() < CLOCKS_PER_SEC / 4)
        for (volatile int i = 0; i < 1000000; i++) {}
}

void hoard(void)
{
    for (int i = 0; i < 10; i++)
        kept = malloc(100000);
}

int main(void)
{
    hoard();
    spin();
}
"""


def cpu_profile(word, records, path="/missing/app"):
    words = [0, 3, 0, 10000, 0, *(n for count, *stack in records for n in (count, len(stack), *stack)), 0, 1, 0]
    return struct.pack(f"{word[0]}{len(words)}{word[1]}", *words) + MAPS.format(path).encode()


def as_pprof_reads(path):
    go_pprof(path, "-proto", "-output=reference.pprof")
    return Profile.load("reference.pprof")


@pytest.mark.parametrize("kind,totals", [
    ("cpu", {"samples/count": 712, "cpu/nanoseconds": 7120000000}),
    ("heap", {"objects/count": 41063, "space/bytes": 80935293}),
    ("growth", {"objects/count": 85, "space/bytes": 178257920})])
def test_corpus(kind, totals):
    data = corpus("gperftools", f"cppbench.{kind}").read_bytes()
    result = fixup(data)
    assert {name: result.profile.total(name) for name in result.profile.columns} == totals
    assert result.report["inputs"][0]["format"] == ("gperftools-cpu" if kind == "cpu" else "gperftools-heap")
    text = data.rindex(struct.pack("<3Q", 0, 1, 0)) if kind == "cpu" else 0
    for variant in (data[:text] + data[text:].replace(b"\n", b"\r\n"),
                    data[:text] + data[text:].replace(b"\n", b"\r"), gzip.compress(data)):
        assert fixup("-", stdin=variant).output == result.output


@pytest.mark.parametrize("kind", ["cpu", "heap", "growth"])
def test_stacks_agree_with_pprof(kind):
    path = corpus("gperftools", f"cppbench.{kind}")
    ours, reference = fixup(path).profile, as_pprof_reads(path)
    assert ours.places(1) == reference.places(1)
    assert (ours.period_type, ours.period) == (reference.period_type, reference.period)


@pytest.mark.parametrize("word", ["<I", "<Q", ">I", ">Q"])
@pytest.mark.parametrize("path", ["/missing/my app", r"C:\Program Files\Äpp\app.exe"])
def test_cpu_profiles(word, path):
    profile = fixup(cpu_profile(word, [(5, 0x400010, 0x400021), (2, 0x400030, 0x400041)], path)).profile
    assert profile.places() == {((path, 0x1010), (path, 0x1020)): 5, ((path, 0x1030), (path, 0x1040)): 2}
    assert profile.total("cpu/nanoseconds") == 70000000


def test_cut_cpu_profile_keeps_what_is_sound():
    data = cpu_profile("<Q", [(5, 0x400010, 0x400021), (2, 0x400030, 0x400041)])[:12 * 8]
    result = fixup(data)
    assert result.profile.total() == 5 and result.report["inputs"][0]["damaged"]
    fixup(data, "--strict", status=3)


def test_sampled_heap_from_windows():
    path = r"D:\My Programs\app.exe"
    text = ("heap profile: 2: 2048 [2: 2048] @ heap_v2/524288\n2: 2048 [2: 2048] @ 0x400011 0x400021\n\n"
            "MAPPED_LIBRARIES:\n" + MAPS.format(path))
    profile = fixup(text.replace("\n", "\r\n").encode()).profile
    assert profile.places("space/bytes") == {((path, 0x1010), (path, 0x1020)): int(2048 / -math.expm1(-1024 / 524288))}


def test_heap_is_not_passed_off_as_cpu():
    error = fixup(corpus("gperftools", "cppbench.heap"), "--sample-type", "samples/count", status=1).stderr
    assert "space/bytes" in error


def linked_with(library):
    need("google-pprof")
    return compile_c("app", PROGRAM, "-O0", "-Wl,--no-as-needed", f"-l{library}")


def test_fresh_cpu_profile():
    tool(linked_with("profiler"), env={"CPUPROFILE": "cpu.prof"})
    profile = fixup("cpu.prof").profile
    assert profile.total() == as_pprof_reads("cpu.prof").total()
    in_spin = [sample for sample in profile.samples if sample.functions[:2] == ("spin", "main")]
    assert sum(sample.values[0] for sample in in_spin) > profile.total() / 2
    assert all(sample.frames[0].start_line == 7 and sample.frames[1].line == 22 for sample in in_spin)


def test_fresh_heap_profile():
    tool(linked_with("tcmalloc"), env={"HEAPPROFILE": Path("app").absolute()})
    profile, reference = fixup("app.0001.heap").profile, as_pprof_reads("app.0001.heap")
    assert {name: profile.total(name) for name in profile.columns} == {
        name: reference.total(name) for name in reference.columns}
    lines = profile.tally(lambda sample: tuple((frame.function, frame.line) for frame in sample.frames[:2]), -1)
    assert lines[("hoard", 16), ("main", 21)] == 1000000
