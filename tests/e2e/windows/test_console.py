"""On a console, which wine makes of a terminal."""
import contextlib
import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time
from pathlib import Path

from support import TESTDATA, Profile
from support.commands import invocation
from support.etl import APP, app_trace
from support.pprof_writer import Row, encode, named
from support.tools import HANG_SECONDS

NAME = "äłЖ"


class Console:
    def __init__(self, terminal, process):
        self.terminal, self.process, self.received = terminal, process, b""

    @property
    def text(self):
        """Without the sequences by which wine draws it."""
        spaced = re.sub(r"\x1b\[\d*C", " ", self.received.decode(errors="replace"))
        return re.sub(r"\x1b\[[\d;?]*[A-Za-z]", "", spaced)

    def read_until(self, is_done):
        deadline = time.monotonic() + HANG_SECONDS
        while True:
            has_ended = self.process.poll() is not None
            while select.select([self.terminal], [], [], 0.02)[0]:
                self.received += os.read(self.terminal, 1 << 16)
            if is_done():
                return
            assert not has_ended and time.monotonic() < deadline, self.text

    def finish(self):
        self.read_until(lambda: self.process.returncode is not None)
        return self.process.returncode


@contextlib.contextmanager
def console(command, *args, stdout=None):
    ours, theirs = pty.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))
    process = subprocess.Popen(**invocation(command, *args), stdin=theirs, stdout=stdout or theirs,
                               stderr=theirs, start_new_session=True,
                               preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
    with process:
        try:
            yield Console(ours, process)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def test_both_streams_show_unicode():
    Path("in.pprof").write_bytes(encode([Row(named(f"function_{NAME}"), (1, 10))]))
    with console("pprof-fixup", "in.pprof", "--format", "folded", "-o", "-") as screen:
        assert screen.finish() == 0 and f"function_{NAME}" in screen.text
    with console("pprof-fixup", f"{NAME}.pprof", "-o", "out.pprof") as screen:
        assert screen.finish() == 1 and f"{NAME}.pprof" in screen.text


def test_progress_is_shown():
    trace = app_trace()
    for index in range(2000):
        trace.sample(APP + index)
    with console("etl2pprof", trace.write("in.etl"), "-o", "out.pprof") as screen:
        assert screen.finish() == 0
    assert re.search(r"\[[# ]*\] +\d+%", screen.text) and "[K" not in screen.text, screen.received
    assert Profile.load("out.pprof").total() == 2000


def test_a_binary_profile_is_not_written_to_the_console():
    Path("in.pprof").write_bytes(encode([Row(named("f"), (1, 10))]))
    with console("pprof-fixup", "in.pprof") as screen:
        assert screen.finish() == 2 and "-o" in screen.text


def test_ctrl_c_while_the_output_is_unfinished():
    # The report is written after the profile and before its commit, and a full pipe holds the run there.
    Path("out.pprof").write_text("old")
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    with console("perf2pprof", TESTDATA / "demo/demo.data", "-o", "out.pprof", "--report", "-",
                 stdout=writer) as screen:
        screen.read_until(lambda: len(os.listdir()) == 2)
        os.write(screen.terminal, b"\x03")
        assert screen.finish() != 0
    os.close(reader)
    os.close(writer)
    assert os.listdir() == ["out.pprof"] and Path("out.pprof").read_text() == "old"
