"""Visual Studio's sessions, other archives around a trace, and the rarer kinds of buffer compression."""
import functools
import gzip
import json
import random
import struct
import zipfile
from pathlib import Path, PureWindowsPath

import pytest

from support import Profile, corpus, run, xca
from support.diagsession import ROOT_PROPERTY_SET, Resource, chunked, compound_file, diagsession, session_streams
from support.etl import APP, LZNT1, XPRESS, XPRESS_HUFFMAN, app_trace, etl2pprof, in_app
from support.tools import need, tool
from support.windows import CPP_SOURCE, clang_dll, pdb_id
from test_etl_container import busy_places, busy_trace, split_recording
from test_etl_symbols import CPP_CHAIN, outcome, sampled

REAL = "vs2019-cpp.diagsession"
FIRST_CHUNK = 5 * 4096  # in the real file, whose trace lies in one piece


@functools.lru_cache(maxsize=None)
def real_bytes():
    return corpus("diagsession", REAL).read_bytes()


def leaves(result):
    return result.profile.tally(
        lambda sample: PureWindowsPath(sample.locations[0].path or "[unknown]").name.lower())


def expected():
    return json.loads(corpus("diagsession", "expected.json").read_text())[REAL]


def is_damaged(result):
    return result.report["inputs"][0]["damaged"]


def test_a_real_session_gives_the_independent_readers_figures():
    result, wanted = etl2pprof(corpus("diagsession", REAL), "--label", "pid,process"), expected()
    assert not is_damaged(result)
    samples = result.report["samples"]
    assert (samples["read"], samples["written"], samples["dropped"]["idle"]) == (
        wanted["cpu_samples_total"], wanted["cpu_samples"], wanted["cpu_samples_idle"])
    assert result.profile.period == wanted["sample_interval_ns"]
    assert result.profile.tally(lambda sample: (sample.labels["pid"], sample.labels["process"])) == {
        (process["pid"], process["name"]): process["samples"] for process in wanted["samples_per_process"]}
    assert leaves(result) == wanted["leaf_samples_per_module"]


@pytest.mark.parametrize("pack", [bytes, functools.partial(gzip.compress, compresslevel=1)], ids=["plain", "gzip"])
def test_a_session_from_a_pipe(pack):
    assert leaves(etl2pprof("-", stdin=pack(real_bytes()))) == expected()["leaf_samples_per_module"]


@pytest.mark.parametrize("size,cause", [
    (8, "inside its header"), (511, "inside its header"), (4096, "directory is missing"), (8200, "directory"),
    (8192 + 256, "cut short"), (12288, "cut short"), (FIRST_CHUNK + 100, "cut short")])
def test_a_session_cut_before_its_samples_is_an_error(size, cause):
    Path("cut.diagsession").write_bytes(real_bytes()[:size])
    error = etl2pprof("cut.diagsession", status=1).report["error"]
    assert "cut.diagsession" in error and cause in error


def test_a_cut_session_keeps_what_is_sound():
    counts = []
    for size in (500_000, 1_200_000, 2_280_000):
        result = etl2pprof(real_bytes()[:size])
        assert is_damaged(result) and "cut short" in result.stderr
        counts.append(result.report["samples"]["read"])
    assert 0 < counts[0] <= counts[1] <= counts[2] <= expected()["cpu_samples_total"]
    etl2pprof(real_bytes()[:size], "--strict", status=3)


def flipped(data, *offsets):
    data = bytearray(data)
    for offset in offsets:
        data[offset] ^= 0x10
    return bytes(data)


@pytest.mark.parametrize("field", [0, 4, 8, 300], ids=["plain-crc", "plain-size", "stored-crc", "bytes"])
def test_a_damaged_block_costs_only_itself(field):
    chunk = FIRST_CHUNK
    for _ in range(4):
        chunk += 8 + struct.unpack_from("<I", real_bytes(), chunk + 4)[0]
    result = etl2pprof(flipped(real_bytes(), chunk + 8 + field))
    assert is_damaged(result) and "1 compressed block is damaged" in result.stderr
    assert 0.95 * expected()["cpu_samples"] < result.profile.total() <= expected()["cpu_samples"]


def test_a_damaged_first_block_is_named():
    assert "first compressed block" in etl2pprof(flipped(real_bytes(), FIRST_CHUNK + 300), status=1).report["error"]


