"""--against, --refit and --min-fit on small programs. `scripts/bench fit` does the same on real ones."""
import functools
import re
from collections import Counter

import pytest

from support import compile_c, compile_go, convert, fixup, go, need, perf_record, run
from support.afdo import Afdo
from support.pprof import Frame, Location
from support.pprof_writer import Row, encode
from test_compiler_profiles import CLANG_FLAGS, CLANG_SUFFIXES, parse_llvm

STIR = "\tx ^= x<<13 + x>>7\n" * 20  # too large to be inlined without a profile
GO_PROGRAM = """package main

import ("os"; "runtime/pprof")

type shape interface{ area(uint64) uint64 }
type square struct{ side uint64 }

func (s square) area(x uint64) uint64 {
""" + STIR + """    return x + s.side
}

var shapes = []shape{square{12345}}
var sink uint64
var never bool
var hook func(uint64) uint64

func mix(x uint64) uint64 {
""" + STIR + """    return x
}

//go:noinline
func work(s shape) {
    // A
    for i := uint64(0); i < 12000000; i++ {
        sink += s.area(sink + i)
        // B
        sink = mix(sink + i)
        sink = hook(sink)
    }
}

//go:noinline
func install() {
    // C
    hook = func(x uint64) uint64 {
        return mix(x) + 1
    }
}

func main() {
    out, _ := os.Create(os.Args[1])
    pprof.StartCPUProfile(out)
    install()
    work(shapes[0])
    pprof.StopCPUProfile()
}
"""
GO_EDITED = (GO_PROGRAM.replace("// A", "\n\n\n").replace("// B", "\n\n").replace("mix", "blend")
             .replace("// C", "if never { hook = func(x uint64) uint64 { return x } }"))
OLD_CALLS = {("main.work", "main.square.area", 3), ("main.work", "main.mix", 5), ("main.install.func1", "main.mix", 1)}
NEW_CALLS = {("main.work", "main.square.area", 6), ("main.work", "main.blend", 10),
             ("main.install.func2", "main.blend", 1)}


def go_calls(profile, folder):
    """As the compiler reads them."""
    (folder / "calls.pprof").write_bytes(profile)
    rows = go("tool", "preprofile", "-i", folder / "calls.pprof").splitlines()[1:]
    return Counter({(caller, callee, int(numbers.split()[0])): int(numbers.split()[1])
                    for caller, callee, numbers in zip(rows[::3], rows[1::3], rows[2::3])})


def go_decisions(profile, folder, source):
    """Builds `guided`. Only the main package gets the profile, which spares rebuilding the standard library."""
    (folder / "guide.pprof").write_bytes(profile)
    guide = folder / f"guide{len(list(folder.glob('guide*')))}.txt"
    go("tool", "preprofile", "-i", folder / "guide.pprof", "-o", guide)
    compile_go(folder / "guided", source, f"-gcflags=-pgoprofile={guide}")
    (folder / "imports").write_text(go("list", "-export", "-deps", "-f", "packagefile {{.ImportPath}}={{.Export}}",
                                       "os", "runtime/pprof", cwd=folder).replace("packagefile unsafe=\n", ""))
    log = go("tool", "compile", "-p", "main", "-importcfg", "imports", f"-pgoprofile={guide}", "-m", "main.go",
             cwd=folder)
    return set(re.findall(r"main.go:(\d+):\d+: (PGO devirtualizing interface|inlining call to blend)", log))


@pytest.fixture(scope="module")
def old_go(tmp_path_factory):
    """Profiles by their origin. The program is gone afterwards."""
    folder = tmp_path_factory.mktemp("old-go")
    binary = compile_go(folder / "app", GO_PROGRAM)
    data = perf_record(folder / "perf.data", [binary, folder / "own.pprof"], "--call-graph", "dwarf,512",
                       frequency=2000)
    profiles = {"perf": convert("--pgo", "go", data).output, "own": (folder / "own.pprof").read_bytes()}
    binary.unlink()
    return profiles


