"""What an ETW sample weighs, and how its stack is put together."""
import pytest

from support.etl import APP, DPC, END, INTERRUPT, LIB, LIB_PATH, SYSTEM_PID, app_trace, etl2pprof, in_app, in_kernel

CPU = "cpu/nanoseconds"


@pytest.fixture(params=[32, 64])
def trace(request):
    return app_trace(bits=request.param)


def kernel_sample(trace, rva, **ids):
    return trace.sample(trace.kernel_base + rva, [trace.kernel_base + 0x101], **ids)


def test_the_interval_is_the_weight_also_when_it_changes(trace):
    trace.sample(APP + 1)
    trace.interval(1221, 10000, opcode=72)
    trace.sample(APP + 2)
    trace.sample(APP + 3, count=3)
    result = etl2pprof(trace)
    assert result.profile.columns == ["samples/count", CPU]
    assert result.profile.places(CPU) == {in_app(1): 10**6, in_app(2): 122100, in_app(3): 366300}
    assert result.profile.places() == {in_app(1): 1, in_app(2): 1, in_app(3): 3}
    assert result.report["events"] == [{"name": "Timer", "samples": 5, "period": 1488400}]


@pytest.mark.parametrize("windows7", [False, True])
@pytest.mark.parametrize("opcode,new,old", [(73, 2500, 10000), (74, 10000, 2500), (72, 10000, 2500)])
def test_samples_before_any_interval_event(opcode, new, old, windows7):
    trace = app_trace(interval=None, windows7=windows7)
    trace.sample(APP)
    trace.interval(new, old, opcode=opcode)
    assert etl2pprof(trace).profile.total(CPU) == 250000


def test_a_sample_that_waits_for_its_stack_keeps_its_interval(trace):
    time = kernel_sample(trace, 1)
    trace.interval(2500, 10000, opcode=72)
    trace.stack(time, [APP + 0x20])
    assert etl2pprof(trace).profile.total(CPU) == 10**6


def test_counters_are_further_events(trace):
    trace.interval(65536, source=19, name="TotalCycles")
    trace.interval(4096, source=10, name="CacheMisses")
    trace.sample(APP + 1, [APP + 0x11], source=10)
    trace.sample(APP + 2, source=19)
    trace.sample(APP + 3)
    profile = etl2pprof(trace).profile
    assert profile.places(CPU) == {in_app(3): 10**6}
    assert profile.places("CacheMisses/count") == {in_app(1, 0x10): 4096}
    assert profile.places("TotalCycles/count") == {in_app(2): 65536}
    assert profile.total("CacheMisses_samples/count") == 1
    assert etl2pprof(trace, "--event", "CacheMisses").profile.places(1) == {in_app(1, 0x10): 4096}


def test_idle_is_left_out_but_dpcs_and_interrupts_are_not(trace):
    for rva, context in [(1, 0), (2, DPC), (3, INTERRUPT)]:
        trace.sample(trace.kernel_base + rva, [], pid=0, tid=0, context=context)
    trace.sample(trace.kernel_base + 4, context=DPC)
    result = etl2pprof(trace)
    assert result.profile.tally(lambda sample: (sample.places, sample.labels.get("context"))) == {
        (in_kernel(2), "dpc"): 1, (in_kernel(3), "interrupt"): 1, (in_kernel(4), "dpc"): 1}
    assert result.report["samples"]["dropped"]["idle"] == 1
    assert etl2pprof(trace, "--idle").profile.places() == {in_kernel(n): 1 for n in (1, 2, 3, 4)}


def test_lost_events_are_counted(trace):
    trace.sample(APP)
    assert etl2pprof(trace).report["samples"]["lost"] == 0
    trace.events_lost = 1234
    result = etl2pprof(trace)
    assert result.report["samples"]["lost"] == 1234 and "1234" in result.stderr.replace(",", "")


