"""
Runs our commands as a user would, from the build folder that TOPPROF_BUILD names. If TOPPROF_WINDOWS names a folder,
the .exe files in it run under wine instead.
"""
import json
import re
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Optional

from .perf_data import Recording
from .pprof import Profile
from .tools import BUILD, HANG_SECONDS, environment
from .wine import WINDOWS_BUILD, wine_command, wine_environment

_SANITIZER_REPORT = re.compile(r"(Address|Leak|Thread|UndefinedBehavior)Sanitizer|runtime error:")
_INVALID_PROFILE = "invalid profile after"  # a fault even where a test accepts status 1

NOTHING_DROPPED = dict.fromkeys(["idle", "filtered", "trimmed", "outside_program", "no_value", "no_line",
                                 "no_start_line", "unsafe_name", "inlined_too_deep", "no_symbol"], 0)


@dataclass
class Result:
    status: int
    stdout: bytes
    stderr: str
    output: Optional[bytes] = None
    report: Optional[dict] = None

    @cached_property
    def profile(self):
        return Profile(self.stdout if self.output is None else self.output)

    def module(self, name):
        """The report's one entry for the module with this path or base name."""
        found = [entry for entry in self.report["modules"] if str(name) in (entry["path"], Path(entry["path"]).name)]
        assert len(found) == 1, (name, self.report["modules"])
        return found[0]


def invocation(command, *args, env=None, on_linux=False):
    """Arguments for subprocess. `on_linux` takes the Linux build even when the Windows one is under test."""
    if WINDOWS_BUILD and not on_linux:
        return {"args": wine_command(WINDOWS_BUILD / f"{command}.exe", *args), "env": wine_environment(env)}
    return {"args": [BUILD / command, *map(str, args)], "env": environment(env)}


def run(*args, command="perf2pprof", status=0, stdin=b"", env=None, cwd=None, on_linux=False, **streams):
    """
    Runs a command with just these arguments. It must end with `status` (one, or a tuple of them) and without a
    sanitizer report. `stdin` is bytes, sent through a pipe; `stdout` and `stderr` may name descriptors.
    """
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
    done = subprocess.run(**invocation(command, *args, env=env, on_linux=on_linux), input=stdin, cwd=cwd,
                          timeout=HANG_SECONDS, **streams)
    stderr = (done.stderr or b"").decode(errors="replace")
    assert not _SANITIZER_REPORT.search(stderr) and _INVALID_PROFILE not in stderr, stderr
    assert done.returncode in (status if isinstance(status, tuple) else (status,)), stderr
    return Result(done.returncode, done.stdout, stderr)


def convert(*args, **options):
    """As run(), adding -o and --report and checking what every run promises. An argument may be a Recording."""
    with tempfile.TemporaryDirectory(prefix="topprof-run-") as folder:
        output, report = Path(folder, "output"), Path(folder, "report.json")
        words = [arg.write(Path(folder, f"input{index}.data")) if isinstance(arg, Recording) else arg
                 for index, arg in enumerate(args)]
        result = run("-o", output, "--report", report, *words, **options)
        assert output.exists() == (result.status == 0), "only status 0 writes a profile"
        if result.status == 0:
            result.output = output.read_bytes()
        if result.status != 2:
            result.report = json.loads(report.read_bytes())
            assert (result.report["error"] is None) == (result.status == 0), result.report["error"]
    if result.status in (0, 3):
        samples = result.report["samples"]
        assert samples["read"] == samples["written"] + sum(samples["dropped"].values()), "samples vanished"
    return result


def fixup(*args, **options):
    """As convert(), with pprof-fixup. An argument may be the bytes of a file."""
    with tempfile.TemporaryDirectory(prefix="topprof-inputs-") as folder:
        words = list(args)
        for index, arg in enumerate(args):
            if isinstance(arg, bytes):
                words[index] = Path(folder, f"input{index}.pprof")
                words[index].write_bytes(arg)
        return convert(*words, command="pprof-fixup", **options)
