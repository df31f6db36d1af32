"""The text of `perf script` as an input."""
import gzip
from collections import Counter
from pathlib import Path

import pytest

from support import compile_c, convert, corpus, fixup, go_pprof, perf_record, run, tool
from support.memory import memory_cap

PROGRAM = r"""
#include <pthread.h>
#include <utility>
volatile unsigned long sink;
static inline __attribute__((always_inline)) void step(int i) { sink += i; }
namespace {
template <class T> struct Job {
    __attribute__((noinline)) void operator()(T) { for (int i = 0; i < 30000000; i++) step(i); }
};
}
extern "C" void *work(void *) {
    pthread_setname_np(pthread_self(), "w 12 [3] x:");
    Job<std::pair<int, long>>()({});
    return 0;
}
int main() { pthread_t t; pthread_create(&t, 0, work, 0); pthread_join(t, 0); Job<int>()(1); }
"""

TEXT = """\
pool 1 10/11 [001] 5.000000: 100 cpu-clock:
\tffffffff81000010 do_read+0x10 ([kernel.kallsyms])
  [kernel.kallsyms][ffffffff81000010]
\t            1100 inner+0x4
  a.h:3 (inlined)
\t            1100 std::function<void (int)>::call(a const&)+0x4 (/opt/my app (2)/app (deleted))
  a.cc:9 (discriminator 2)
\t            1200 main+0x8 (/opt/my app (2)/app (deleted))
  ??:0

app 10/10 [000] 6.000000: 200 cpu-clock:
\t            1200 main+0x8 (/opt/my app (2)/app (deleted))

other 20/20 [000] 7.000000: 1 page-faults:
\t    7f0000000000 JS:*f (/srv/a.js:1)+0x1 (/tmp/perf-20.map)

"""
CALL = "std::function<void (int)>::call(a const&)"


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("script")
    (folder / "app.cc").write_text(PROGRAM)
    tool("g++", "-O0", "-g", "-pthread", "-o", folder / "app", folder / "app.cc")
    kinds = {"flat": ["--sample-cpu"], "chains": ["-g", "--sample-cpu"], "dumps": ["--call-graph", "dwarf"]}
    return {kind: perf_record(folder / f"{kind}.data", folder / "app", *options, frequency=1000)
            for kind, options in kinds.items()}


def script(recording, *options):
    return tool("perf", "script", "-f", "-i", recording, *options, text=False)


def job_of(name):
    """perf and topprof demangle differently."""
    return name and ("pair" if "Job<std::pair" in name else "int" if "Job<int>" in name else None)


def jobs(profile):
    """Samples by the function that holds the leaf's code."""
    return profile.tally(lambda s: job_of(s.locations[0].frames[-1].function) if s.locations[0].frames else None)


@pytest.mark.parametrize("kind", ["flat", "chains"])
@pytest.mark.parametrize("options", [
    "", "--header --ns", "--show-mmap-events --show-task-events", "-F +pid,+misc,+srcline",
    "-F ip,sym", "-F comm,ip,sym,dso", "-F comm,tid,ip,sym,symoff", "-F comm,period,ip,sym", "-F cpu,event,ip,sym",
    "-F comm,pid,tid,cpu,time,period,event,ip,sym,dso", "-F comm,time,ip,sym,srcline", "-F tid,period,ip,sym"])
def test_totals_are_the_recordings(recordings, kind, options):
    expected = convert(recordings[kind]).profile
    result = fixup(script(recordings[kind], "--no-inline", *options.split()), "--strict")
    assert result.report["inputs"][0]["format"] == "perf-script"
    assert jobs(result.profile) == jobs(expected) and min(jobs(expected)[job] for job in ("int", "pair")) > 3
    if not options:
        assert (result.profile.columns, result.profile.total(1)) == (expected.columns, expected.total(1))
    assert len(result.profile.columns) == (1 if "-F " in options and "+" not in options and "period" not in options
                                           else 2)


