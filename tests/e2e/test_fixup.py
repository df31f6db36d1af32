"""pprof-fixup on one profile: reading it whole, choosing columns, filling in symbols and trimming."""
import gzip
import random
import re
from collections import Counter
from pathlib import Path

import pytest

from support import Profile, build_id, compile_c, compile_go, convert, fixup, go, go_pprof, perf_record, run, tool
from support.binaries import recording_of, symbol_addresses
from support.hot_call import GO_PROGRAM, calls_mix
from support.pprof import Frame, Location
from support.pprof_writer import Row, encode, field, identity, message, named, random_locations, random_rows, simple

HEAP_COLUMNS = ("alloc_objects/count", "alloc_space/bytes", "inuse_objects/count", "inuse_space/bytes")
CYCLES_COLUMNS = ("cycles:u_sample/count", "cycles:u_event/count")

SELF_PROFILING_GO = """package main

import ("context"; "os"; "runtime"; "runtime/pprof"; "sort"; "syscall")

var kept [][]int

func work(context.Context) {
    for usage := (syscall.Rusage{}); usage.Utime.Nano() < 4e8; syscall.Getrusage(0, &usage) {
        numbers := make([]int, 1000+len(kept)%7*500)
        for i := range numbers { numbers[i] = i * 7919 % 1009 }
        sort.Ints(numbers)
        kept = append(kept[:len(kept)%100], numbers)
    }
}

func main() {
    runtime.MemProfileRate = 4096
    cpu, _ := os.Create("cpu.pprof")
    pprof.StartCPUProfile(cpu)
    pprof.Do(context.Background(), pprof.Labels("job", "sort"), work)
    pprof.StopCPUProfile()
    runtime.GC()
    for _, name := range []string{"heap", "allocs", "goroutine"} {
        file, _ := os.Create(name + ".pprof")
        pprof.Lookup(name).WriteTo(file, 0)
    }
}
"""

C_PROGRAM = """
volatile int sink;
static inline __attribute__((always_inline)) void inner(void)
{
    sink = 1;
}
__attribute__((noinline)) void outer(void)
{
    inner();
}
int main(void)
{
    outer();
    return sink;
}
"""


@pytest.fixture(scope="module")
def go_profiles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    tool(compile_go(folder / "app", SELF_PROFILING_GO), cwd=folder)
    return folder


def raw_without_ids(path):
    """`pprof -raw`, with each id replaced by what it stands for."""
    head, samples, locations, mappings = re.split(r"(?m)^(?:Samples:|Locations|Mappings)\n", go_pprof(path, "-raw"))
    mappings = dict(re.findall(r"(?m)^(\d+): (.*)$", mappings))
    parts = re.split(r"(?m)^ *(\d+): ", re.sub(r"M=(\d+)", lambda found: mappings[found[1]], locations))
    locations = dict(zip(parts[1::2], parts[2::2]))
    columns, *parts = re.split(r"(?m)^([ \d-]+):(.*)$", samples)
    rows = Counter((values, tuple(locations[key] for key in ids.split()), labels)
                   for values, ids, labels in zip(parts[::3], parts[1::3], parts[2::3]))
    assert rows
    return head, columns, list(mappings.values()), rows


@pytest.mark.parametrize("kind", ["cpu", "heap", "allocs", "goroutine"])
def test_gos_own_profiles_pass_through_unchanged(go_profiles, kind):
    original = go_profiles / f"{kind}.pprof"
    Path("out.pprof").write_bytes(run(command="pprof-fixup", stdin=original.read_bytes()).stdout)
    assert raw_without_ids("out.pprof") == raw_without_ids(original)


@pytest.mark.parametrize("seed", range(16))
def test_round_trip(seed):
    chance = random.Random(seed)
    rows = random_rows(chance, random_locations(seed))
    facts = {"columns": ["samples/count", "a/b/wïdgets"], "comments": ["second", "first", "#hidden"],
             "period_type": "space/bytes", "period": 1 << 40, "time_nanos": 1 << 60, "duration_nanos": 12345,
             "default_sample_type": "samples", "drop_frames": "malloc|free", "keep_frames": "main.*",
             "doc_url": "https://example.com/doc"}
    data = encode(rows, packed=seed & 1, chance=seed & 2 and chance, **facts)
    result = fixup(gzip.compress(data) if seed & 4 else data)
    profile = Profile(result.output, repeated_labels=True)
    assert {name: getattr(profile, name) for name in facts} == facts
    assert (Counter((identity(row), tuple(row.locations), tuple(row.values)) for row in profile.samples)
            == Counter((identity(row), row.locations, row.values) for row in rows))
    assert result.report["inputs"][0]["format"] == "pprof"
    assert result.report["samples"]["read"] == sum(row.values[0] for row in rows)
    assert fixup(result.output).output == result.output


