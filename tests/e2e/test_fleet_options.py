"""topprof-fleet gives what one local run gives, whatever the options. Spark is a stand-in here; see tests/fleet."""
import json
import re
import shutil
from pathlib import Path

import pytest

from support import BUILD, Event, compile_c, compile_go, convert, fixup, perf_record, run
from support.fleet import PROGRAM, SMALL_SPARK, Release, assert_same, fleet, fleet_run, write_fleet
from support.hot_call import GO_PROGRAM
from support.pprof_writer import simple
from support.scenes import APP, app_recording
from support.walks import recorded_walks

CASES = [
    "", "--no-symbolize --weight 2.5:in/host000 --weight 0.125:in/host001/00005.data",
    "--weight 3:in/host002 --normalize --trim 5 --max-depth 3 --raw-stacks --no-demangle",
    "--label pid,cpu --add-label fleet=a --group-by thread,module --symfs bin --kallsyms kallsyms -v",
    "--process helper --no-idle --event cpu-clock --sample-type samples/count --format flamegraph --jobs 1",
    "--pid 101 --tid 101 --idle --time 0.00000001, --format folded --source-prefix /tmp=/src",
    "--format llvm --binary bin/app1 --against bin/app2 --refit --min-fit 1",
    "--format gcc --gcc-version 13 --binary bin/app1 --normalize", "--format bolt --binary bin/app3",
    "--list processes", "--list threads", "--min-samples 10 --min-symbolized 99.9 -q", "--strict --no-kernel --trim 20",
]
# These have tests of their own.
OTHERS = {"--pgo", "--output", "--report", "--help", "--version", "--symbol-path"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (folder / "bin").mkdir()
    write_fleet(folder / "in", [Release(folder / "bin", number) for number in (1, 2, 3)], 12)
    (folder / "kallsyms").write_text("ffffffff81000000 T _text\nffffffff81000002 T enter\nffffffff82000000 T _etext\n")
    return folder


def options_of(command):
    return set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)", run("--help", command=command).stdout.decode(), re.M))


def test_every_option_of_the_converters_is_taken_and_has_a_case():
    assert options_of("topprof-fleet") == options_of("perf2pprof") | {"--master", "--conf", "--min-inputs"}
    tried = {{"-q": "--quiet", "-v": "--verbose"}.get(word, word) for case in CASES for word in case.split()}
    assert options_of("perf2pprof") - tried == OTHERS


@pytest.mark.parametrize("options", CASES)
def test_the_same_as_one_run(site, options):
    words = ["in", "--symbol-path", "bin", *options.split()]
    local = convert(*words, cwd=site, status=3 if "--min-s" in options else 0)
    ours = fleet(*words, cwd=site, status=local.status)
    assert_same(ours, local)
    # Whose samples were dropped after merging is known only under --strict.
    is_unknown = "--strict" not in options and ours.report["inputs"][0]["samples_written"] is None
    assert sorted(ours.report["warnings"]) == sorted(text for text in local.report["warnings"]
                                                     if not (is_unknown and text.endswith("is from this input")))
    for entry, expected in zip(ours.report["inputs"], local.report["inputs"], strict=True):
        expected = {**expected, "samples_written": None} if is_unknown else expected
        assert {key: entry[key] for key in expected} == expected


def test_the_cases_recover_callers_and_know_each_inputs_part(site):
    result = fleet("in", "--symbol-path", "bin", cwd=site)
    assert result.report["callers"]["recovered"] > 100 and "from 12 inputs" in result.stderr
    assert sum(entry["samples_written"] for entry in result.report["inputs"]) == result.report["samples"]["written"]


def test_one_input_is_converted_as_it_is(site):
    words = ["in/host000/00001.data", "--symbol-path", "bin"]
    assert_same(fleet(*words, cwd=site), convert(*words, cwd=site))


@pytest.mark.parametrize("liberty", ["spark.default.parallelism=12", "test.abandon=1", "test.forget=1"])
def test_how_spark_runs_the_tasks_changes_nothing(site, liberty):
    words = ["in", "in", "--symbol-path", "bin", "--normalize"]
    assert_same(fleet(*words, "--conf", liberty, cwd=site), convert(*words, cwd=site))


def test_go_profiles_at_several_rates():
    app = compile_go("app", GO_PROGRAM)
    inputs = [perf_record(f"{rate}.data", app, "-g", frequency=rate) for rate in (1000, 4000, 9000)]
    local = convert(*inputs, "--pgo", "go", "--trim", "1")
    assert_same(fleet(*inputs, "--pgo", "go", "--trim", "1"), local)
    assert local.profile.total() > local.report["samples"]["written"]


