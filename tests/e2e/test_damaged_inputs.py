"""Cut and scrambled copies of real inputs end with status 0 or 1 under a memory cap, without a crash, hang or leak."""
import gzip
import random
import zipfile
from pathlib import Path

import pytest

from support import TESTDATA, Profile, convert, corpus
from support.damage import ROUNDS, SEED, damaged
from support.etl import APP, app_trace
from support.memory import memory_cap
from support.pprof_writer import encode, random_locations, random_rows

DEMO = TESTDATA / "demo"
OUTPUTS = [["--format", name] for name in ("pprof", "folded", "flamegraph", "llvm", "gcc", "bolt", "order")] + [
    ["--pgo", "go"], ["--list", "modules"], ["--label", "pid,thread", "--no-kernel"],
    ["--group-by", "process", "--trim", "5", "--normalize"]]


def from_corpus(*parts):
    return lambda: corpus(*parts).read_bytes()


def start_of_zipped_trace():
    with zipfile.ZipFile(corpus("etl", "net.4.5.x86.etl.zip")) as archive:
        return archive.read(next(name for name in archive.namelist() if name.endswith(".etl")))[:600_000]


def zipped_trace():
    trace = app_trace()
    for index in range(300):
        trace.sample(APP + index, [APP + 0x800 + index % 7])
    with zipfile.ZipFile("trace.zip", "w") as archive:
        archive.writestr(zipfile.ZipInfo("trace.etl"), trace.to_bytes(), zipfile.ZIP_DEFLATED)
    return Path("trace.zip").read_bytes()


INPUTS = {
    **{name: from_corpus("perf", name) for name in """
        autofdo-ro_sample.perf lpd-fibo.compressed2.pipe.data lpd-sleep.compressed2.data mstp-pipe.data
        quipper-branch-4.14 quipper-callgraph-3.8 quipper-group_desc-4.14 quipper-hybrid_topology
        quipper-piped.header_features_aligned-6.12 quipper-piped.intel_pt-4.14 quipper-remmap-3.2
        simpleperf-perf_g_fp.data simpleperf-perf_with_add_counter.data simpleperf-perf_with_callchain_record.data
        """.split()},
    **{name: from_corpus("etl", name) for name in ("filtrace-diskio.etl", "filtrace-etw.etl", "image_data_32_v2.etl")},
    **{name: from_corpus("gperftools", name) for name in ("cppbench.cpu", "cppbench.growth", "cppbench.heap")},
    "compressed.etl": start_of_zipped_trace,
    "trace.etl.zip": zipped_trace,
    "demo.data": (DEMO / "demo.data").read_bytes,
    "demo.data.gz": lambda: gzip.compress((DEMO / "demo.data").read_bytes(), mtime=0),
    "demo.pprof": lambda: gzip.decompress(convert(DEMO / "demo.data", "-b", DEMO / "demo").output),
    "random.pprof": lambda: encode(random_rows(random.Random(1), random_locations(1), least=0)),
}


@pytest.mark.parametrize("name", INPUTS)
def test_damaged_copies_end_cleanly(name):
    whole, chance = INPUTS[name](), random.Random(f"{SEED} {name}")
    binary = ["-b", DEMO / "demo"] if name.startswith("demo") else []
    for options in OUTPUTS * ROUNDS:
        Path("damaged").write_bytes(damaged(whole, chance))
        result = convert("damaged", *binary, *options, "--jobs", 2, status=(0, 1), **memory_cap(2048))
        assert "out of memory" not in result.stderr
        if result.status == 0 and "pprof" in options:
            assert Profile(result.output, repeated_labels=True).columns, "the decoder takes it"