def test_unknown_fields_and_several_gzip_members():
    data = simple({"a b": 3}) + field(99, b"later") + field(100, 7)
    assert fixup(gzip.compress(data[:20]) + gzip.compress(data[20:])).profile.stacks() == {("a", "b"): 3}


def test_negative_counts_survive():
    assert fixup(simple({"a": -7, "b": 2})).profile.stacks() == {("a",): -7, ("b",): 2}


@pytest.mark.parametrize("extra,complaint", [
    (field(2, field(1, 777) + field(2, b"\1\1")), "location.*777"),
    (field(4, message(50, 777)), "mapping.*777"),
    (field(4, field(1, 50) + field(4, message(777))), "function.*777"),
    (field(5, message(50, 777)), "string.*777"),
    (field(13, 777), "string.*777"),
    (field(2, field(1, 1) + field(2, b"\1\1") + field(3, message(777, 1))), "string.*777"),
    (field(2, field(1, 1) + field(2, 1)), "value"),
    (field(4, message(1)), "location"),
    (field(5, message(0, 1)), "function")], ids=lambda value: value if isinstance(value, str) else "")
def test_broken_references_are_named(extra, complaint):
    error = fixup(simple({"a": 1}) + extra, status=1).report["error"]
    assert re.search(f"input0.pprof.*{complaint}", error), error


@pytest.mark.parametrize("data", [b"", b"some text\n", simple({"a": 1})[:-2], gzip.compress(simple({"a": 1}))[:40]],
                         ids=["empty", "text", "cut", "cut gzip"])
def test_what_is_no_profile_is_refused(data):
    assert "input0.pprof" in fixup(data, status=1).stderr


@pytest.mark.parametrize("columns,wanted,values", [
    (("samples/count", "cpu/nanoseconds"), "cpu/nanoseconds,samples/count", [50, 3]),
    (("samples/count", "cpu/nanoseconds"), "ticks/count=0,time/ns=cpu", [3, 50]),
    (("samples/count", "cpu/nanoseconds"), "a/count=0,b/count=0", [3, 3]),
    (CYCLES_COLUMNS, "samples/count", [3]),
    (("cpu-clock:u_sample/count", "cpu-clock:u_event/count"), "samples/count,cpu/nanoseconds", [3, 50]),
    (("samples/count", "cpu/event=0x3c//count"), "x/y/count=1", [50]),
    (HEAP_COLUMNS[:2], "samples/count=alloc_space", [50])])
def test_sample_type(columns, wanted, values):
    data = simple({"a": (3, 50)}, columns, default_sample_type=columns[1].rsplit("/", 1)[0])
    profile = fixup(data, "--sample-type", wanted).profile
    assert profile.columns == [entry.split("=")[0] for entry in wanted.split(",")]
    assert [sample.values for sample in profile.samples] == [values]
    assert profile.default_sample_type in ["", *(column.rsplit("/", 1)[0] for column in profile.columns)]


@pytest.mark.parametrize("columns,wanted", [
    (HEAP_COLUMNS, "samples/count"), (HEAP_COLUMNS, "cpu/nanoseconds"), (HEAP_COLUMNS, "samples/count=4"),
    (("objects/count",), "samples/count"), (CYCLES_COLUMNS, "cpu/nanoseconds"), (CYCLES_COLUMNS, "a/count=nothing")])
def test_sample_type_that_fits_nothing_lists_the_columns(columns, wanted):
    error = fixup(simple({"a": (1,) * len(columns)}, columns), "--sample-type", wanted, status=1).stderr
    assert all(column in error for column in columns), error


def like_perf_to_profile(profile, processes=3):
    """No names or notes, and a mapping of its own for each process."""
    def moved(location, process):
        mapping, shift = location.mapping, process << 32
        if not mapping or mapping.start >> 62:
            return location._replace(frames=())
        return Location(mapping._replace(start=mapping.start + shift, limit=mapping.limit + shift),
                        location.address + shift, ())

    return encode([Row([moved(location, process) for location in sample.locations], sample.values)
                   for process in range(processes) for sample in profile.samples], CYCLES_COLUMNS, period_type="/",
                  period=0, default_sample_type="cycles:u_event")


