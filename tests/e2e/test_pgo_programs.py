"""Which programs a compiler's profile is for, how its inputs weigh, and what is refused, on real recordings."""
import re
import shutil
from pathlib import Path

import pytest

from support import compile_c, convert, fixup, go, perf_record
from support.chance import EVEN_PERIODS
from support.pprof import Frame, Location
from support.pprof_writer import Row, encode

GO_WORK = """
var Sink uint64

//go:noinline
func NAME(x uint64) uint64 {
    for i := 0; i < 1000; i++ {
        x = x*x + 7
    }
    return x
}

//go:noinline
func Work() {
    for i := 0; i < ROUNDS; i++ {
        Sink += NAME(Sink)
    }
}
"""
GO_HOST = """package main

import ("os"; "plugin")

func main() {
    p, err := plugin.Open(os.Args[1])
    if err != nil {
        panic(err)
    }
    work, _ := p.Lookup("Work")
    work.(func())()
}
"""
C_WORK = "void NAME(void) {\n for (volatile int i = 0; i < ROUNDS; i++)\n continue;\n}\n"


def build_go(output, package, source, *flags, cgo=0):
    output.parent.mkdir(exist_ok=True)
    (output.parent / "main.go").write_text(source)
    (output.parent / "go.mod").write_text(f"module {package}\n\ngo 1.21\n")
    go("build", *flags, "-o", output, ".", cwd=output.parent, env={"CGO_ENABLED": cgo, "CC": "gcc"})
    return output


def go_source(name, rounds=30000):
    return "package main\n" + GO_WORK.replace("NAME", name).replace("ROUNDS", str(rounds)) + "func main() { Work() }\n"


def c_work(name, rounds=30000000):
    return "__attribute__((noinline)) " + C_WORK.replace("NAME", name).replace("ROUNDS", str(rounds))


def c_program(path, name, *flags, rounds=30000000, **options):
    return compile_c(path, c_work(name, rounds) + f"int main(void) {{ {name}(); }}\n", *flags, **options)


def record(output, *programs, **options):
    return perf_record(output, ["sh", "-c", "; ".join(map(str, programs))], "-g", "--buildid-all", EVEN_PERIODS,
                       **options)


def hot(result):
    return {name for name in result.profile.leaves() if name and ".hot" in name}


def totals(result):
    return {name: int(total) for name, total in re.findall(r"^(hot\w+):(\d+):", result.output.decode(), re.M)}


def left_out(result):
    return "".join(line for line in result.stderr.splitlines() if "were left out" in line)


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("servers")
    billing = build_go(folder / "billing/server", "example/billing", go_source("hotBilling", 150000))
    search = build_go(folder / "search/server", "example/search", go_source("hotSearch"))
    later = build_go(folder / "later/server-v3", "example/billing", go_source("hotLater"))
    return billing, search, later, record(folder / "perf.data", billing, search, later)


@pytest.mark.parametrize("stored", [False, True])
def test_a_go_program_is_its_main_package(servers, stored):
    billing, search, later, data = servers
    convert_data = (lambda *args: fixup(*args, convert(data).output)) if stored else lambda *args: convert(*args, data)
    for named in ([], ["-b", billing], ["-b", billing, "-b", later], ["-b", later, "-b", search]):
        result = convert_data("--pgo", "go", *named)
        assert hot(result) == {"main.hotBilling", "main.hotLater"}, named
        assert str(search) in left_out(result) and str(later) not in left_out(result)
    assert hot(convert_data("--pgo", "go", "-b", search)) == {"main.hotSearch"}


def test_a_go_program_that_did_not_run_gets_no_namesake_s_profile(servers):
    billing, search, _, _ = servers
    fixup("--pgo", "go", "-b", billing, convert(record("perf.data", search)).output, status=1)


def test_one_go_build_under_two_names_is_one_program(servers):
    search = servers[1]
    canary = Path(shutil.copy(search, "canary")).absolute()
    inputs = record("a.data", search), record("b.data", canary)
    counts = [convert("--pgo", "go", *data).profile.leaves()["main.hotSearch"] for data in (inputs[:1], inputs[1:])]
    assert convert("--pgo", "go", *inputs).profile.leaves()["main.hotSearch"] == sum(counts)


def test_calls_inside_a_plugin_are_kept(tmp_path):
    plugin = build_go(tmp_path / "plug/plug.so", "example/plug", go_source("hotPlug"), "-buildmode=plugin", cgo=1)
    host = build_go(tmp_path / "host/host", "example/host", GO_HOST, cgo=1)
    data = perf_record("perf.data", [host, plugin], "--call-graph", "dwarf,2048")
    for named in ([], ["-b", host], ["-b", plugin, "-b", host]):
        assert ("example/plug.hotPlug", "example/plug.Work") in convert("--pgo", "go", *named, data).profile.stacks()