def test_round_markers_are_passed_over(recordings):
    """With them perf does not sort its records, so it may lose names."""
    result = fixup(script(recordings["flat"], "--show-round-events"), "--strict")
    assert result.profile.total() == convert(recordings["flat"]).profile.total()


@pytest.mark.parametrize("options", [[], ["-F", "+srcline"]])
def test_inlined_calls_share_a_location(recordings, options):
    text = script(recordings["dumps"], "--inline", *options)
    profile = fixup(text, "--strict").profile
    assert profile.total() == convert(recordings["dumps"]).profile.total()
    assert text.count(b"\n\t") == sum(s.values[0] * sum(len(at.frames) or 1 for at in s.locations)
                                      for s in profile.samples if s.locations[0].mapping or s.locations[0].frames)
    assert b"(inlined)" in text and any(len(at.frames) > 1 for s in profile.samples for at in s.locations)


@pytest.mark.parametrize("kind", ["flat", "chains"])
def test_threads_are_the_recordings(recordings, kind):
    text = script(recordings[kind], "-F", "+pid")
    rows = [{tuple(row.split("\t")[:3] + row.split("\t")[4:]) for row in listing.stdout.decode().splitlines()}
            for listing in (run("--list", "threads", recordings[kind]), run("--list", "threads", "-", stdin=text))]
    assert rows[0] == rows[1] and any(row[3] == "w 12 [3] x:" for row in rows[1])


@pytest.mark.parametrize("name", ["quipper-callgraph-3.8", "quipper-armv7-3.4", "quipper-hw_and_sw-3.4",
                                  "quipper-weight_struct", "quipper-hybrid_topology",
                                  "simpleperf-perf_with_two_event_types.data"])
def test_corpus_totals_by_module(name):
    def by_module(profile, column):
        paths = profile.tally(lambda sample: sample.locations[0].path or "", column)
        return Counter({path: count for path, count in paths.items() if path.startswith("/") and "//" not in path
                        and ".ko" not in path})

    recording = corpus("perf", name)
    expected, result = convert(recording, "--no-symbolize"), fixup(script(recording), "--strict")
    events = [sorted((e["samples"], e["period"]) for e in each.report["events"] if e["samples"])
              for each in (expected, result)]
    assert events[0] == events[1]
    totals = [sum((by_module(each.profile, column) for column in each.profile.columns), Counter())
              for each in (expected, result)]
    assert totals[0] == totals[1]


@pytest.mark.parametrize("saved", [TEXT.encode(), ("\ufeff" + TEXT.replace("\n", "\r\n")).encode(),
                                   TEXT.replace("\n", "\r").encode(), TEXT.expandtabs().encode(),
                                   TEXT.strip().encode(), gzip.compress(TEXT.encode())], ids=range(6))
def test_frames(saved):
    result = convert("-", "--strict", stdin=saved)
    assert result.profile.stacks("cpu/nanoseconds") == {("do_read", "inner", CALL, "main"): 100, ("main",): 200}
    assert result.profile.leaves("page-faults/count") == {"JS:*f (/srv/a.js:1)": 1}
    deep = next(sample for sample in result.profile.samples if len(sample.locations) == 3)
    assert [(frame.file, frame.line) for frame in deep.frames] == [("", 0), ("a.h", 3), ("a.cc", 9), ("", 0)]
    assert deep.locations[1].path == "/opt/my app (2)/app"


def test_pprof_reads_it():
    Path("out.pprof").write_bytes(fixup(TEXT.encode()).output)
    assert "inner (inline)" in go_pprof("out.pprof", "-top", "-nodefraction=0", symbolize="local")


@pytest.mark.parametrize("options, expected", [
    ("--pid 10 --no-kernel", {"main 1", f"main;{CALL};inner 1"}), ("--tid 10", {"main 1"}),
    ("--time 0.5,1.5", {"main 1"}), ("--event page-faults", {"JS:*f (/srv/a.js:1) 1"}),
    ("--process app --no-kernel", {"main 1", f"main;{CALL};inner 1"}),
    ("--group-by process,thread --tid 11", {f"app;pool 1;main;{CALL};inner;do_read 1"})])