def test_go_inlines_from_a_retyped_unsymbolized_profile():
    data = perf_record("perf.data", compile_go("app", GO_PROGRAM), "-g", "--buildid-mmap")
    bare = like_perf_to_profile(convert(data, "--no-symbolize").profile)
    assert b"main.mix" not in bare
    Path("out.pprof").write_bytes(run("--sample-type", "samples/count", command="pprof-fixup", stdin=bare).stdout)
    go("build", "-pgo=out.pprof", "-o", "tuned", ".")
    assert calls_mix("app") and not calls_mix("tuned")


def recorded(*flags):
    binary = compile_c("app", C_PROGRAM, *flags)
    addresses = symbol_addresses(binary)
    return recording_of(binary, [addresses["outer"], addresses["main"]])


def frames(profile):
    return profile.tally(lambda sample: tuple(sample.frames))


def with_frames(profile, change):
    return encode([Row([entry._replace(frames=tuple(map(change, entry.frames))) for entry in sample.locations],
                       sample.values) for sample in profile.samples])


@pytest.mark.parametrize("flags", ["-pie", "-no-pie", "-fuse-ld=lld"])
@pytest.mark.parametrize("only_debug_file", [False, True])
def test_two_steps_give_the_same_as_one(flags, only_debug_file):
    recording = recorded(flags)
    expected = convert(recording).profile
    assert ("inner", "outer") in expected.stacks()
    tool("objcopy", "--only-keep-debug", "app", "app.debug")
    tool("strip", "app", "-o", "stripped")
    Path("app").replace("elsewhere")
    Path("stripped").replace("app")
    bare = convert(recording, "--no-symbolize")
    assert "outer" not in bare.profile.strings
    Path("app").unlink()
    assert frames(fixup(bare.output, "-b", "app.debug" if only_debug_file else "elsewhere").profile) == frames(expected)


def test_one_mapping_per_process_is_one_module():
    recording = recorded()
    result = fixup(like_perf_to_profile(convert(recording, "--no-symbolize").profile))
    assert result.profile.stacks() == {("inner", "outer"): 3, ("main",): 3}
    assert result.module("app")["build_id"] == build_id("app")


def test_missing_start_lines_are_filled_in():
    whole = convert(recorded()).profile
    assert {frame.start_line for sample in whole.samples for frame in sample.frames} == {3, 7, 11}
    assert frames(fixup(with_frames(whole, lambda frame: frame._replace(start_line=0))).profile) == frames(whole)


@pytest.mark.parametrize("fate", ["strip -g app", "strip app", "rm app", "cp /bin/true app"])
@pytest.mark.parametrize("start_line", [0, 3])
def test_symbols_are_never_made_worse(fate, start_line):
    data = with_frames(convert(recorded()).profile, lambda frame: frame._replace(start_line=start_line))
    tool(*fate.split())
    assert frames(fixup(data).profile) == frames(Profile(data))


def test_another_build_gives_no_names():
    bare = convert(recorded(), "--no-symbolize").output
    compile_c("app", C_PROGRAM.replace("outer", "never_ran"))
    result = fixup(bare)
    assert result.profile.leaves() == {None: 2} and result.module("app")["problem"]
    fixup(bare, "--strict", status=3)


def test_trim_drops_the_lightest_stacks():
    result = fixup(simple({"heavy": 90, "a": 1, "b": 2, "c": 3, "d": 4}), "--trim", "5")
    assert result.profile.leaves() == {"heavy": 90, "c": 3, "d": 4}
    assert result.report["samples"]["dropped"]["trimmed"] == 3
    assert result.report["trimming"] == {"stacks_dropped": 2, "samples_cut": 0, "frames_cut": 0}
    assert "a" not in result.profile.strings


def test_trim_weighs_a_stack_whole_however_many_records_it_has():
    rows = [Row(named("spread"), (1, 10))] * 96 + [Row(named("light"), (4, 40))]
    assert fixup(encode(rows), "--trim", "5").profile.leaves() == {"spread": 96}


@pytest.mark.parametrize("seed", range(4))
def test_trim_keeps_every_column_within_the_share(seed):
    chance = random.Random(seed)
    data = simple({f"f{n}": (chance.randrange(1, 100), chance.randrange(1, 100)) for n in range(200)})
    before, after = Profile(data), fixup(data, "--trim", "10").profile
    for column in (0, 1):
        assert 0.9 * before.total(column) <= after.total(column) < before.total(column)


