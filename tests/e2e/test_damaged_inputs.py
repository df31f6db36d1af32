"""
Cut and scrambled copies of real inputs end with status 0 or 1 under a memory cap, without a crash, hang or leak.
TOPPROF_DAMAGE_SEED picks other copies, and TOPPROF_DAMAGE_ROUNDS makes that many times as many.
"""
import gzip
import os
import random
import zipfile
from pathlib import Path

import pytest

from support import TESTDATA, Profile, convert, corpus
from support.etl import APP, app_trace
from support.memory import memory_cap
from support.pprof_writer import encode, random_locations, random_rows

SEED, ROUNDS = os.environ.get("TOPPROF_DAMAGE_SEED", "1"), int(os.environ.get("TOPPROF_DAMAGE_ROUNDS", "1"))
DEMO = TESTDATA / "demo"
OUTPUTS = [["--format", name] for name in ("pprof", "folded", "flamegraph", "llvm", "gcc")] + [
    ["--pgo", "go"], ["--list", "modules"], ["--label", "pid,thread", "--no-kernel"],
    ["--group-by", "process", "--trim", "5", "--normalize"]]
EXTREMES = [0, 1, 8, 0x7f, 0xff, 0x7fff, 0xffff, 2**31 - 1, 2**31, 2**32 - 1, 2**63 - 1, 2**63, 2**64 - 1]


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


def somewhere(data, chance):
    """Headers and tables stand at the two ends, so those get as many hits as all that lies between."""
    edge = chance.randrange(min(len(data), chance.choice([128, 2048])))
    return chance.choice([edge, len(data) - 1 - edge, chance.randrange(len(data)), chance.randrange(len(data))])


def cut(data, chance):
    del data[somewhere(data, chance):]


def flip_bits(data, chance):
    for _ in range(chance.choice([1, 3, 30])):
        data[somewhere(data, chance)] ^= 1 << chance.randrange(8)


def write_extremes(data, chance):
    for _ in range(chance.choice([1, 3, 30])):
        size = chance.choice([2, 4, 8])
        at = somewhere(data, chance) // size * size
        data[at:at + size] = chance.choice(EXTREMES).to_bytes(8, "little")[:size]


def replace_block(data, chance):
    at, other, size = somewhere(data, chance), somewhere(data, chance), chance.choice([8, 64, 4096])
    data[at:at + size] = chance.choice([bytes(size), chance.randbytes(size), data[other:other + size], b""])


@pytest.mark.parametrize("name", INPUTS)
def test_damaged_copies_end_cleanly(name):
    whole, chance = INPUTS[name](), random.Random(f"{SEED} {name}")
    binary = ["-b", DEMO / "demo"] if name.startswith("demo") else []
    for options in OUTPUTS * ROUNDS:
        data = bytearray(whole)
        chance.choice([cut, flip_bits, write_extremes, replace_block])(data, chance)
        Path("damaged").write_bytes(data)
        result = convert("damaged", *binary, *options, "--jobs", 2, status=(0, 1), **memory_cap(2048))
        assert "out of memory" not in result.stderr
        if result.status == 0 and "pprof" in options:
            assert Profile(result.output, repeated_labels=True).columns, "the decoder takes it"
