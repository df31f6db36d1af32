"""A small input cannot cause unbounded work, and damage is never passed off as the end of an input."""
import gzip
import io
import resource
import struct
import zipfile
from pathlib import Path

import pytest

from support import Recording, convert, corpus, fixup, run
from support.etl import APP, XPRESS, app_trace, etl2pprof
from support.memory import memory_cap
from support.perf_data import COMPRESSED, Event, Field
from support.pprof import Location
from support.pprof_writer import Row, encode, field, named, simple, varint
from support.scenes import app_recording
from support.windows import MARK, clang_dll, mark, resolve

MIB = 1 << 20


def refusal(*args):
    error = fixup(*args, status=1, **memory_cap(2048)).report["error"]
    assert "limit of" in error
    return error


def sampled_trace(count=1, **options):
    trace = app_trace(**options)
    for index in range(count):
        trace.sample(APP + index)
    return trace


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def test_gzip_within_gzip_cannot_fill_the_temporary_folder():
    inner = gzip.compress(app_recording().to_bytes()) + gzip.compress(bytes(16 * MIB)) * 1000
    assert "1032 times" in refusal(gzip.compress(inner))


def test_a_profile_that_expands_hugely():
    unknown_field = gzip.compress(field(100, bytes(4 * MIB)))
    assert "256 times" in refusal(gzip.compress(simple({"f": 1})) + unknown_field * 400)


def test_a_zip_member_that_claims_a_huge_size():
    data = bytearray(zipped({"a.etl": sampled_trace().to_bytes()}))
    struct.pack_into("<I", data, data.index(b"PK\1\2") + 24, 2**31)
    struct.pack_into("<I", data, 22, 2**31)
    assert "1032 times" in refusal(bytes(data))


def test_too_many_traces_in_a_zip():
    error = fixup(zipped({f"{n}.etl": b"" for n in range(257)}), status=1).report["error"]
    assert "more than 256 traces" in error


def test_etl_buffers_that_expand_hugely():
    first, buffer = sampled_trace(compress=XPRESS).buffers()
    assert "1032 times" in refusal(first + (buffer[:48] + struct.pack("<I", 64 * MIB) + buffer[52:]) * 20)