@pytest.mark.parametrize("origin", ["perf", "own"])
def test_a_go_profile_fits_the_same_source(old_go, origin, tmp_path):
    binary = compile_go(tmp_path / "new", "\n\n" + GO_PROGRAM, "-ldflags=-s -w")
    result = fixup(old_go[origin], "--against", binary, "--refit", "--min-fit", "95")
    assert result.report["fit"]["read"] > 0.95
    assert go_calls(result.output, tmp_path) == go_calls(old_go[origin], tmp_path)


@pytest.mark.parametrize("origin, target", [("perf", {}), ("own", {}), ("perf", {"GOOS": "windows"})])
def test_refit_follows_moved_lines_a_rename_and_a_renumbered_closure(old_go, origin, target, tmp_path):
    binary = compile_go(tmp_path / "new", GO_EDITED, "-ldflags=-s -w", env=target)
    result = fixup(old_go[origin], "--against", binary, "--refit")
    before, after = go_calls(old_go[origin], tmp_path), go_calls(result.output, tmp_path)
    assert OLD_CALLS <= set(before) and NEW_CALLS <= set(after) and not OLD_CALLS & set(after)
    assert sum(before.values()) == sum(after.values())
    assert result.report["fit"]["read"] < 0.15 and result.report["fit"]["written"] > 0.85


def test_the_gate_fails_and_names_the_heaviest_calls(old_go, tmp_path):
    binary = compile_go(tmp_path / "new", GO_PROGRAM.replace("// B", "\n\n\n"))
    result = fixup(old_go["perf"], "--against", binary, "--min-fit", "90", status=3)
    fit, calls = result.report["fit"], go_calls(old_go["perf"], tmp_path)
    lost = fit["lost"][0]
    assert (lost["caller"], lost["callee"], lost["offset"], lost["reason"]) == ("main.work", "main.mix", 5, "moved")
    moved = sum(weight for (caller, _, offset), weight in calls.items() if caller == "main.work" and offset > 4)
    assert fit["read"] == fit["written"] == pytest.approx(1 - moved / sum(calls.values()), abs=0.02)
    assert "main.work+5 -> main.mix: moved" in result.stderr and "--min-fit" in result.report["error"]
    assert fixup(old_go["perf"], "--against", binary, "--min-fit", "90", "--refit").report["fit"]["written"] > 0.98


def test_the_compiler_decides_as_before_and_its_build_fits_too(old_go, tmp_path):
    refitted = fixup(old_go["perf"], "--against", compile_go(tmp_path / "new", GO_EDITED), "--refit").output
    assert not go_decisions(old_go["perf"], tmp_path, GO_EDITED)
    line = GO_EDITED.split("\n").index("        sink += s.area(sink + i)") + 1
    assert go_decisions(refitted, tmp_path, GO_EDITED) >= {(str(line), "PGO devirtualizing interface"),
                                                           (str(line + 4), "inlining call to blend")}
    assert fixup(refitted, "--against", tmp_path / "guided").report["fit"]["read"] > 0.98
    again = fixup(old_go["perf"], "--against", tmp_path / "guided", "--refit").output
    assert NEW_CALLS <= set(go_calls(again, tmp_path))


def test_a_call_with_two_likely_places_is_left_alone(old_go, tmp_path):
    source = GO_PROGRAM.replace("return mix(x) + 1", "if never {\nreturn mix(x)\n}\nreturn mix(x) + 1")
    result = fixup(old_go["perf"], "--against", compile_go(tmp_path / "new", source), "--refit")
    assert ("main.install.func1", "main.mix", 1) in go_calls(result.output, tmp_path)
    assert [result.report["fit"]["lost"][0][key] for key in ("caller", "reason")] == ["main.install.func1", "in doubt"]


