"""From a real recording to the decisions of the system's Go compiler. test_go_stacks.py has the rules one by one."""
import functools
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from support import compile_go, convert, fixup, go, perf_record, tool
from support.binaries import recording_of
from support.walks import disassemble

PROGRAM = """package main

type shape interface{ area(uint64) uint64 }
type square struct{ side uint64 }
type dot struct{}

// It has no frame, so a frame-pointer walk never shows who called it.
func (s *square) area(x uint64) uint64 { return ((x*x+s.side)*x + s.side) * (x >> 3) }
func (*dot) area(x uint64) uint64      { return x }

var shapes = []shape{&square{12345}, &dot{}}
var sink uint64

// Too large to be inlined without a profile.
func mix(x uint64) uint64 {
""" + "\tx ^= x<<13 + x>>7\n" * 20 + """    return x
}

//go:noinline
func work(s shape, rounds uint64) {
    for i := uint64(0); i < rounds; i++ {
        for j := 0; j < 4; j++ {
            sink += s.area(sink + i)
        }
        sink = mix(sink + i)
    }
}

func main() {
    work(shapes[0], 3000000)
    work(shapes[1], 10)
}
"""
# One identity for the normal and the stripped build lets either stand for the binary that was recorded.
SAME_ID = "-buildid=same -B 0x" + "5a" * 20
BUILDS = {"normal": [f"-ldflags={SAME_ID}"], "stripped": [f"-ldflags=-s -w {SAME_ID}"], "pie": ["-buildmode=pie"]}
MODES = {"fp": ["-g"], "dwarf": ["--call-graph", "dwarf,2048"]}
DECISIONS = ("PGO devirtualizing interface call s.area to (*square).area", "inlining call to mix")


def offset_in_work(text):
    return PROGRAM[PROGRAM.index("func work"):PROGRAM.index(text)].count("\n")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("program")
    return functools.cache(lambda build: compile_go(folder / build, PROGRAM, "-trimpath", *BUILDS[build]))


@pytest.fixture(scope="module")
def recorded(built):
    return functools.cache(lambda build, mode: perf_record(f"{built(build)}-{mode}.data", built(build), *MODES[mode]))


def preprofile(result):
    Path("cpu.pprof").write_bytes(result.output)
    go("tool", "preprofile", "-i", "cpu.pprof", "-o", "edges.txt")
    return Path("edges.txt").absolute()


def edges(result):
    """Weights by (caller, callee, the call's line within the caller), as the compiler reads them."""
    lines = preprofile(result).read_text().splitlines()[1:]
    return Counter({(caller, callee, int(numbers.split()[0])): int(numbers.split()[1])
                    for caller, callee, numbers in zip(lines[::3], lines[1::3], lines[2::3])})


def decisions(folder, *flags):
    said = tool("sh", "-c", 'exec "$@" 2>&1', "sh", Path(go("env", "GOROOT").strip(), "bin", "go"), "build", *flags,
                "-o", Path("optimized").absolute(), ".", cwd=folder,
                env={"GOCACHE": go("env", "GOCACHE").strip(), "GOFLAGS": "-buildvcs=false", "CGO_ENABLED": 0,
                     "GOPROXY": "off", "GOTOOLCHAIN": "local"})
    return tuple(decision for decision in DECISIONS if re.search(re.escape(decision) + "$", said, re.M))


def test_neither_decision_is_made_without_a_profile(built):
    assert decisions(built("normal").parent, "-gcflags=-m") == ()


@pytest.mark.parametrize("options", [[], ["--pgo", "go"]], ids=["plain", "pgo"])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("build", BUILDS)
def test_a_conversion_gets_both_decisions(built, recorded, build, mode, options):
    result = convert(*options, recorded(build, mode))
    assert (result.module(built(build))["symbols"], result.module(built(build))["problem"]) == ("go", None)
    # Unlike -pgo, this compiles only the main package again.
    profile = preprofile(result)
    assert decisions(built(build).parent, f"-gcflags=-m -pgoprofile={profile}") == DECISIONS