def test_compressed_perf_records_that_expand_hugely():
    recording = app_recording(compress=COMPRESSED, slice_size=MIB)
    unknown_records = struct.pack("<IHH", 63, 0, 8) * (MIB // 8)
    recording.records += [unknown_records] * 50
    assert "16 records" in refusal(recording.to_bytes())


@pytest.mark.parametrize("number", [2, 4, 6, 13], ids=["sample", "location", "string", "comments"])
def test_a_huge_pprof_entry(number):
    assert "4 MiB" in refusal(simple({"f": 1}) + field(number, b"\1" * (4 * MIB + 1)))


def test_too_many_pprof_entries():
    assert "33554432" in refusal(simple({"f": 1}) + field(2, b"") * 2**25)


def test_the_deepest_stack_is_written_in_full():
    result = fixup(encode([Row(named("f") * 65536, (1, 1))]), "--format", "folded")
    assert result.output == b";".join([b"f"] * 65536) + b" 1\n"


@pytest.mark.parametrize("name", ["folded", "flamegraph"])
def test_inlined_calls_that_multiply_a_stack(name):
    location = Location(None, 0, named("f")[0].frames * 3000)
    assert "inlined calls" in refusal(encode([Row((location,) * 3000, (1, 1))]), "--format", name)


@pytest.mark.parametrize("calls", [1023, 1030])
@pytest.mark.parametrize("debug", [{}, {"flags": ["-gdwarf"], "link": ["/debug:dwarf"]}], ids=["pdb", "dwarf"])
def test_too_deep_an_inline_chain_keeps_its_outer_frames(debug, calls):
    lines = [*MARK.splitlines(), "INLINE void next(void) { MARK(2); }", f"INLINE void f{calls}(void) {{ MARK(1); }}"]
    lines += [f"INLINE void f{n}(void) {{ f{n + 1}(); }}" for n in range(calls - 1, 0, -1)]
    image = clang_dll("deep.dll", "\n".join([*lines, "EXPORT void f0(void) { USE_STACK; f1(); next(); }"]), **debug)
    (deep, after), module = resolve(image, [mark(image, 1), mark(image, 2)])
    assert [frame.function for frame in reversed(deep)] == [f"f{n}" for n in range(1024)]
    assert all(frame.line in (0, frame.start_line) for frame in deep), "no frame has another's line"
    assert [frame.function for frame in after] == ["next", "f0"]
    assert "limit of 1024" in module["problem"] if calls > 1023 else module["problem"] is None


def test_a_folded_line_of_gigabytes():
    assert "64 MiB" in refusal(encode([Row(named("f" * MIB) * 5000, (1, 1))]), "--format", "folded")


def test_folded_lines_are_in_the_order_of_their_bytes():
    stacks = ["a", "a1", "a~", "b a", "b a1", "c b a", "b1 a", "é", "a a"]
    lines = fixup(simple(dict.fromkeys(stacks, 1)), "--format", "folded").output.splitlines()
    assert [line.split()[0] for line in lines] == sorted(";".join(text.split()[::-1]).encode() for text in stacks)


def test_a_list_that_names_itself():
    Path("list").write_text("@list\n@list\n")
    assert "nested more than 32" in fixup("@list", status=1).report["error"]


def test_lists_that_multiply_their_inputs():
    Path("0").write_text("-\n" * 2000)
    for level in range(1, 4):
        Path(str(level)).write_text(f"@{level - 1}\n" * 2000)
    assert "1048576" in refusal("@3")


def test_gzip_members_after_padding_are_read():
    recording = app_recording(layout="pipe")
    recording.sample(APP)
    members = [gzip.compress(part) for part in (recording.to_bytes(), recording.records[-1])]
    report = convert("-", stdin=members[0] + bytes(100000) + members[1] + bytes(10)).report
    assert report["samples"]["read"] == 2 and not report["inputs"][0]["damaged"]


@pytest.mark.parametrize("name, is_damaged", [("b.etl", True), ("__MACOSX/._a.etl", False)])
def test_a_zip_member_that_is_no_trace(name, is_damaged):
    result = etl2pprof(zipped({"a.etl": sampled_trace().to_bytes(), name: bytes(500)}))
    assert result.report["inputs"][0]["damaged"] == is_damaged == (name in result.stderr)


@pytest.mark.parametrize("position, is_damaged", [(2, True), (100, False)], ids=["between", "after"])
def test_a_blank_etl_buffer(position, is_damaged):
    buffers = sampled_trace(1000).buffers()
    buffers.insert(position, bytes(len(buffers[0])))
    report = etl2pprof(b"".join(buffers)).report
    assert report["samples"]["read"] == 1000 and report["inputs"][0]["damaged"] == is_damaged


def test_a_zeroed_count_does_not_pass_for_the_end_of_a_cpu_profile():
    words = [0, 3, 0, 1000, 0, 5, 1, 0x1000, 0, 1, 0x2000, 7, 1, 0x3000, 0, 1, 0]
    assert fixup(struct.pack(f"<{len(words)}Q", *words)).report["inputs"][0]["damaged"]


def test_a_heap_profile_that_lacks_stacks_is_damaged():
    lines = corpus("gperftools", "cppbench.heap").read_bytes().splitlines(keepends=True)
    assert "--strict" in fixup(b"".join(lines[:2]), "--strict", status=3).stderr


def test_equal_records_without_times_may_shrink_further():
    recording = app_recording(Event(fields=Field.IP | Field.TID), compress=COMPRESSED, slice_size=16 * MIB)
    recording.sample(APP)
    recording.records += [recording.records.pop() * 100_000] * 50
    assert convert(recording).report["samples"]["written"] == 5_000_000


def test_a_gzipped_trace_in_a_zip():
    assert etl2pprof(zipped({"a.etl": gzip.compress(sampled_trace(3).to_bytes())})).report["samples"]["written"] == 3


def test_what_follows_the_padding_of_a_gzip_file_is_ignored():
    assert fixup(gzip.compress(simple({"f": 1})) + bytes(9) + b"junk").profile.leaves() == {"f": 1}


def test_a_folder_may_hold_a_large_foreign_zip_but_no_zip_of_damaged_traces():
    Path("folder").mkdir()
    Path("folder/a.pprof").write_bytes(simple({"f": 1}))
    Path("folder/b.zip").write_bytes(zipped({f"{n}.java": b"" for n in range(66000)}))
    assert "b.zip: skipped" in fixup("folder").stderr
    Path("folder/b.zip").write_bytes(zipped({"b.etl": bytes(500)}))
    assert "is damaged" in fixup("folder", status=1).report["error"]


@pytest.mark.parametrize("limit, depth, counted", [(0, 126, 0), (0, 127, 1), (8, 8, 1), (200, 127, 0)])
def test_a_stack_at_the_kernels_depth_limit_is_counted(limit, depth, counted):
    recording = Recording(Event(max_stack=limit))
    recording.sample(0x1000, callers=[0x2000] * (depth - 1))
    result = convert(recording)
    assert result.report["samples"]["at_depth_limit"] == counted == result.stderr.count("perf_event_max_stack")


@pytest.mark.parametrize("depth, counted", [(65536, 0), (65537, 1)])
def test_a_stack_past_our_depth_limit_is_counted(depth, counted):
    trace = app_trace()
    sample = trace.sample(APP)
    for start in range(0, depth, 192):
        trace.stack(sample, [APP + index for index in range(start, min(start + 192, depth))])
    result = etl2pprof(trace)
    assert len(result.profile.samples[0].locations) == 65536
    assert result.report["samples"]["at_depth_limit"] == counted == result.stderr.count("limit of 65536 frames")


@pytest.mark.linux_only("Windows has no such limit")
def test_a_folder_with_more_parts_than_a_process_may_open():
    recording = Recording(layout="directory")
    recording.comm("app")
    for number in range(300):
        recording.part(number)
        recording.sample(0x1000 + number)
    folder = recording.write("perf.data")
    for number in range(0, 300, 2):
        (folder / f"data.{number}").write_bytes(gzip.compress((folder / f"data.{number}").read_bytes()))
    result = convert(folder, "--strict", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    assert result.report["samples"]["written"] == 300


def test_a_partial_profile_that_claims_a_huge_count():
    def step(name, *words, **options):
        stdin = b"".join(f"{word}\0".encode() for word in words)
        return run("--fleet-step", name, command="pprof-fixup", stdin=stdin, **options)

    step("read", ".", 1, sampled_trace().write("a.etl"), 1000000, 0)
    whole = gzip.decompress(Path("0").read_bytes())
    for size in range(0, len(whole) - 8, 23):
        Path("partial").write_bytes(whole[:size] + varint(2**40))
        assert "partial" in step("merge", "out", 1, 1, 1, "partial", "a", 1, status=1, **memory_cap(200)).stderr
    step("merge", "out", 1, 1, 1, "0", "a", 1)