def test_a_function_with_two_likely_successors_keeps_its_name(old_go, tmp_path):
    twin = "func twin(x uint64) uint64 {\n" + STIR + "    return x\n}\n\n"
    source = (GO_PROGRAM.replace("mix(sink + i)", "mix(twin(sink + i))").replace("func mix", twin + "func mix")
              .replace("mix", "blend"))
    result = fixup(old_go["perf"], "--against", compile_go(tmp_path / "new", source), "--refit")
    assert OLD_CALLS <= set(go_calls(result.output, tmp_path))
    assert result.report["fit"]["lost"][0]["reason"] == "callee not found"


def calls_profile(*stacks):
    """From stacks of (function, offset), leaf first, in main.go."""
    return encode([Row(tuple(Location(None, 0, (Frame(name, name, "main.go", 10, 10 + offset, 0),))
                             for name, offset in stack), (1, 1)) for stack in stacks])


def test_a_deleted_function_is_not_followed_to_a_cold_neighbour(tmp_path):
    source = ("package main\n//go:noinline\nfunc complain(x int) {\nprintln(x)\nprintln(x)\n}\n"
              "func main() {\ncomplain(1)\n}\n")
    old = calls_profile([("main.sum", 1), ("main.main", 1)], [("main.sum", 2), ("main.main", 1)])
    fit = fixup(old, "--against", compile_go(tmp_path / "new", source), "--refit").report["fit"]
    assert fit["written"] == 0 and fit["lost"][0]["callee"] == "main.sum"


def test_a_deferred_call_does_not_hold_an_interface_call(tmp_path):
    source = ("package main\nimport \"os\"\nvar out interface{ Sync() error } = os.Stdout\n"
              "func main() {\ndefer os.Stdin.Close()\nif out.Sync() != nil {\nreturn\n}\nprintln()\n}\n")
    old = calls_profile([("os.(*File).Sync", 1), ("main.main", 3)])
    result = fixup(old, "--against", compile_go(tmp_path / "new", source), "--refit")
    assert result.report["fit"]["read"] == 0


def test_a_skipped_caller_is_no_lost_call(tmp_path):
    """Either closure may have called mix, so the skipped one cannot be recovered."""
    source = ("package main\nvar sink uint64\nfunc mix(x uint64) uint64 {\n" + STIR + "return x\n}\n"
              "var hooks = []func(uint64) uint64{\nfunc(x uint64) uint64 { return mix(x) + 1 },\n"
              "func(x uint64) uint64 { return mix(x) + 2 }}\n"
              "func main() {\nfor i := 0; i < 20000000; i++ {\nsink = hooks[i&1](sink)\n}\n}\n")
    binary = compile_go(tmp_path / "app", source)
    result = convert(perf_record(tmp_path / "perf.data", [binary], "-g", frequency=2000), "--against", binary)
    assert "lack their caller" in result.stderr and result.report["fit"]["read"] > 0.95


C_PROGRAM = """volatile unsigned sink, three = 3;
static inline unsigned mix(unsigned x)
{
    // A
    x ^= x >> 13;
    sink = x / three;
    return x * 0x9e3779b1u + 1;
}
__attribute__((noinline)) unsigned divide(unsigned x)
{
    sink += x / three;
    return mix(x % three + x);
}
unsigned (*volatile step)(unsigned) = divide;
__attribute__((noinline)) unsigned work(unsigned x)
{
    // B
    for (int i = 0; i < 6000000; i++) {
        x = step(x) + 1;
        // C
        x += mix(x + 5);
        sink = divide(x);
    }
    return x;
}
int main(void)
{
    return work(sink) == 1;
}
"""
C_EDITED = C_PROGRAM.replace("// A", "\n").replace("// B", "\n\n").replace("// C", "\n\n\n").replace("divide", "share")
C_COMPILERS = {"llvm": (f"clang{CLANG_SUFFIXES[-1]}", CLANG_FLAGS), "gcc": ("gcc", ())}


@pytest.fixture(scope="module")
def old_c(tmp_path_factory):
    @functools.lru_cache(maxsize=None)
    def recording(format_name):
        compiler, flags = C_COMPILERS[format_name]
        folder = tmp_path_factory.mktemp("old-c")
        return perf_record(folder / "perf.data", compile_c(folder / "app", C_PROGRAM, *flags, compiler=need(compiler)),
                           "-g")
    return recording


