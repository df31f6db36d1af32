"""The layouts of an ETL file, its clocks, what it may be packed in, and what may be wrong with it."""
import gzip
import re
import struct
import zipfile
from pathlib import Path

import pytest

from support import Profile, run
from support.etl import (APP, APP_PATH, CLR_RUNTIME, CPU_CYCLES, END, LIB, PERFORMANCE_COUNTER, START_SECONDS,
                         SYSTEM_TIME, TID, XPRESS, Trace, app_trace, etl2pprof, in_app, in_kernel)

IDENTITY = "0123456789abcdef0f1e2d3c4b5a69781a"
COMPRESSION = pytest.mark.parametrize("compress", [None, XPRESS], ids=["plain", "xpress"])


def busy_trace(samples=200, cpus=3, **options):
    """Sample n is at RVA n, on CPU n % cpus."""
    trace = app_trace(buffer_size=1024, **options)
    for n in range(samples):
        trace.sample(APP + n, [APP + 0x801], cpu=n % cpus)
    return trace


def busy_places(samples=200):
    return {in_app(n, 0x800): 1 for n in range(samples)}


@pytest.mark.parametrize("header", [None, "system", "compact", "perfinfo", "classic", "instance"])
@pytest.mark.parametrize("bits", [32, 64])
def test_every_header_kind(bits, header):
    trace = app_trace(interval=5000, bits=bits, header=header)
    trace.sample(trace.kernel_base + 0x10, [APP + 0x20, APP + 0x31])
    result = etl2pprof(trace, "--label", "process")
    assert result.profile.places("cpu/nanoseconds") == {in_kernel(0x10) + in_app(0x20, 0x30): 500000}
    assert result.profile.samples[0].labels == {"process": "app.exe"}
    assert [(entry["format"], entry["damaged"]) for entry in result.report["inputs"]] == [("etl", False)]


@COMPRESSION
@pytest.mark.parametrize("options", [{}, {"bits": 32}, {"windows7": True}, {"wrap": 7}], ids=str)
def test_many_buffers(compress, options):
    result = etl2pprof(busy_trace(compress=compress, **options), "--label", "cpu")
    assert result.profile.places() == busy_places()
    assert all(sample.labels["cpu"] == sample.places[0][1] % 3 for sample in result.profile.samples)
    assert not result.report["inputs"][0]["damaged"]


@COMPRESSION
@pytest.mark.parametrize("wrap", [0, 9])
def test_cpus_are_merged_in_time_order(compress, wrap):
    trace = app_trace(buffer_size=1024, compress=compress, wrap=wrap)
    for n in range(60):
        trace.image(rf"C:\{n}.dll", 0x10000000, cpu=n % 3)
        trace.sample(0x10000000 + n, [], cpu=(n + 1) % 3)
        trace.image(rf"C:\{n}.dll", 0x10000000, what=END, cpu=(n + 2) % 3)
    assert etl2pprof(trace).profile.leaf_places() == {(rf"C:\{n}.dll", n): 1 for n in range(60)}


def test_a_cpu_number_above_255():
    trace = app_trace()
    trace.sample(APP, cpu=300)
    assert etl2pprof(trace, "--label", "cpu").profile.samples[0].labels == {"cpu": 300}


def test_matches_of_every_length_are_expanded():
    trace = app_trace(compress=XPRESS, buffer_size=1 << 17)
    lengths = [*range(1, 40), *range(270, 290), 60000]
    for length in lengths:
        trace.provider_event(CLR_RUNTIME, 999, bytes([length % 251]) * length)
        trace.sample(APP + length)
    assert etl2pprof(trace).profile.places() == {in_app(length): 1 for length in lengths}


def test_other_records_and_header_extensions_are_stepped_over():
    trace = app_trace()
    trace.wpp_message()
    trace.provider_event(CLR_RUNTIME, 999, b"odd", extended=2)
    trace.kernel_event(3, 32, b"not a process")
    trace.kernel_event(20, 33, bytes(8))
    for n, (pebs, counters) in enumerate([(False, 0), (True, 0), (False, 3), (True, 2)]):
        trace.sample(APP + n, pebs=pebs, counters=counters)
    result = etl2pprof(trace)
    assert result.profile.places() == {in_app(n): 1 for n in range(4)}
    assert not result.report["inputs"][0]["damaged"]