def test_go_build_takes_default_pgo(built, recorded):
    for name in ("main.go", "go.mod"):
        shutil.copy(built("stripped").parent / name, name)
    Path("default.pgo").write_bytes(convert("--pgo", "go", recorded("stripped", "fp")).output)
    assert decisions(Path.cwd(), "-gcflags=-m") == DECISIONS
    assert "-pgo=" in go("version", "-m", "optimized")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("build", BUILDS)
def test_hot_functions_have_their_one_true_caller(recorded, build, mode):
    found = edges(convert("--pgo", "go", recorded(build, mode)))
    assert {edge for edge in found if edge[1] in ("main.mix", "main.(*square).area")} == {
        ("main.work", "main.mix", offset_in_work("sink = mix")),
        ("main.work", "main.(*square).area", offset_in_work("sink += s.area"))}


def with_unknown_tables(program):
    future = Path(program.name)
    future.write_bytes(program.read_bytes().replace(b"\xf1\xff\xff\xff\0\0\1\x08", b"\xf2" + bytes(7)))
    return future


@pytest.mark.parametrize("mode", MODES)
def test_without_tables_calls_are_lost_but_none_is_false(built, recorded, mode):
    result = convert("--pgo", "go", "-b", with_unknown_tables(built("normal")), recorded("normal", mode))
    assert result.module(built("normal"))["symbols"] == "dwarf"
    found = {(caller, callee) for caller, callee, _ in edges(result) if callee.startswith("main.")}
    frameless = {("main.work", "main.mix"), ("main.work", "main.(*square).area")} if mode == "dwarf" else set()
    assert found - {("runtime.main", "main.main")} == {("main.main", "main.work"), *frameless}


def test_without_tables_preempting_a_frameless_function_gives_no_false_call(built):
    """Its leaf has no debug information, and passes its time to the preempted function, whose caller was skipped."""
    program = built("normal")
    code = disassemble(program)
    work, mix, glue = ([each.address for each in code if each.function == name]
                       for name in ("main.work", "main.mix", "runtime.asyncPreempt2.abi0"))
    after_call = next(following.address for call, following in zip(code, code[1:])
                      if (call.function, call.target) == ("main.main", work[0]))
    recording = recording_of(program, [])
    for address in work:
        recording.sample(address, [after_call])
    recording.sample(glue[0], [mix[5], after_call])
    found = edges(convert("--pgo", "go", "-b", with_unknown_tables(program), recording))
    assert {edge[:2] for edge in found} == {("main.main", "main.work")}


def test_a_raw_walk_has_the_false_edge(recorded):
    found = edges(convert("--raw-stacks", recorded("normal", "fp")))
    assert {caller for caller, callee, _ in found if callee == "main.(*square).area"} == {"main.main"}


@pytest.mark.parametrize("mode", MODES)
def test_stripped_and_unstripped_builds_give_the_same_edges(built, mode):
    assert ".symtab" not in tool("readelf", "-SW", built("stripped"))
    program = Path(shutil.copy(built("normal"), "app")).absolute()
    data = perf_record("perf.data", program, *MODES[mode])
    program.unlink()
    # Recent perf records no build id for Go's binaries, and then the file's name must be the recorded one.
    Path("other").mkdir()
    normal, stripped = (edges(convert("-b", shutil.copy(built(build), "other/app"), data))
                        for build in ("normal", "stripped"))
    assert normal["main.work", "main.mix", offset_in_work("sink = mix")] > 0
    assert stripped == normal


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("first_step", [[], ["--no-symbolize"]], ids=["symbolized", "unsymbolized"])
def test_two_steps_equal_one(recorded, mode, first_step):
    data = recorded("stripped", mode)
    assert edges(fixup("--pgo", "go", convert(*first_step, data).output)) == edges(convert("--pgo", "go", data))


def test_a_recording_without_call_chains_is_refused(built):
    data = perf_record("perf.data", built("normal"))
    assert "perf record" in convert("--pgo", "go", data, status=1).stderr
    assert "perf record" in fixup("--pgo", "go", convert(data).output, status=1).stderr