@pytest.mark.parametrize("sign", ["header", "event", "flag"])
def test_other_signs_of_loss_are_reported(sign):
    trace = app_trace()
    trace.sample(APP)
    trace.buffers_lost = int(sign == "header")
    if sign == "event":
        trace.lost_event()
    data = bytearray(trace.to_bytes())
    data[trace.buffer_size + 52] |= 0x02 if sign == "flag" else 0
    assert "lost" in etl2pprof(bytes(data)).stderr


def test_a_sample_without_a_stack_or_image_is_kept(trace):
    trace.sample(APP + 1)
    trace.sample(0x1234)
    assert etl2pprof(trace).profile.places() == {in_app(1): 1, ((None, 0x1234),): 1}


def test_halves_are_joined_across_cpus(trace):
    time = kernel_sample(trace, 1, cpu=1)
    trace.stack(time, [APP + 0x20, APP + 0x31], cpu=0, time=time + 430000)
    assert etl2pprof(trace).profile.places() == {in_kernel(1, 0x100) + in_app(0x20, 0x30): 1}
    assert etl2pprof(trace, "--no-kernel").profile.places() == {in_app(0x20, 0x30): 1}


@pytest.mark.parametrize("stamped", ["earlier event", "first", "last", "later event"])
def test_one_user_half_serves_a_whole_stay_in_the_kernel(trace, stamped):
    trace.thread(200)
    times = {"earlier event": trace.kernel_event(5, 36, bytes(24)), "first": kernel_sample(trace, 1),
             "other thread": kernel_sample(trace, 9, tid=200), "last": kernel_sample(trace, 2),
             "later event": trace.kernel_event(5, 36, bytes(24))}
    trace.stack(times[stamped], [APP + 0x20])
    trace.stack(kernel_sample(trace, 3), [APP + 0x40])
    assert etl2pprof(trace).profile.places() == {
        in_kernel(1, 0x100) + in_app(0x20): 1, in_kernel(2, 0x100) + in_app(0x20): 1,
        in_kernel(3, 0x100) + in_app(0x40): 1, in_kernel(9, 0x100): 1}


def test_a_new_thread_does_not_finish_the_stack_of_an_old_one(trace):
    kernel_sample(trace, 1)
    trace.thread(what=END)
    trace.thread()
    trace.sample(APP + 2, [APP + 0x21])
    assert etl2pprof(trace).profile.places() == {in_kernel(1, 0x100): 1, in_app(2, 0x20): 1}


def test_the_stack_of_another_event_is_not_a_samples(trace):
    trace.sample(APP + 1)
    other = trace.kernel_event(5, 36, bytes(24))
    trace.stack(other, [trace.kernel_base + 5])
    trace.stack(other, [APP + 0x50, APP + 0x61])
    assert etl2pprof(trace).profile.places() == {in_app(1): 1}


def test_a_stack_may_come_after_the_threads_next_sample(trace):
    first, second = trace.sample(APP + 1), trace.sample(APP + 2)
    trace.stack(first, [APP + 1, APP + 0x11])
    trace.stack(second, [APP + 2, APP + 0x21])
    assert etl2pprof(trace).profile.places() == {in_app(1, 0x10): 1, in_app(2, 0x20): 1}


def test_idle_stacks_with_one_timestamp_are_matched_by_cpu(trace):
    for cpu in range(3):
        trace.sample(trace.kernel_base + 1, tid=0, cpu=cpu, time=100)
    for time, cpu in enumerate([1, 2, 0], 101):
        trace.stack(100, [trace.kernel_base + 1, trace.kernel_base + 0x11 + cpu], pid=0, tid=0, cpu=cpu, time=time)
    profile = etl2pprof(trace, "--idle", "--label", "cpu").profile
    assert profile.tally(lambda sample: (sample.labels["cpu"], sample.places)) == {
        (cpu, in_kernel(1, 0x10 + cpu)): 1 for cpu in range(3)}


def test_a_system_thread_has_only_a_kernel_half(trace):
    trace.thread(8, SYSTEM_PID)
    kernel_sample(trace, 1, pid=SYSTEM_PID, tid=8)
    assert etl2pprof(trace).profile.places() == {in_kernel(1, 0x100): 1}


