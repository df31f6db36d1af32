"""The static commands give what the ordinary build in TOPPROF_BUILD gives, on every file of the corpus."""
import gzip

import pytest

from support import TESTDATA, corpus, run
from support.tools import CORPUS
from tarballs import each_tarball

pytestmark = each_tarball
# The rest of the corpus describes its inputs.
DESCRIPTIONS = (".md", ".json", ".tsv", ".stacks.gz")


def inputs(*folders):
    """Without a corpus, one missing file, so that the test is skipped visibly."""
    found = [f"{folder}/{path.name}" for folder in folders for path in sorted(CORPUS.glob(f"{folder}/*"))
             if not path.name.endswith(DESCRIPTIONS)]
    return found or folders[:1]


def decoded(data):
    return gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data


def assert_same(tarball, command, *args, stdin=b""):
    ordinary = run(*args, command=command, status=(0, 1, 3), stdin=stdin)
    static = tarball.run(command, *args, status=ordinary.status, stdin=stdin)
    is_same = decoded(static.stdout) == decoded(ordinary.stdout)  # pytest would take minutes to explain a difference
    assert is_same, f"{static.stderr}\n{ordinary.stderr}"
    return ordinary


@pytest.mark.parametrize("name", inputs("perf", "etl", "diagsession", "gperftools"))
def test_profile(tarball, name):
    result = assert_same(tarball, "perf2pprof", corpus(name), "-o", "-")
    assert result.status or result.profile.samples


@pytest.mark.parametrize("name", inputs("pdb"))
def test_pdb(tarball, name):
    symbols = assert_same(tarball, "nm-pdb", "-C", corpus(name)).stdout.splitlines()
    addresses = b"".join(b"%x\n" % (int(line.split()[0], 16) + 5) for line in symbols)
    assert_same(tarball, "addr2line-pdb", "-fiC", "-e", corpus(name), stdin=addresses)


@pytest.mark.parametrize("kind", ["pprof", "folded", "flamegraph", "llvm", "gcc"])
def test_output_format(tarball, kind):
    result = assert_same(tarball, "perf2pprof", "--format", kind, "-b", TESTDATA / "demo/demo",
                         TESTDATA / "demo/demo.data")
    assert result.status == 0 and result.stdout