@pytest.mark.parametrize("clock", [PERFORMANCE_COUNTER, SYSTEM_TIME, CPU_CYCLES])
@pytest.mark.parametrize("bits", [32, 64])
def test_clocks(bits, clock):
    trace = app_trace(bits=bits, clock=clock)
    for second in (10, 20, 30):
        trace.sample(APP + second, time=second * 10**6)
    assert etl2pprof(trace, "--time", "19.9,20.1").profile.places() == {in_app(20): 1}
    profile = etl2pprof(trace).profile
    assert profile.time_nanos == pytest.approx(START_SECONDS * 10**9, abs=10**6)
    assert profile.duration_nanos == pytest.approx(30 * 10**9, abs=10**6)


def test_the_thread_count_does_not_change_the_bytes():
    trace = busy_trace(1000, compress=XPRESS)
    assert etl2pprof(trace, "--jobs", 1).output == etl2pprof(trace, "--jobs", 4).output


@pytest.mark.parametrize("bits", [32, 64])
def test_stacks_are_joined_across_a_long_trace(bits):
    """It has 12 MB, so the memory of its first buffers is used again while one sample still waits for its user half."""
    trace, sleeper, count = app_trace(bits=bits), TID + 4, 3000
    trace.thread(sleeper)
    asleep = trace.sample(trace.kernel_base + 0x10, [trace.kernel_base + 0x21], tid=sleeper)
    for n in range(count):
        sampled = trace.sample(APP + n, cpu=n % 3)
        trace.provider_event(CLR_RUNTIME, 999, bytes(3900), cpu=n % 3)
        trace.stack(sampled, [APP + n, APP + 0x1001 + n], cpu=n % 4)
    trace.stack(asleep, [APP + 0x30, APP + 0x41], tid=sleeper, cpu=3)
    alone, shared = (etl2pprof(trace, "--jobs", jobs) for jobs in (1, 4))
    assert alone.profile.places() == {in_kernel(0x10, 0x20) + in_app(0x30, 0x40): 1,
                                      **{in_app(n, 0x1000 + n): 1 for n in range(count)}}
    assert alone.output == shared.output


def test_a_timestamp_that_falls_keeps_its_place_in_the_buffer():
    trace = app_trace()
    trace.sample(APP + 0x10, time=50)
    trace.stack(50, [APP + 0x10, APP + 0x21], time=51)
    data, stack_header = trace.to_bytes(), trace.pack("BB", 32, 24)
    at = data.rindex(stack_header) + len(stack_header)
    earlier = struct.pack("<q", struct.unpack_from("<q", data, at)[0] - 30)
    assert etl2pprof(data[:at] + earlier + data[at + 8:]).profile.places() == {in_app(0x10, 0x20): 1}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input(pack):
    assert etl2pprof("-", stdin=pack(busy_trace().to_bytes())).profile.places() == busy_places()


def test_a_compression_that_we_cannot_read_is_named():
    assert re.search(r"compress.*\b9\b", etl2pprof(busy_trace(compress=9), status=1).report["error"], re.I)


@COMPRESSION
@pytest.mark.parametrize("kept_bytes", [10, 72, 150])
def test_a_cut_trace_yields_its_whole_buffers(compress, kept_bytes):
    buffers = busy_trace(cpus=1, compress=compress).buffers()
    whole = etl2pprof(b"".join(buffers[:8])).profile.leaf_places()
    result = etl2pprof(b"".join(buffers[:8]) + buffers[8][:kept_bytes])
    assert len(whole) > 50 and set(whole) <= set(result.profile.leaf_places()) <= set(in_app(*range(200)))
    assert result.report["inputs"][0]["damaged"] and result.report["warnings"]
    etl2pprof(b"".join(buffers[:8]) + buffers[8][:kept_bytes], "--strict", status=3)


@COMPRESSION
@pytest.mark.parametrize("offset,junk", [(72, b"\xf0" * 16), (48, struct.pack("<I", 0xfffffff0)), (48, bytes(4))],
                         ids=["body", "too-full", "too-empty"])