def test_a_c_program_is_its_build_or_what_is_named(tmp_path):
    (tmp_path / "other").mkdir()
    app, other = c_program("app", "hot_app", rounds=150000000), c_program("other/app", "hot_other")
    canary = Path(shutil.copy(app, "canary")).absolute()
    first, second = record("a.data", app, other), record("b.data", canary)
    result = convert("--format", "llvm", "-b", app, first)
    assert set(totals(result)) == {"hot_app"} and str(other) in left_out(result)
    both = totals(convert("--format", "llvm", first, second))
    assert set(both) == {"hot_app"} and both["hot_app"] > totals(result)["hot_app"]
    assert set(totals(convert("--format", "llvm", "-b", app, "-b", other, first))) == {"hot_app", "hot_other"}


def test_the_counts_of_named_releases_add_up():
    releases = c_program("app", "hot_app"), c_program("app-v3", "hot_app", rounds=40000000)
    data = record("perf.data", *releases)
    alone = [totals(convert("--format", "llvm", "-b", release, data))["hot_app"] for release in releases]
    assert totals(convert("--format", "llvm", "-b", releases[0], "-b", releases[1], data))["hot_app"] == sum(alone)


def test_one_profile_covers_a_program_and_its_named_library():
    library = compile_c("libh.so", c_work("hot_library"), "-shared", "-fPIC")
    app = compile_c("app", c_work("hot_app") + "void hot_library(void);\nint main(void) { hot_app(); hot_library(); }",
                    library)
    data = record("perf.data", app)
    assert set(totals(convert("--format", "llvm", "-b", app, "-b", library, data))) == {"hot_app", "hot_library"}
    written = convert("--format", "gcc", "-b", app, "-b", library, data).output
    assert b"hot_app" in written and b"hot_library" in written


def test_go_inputs_weigh_by_cpu_time(servers):
    billing, _, later, _ = servers
    inputs = (perf_record("slow.data", billing, "-g", EVEN_PERIODS, frequency=200),
              perf_record("fast.data", later, "-g", EVEN_PERIODS))
    slow, fast = (convert("--pgo", "go", data) for data in inputs)
    direct = convert("--pgo", "go", *inputs)
    for result in (direct, convert("--pgo", "go", *inputs[::-1]), fixup("--pgo", "go", convert(*inputs).output)):
        assert result.profile.leaves()["main.hotBilling"] == 20 * slow.profile.leaves()["main.hotBilling"]
        assert result.profile.leaves()["main.hotLater"] == fast.profile.leaves()["main.hotLater"]
    assert direct.report["samples"]["written"] == sum(each.report["samples"]["written"] for each in (slow, fast))


def test_llvm_inputs_weigh_by_cpu_time():
    first, second = c_program("first", "hot_first", rounds=150000000), c_program("second", "hot_second")
    slow, fast = perf_record("slow.data", first, frequency=200), perf_record("fast.data", second)
    alone = {**totals(convert("--format", "llvm", slow)), **totals(convert("--format", "llvm", fast))}
    merged = totals(convert("--format", "llvm", "-b", first, "-b", second, slow, fast))
    # Counts are inferred, and so only roughly in proportion to samples.
    assert merged == pytest.approx({"hot_first": 20 * alone["hot_first"], "hot_second": alone["hot_second"]}, rel=0.25)


def stored_call(leaf, values, columns, **options):
    stack = tuple(Location(None, 0, (Frame(name, name, "main.go", 3, 9, 0),)) for name in (leaf, "main.main"))
    return encode([Row(stack, values)], columns, **options)


@pytest.mark.parametrize("event, first_period, second_period, factor", [
    ("cpu/nanoseconds", 1000, 40000, 40), ("cycles/count", 1000, 40000, 40), ("cpu/nanoseconds", 1000, 1000, 1)])
def test_a_stated_period_gives_the_weight_or_a_warning(event, first_period, second_period, factor):
    result = fixup("--pgo", "go", *(stored_call(leaf, (100,), ["samples/count"], period_type=event, period=period)
                                    for leaf, period in (("main.a", first_period), ("main.b", second_period))))
    is_known = event.startswith("cpu")
    assert result.profile.leaves() == {"main.a": 100, "main.b": 100 * (factor if is_known else 1)}
    assert ("not by CPU time" in result.stderr) == (not is_known)


def test_cycles_and_time_cannot_be_compared():
    inputs = [stored_call("main.a", (100, 100000), ["samples/count", event], period_type=event, period=1000)
              for event in ("cycles/count", "cpu/nanoseconds")]
    assert "some count cycles" in fixup("--pgo", "go", *inputs).stderr


def test_a_go_profile_without_weight_or_calls_is_refused(servers):
    data = servers[3]
    profile = convert("--pgo", "go", data).profile
    zeroed = encode([Row(tuple(sample.locations), (0, 0)) for sample in profile.samples])
    assert "above zero" in fixup("--pgo", "go", zeroed, status=1).stderr
    assert "no calls" in convert("--pgo", "go", "--max-depth", "1", data, status=2).stderr


@pytest.mark.parametrize("kind", ["llvm", "gcc"])
def test_pseudo_probes_are_refused(kind):
    data = perf_record("perf.data", c_program("app", "hot_app", "-fpseudo-probe-for-profiling", compiler="clang"))
    assert "pseudo probes" in convert("--format", kind, data, status=1).stderr
    assert "pseudo probes" in fixup("--format", kind, convert(data).output, status=1).stderr