def test_branch_records_reach_the_compilers_format():
    app = compile_c("app.so", PROGRAM, "-DRELEASE=1", "-shared", "-fPIC", "-nostdlib")
    inputs = [recorded_walks(app, "serve", calls)[0].write(f"{calls}.data") for calls in (5, 9, 20)]
    local = convert(*inputs, "--format", "llvm")
    assert_same(fleet(*inputs, "--format", "llvm"), local)
    assert fixup(convert(*inputs).output, "--format", "llvm").output != local.output


def test_events_and_columns_that_only_some_inputs_have():
    for name, events in {"a": ["cycles", "cache-misses"], "b": ["cycles:u"], "c": ["cycles", "page-faults"]}.items():
        recording = app_recording(*map(Event, events))
        for event in range(len(events)):
            recording.sample(APP + event, event=event)
        recording.write(name)
    local = convert("a", "b", "c")
    assert_same(fleet("a", "b", "c"), local)
    assert local.report["samples"]["dropped"]["filtered"] == 2


def test_output_and_report_are_written_as_the_converters_do():
    Path("a.pprof").write_bytes(simple({"f main": 2}))
    Path("out").write_text("older")
    assert fleet_run("a.pprof", "--min-samples", 3, "-o", "out", status=3).stdout == b""
    assert Path("out").read_text() == "older"
    assert fleet_run("a.pprof", "-q", "--format", "folded") == run("a.pprof", "-q", "--format", "folded")
    assert b'"succeeded": 1' in fleet_run("a.pprof", "-o", f"file://{Path.cwd()}/out", "--report", "-").stdout
    assert Path("out").read_bytes() == run("a.pprof").stdout
    assert "no such folder" in fleet_run("a.pprof", "-o", "missing/out", status=1).stderr


@pytest.mark.parametrize("words, env, cause", [(["-o", "/dev/full"], {}, "No space"), ([], {"JAVA_HOME": "x"}, "Java")])
def test_a_failure_outside_spark_is_in_the_report(words, env, cause):
    Path("a.pprof").write_bytes(simple({"f main": 2}))
    fleet_run("a.pprof", *words, "--report", "report.json", env=env, status=1)
    assert cause in json.loads(Path("report.json").read_text())["error"]


@pytest.mark.parametrize("words, message", [
    ("", "name a file"), ("a --master", "needs URL"), ("a --conf x", "KEY=VALUE"), ("a --min-inputs 101", "percentage"),
    ("a --refit", "--against"), ("-", "pass through the driver"), ("a -o a", "would be overwritten")])
def test_wrong_usage(words, message):
    Path("a").write_bytes(simple({"f": 1}))
    stderr = fleet_run(*words.split(), status=2).stderr
    assert message in stderr and "try `topprof-fleet --help`" in stderr


@pytest.mark.parametrize("master, address", [([], "127.0.0.1"), (["--master", "yarn"], "")])
def test_only_a_local_master_is_kept_on_loopback(monkeypatch, master, address):
    monkeypatch.delenv("SPARK_LOCAL_IP", raising=False)
    Path("a").write_bytes(simple({"f": 1}))
    fleet("a", *master, "--conf", "test.command=echo $SPARK_LOCAL_IP >address")
    assert Path("address").read_text().strip() == address


def test_it_says_how_to_get_what_it_lacks():
    Path("bare").mkdir()
    Path("bare/python3").write_text('#!/bin/sh\nexec /usr/bin/python3 -S "$@"\n')
    Path("bare/python3").chmod(0o755)
    bare = {"PATH": Path("bare").absolute(), "PYTHONPATH": "", "SPARK_HOME": "", "JAVA_HOME": ""}
    assert b"--master URL" in fleet_run("--help", env=bare).stdout
    assert fleet_run("--version", env=bare).stdout.startswith(b"topprof-fleet (topprof) ")
    assert "pip install pyspark" in fleet_run("a", env=bare, status=1).stderr
    Path("python").symlink_to(SMALL_SPARK)
    assert "Spark needs Java" in fleet_run("a", env={**bare, "SPARK_HOME": Path.cwd()}, status=1).stderr
    Path("büro").mkdir()
    assert "set LC_ALL" in fleet_run("a", env={"TMPDIR": Path("büro").absolute(), "LC_ALL": "C"}, status=1).stderr
    assert "set LC_ALL" in fleet_run("a", cwd="büro", env={"LC_ALL": "C"}, status=1).stderr
    alone = Path(shutil.copy(BUILD / "topprof-fleet", ".")).absolute()
    assert "pprof-fixup is missing" in run("a", command=alone, status=1).stderr