def test_max_depth_counts_physical_frames():
    inlined = Location(None, 0, tuple(location.frames[0] for location in named("inner", "outer")))
    rows = [Row((inlined, *named("b", root)), (1, 10)) for root in "cd"] + [Row(named("short"), (5, 50))]
    result = fixup(encode(rows), "--max-depth", "2")
    assert result.profile.stacks() == {("inner", "outer", "b"): 2, ("short",): 5}
    assert result.report["trimming"] == {"stacks_dropped": 0, "samples_cut": 2, "frames_cut": 2}


@pytest.mark.parametrize("options", ["--pid 2", "--tid 20", "--process two"])
def test_filters_use_labels(options):
    rows = [Row(named(name), (n, n), (("pid", n, "pid"), ("tid", n * 10, "tid"), ("process", name, "")))
            for n, name in enumerate(["one", "two"], 1)]
    result = fixup(encode(rows), *options.split())
    assert result.profile.leaves() == {"two": 2} and result.report["samples"]["dropped"]["filtered"] == 1


@pytest.mark.parametrize("options,status", [("--pid 2", 1), ("--tid 2", 1), ("-p two", 1), ("--time 0,1", 1),
                                            ("--trim 101", 2), ("--trim nan", 2), ("--trim -1", 2)])
def test_options_that_cannot_apply(options, status):
    assert fixup(simple({"a": 1}), *options.split(), status=status).stderr


@pytest.mark.parametrize("rules, path, expected", [
    (["/build=/src"], "/build/a.c", "/src/a.c"), (["/build/=/src"], "/build/a.c", "/src/a.c"),
    (["/build=/src/"], "/build/a.c", "/src/a.c"), (["/build="], "/build/a.c", "a.c"),
    (["/build=/src"], "/builder/a.c", "/builder/a.c"), (["=/src"], "lib/a.c", "/src/lib/a.c"), (["=/src"], "", ""),
    (["/build=/one", "/build=/two", "/one=/three"], "/build/a.c", "/one/a.c"),
    (["C:\\build=D:\\a=b"], "C:\\build\\a.c", "D:\\a=b\\a.c")])
def test_source_prefixes_replace_whole_components(rules, path, expected):
    profile = encode([Row((Location(None, 0, (Frame("f", "f", path, 1, 2, 0),)),), (1, 10))])
    location, = fixup(profile, *(f"--source-prefix={rule}" for rule in rules)).profile.locations
    assert location.frames[0].file == expected


LABELLED = encode([Row(named(name), (count, count * 10), (("comm", name, ""), ("pid", pid, "pid"), ("tid", tid, "tid")))
                   for name, count, pid, tid in [("swapper", 1, 0, 0), ("App.exe", 2, 7, 8), ("tool", 4, 9, 9)]])


@pytest.mark.parametrize("options, kept, idle", [
    ("--pid 7,9", {"App.exe": 2, "tool": 4}, 0), ("--tid 8", {"App.exe": 2}, 0), ("-p app", {"App.exe": 2}, 0),
    ("--no-idle", {"App.exe": 2, "tool": 4}, 1), ("--no-idle -p tool", {"tool": 4}, 1)])
def test_labels_select_samples(options, kept, idle):
    result = fixup(LABELLED, *options.split())
    assert result.profile.leaves() == kept
    dropped = result.report["samples"]["dropped"]
    assert (dropped["idle"], dropped["filtered"]) == (idle, 7 - idle - sum(kept.values()))


@pytest.mark.parametrize("option, advice", [("--pid=1", "--label pid"), ("--process=a", "--label process"),
                                            ("--time=0,1", "select from the recording")])
def test_a_selection_that_the_profile_cannot_answer(option, advice):
    assert advice in fixup(simple({"f": 1}), option, status=1).stderr


@pytest.mark.parametrize("coarse, fine, ratio", [("cpu/milliseconds", "cpu/nanoseconds", 10**6),
                                                 ("space/kilobytes", "space/bytes", 1024)])
def test_merging_converts_units(coarse, fine, ratio):
    inputs = [simple({"f": (value,)}, [column], period_type=column) for value, column in ((3, coarse), (5, fine))]
    for merged in fixup(*inputs).profile, fixup(*reversed(inputs)).profile:
        assert list(merged.columns) == [fine] and [list(s.values) for s in merged.samples] == [[3 * ratio + 5]]