def new_c(format_name, output, source, *more):
    compiler, flags = C_COMPILERS[format_name]
    return compile_c(output, source, *flags, *more, compiler=need(compiler))


@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize("format_name", C_COMPILERS)
def test_a_c_profile_is_refitted(old_c, format_name, is_stored, tmp_path):
    source = old_c(format_name)
    if is_stored:
        source = tmp_path / "stored.pprof"
        source.write_bytes(convert(old_c(format_name)).output)
    options = [source, "--format", format_name, "--refit", "--against"]
    same = convert(*options, new_c(format_name, tmp_path / "same", "\n" + C_PROGRAM, "-fno-inline"))
    assert same.report["fit"]["read"] > 0.99 and same.output == convert(source, "--format", format_name).output
    result = convert(*options, new_c(format_name, tmp_path / "new", C_EDITED))
    assert result.report["fit"]["read"] < 0.2 and result.report["fit"]["written"] > 0.95
    if format_name == "llvm":
        heads, _, targets = parse_llvm(result.output)
        assert re.search(rb"^ 11(\.\d+)?: mix:", result.output, re.MULTILINE)
        assert {place[1].partition(".")[0] for place in targets if place[0] == "work"} == {"6", "12"}
    else:
        heads = Afdo(result.output).heads
    assert "share" in heads and "divide" not in heads


@pytest.mark.parametrize("format_name", C_COMPILERS)
def test_counts_of_deleted_code_are_lost(old_c, format_name, tmp_path):
    hollow = "".join(f"unsigned {name}(unsigned x) {{ return x; }}\n" for name in ("mix", "divide", "work"))
    binary = new_c(format_name, tmp_path / "new", hollow + "int main(void) { return 0; }\n")
    fit = convert(old_c(format_name), "--format", format_name, "--against", binary).report["fit"]
    assert fit["read"] < 0.2 and "line not found" in {lost["reason"] for lost in fit["lost"]}


def test_clang_applies_the_refitted_counts(old_c, tmp_path):
    def applied(profile, source):
        (tmp_path / "guide").write_bytes(profile)
        new_c("llvm", tmp_path / "guided.o", source, "-c", "-fprofile-sample-use=guide",
              "-foptimization-record-file=remarks", "-foptimization-record-passes=sample-profile")
        return sum(map(int, re.findall(r"NumSamples: +'(\d+)'", (tmp_path / "remarks").read_text())))

    stale = convert(old_c("llvm"), "--format", "llvm").output
    refitted = convert(old_c("llvm"), "--format", "llvm", "--refit", "--against",
                       new_c("llvm", tmp_path / "new", C_EDITED)).output
    possible = applied(stale, C_PROGRAM)
    assert applied(stale, C_EDITED) < 0.5 * possible and applied(refitted, C_EDITED) > 0.95 * possible


def test_a_build_that_cannot_be_compared_is_an_error(old_c, tmp_path):
    bare = new_c("gcc", tmp_path / "bare", C_PROGRAM, "-g0")
    (tmp_path / "text").write_text("no program\n")
    for options, message in [([bare], "not a Go program"), ([bare, "--format", "gcc"], "has no lines"),
                             (["text"], "not an ELF file"), (["missing"], "missing")]:
        assert message in convert(old_c("gcc"), "--against", *options, status=1).report["error"]
    assert "fit" not in convert(old_c("gcc")).report


@pytest.mark.parametrize("command", ["perf2pprof", "etl2pprof", "pprof-fixup"])
@pytest.mark.parametrize("options", ["--refit", "--min-fit 0", "--against new --format bolt", "--against out",
                                     "--against new --list modules"])
def test_usage_errors(command, options, tmp_path):
    (tmp_path / "out").touch()
    assert "--against" in run("in", "-o", "out", *options.split(), command=command, status=2).stderr
