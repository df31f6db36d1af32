"""The converter that pprof starts when it is given a perf.data."""
import os
import re
from pathlib import Path

import pytest

from support import BUILD, Event, Profile, compile_c, go, run
from support.binaries import recording_of, symbol_addresses
from support.scenes import APP, app_recording


def perf_to_profile(*args, **options):
    result = run(*args, command="perf_to_profile", **options)
    assert result.stdout == b""
    return result


@pytest.fixture
def data():
    binary = compile_c("app", "void hot(void) {}\nint main(void) {}\n")
    addresses = symbol_addresses(binary)
    return Path(recording_of(binary, [addresses["hot"]] * 3 + [addresses["main"]]).write(Path("perf.data").absolute()))


def test_go_tool_pprof_opens_a_recording(data):
    top = go("tool", "pprof", "-symbolize=none", "-top", "-sample_index=0", data.resolve(strict=True),
             env={"PATH": f"{BUILD}{os.pathsep}{os.environ['PATH']}"})
    assert re.findall(r"(?m)^ *(\d+) .*% +(\w+)$", top) == [("3", "hot"), ("1", "main")]


def test_columns_are_named_after_the_events_as_recorded():
    recording = app_recording(Event("cycles:u"), Event("instructions:u"))
    for event, period in [(0, 100), (0, 50), (1, 7)]:
        recording.sample(APP, event=event, period=period)
    perf_to_profile("-i", recording.write(Path("perf.data")), "-o", "out", "-j")
    profile = Profile.load("out")
    assert [(name, profile.total(name)) for name in profile.columns] == [
        ("cycles:u_sample/count", 2), ("cycles:u_event/count", 150), ("instructions:u_sample/count", 1),
        ("instructions:u_event/count", 7)]
    assert profile.default_sample_type in ("", "instructions:u_event")


def test_output_is_written_in_place_and_only_when_forced(data):
    Path("out").write_bytes(b"x" * 100000)
    with open("out", "rb") as opened_before:
        assert "out" in perf_to_profile("-i", data, "-o", "out", status=1).stderr
        assert Path("out").read_bytes() == b"x" * 100000
        perf_to_profile("-i", data, "-o", "out", "-f")
        assert Profile(opened_before.read()).leaves() == {"hot": 3, "main": 1}


@pytest.mark.parametrize("args", [[], ["-i", "perf.data"], ["-o", "out"], ["-i", "absent", "-o", "out"],
                                  ["-i", "app.c", "-o", "out"], ["-i", "perf.data", "-o", "out", "-Z"]])
def test_every_error_is_status_1(data, args):
    assert perf_to_profile(*args, status=1).stderr
