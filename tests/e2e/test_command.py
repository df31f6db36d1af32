"""Input, output, messages, the report, gates and exit statuses."""
import os
import pty
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import BUILD, TESTDATA, Profile, build_id, convert, run, tool
from support.commands import NOTHING_DROPPED
from support.scenes import APP, LIB, app_recording
from support.tools import environment

DEMO_DATA, DEMO_BINARY = TESTDATA / "demo" / "demo.data", TESTDATA / "demo" / "demo"
DEMO = (DEMO_DATA, "--binary", DEMO_BINARY)


def on_terminal(stream, *args, **options):
    """Runs with one stream on a terminal, and returns the result and what the terminal got."""
    controller, terminal = pty.openpty()

    def drain():
        shown = b""
        try:
            while chunk := os.read(controller, 4096):
                shown += chunk
        except OSError:  # how Linux reports that the other side has closed
            pass
        os.close(controller)
        return shown

    with ThreadPoolExecutor() as pool:
        shown = pool.submit(drain)
        try:
            result = run(*args, env={"TERM": "xterm"}, **{stream: terminal}, **options)
        finally:
            os.close(terminal)
        return result, shown.result()


def test_demo_has_lines_and_inlined_calls():
    result = convert(*DEMO, "-v")
    assert {("collatz_step", "walk_collatz", "run_demo", "_start"),
            ("insert_sorted", "sort_numbers", "run_demo", "_start")} <= set(result.profile.stacks())
    source = (TESTDATA / "demo" / "demo.c").read_text().splitlines()
    for frame in {frame for sample in result.profile.samples for frame in sample.frames[:-1]}:
        assert Path(frame.file).name == "demo.c" and f" {frame.function}(" in source[frame.start_line - 1]
    assert re.search(r"collatz_step.*demo\.c:\d+", result.stderr)


def test_report():
    result = convert(*DEMO)
    count = result.profile.total()
    expected = {
        "schema": 1,
        "inputs": [{"path": str(DEMO_DATA), "format": "perf", "damaged": False, "samples_written": count,
                    "skipped": None}],
        "events": [{"name": "cpu-clock:u", "samples": count, "period": result.profile.total(1)}],
        "samples": {"read": count, "written": count, "dropped": NOTHING_DROPPED, "lost": 0, "without_stack": 0,
                    "at_depth_limit": 0},
        "symbolized": {"function": 1, "line": 1, "start_line": 1},
        "warnings": [], "error": None}
    assert {key: result.report[key] for key in expected} == expected
    assert result.module("/demo").items() >= {
        "path": "/demo", "build_id": build_id(DEMO_BINARY), "leaf_samples": count, "symbols": "dwarf",
        "symbol_file": str(DEMO_BINARY), "problem": None}.items()


def test_no_symbolize_keeps_what_later_symbolizing_needs():
    profile = convert(*DEMO, "--no-symbolize").profile
    assert not any(location.frames for location in profile.locations)
    assert profile.mappings[0].build_id == build_id(DEMO_BINARY) and not profile.mappings[0].has_functions
    assert profile.places() == convert(*DEMO).profile.places()


def test_defaults_are_perf_data_and_standard_output():
    assert "perf.data" in run(status=1).stderr
    shutil.copy(DEMO_DATA, "perf.data")
    result = run()
    assert result.stdout[:2] == b"\x1f\x8b" and result.stdout == run("-o", "-").stdout
    assert str(result.profile.total()) in result.stderr and "\r" not in result.stderr
    assert os.listdir() == ["perf.data"]


def test_quiet():
    assert convert(*DEMO, "-q").stderr == ""


def test_help_and_version():
    assert b"--sample-type" in run("--help").stdout
    assert re.search(rb"\d+\.\d+", run("--version").stdout)


@pytest.mark.parametrize("options", [
    "--no-such-option", "--pid x", "--pid -1", "--tid 1x", "--time 5", "--time 2,1", "--time a,b", "--label colour",
    "--group-by colour", "--jobs -1", "--jobs many", "--min-samples 1.5", "--min-symbolized 101", "--format svg",
    "--sample-type cpu", "--source-prefix old", "--binary"])