def test_selection(options, expected):
    result = convert("-", "--format", "folded", *options.split(), stdin=TEXT.encode())
    assert set(result.output.decode().splitlines()) == expected


@pytest.mark.parametrize("option, field", [("--pid 1", "pid"), ("--tid 1", "tid"), ("--process a", "comm"),
                                           ("--time 0,1", "time"), ("--event cycles", "event")])
def test_selection_by_a_missing_field(option, field):
    assert f"-F +{field}" in fixup(b"\n\t 10 f\n\n", *option.split(), status=1).report["error"]


def test_what_cannot_be_shown_is_said():
    text = b"worker   123  5.000000: cpu-clock:\n\t 10 f\n\n"
    stderr = fixup(text, "--label", "cpu,process").stderr
    assert "no cpu field" in stderr and "a thread's name stands for its process's" in stderr


@pytest.mark.parametrize("name", ["w 12 [3] x:", "sshd:", "tmux: server", "pool 10000", "queue [001]"])
@pytest.mark.parametrize("layout", ["{} \n\t 10 f (/a)\n\t 20 g (/a)\n\n", "{:>16}                10 f (/a)\n"],
                         ids=["chains", "flat"])
def test_a_name_that_reads_as_other_fields(name, layout):
    """Whichever thread is sampled first, and also if it fills all that is read to tell the format by."""
    for before, run_length in ([], 2), (["app"], 2), ([], 500), (["named:"], 500):
        names = before + [name] * run_length + ["app"] * 9
        text = "".join(map(layout.format, names)).encode()
        result = convert("-", "--strict", "--group-by", "thread", stdin=text)
        assert result.profile.columns == ["samples/count"]
        assert result.profile.tally(lambda sample: sample.functions[-1]) == Counter(names)


def test_names_are_found_after_a_long_header():
    text = "# ========\n# captured on    : today\n" + "# node\n" * 1000 + "".join(
        f"{name} \n\t 10 f\n\n" for name in ["sshd:", "app", "app"])
    assert convert("-", "--strict", stdin=text.encode()).profile.total() == 3


@pytest.mark.parametrize("end", ["", "ls \n\t 10 f\n\n", "ls cycles: \nKilled\n\t 10 f\n\n" * 5], ids=range(3))
def test_short_headers_keep_their_fields(end):
    """A few damaged headers among them change nothing, and a pipe needs no temporary copy."""
    def read(first, second, *options):
        text = f"{first} \n\t 10 f\n\n{second} \n\t 20 g\n\n" * 300 + end
        return convert("-", *options, stdin=text.encode(), env={"TMPDIR": "/missing"})

    events = {event["name"]: event["samples"] for event in read("ls cycles:", "ls faults:").report["events"]}
    assert (events["cycles"], events["faults"]) == (300, 300)
    assert read("ls  1234", "cc  1235", "--tid", 1235).profile.leaves() == {"g": 300}


def test_a_first_header_that_was_cut_hides_no_ids():
    text = b"34 \n\t 10 f\n\n" + b"cc  1235 \n\t 20 g\n\n" * 300
    assert convert("-", "--tid", 1235, stdin=text).profile.leaves() == {"g": 300}


