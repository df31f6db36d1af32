"""Layouts, byte orders, compression, and files that are cut, unfinished or something else."""
import gzip
import random
from pathlib import Path

import pytest

from support import Event, Recording, convert
from support.perf_data import COMPRESSED, COMPRESSED2
from support.scenes import APP, APP_PATH, LIB, LIB_PATH, SIZE, app_recording, in_app

COUNT = 30
STACKS = {((LIB_PATH, 0x10 * n), (APP_PATH, 0x1ff)): COUNT // 3 for n in range(3)}


def busy_recording(**options):
    recording = app_recording(**options)
    for index in range(COUNT):
        recording.sample(LIB + 0x10 * (index % 3), [APP + 0x200])
        if index % 7 == 0:
            recording.round()
    return recording


def assert_whole(result):
    assert result.profile.places() == STACKS
    assert result.report["events"] == [{"name": "cpu-clock", "samples": COUNT, "period": COUNT * 1000}]
    assert not result.report["inputs"][0]["damaged"]


@pytest.mark.parametrize("layout", ["file", "pipe"])
@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("compress", [None, COMPRESSED, COMPRESSED2])
def test_layouts(layout, big_endian, compress):
    assert_whole(convert(busy_recording(layout=layout, big_endian=big_endian, compress=compress)))


@pytest.mark.parametrize("layout", ["file", "pipe"])
@pytest.mark.parametrize("size", [64, 72, 80, 96, 104, 112, 120, 128, 136, 144, 200])
def test_attr_sizes(layout, size):
    assert_whole(convert(busy_recording(layout=layout, attr_size=size)))


@pytest.mark.parametrize("compress", [COMPRESSED, COMPRESSED2])
@pytest.mark.parametrize("slice_size", [1, 5, 67])
def test_records_straddle_zstd_slices(compress, slice_size):
    assert_whole(convert(busy_recording(compress=compress, slice_size=slice_size)))


def test_zstd_slice_that_expands_a_lot():
    recording = app_recording(compress=COMPRESSED2, slice_size=1 << 24)
    recording.sample(APP, [APP + 1] * 100)
    recording.records.extend(recording.records[-1:] * 9999)
    assert convert(recording).profile.total() == 10000


@pytest.mark.parametrize("big_endian,long_size,arch", [(False, 4, "armv7l"), (False, 4, "i686"), (True, 4, "ppc"),
                                                       (True, 8, "s390x"), (False, 8, "aarch64")])
def test_features_of_other_machines(big_endian, long_size, arch):
    recording = app_recording(Event("cycles:Pu"), big_endian=big_endian, long_size=long_size, arch=arch)
    recording.build_id(APP_PATH, "ab" * 20)
    recording.sample(APP + 4, tid=101)
    result = convert(recording, "--label", "pid,tid")
    assert result.report["events"][0]["name"] == "cycles:Pu"
    assert result.module(APP_PATH)["build_id"] == "ab" * 20
    assert result.profile.samples[0].labels == {"pid": 100, "tid": 101}


@pytest.mark.parametrize("layout", ["file", "pipe"])
@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("piped", [False, True])
def test_standard_input_and_gzip(layout, zipped, piped):
    data = busy_recording(layout=layout).to_bytes()
    data = gzip.compress(data) if zipped else data
    path = Path("mes données.ETL")
    path.write_bytes(data)
    assert_whole(convert("-", stdin=data) if piped else convert(path))


@pytest.mark.parametrize("compress", [None, COMPRESSED, COMPRESSED2])
@pytest.mark.parametrize("name", ["threads", "threads/", "threads/data"])
def test_directory_parts_merge_by_time(compress, name):
    recording = app_recording(layout="directory", compress=compress)
    for step in range(12):
        recording.part(11 - step)
        recording.mmap(f"/missing/{step}.so", LIB, SIZE)
        recording.part(step)
        recording.sample(LIB)
    recording.write("threads")
    assert convert(name).profile.leaf_places() == {(f"/missing/{step}.so", 0): 1 for step in range(12)}


@pytest.mark.parametrize("layout", ["file", "pipe"])
def test_unknown_records_and_features_are_skipped(layout):
    recording = busy_recording(layout=layout)
    recording.features.update({0: b"", 10: b"odd", 100: b"\xff" * 21, 255: b"x"})
    recording.raw(50, bytes(24))
    recording.raw(200, b"unaligned")
    recording.raw(40000)
    recording.raw(71, recording.words(24, 0, 0, 0, 0), payload=b"\xff" * 24)
    if layout == "pipe":
        recording.raw(66, recording.pack("I", 16), payload=b"\xff" * 16)
    recording.sample(APP + 1)
    result = convert(recording)
    assert result.profile.places() == {**STACKS, in_app(1): 1}
    assert not result.report["inputs"][0]["damaged"]


def test_perfs_closing_message_after_a_pipe():
    data = busy_recording(layout="pipe").to_bytes() + b"[ perf record: Woken up 1 times to write data ]\n"
    assert convert("-", stdin=data).profile.places() == STACKS


def assert_damaged(result):
    assert result.report["inputs"][0]["damaged"]
    assert result.report["warnings"] and "warning" in result.stderr


@pytest.mark.parametrize("compress", [None, COMPRESSED, COMPRESSED2])
def test_killed_recorder(compress):
    path = busy_recording(compress=compress).write("perf.data", killed=True)
    result = convert(path)
    assert result.profile.places() == STACKS
    assert result.profile.columns == ["samples/count", "cpu/nanoseconds"]
    assert_damaged(result)
    convert(path, "--strict", status=3)


@pytest.mark.parametrize("layout", ["file", "pipe"])
@pytest.mark.parametrize("piped", [False, True])
def test_cut_recording_gives_every_whole_sample(layout, piped):
    recording = app_recording(layout=layout)
    for index in range(4):
        recording.sample(APP + index)
    data = recording.to_bytes()
    ends = [data.index(record) + len(record) for record in recording.records[-4:]]
    lengths = {*range(1, len(data), 83), *(end + step for end in ends for step in (-1, 0, 1, 8))}
    for length in sorted(length for length in lengths if length < len(data)):
        whole = sum(end <= length for end in ends)
        Path("cut").write_bytes(data[:length])
        result = convert("-" if piped else "cut", stdin=data[:length], status=0 if whole else 1)
        if whole:
            assert result.profile.places() == {in_app(index): 1 for index in range(whole)}, length
            # A pipe that ends between records looks complete.
            if layout == "file" or length not in ends:
                assert_damaged(result)


def test_cut_gzip_gives_the_samples_before_the_cut():
    recording = app_recording()
    for index in range(2000):
        recording.sample(APP + index)
    data = gzip.compress(recording.to_bytes())
    result = convert("-", stdin=data[:len(data) // 2])
    assert 500 < result.profile.total() < 2000
    assert result.profile.places() == {in_app(index): 1 for index in range(result.profile.total())}
    assert_damaged(result)


@pytest.mark.parametrize("damage", [bytes(16), b"\x51\0\0\0\0\0\x18\0this is not zstd"], ids=["size 0", "bad zstd"])
def test_samples_before_a_broken_record_are_kept(damage):
    recording = busy_recording()
    recording.records.append(damage)
    result = convert(recording)
    assert result.profile.places() == STACKS
    assert_damaged(result)


@pytest.mark.parametrize("layout,compress", [("file", None), ("pipe", None), ("file", COMPRESSED2)])
def test_random_damage_never_crashes(layout, compress):
    clean = busy_recording(layout=layout, compress=compress).to_bytes()
    generator = random.Random(1)
    for _ in range(40):
        data = bytearray(clean)
        for _ in range(4):
            data[generator.randrange(8, len(data))] = generator.choice([0, 1, 0x7f, 0x80, 0xff])
        result = convert("-", stdin=bytes(data), status=(0, 1))
        assert result.status or result.profile.total() > 0


@pytest.mark.parametrize("data,word", [
    (b"", "empty"),
    (b"\x7fELF\2\1\1" + bytes(200), "ELF"),
    (b"app 100 [000] 1.000003: 1000 cpu-clock:\n" * 9, "text"),
    (b"PERFFILE" + bytes(200), "perf"),
    (Recording().to_bytes(), "no samples"),
    (app_recording(layout="pipe").to_bytes(), "no samples"),
], ids=["empty", "program", "text", "version 1", "no records", "no samples"])
def test_unusable_file_is_named_and_explained(data, word):
    Path("input.bin").write_bytes(data)
    result = convert("input.bin", status=1)
    assert "input.bin" in result.report["error"] and word in result.report["error"]
    assert result.report["error"] in result.stderr