def test_a_kernel_sample_with_only_a_user_half_keeps_its_leaf(trace):
    trace.stack(trace.sample(trace.kernel_base + 1), [APP + 0x20, APP + 0x31])
    assert etl2pprof(trace).profile.places() == {in_kernel(1) + in_app(0x20, 0x30): 1}


def test_a_key_means_its_next_definition(trace):
    trace.define_key(1, [APP + 9, APP + 0x91])
    for leaf in (1, 2, 3):
        for _ in range(leaf):
            trace.stack_key(trace.sample(APP + leaf), 1)
        trace.define_key(1, [APP + leaf, APP + leaf * 16 + 1], rundown=leaf == 3, cpu=leaf % 2)
    assert etl2pprof(trace).profile.places() == {in_app(leaf, leaf * 16): leaf for leaf in (1, 2, 3)}


@pytest.mark.parametrize("keyed", ["kernel", "user", "kernel user"])
def test_keyed_and_plain_halves_mix(trace, keyed):
    halves = {"kernel": [trace.kernel_base + 1, trace.kernel_base + 0x11], "user": [APP + 0x20, APP + 0x31]}
    time = trace.sample(trace.kernel_base + 1)
    for key, (side, frames) in enumerate(halves.items()):
        if side in keyed:
            trace.stack_key(time, key, kernel=side == "kernel")
            trace.define_key(key, frames, rundown=True, time=60 * 10**6 + key)
        else:
            trace.stack(time, frames)
        trace.time = time + 1
    trace.time = 61 * 10**6
    assert etl2pprof(trace).profile.places() == {in_kernel(1, 0x10) + in_app(0x20, 0x30): 1}


def test_a_keyed_stack_uses_the_images_of_its_own_time(trace):
    trace.stack_key(trace.sample(LIB + 1), 1)
    trace.image(LIB_PATH, LIB, what=END)
    trace.image(r"C:\later.dll", LIB)
    trace.define_key(1, [LIB + 1, LIB + 0x11], rundown=True)
    assert etl2pprof(trace).profile.places() == {((LIB_PATH, 1), (LIB_PATH, 0x10)): 1}


def test_a_key_that_is_never_defined_leaves_the_leaf(trace):
    trace.stack_key(trace.sample(APP + 1), 1)
    result = etl2pprof(trace)
    assert result.profile.places() == {in_app(1): 1}
    assert any("stack" in warning for warning in map(str, result.report["warnings"]))


def test_the_fragments_of_a_deep_stack_are_joined(trace):
    kernel, user = [trace.kernel_base + n for n in range(1, 301)], [APP + n for n in range(1, 501)]
    time = trace.sample(kernel[0])
    for frames in (kernel, user):
        for first in range(0, len(frames), 192):
            trace.stack(time, frames[first:first + 192])
    assert etl2pprof(trace).profile.places() == {in_kernel(1, *range(1, 300)) + in_app(1, *range(1, 500)): 1}


def test_wow64_has_two_images_of_one_name():
    trace = app_trace()
    native, emulated = r"C:\Windows\System32\ntdll.dll", r"C:\Windows\SysWOW64\ntdll.dll"
    trace.image(native, 0x7ff800000000, pdb=("ntdll.pdb", "a" * 32 + "1"))
    trace.image(emulated, 0x77000000, pdb=("wntdll.pdb", "b" * 32 + "2"))
    trace.image(r"C:\high.dll", 0x90000000)
    trace.sample(0x7ff800000010, [0x77000021, 0x90000031])
    trace.sample(0x90000010, [APP + 0x21])
    profile = etl2pprof(trace, "--no-kernel").profile
    assert profile.places() == {((native, 0x10), (emulated, 0x20), (r"C:\high.dll", 0x30)): 1,
                                ((r"C:\high.dll", 0x10), *in_app(0x20)): 1}
    assert {(native, "a" * 32 + "1"), (emulated, "b" * 32 + "2")} <= {mapping[:2] for mapping in profile.mappings}
