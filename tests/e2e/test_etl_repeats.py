"""The ETW reader adds up samples that repeat an earlier one. Those that only look alike must stay apart."""
import pytest

from support.etl import APP, DPC, END, LIB, PID, SYSTEM_PID, TID, app_trace, etl2pprof, in_app, in_kernel

TIMES = 5


def close_samples(trace, **task):
    """A thread's sample stays open until its next one."""
    trace.sample(APP, [], **task)


@pytest.mark.parametrize("is_driver", [False, True])
def test_the_same_address_in_another_image(is_driver):
    trace = app_trace()
    base, pid = (trace.kernel_base + 0x100000, 0) if is_driver else (LIB + 0x100000, PID)
    task = {"pid": SYSTEM_PID, "tid": 8} if is_driver else {}
    trace.thread(8, SYSTEM_PID)
    for count, path in enumerate([r"C:\first", r"C:\second"], TIMES):
        trace.image(path, base, pid=pid)
        for _ in range(count):
            trace.sample(base + 0x10, [base + 0x21], **task)
        close_samples(trace, **task)
        trace.image(path, base, pid=pid, what=END)
    places = etl2pprof(trace).profile.places()
    for count, path in enumerate([r"C:\first", r"C:\second"], TIMES):
        assert places[(path, 0x10), (path, 0x20)] == count


def test_repeats_keep_their_labels_events_and_weights():
    trace = app_trace()
    trace.interval(7, source=5, name="Misses")
    trace.thread(TID + 4)
    for _ in range(TIMES):
        for differences in {}, {"count": 3}, {"tid": TID + 4}, {"context": DPC}, {"source": 5}:
            trace.sample(APP + 0x10, [APP + 0x21], **differences)
    profile = etl2pprof(trace, "--label", "tid").profile
    nanos = profile.tally(lambda s: (s.labels["tid"], s.labels.get("context")), "cpu/nanoseconds")
    assert nanos == {(TID, None): 4 * TIMES * 10**6, (TID + 4, None): TIMES * 10**6, (TID, "dpc"): TIMES * 10**6}
    assert profile.total(profile.columns[-1]) == 7 * TIMES


def test_stacks_that_differ_in_one_part():
    trace = app_trace()
    for _ in range(TIMES):
        for caller, first, last in (0x21, 0x30, 0x41), (0x51, 0x30, 0x41), (0x21, 0x60, 0x41), (0x21, 0x30, 0x71):
            time = trace.sample(trace.kernel_base + 0x10, [trace.kernel_base + caller])
            trace.stack(time, [APP + first, APP + 0x81])
            trace.stack(time, [APP + last])
        trace.sample(APP + 0x10)
        trace.sample(APP + 0x20)
    result = etl2pprof(trace)
    assert result.profile.places() == dict.fromkeys([
        in_kernel(0x10, 0x20) + in_app(0x30, 0x80, 0x40), in_kernel(0x10, 0x50) + in_app(0x30, 0x80, 0x40),
        in_kernel(0x10, 0x20) + in_app(0x60, 0x80, 0x40), in_kernel(0x10, 0x20) + in_app(0x30, 0x80, 0x70),
        in_app(0x10), in_app(0x20)], TIMES)
    assert result.report["samples"]["without_stack"] == 2 * TIMES


def test_more_repeated_stacks_than_are_held_at_once():
    trace, count = app_trace(), 33000
    for n in range(3 * count):
        trace.sample(APP + n // 3)
    trace.sample(APP + 30000)
    assert etl2pprof(trace).profile.places() == {in_app(n): 3 + (n == 30000) for n in range(count)}
