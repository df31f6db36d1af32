"""A run that is stopped or starved leaves the old output whole, and no file of its own."""
import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from support import BUILD, TESTDATA, Recording, convert
from support.tools import HANG_SECONDS, environment

DEMO = TESTDATA / "demo/demo.data"


def start(*args, **options):
    Path("out.pprof").write_text("old")
    return subprocess.Popen([BUILD / "perf2pprof", "-o", "out.pprof", *args], stderr=subprocess.PIPE,
                            env=environment(), **options)


def assert_only_the_old_output(*others):
    assert sorted(os.listdir()) == sorted(["out.pprof", *others])
    assert Path("out.pprof").read_text() == "old"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_while_the_output_is_unfinished(number):
    # The report is written after the profile and before its commit, and a pipe without a reader holds the run there.
    os.mkfifo("report")
    with start("--report", "report", DEMO, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        for _ in range(HANG_SECONDS * 20):
            if any(path.stat().st_size > len("old") for path in Path().iterdir()):
                break
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.05)
        files_meanwhile = len(os.listdir())
        process.send_signal(number)
        assert process.wait(HANG_SECONDS) == -number
    assert files_meanwhile == 3
    assert_only_the_old_output("report")


def test_no_room_for_the_output():
    process = start(DEMO, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    _, message = process.communicate(timeout=HANG_SECONDS)
    assert process.returncode == 1
    assert b"out.pprof" in message and b"File too large" in message
    assert_only_the_old_output()


def test_a_recorded_path_that_is_a_pipe_is_not_opened():
    os.mkfifo("app")
    recording = Recording()
    recording.mmap(str(Path("app").absolute()), 0x10000, 0x1000)
    recording.sample(0x10010)
    assert convert(recording).profile.leaves() == {None: 1}
