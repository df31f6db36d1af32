"""The Windows commands give what the Linux build in TOPPROF_BUILD gives, on every file of the corpus."""
import gzip
import shutil
from pathlib import Path

import pytest

from support import TESTDATA, convert, corpus, run
from support.tools import CACHE, CORPUS

# The rest of the corpus describes its inputs.
DESCRIPTIONS = (".md", ".json", ".tsv", ".stacks.gz")


def inputs(*folders):
    """Without a corpus, one missing file, so that the test is skipped visibly."""
    found = [f"{folder}/{path.name}" for folder in folders for path in sorted(CORPUS.glob(f"{folder}/*"))
             if not path.name.endswith(DESCRIPTIONS)]
    return found or folders[:1]


def copied(path):
    """To a folder with spaces and letters beyond ASCII."""
    Path("Meine Aufzeichnungen ä 记录").mkdir(exist_ok=True)
    return shutil.copy(path, "Meine Aufzeichnungen ä 记录")


def assert_same_output(command, *args, stdin=b""):
    linux = run(*args, command=command, status=(0, 1), stdin=stdin, on_linux=True)
    windows = run(*args, command=command, status=linux.status, stdin=stdin)
    is_same = windows.stdout == linux.stdout  # pytest would take minutes to explain a difference
    assert is_same, f"{windows.stderr}\n{linux.stderr}"
    assert "\r" not in windows.stderr
    return linux


def assert_same_profile(command, *args):
    linux = convert(*args, command=command, status=(0, 1), on_linux=True)
    windows = convert(*args, command=command, status=linux.status)
    for key in ("samples", "events", "symbolized"):
        assert windows.report.get(key) == linux.report.get(key)
    is_same = linux.status != 0 or gzip.decompress(windows.output) == gzip.decompress(linux.output)
    assert is_same, f"{windows.stderr}\n{linux.stderr}"
    return linux


@pytest.mark.parametrize("name", inputs("etl", "diagsession"))
def test_trace(name):
    result = assert_same_profile("etl2pprof", copied(corpus(name)), "--label", "pid,process,tid")
    assert result.status == 0 or "wpr -start" in result.stderr


@pytest.mark.parametrize("name", inputs("gperftools"))
def test_gperftools(name):
    assert assert_same_profile("pprof-fixup", copied(corpus(name))).status == 0


@pytest.mark.parametrize("kind", ["processes", "threads"])
def test_list(kind):
    assert assert_same_output("etl2pprof", copied(corpus("etl", "net.4.5.x86.etl.zip")), "--list", kind).stdout


@pytest.mark.parametrize("name", [*inputs("pdb"), "python314.pdb"])
def test_pdb(name):
    pdb = copied(CACHE / "python314" / name if name == "python314.pdb" else corpus(name))
    symbols = assert_same_output("nm-pdb", "-C", pdb).stdout.splitlines()
    addresses = b"".join(b"%x\n" % (int(line.split()[0], 16) + 5) for line in symbols)
    assert_same_output("addr2line-pdb", "-fiC", "-e", pdb, stdin=addresses)


@pytest.mark.parametrize("kind", ["folded", "flamegraph", "llvm", "gcc"])
def test_a_linux_recording_in_each_format(kind):
    binary, recording = copied(TESTDATA / "demo/demo"), copied(TESTDATA / "demo/demo.data")
    assert assert_same_output("perf2pprof", "--format", kind, "-b", binary, recording, "-o", "-").stdout