def test_a_damaged_buffer_costs_only_itself(compress, offset, junk):
    buffers = busy_trace(cpus=1, compress=compress).buffers()
    others = etl2pprof(b"".join(buffers[:5] + buffers[6:])).profile.leaf_places()
    buffers[5] = buffers[5][:offset] + junk + buffers[5][offset + len(junk):]
    result = etl2pprof(b"".join(buffers))
    assert len(others) > 180 and set(others) <= set(result.profile.leaf_places()) <= set(in_app(*range(200)))
    assert result.report["inputs"][0]["damaged"]


def test_a_sample_too_short_to_read_is_damage():
    trace = app_trace()
    trace.kernel_event(15, 46, bytes(5))
    trace.sample(APP)
    result = etl2pprof(trace)
    assert result.profile.places() == {in_app(0): 1}
    assert result.report["inputs"][0]["damaged"]


@pytest.mark.parametrize("size", [60, 100, 300])
def test_a_cut_logfile_header_is_an_error(size):
    assert "input0.etl" in etl2pprof(busy_trace().to_bytes()[:size], status=1).stderr


def test_a_trace_without_samples_says_how_to_record_them():
    said = etl2pprof(app_trace(), status=1).stderr
    assert "wpr -start" in said and "xperf -on" in said


@pytest.mark.parametrize("name,output", [
    ("trace.etl", "trace.pprof"), ("far/My Träce.v2.ETL", "My Träce.v2.pprof"),
    ("trace.etl.zip", "trace.pprof"), ("trace.diagsession", "trace.pprof")])
def test_the_default_output_name(name, output):
    Path("far").mkdir()
    busy_trace().write(name)
    result = run(name, command="etl2pprof")
    assert output in result.stdout.decode() + result.stderr
    assert Profile.load(output).places() == busy_places()


def test_an_archive_without_a_trace_is_an_error():
    with zipfile.ZipFile("empty.etl.zip", "w") as archive:
        archive.writestr("log.txt", "nothing")
    assert "empty.etl.zip" in etl2pprof("empty.etl.zip", status=1).stderr


def split_recording(**options):
    """The kernel's events, the runtime's and the image identities. `options` apply to the last two."""
    kernel, user, identities = app_trace(), Trace(**options), Trace(**options)
    loaded = kernel.image(r"C:\split.dll", 0x10000000)
    identities.image_id(0x10000000, 0x10000, ("split.pdb", IDENTITY), time=loaded)
    user.clr_method("Space.Type", "Run", 0x20000000, 0x100, time=50)
    kernel.sample(0x20000010, [0x10000021], time=100)
    return kernel, user, identities


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 0, 2)])
def test_the_files_of_a_split_recording_are_one_trace(order):
    files = split_recording()
    result = etl2pprof(*(files[index] for index in order))
    sample, = result.profile.samples
    assert (sample.values[0], sample.functions) == (1, ("Space.Type.Run",))
    assert sample.locations[1].mapping.build_id == IDENTITY
    assert [entry["format"] for entry in result.report["inputs"]] == ["etl"] * 3


def test_split_files_may_start_at_different_times():
    kernel, user = app_trace(), Trace(start=START_SECONDS + 2)
    user.clr_method("Space", "Old", 0x20000000, 0x100, time=10)
    user.clr_method("Space", "New", 0x20000000, 0x100, time=2 * 10**6)
    kernel.sample(0x20000010, time=3 * 10**6)
    kernel.sample(0x20000010, time=5 * 10**6, count=2)
    assert etl2pprof(user, kernel).profile.leaves() == {"Space.Old": 1, "Space.New": 2}


@pytest.mark.parametrize("options", [{"boot": START_SECONDS - 5000}, {"clock": CPU_CYCLES},
                                     {"start": START_SECONDS + 600}], ids=["boot", "clock", "span"])
def test_unrelated_traces_are_merged_as_profiles(options):
    first, second = app_trace(), Trace(**options)
    first.sample(LIB + 1, time=100)
    first.sample(APP + 1, time=300)
    second.interval(10000)
    second.thread()
    second.image(r"C:\other.dll", LIB)
    second.sample(LIB + 2, time=200)
    second.sample(APP + 2, time=400)
    found = etl2pprof(first, second).profile.leaf_places()
    assert len(found) == 4 and {(r"C:\missing\lib.dll", 1), (APP_PATH, 1), (r"C:\other.dll", 2)} < set(found)
    assert (APP_PATH, 2) not in found