def test_a_buffer_that_a_damaged_block_touches_is_not_used():
    trace = app_trace(buffer_size=40 << 10)
    for n in range(4000):
        trace.sample(APP + n, [APP + 0x801] * 6)
    stream = chunked(trace.to_bytes(), compress=bytes)
    result = etl2pprof(diagsession(Resource("a.etl", flipped(stream, 100_000))))
    whole = trace.buffers()
    assert result.profile.places() == etl2pprof(b"".join(whole[:1] + whole[4:])).profile.places()


def test_scrambled_structure_never_loses_samples_silently():
    """Two traces, so that losing one still leaves a profile."""
    traces = [busy_trace(30, start=1_600_000_000 + 5000 * n, compress=XPRESS).to_bytes() for n in range(2)]
    data = diagsession(*(Resource(f"{n}.etl", chunked(trace)) for n, trace in enumerate(traces)), version=3)
    whole, chance = etl2pprof(data).profile.places(), random.Random(1)
    assert sum(whole.values()) == 60
    directory = data.index("Root Entry".encode("utf-16le"))
    fields = [directory + 128 * entry + field for entry in range(4) for field in (0, 66, 72, 76, 116, 120)]
    for offset in fields + chance.sample(range(len(data)), 30):
        result = etl2pprof(flipped(data, offset), status=(0, 1))
        assert "input0" in result.report["error"] if result.status else (
            is_damaged(result) or result.profile.places() == whole), offset


def test_chains_and_trees_with_cycles_end():
    fat, directory = 4096, 8192
    for offset, value in [(fat + 4 * 1, 1), (fat + 4 * 300, 200), (directory + 128 + 68, 3), (directory + 76, 0)]:
        data = bytearray(real_bytes())
        struct.pack_into("<I", data, offset, value)
        assert is_damaged(etl2pprof(bytes(data)))


@pytest.mark.parametrize("version", [3, 4])
@pytest.mark.parametrize("samples", [3, 2000], ids=["mini-stream", "sectors"])
@pytest.mark.parametrize("pack,compression", [
    (chunked, "norm"), (chunked, "none"), (bytes, "none"),
    (functools.partial(chunked, compress=bytes, chunk_size=70000), "norm")])
def test_layouts_of_a_session(version, samples, pack, compression):
    data = diagsession(Resource("x.counters", chunked(b"counters"), "DiagnosticsHub.Resource.CountersFile"),
                       Resource("a & b", pack(busy_trace(samples).to_bytes()), compression=compression),
                       version=version)
    assert etl2pprof(data, "--strict").profile.places() == busy_places(samples)


def test_a_session_too_large_for_the_headers_list_of_sectors():
    data = diagsession(Resource("a.etl", chunked(busy_trace().to_bytes())),
                       Resource("dump", bytes(16 << 20), "Dump", "none"), version=3)
    assert struct.unpack_from("<I", data, 72)[0] == 2
    assert etl2pprof(data, "--strict").profile.places() == busy_places()


def test_several_resources_are_a_split_trace():
    parts = split_recording()
    data = diagsession(*(Resource(f"sc.{n}.etl", chunked(part.to_bytes())) for n, part in enumerate(parts)))
    result = etl2pprof(data, "--strict")
    assert result.profile.leaves() == {"Space.Type.Run": 1}
    assert result.profile.places() == etl2pprof(*parts).profile.places()


@pytest.mark.parametrize("lost", ["metadata.xml", ROOT_PROPERTY_SET, "E2"])
def test_a_session_that_lacks_a_stream(lost):
    streams = session_streams(Resource("a.etl", chunked(busy_trace().to_bytes())),
                              Resource("b.etl", chunked(app_trace().to_bytes())))
    del streams[lost]
    result = etl2pprof(compound_file(streams))
    assert result.profile.places() == busy_places()
    assert is_damaged(result) == (lost != ROOT_PROPERTY_SET)


def test_other_compound_files_are_named_and_skipped_in_a_folder():
    Path("runs").mkdir()
    Path("runs/setup.msi").write_bytes(compound_file({"Tables": b"rows"}))
    Path("runs/memory.diagsession").write_bytes(diagsession(Resource("heap", chunked(b"heap"), "Dump")))
    assert "no .diagsession" in etl2pprof("runs/setup.msi", status=1).stderr
    assert "CPU Usage" in etl2pprof("runs/memory.diagsession", status=1).stderr
    busy_trace().write("runs/a.etl")
    assert etl2pprof("runs").profile.places() == busy_places()