def test_no_local_binary_changes_a_name():
    app = compile_c("app", "int main(void) { return 0; }", "-g")
    start = next(line.split()[0] for line in tool("nm", app).splitlines() if line.endswith(" main")).lstrip("0")
    path = Path(app).absolute()
    text = f"a 1/1 5.000000: 1 cycles:\n\t{start} [unknown] ({path})\n\t{start} as_printed ({path})\n\n"
    first = fixup(text.encode(), "--binary", app)
    assert "--binary adds no names" in first.stderr and "text keeps only the names" in first.stderr
    for result in first, fixup(first.output, "--binary", app):
        assert [(frame.function, frame.line) for frame in result.profile.samples[0].frames] == [("as_printed", 0)]
    for options in (["--pgo", "go"], *(["--format", name] for name in ("llvm", "gcc", "bolt", "order"))):
        assert "which are not in `perf" in fixup(text.encode(), *options, status=1).stderr.replace(" is ", " are ")
        fixup(first.output, "--binary", app, *options, status=1)


def test_lines_that_are_not_understood():
    sample = "a 1/1 5.000000: 1 cycles:\n\t10 leaf (/a)\n{}\t30 root (/a)\n\n"
    text = ("\t20 cut (/a)\n\n" + sample.format("") * 3 + sample.format("Warning:\n") + sample.format("\t?? x\n") +
            "Processed 7 events and lost 1 chunks!\n\t10 orphan (/a)\n\n" +
            "a 1/1 6.000000: PERF_RECORD_LOST lost 7\n" + sample.format("")[:-9])
    result = fixup(text.encode())
    assert "left out 6 lines not understood as `perf script` text, first at line 1" in result.stderr
    assert result.profile.tally(lambda s: (s.functions, len(s.locations))) == {
        (("leaf", "root"), 2): 4, (("leaf", "root"), 3): 1, (("leaf",), 2): 1}
    assert result.report["samples"]["lost"] == 7
    fixup(text.encode(), "--strict", status=3)


def test_a_text_cut_anywhere_gives_no_wrong_name_or_column():
    whole = "app 10/10 5.000000:     250000 cpu-clock:\n\t            1200 leaf+0x8 (/app)\n\n"
    for size in range(1, len(whole), 3):
        profile = fixup((whole * 4 + whole[:size]).encode()).profile
        assert profile.columns == ["samples/count", "cpu/nanoseconds"] and set(profile.leaves()) <= {"leaf", None}


def test_totals_of_a_c_program_by_exact_name():
    spin = "void {}(void) {{ for (volatile int i = 0; i < 9000000; i++); }}\n"
    # perf 6.12 would demangle a function called f as the type float.
    app = compile_c("app", spin.format("one") + spin.format("two") + "int main(void) { one(); two(); }", "-O0", "-g")
    recording = perf_record("perf.data", app, "-g")
    totals = [result.profile.tally(lambda s: s.functions[0] if s.functions[:1] in [("one",), ("two",)] else "", 1)
              for result in (convert(recording), fixup(script(recording)))]
    assert totals[0] == totals[1] and {"one", "two"} <= set(totals[0])


def test_tracepoints():
    line = "       w 12 x:  84 [000]   297.345783: sched:sched_switch: prev_comm=w 12 x: prev_pid=84 ==> next_pid=15"
    assert "-F +ip,+sym,+dso" in fixup(f"{line}\n".encode(), status=1).stderr
    for frame in " ffffffff823e9b3e __schedule ([kernel.kallsyms])", "\n\tffffffff823e9b3e __schedule\n":
        assert fixup(f"{line}{frame}\n".encode()).profile.leaves("sched:sched_switch/count") == {"__schedule": 1}


@pytest.mark.parametrize("limit", ["64 MiB", "65536 frames", "8192"])
def test_limits(limit):
    sample = b"a 1/1 5.000000: 1 %s:\n\t10 f (/a)\n"
    rest = {"64 MiB": lambda: gzip.compress(b"x" * 2**24, 1) * 100,
            "65536 frames": lambda: gzip.compress(b"\t10 f\n" * 70000),
            "8192": lambda: gzip.compress(b"".join(sample % (b"e%d" % n) for n in range(8200)))}[limit]()
    error = fixup(gzip.compress(sample % b"cycles" * 200) + rest, status=1, **memory_cap(1024)).report["error"]
    assert f"limit of {limit}" in error