def test_wrong_usage(options):
    assert options.split()[0] in convert(DEMO_DATA, *options.split(), status=2).stderr


def test_gates():
    count = convert(*DEMO).profile.total()
    convert(*DEMO, "--min-samples", count, "--min-symbolized", 100, "--strict")
    assert "--min-samples" in convert(*DEMO, "--min-samples", count + 1, status=3).report["error"]
    away_from_its_binary = shutil.copy(DEMO_DATA, ".")
    assert "--min-symbolized" in convert(away_from_its_binary, "--min-symbolized", 1, status=3).report["error"]


@pytest.mark.parametrize("args,status", [(["absent.data"], 1), ([*DEMO, "absent.data"], 1),
                                         ([*DEMO, "--min-samples", 10**6], 3)])
def test_failed_run_leaves_the_old_output(args, status):
    Path("out.pprof").write_text("old")
    run(*args, "-o", "out.pprof", status=status)
    assert os.listdir() == ["out.pprof"] and Path("out.pprof").read_text() == "old"
    assert run(*args, status=status).stdout == b""


def test_output_is_replaced_rather_than_overwritten():
    Path("out.pprof").write_text("old")
    with open("out.pprof") as reader:
        run(*DEMO, "-o", "out.pprof")
        assert reader.read() == "old"
    assert os.listdir() == ["out.pprof"] and Profile.load("out.pprof").total() > 0


def test_named_pipe_is_written_in_place():
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        run(*DEMO, "-o", "pipe")
        assert Path("pipe").is_fifo() and reader.read() == run(*DEMO).stdout


def test_output_errors_are_reported():
    assert "absent/out" in run(*DEMO, "-o", "absent/out", status=1).stderr
    assert "absent/report" in run(*DEMO, "--report", "absent/report", status=1).stderr
    with open("/dev/full", "wb") as full:
        assert "No space left" in run(*DEMO, stdout=full, status=1).stderr


def test_binary_data_is_not_sent_to_a_terminal():
    result, shown = on_terminal("stdout", *DEMO, status=2)
    assert shown == b"" and "-o" in result.stderr


@pytest.fixture
def large():
    recording = app_recording()
    for index in range(30000):
        recording.sample(LIB + index, [APP + 1 + index * step % 4093 for step in range(1, 20)])
        if index % 1000 == 0:
            recording.round()
    return recording.write("large.data")


def test_progress_is_shown_on_a_terminal_unless_quiet(large):
    assert re.search(rb"\r[^\n]*\d%", on_terminal("stderr", large, "-o", "out")[1])
    assert b"%" not in on_terminal("stderr", large, "-o", "out", "-q")[1]


def test_same_bytes_for_any_number_of_jobs(large):
    assert len({convert(large, *DEMO, "--jobs", jobs).output for jobs in (1, 2, 7)}) == 1


def test_installed_command_works_from_another_folder(tmp_path):
    tool("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", tmp_path / "stage")
    installed, = (tmp_path / "stage").rglob("bin/perf2pprof")
    with tempfile.TemporaryDirectory() as elsewhere:
        shutil.copy(DEMO_DATA, Path(elsewhere, "perf.data"))
        done = subprocess.run([installed, "-b", DEMO_BINARY], cwd=elsewhere, env=environment(), check=True,
                              stdout=subprocess.PIPE)
    assert "collatz_step" in Profile(done.stdout).leaves()


def test_an_input_is_not_overwritten():
    data = Path(shutil.copy(DEMO_DATA, "."))
    run(data, "-o", data, status=2)
    run(data, "--report", data, status=2)
    assert data.read_bytes() == DEMO_DATA.read_bytes()


def test_verbose_gives_each_stage_its_times():
    def stages(*options):
        rows = re.findall(r"^  (\S.*?) +(\d+\.\d{3}) +(\d+\.\d{3})$", convert(*DEMO, *options).stderr, re.MULTILINE)
        return [name for name, _, _ in rows]
    assert stages("-v") == ["reading", "recovering callers", "symbolizing", "transforming", "writing"]
    assert "recovering callers" not in stages("-v", "--raw-stacks")
    assert stages() == []
