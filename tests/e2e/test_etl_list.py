"""--list, which shows what to filter on and which symbols to bring, for ETW and for perf."""
from pathlib import Path

import pytest

from support import run, scenes
from support.etl import APP, APP_PATH, END, app_trace

IDENTITY = "0123456789abcdef0f1e2d3c4b5a69781a"
PROCESS_COLUMNS = ["SAMPLES", "PID", "NAME", "COMMAND"]
MODULE_COLUMNS = ["SAMPLES", "PATH", "IDENTITY", "SYMBOLS", "DETAIL"]


def table(path, *options, command="etl2pprof"):
    """The header, and the rows that have samples."""
    text = run(path, "--list", *options, command=command).stdout.decode()
    return [row.split("\t") for row in text.splitlines() if not row.startswith("0\t")]


@pytest.fixture
def trace():
    trace = app_trace()
    trace.process("busy.exe", 200, command='"C:\\Büro\\busy.exe" -x')
    trace.thread(204, 200)
    trace.image(r"C:\busy.exe", APP, pid=200, pdb=("busy.pdb", IDENTITY))
    trace.sample(APP + 1, [APP + 0x11])
    trace.sample(APP + 1, tid=204, count=3)
    return trace


def test_processes(trace):
    assert table(trace.write("t.etl"), "processes") == [
        PROCESS_COLUMNS, ["3", "200", "busy.exe", '"C:\\Büro\\busy.exe" -x'], ["1", "100", "app.exe", "app.exe --fast"]]
    assert [path.name for path in Path().iterdir()] == ["t.etl"]


def test_each_life_of_a_process_id_has_one_row(trace):
    trace.process("app.exe", what=END)
    trace.process("next.exe", command="next.exe\ta\r\nb")
    trace.thread()
    trace.sample(APP, count=2)
    rows = table(trace.write("t.etl"), "processes")[1:]
    assert [row[:3] for row in rows] == [["3", "200", "busy.exe"], ["2", "100", "next.exe"], ["1", "100", "app.exe"]]
    assert {len(row) for row in rows} == {4}


def test_modules(trace):
    header, busy, app = table(trace.write("t.etl"), "modules")
    assert (header, busy[:3], app[:3]) == (MODULE_COLUMNS, ["3", r"C:\busy.exe", IDENTITY], ["1", APP_PATH, "-"])
    assert "busy.pdb" in busy[4]


def test_filters_apply(trace):
    assert [row[:2] for row in table(trace.write("t.etl"), "modules", "-p", "app")[1:]] == [["1", APP_PATH]]


def test_output_takes_the_table(trace):
    path = trace.write("t.etl")
    assert run(path, "--list", "processes", "-o", "list.tsv", command="etl2pprof").stdout == b""
    assert Path("list.tsv").read_bytes() == run(path, "--list", "processes", command="etl2pprof").stdout


def test_another_table_is_wrong_usage(trace):
    assert "processes" in run(trace.write("t.etl"), "--list", "fibers", command="etl2pprof", status=2).stderr


def test_a_perf_recording():
    recording = scenes.app_recording()
    recording.comm("busy", pid=200, exec=True)
    recording.mmap("/missing/busy", 0x1000, 0x1000, pid=200, build_id="ab" * 20)
    recording.sample(scenes.APP)
    for _ in range(2):
        recording.sample(0x1010, pid=200)
    path = recording.write("perf.data")
    assert table(path, "processes", command="perf2pprof") == [
        PROCESS_COLUMNS, ["2", "200", "busy", "/missing/busy"], ["1", "100", "app", scenes.APP_PATH]]
    header, busy, app = table(path, "modules", command="perf2pprof")
    assert (header, busy[:3], app[:3]) == (
        MODULE_COLUMNS, ["2", "/missing/busy", "ab" * 20], ["1", scenes.APP_PATH, "-"])
    assert busy[4] != "-"