@pytest.fixture(scope="module")
def cpp(tmp_path_factory):
    return clang_dll(tmp_path_factory.mktemp("cpp") / "geo.dll", CPP_SOURCE, suffix=".cc")


@pytest.mark.parametrize("is_sound", [True, False])
def test_a_session_brings_its_pdbs(cpp, is_sound):
    pdb = chunked(cpp.with_suffix(".pdb").read_bytes().ljust(200_000, b"\0"))
    cache = {"geo.pdb": {pdb_id(cpp).upper(): {"geo.pdb": pdb if is_sound else flipped(pdb, -20)}}}
    result = etl2pprof(diagsession(Resource("SymCache", cache, "DiagnosticsHub.Resource.SymbolCache"),
                                   Resource("a.etl", chunked(sampled(cpp, merged=True).to_bytes()))))
    assert outcome(result) == (CPP_CHAIN, "verified") if is_sound else "geo.pdb is damaged" in result.stderr


def pack_7z(name, *files):
    tool(need("7z", "7zz"), "a", name, *files)


def pack_cabinet(name, *files):
    tool(need("gcab"), "-cz", name, *files)


def pack_vspx(name, *files):
    with zipfile.ZipFile(name, "w") as archive:
        for file in files:
            archive.write(file, ("VSProfilingData\\" if file.endswith(".etl") else "SymCache\\") + file)


every_archive = pytest.mark.parametrize("name,pack", [
    ("run.etl.7z", pack_7z), ("run.cab", pack_cabinet), ("run.vspx", pack_vspx)])


@every_archive
@pytest.mark.parametrize("pdb_first", [True, False])
def test_an_archive_brings_its_traces_and_pdbs(cpp, name, pack, pdb_first):
    Path("geo.pdb").write_bytes(cpp.with_suffix(".pdb").read_bytes())
    Path("h.txt").write_bytes(random.Random(1).randbytes(100_000))
    first, second = ("i.etl", "j.etl") if pdb_first else ("a.etl", "b.etl")
    app_trace().write(first)
    sampled(cpp, merged=True).write(second)
    pack(name, *sorted(["geo.pdb", "h.txt", first, second]))
    Path("geo.pdb").unlink()
    assert outcome(etl2pprof("-", stdin=Path(name).read_bytes())) == (CPP_CHAIN, "verified")


@every_archive
def test_an_archive_whole_cut_and_scrambled(name, pack):
    busy_trace(2000).write("a.etl")
    pack(name, "a.etl")
    run(name, command="etl2pprof")
    assert Profile.load("run.pprof").places() == busy_places(2000)
    data = Path(name).read_bytes()
    for copy in (data[:len(data) // 2], flipped(data, len(data) // 2)):
        result = etl2pprof(copy, status=(0, 1))
        assert "input0" in result.report["error"] if result.status else is_damaged(result)


def test_a_real_7z_is_read():
    result = etl2pprof(corpus("etl", "TraceLoggingTester.7z"), status=1)
    assert "has no CPU samples; record" in result.stderr and not is_damaged(result)


every_compression = pytest.mark.parametrize("kind", [LZNT1, XPRESS_HUFFMAN], ids=["lznt1", "huffman"])


@every_compression
@pytest.mark.parametrize("buffer_size", [1024, 1 << 16, 1 << 18])
def test_compressed_buffers(kind, buffer_size):
    trace, chance = app_trace(buffer_size=buffer_size), random.Random(1)
    for n in range(3000):
        trace.sample(APP + n, [APP + 0x801])
        if n % 1000 == 500:
            size = min(buffer_size // 2, 40000)
            for payload in (bytes(size), chance.randbytes(size)):
                trace.kernel_event(99, 1, payload)
    result = etl2pprof(xca.compress_buffers(trace.to_bytes(), kind), "--strict")
    assert result.profile.places() == busy_places(3000)


@every_compression
def test_a_compressed_buffer_that_ends_early_costs_only_itself(kind):
    compress, numbers = {LZNT1: xca.lznt1, XPRESS_HUFFMAN: xca.huffman}[kind], iter(range(1, 1000))
    trace = busy_trace(cpus=1)
    result = etl2pprof(xca.compress_buffers(trace.to_bytes(), kind,
                                            lambda body: compress(body)[:-20 if next(numbers) == 5 else None]))
    others = etl2pprof(b"".join(trace.buffers()[:5] + trace.buffers()[6:])).profile.leaf_places()
    assert is_damaged(result) and result.profile.leaf_places() == others and set(others) < set(in_app(*range(200)))
