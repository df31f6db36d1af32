"""Unpacks and runs the static tarballs that scripts/test-packages names."""
import functools
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import Result, need, tool
from support.tools import HANG_SECONDS

COMMANDS = ["addr2line-pdb", "etl2pprof", "nm-pdb", "perf2pprof", "pprof-diff", "pprof-fixup"]
_UNPACKED = tempfile.TemporaryDirectory(prefix="topprof-tarballs-")


@functools.lru_cache(maxsize=None)
def _unpack(variable):
    if not os.environ.get(variable):
        pytest.skip(f"needs a tarball in {variable}, which scripts/test-packages builds")
    folder = Path(_UNPACKED.name, variable)
    folder.mkdir()
    tool("tar", "-xf", os.environ[variable], "-C", folder)
    top, = folder.iterdir()
    return top


@functools.lru_cache(maxsize=None)
def _chroot():
    command = [need("unshare"), *([] if os.geteuid() == 0 else ["--map-root-user"])]
    done = subprocess.run([*command, "--root=/", "true"], capture_output=True, text=True)
    if done.returncode:
        pytest.skip(f"needs permission to change the root folder: {done.stderr}")
    return command


def _run(words, status, env, stdin):
    done = subprocess.run(list(map(str, words)), input=stdin, env=env or {}, capture_output=True, timeout=HANG_SECONDS)
    stderr = done.stderr.decode(errors="replace")
    assert done.returncode == status, stderr
    return Result(done.returncode, done.stdout, stderr)


def _sources(licences):
    return [line.split("=")[0] for line in (licences / "VERSIONS").read_text().split()]


def licensed_sources(licences):
    """The source packages that a licences folder lists, without a release in their names."""
    return {re.sub(r"-\d+$", "", source) for source in _sources(licences)}


def referred_licences(licences):
    notices = "".join((licences / f"{source}.txt").read_text() for source in _sources(licences))
    return set(re.findall(r"/usr/share/common-licenses/([\w.-]*\w)", notices))


@dataclass(frozen=True)
class Tarball:
    variable: str
    emulator: str = ""

    @property
    def folder(self):
        return _unpack(self.variable)

    def run(self, command, *args, status=0, env=None, stdin=b""):
        """Among this machine's files, with no environment but `env`."""
        emulator = [need(self.emulator)] if self.emulator else []
        return _run([*emulator, self.folder / "bin" / command, *args], status, env, stdin)

    def run_alone(self, command, *args, status=0, env=None, stdin=b""):
        """With the current folder as the root. An emulator needs its libraries, so that runs as in run()."""
        if self.emulator:
            return self.run(command, *args, status=status, env=env, stdin=stdin)
        shutil.copy(self.folder / "bin" / command, command)
        return _run([*_chroot(), "--root=.", "--wd=/", f"/{command}", *args], status, env, stdin)


NATIVE = Tarball("TOPPROF_STATIC")
ARM64 = Tarball("TOPPROF_STATIC_ARM64", "qemu-aarch64")
each_tarball = pytest.mark.parametrize("tarball", [NATIVE, ARM64], ids=["static", "static-arm64"])
