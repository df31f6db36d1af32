"""Sample fields, events, and the stacks that call chains give."""
import pytest

from support import Event, convert
from support.perf_data import (BRANCH_ANY, BRANCH_CALL_STACK, BRANCH_COUNTERS, BRANCH_HW_INDEX, CONTEXT_DEFERRED,
                               CONTEXT_KERNEL, CONTEXT_USER, DEFER_CALLCHAIN, DEFER_OUTPUT, INHERIT, KERNEL_TEXT,
                               SAMPLE_ID_ALL, USUAL_FIELDS, Field, Read)
from support.scenes import APP, KERNEL_PATH, app_recording, in_app


def counts(result):
    return [(event["name"], event["samples"], event["period"]) for event in result.report["events"]]


def addresses(result):
    """Stacks with kernel addresses as offsets from the start of the kernel's text, and user ones as file offsets."""
    return result.profile.tally(lambda sample: tuple(
        ("kernel", location.address - KERNEL_TEXT) if location.path == KERNEL_PATH else location.file_offset
        for location in sample.locations))


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("read_format", [0, Read.TIME_ENABLED | Read.TIME_RUNNING | Read.ID | Read.LOST])
def test_every_field_at_once(big_endian, read_format):
    event = Event(fields=sum(Field) - Field.WEIGHT, read_format=read_format, register_mask=0b111,
                  branch_type=BRANCH_ANY | BRANCH_HW_INDEX | BRANCH_COUNTERS)
    recording = app_recording(event, big_endian=big_endian)
    recording.sample(APP + 1, [APP + 0x21], tid=7, cpu=3, period=55, counters=[55], branches=[(APP + 8, APP + 9)] * 2,
                     registers=[1, 2, 3], stack=bytes(64))
    result = convert(recording, "--label", "tid,cpu")
    assert result.profile.places(1) == {in_app(1, 0x20): 55}
    assert result.profile.samples[0].labels == {"tid": 7, "cpu": 3}
    assert not result.report["inputs"][0]["damaged"]


def test_fewest_fields():
    recording = app_recording(Event(fields=Field.IP | Field.TID, period=250, flags=0))
    recording.sample(APP + 1)
    recording.sample(APP + 1)
    assert convert(recording).profile.places(1) == {in_app(1): 500}


def test_samples_with_stack_dumps_are_counted():
    fields = USUAL_FIELDS | Field.REGS_USER | Field.STACK_USER
    recording = app_recording(Event(fields=fields, register_mask=0xff0fff))
    recording.sample(APP + 1, chain=[], registers=[0] * 8 + [APP + 1] + [0] * 11, stack=bytes(8192))
    recording.sample(APP + 2, chain=[])
    assert convert(recording).profile.places() == {in_app(1): 1, in_app(2): 1}


@pytest.mark.parametrize("layout", ["file", "pipe"])
@pytest.mark.parametrize("fields", [USUAL_FIELDS, USUAL_FIELDS & ~Field.IDENTIFIER | Field.ID | Field.ADDR])
def test_several_events(layout, fields):
    names = ["dummy:u", "page-faults", "cycles:Pu", "instructions:u"]
    recording = app_recording(*(Event(name, fields) for name in names), layout=layout)
    for event, period in [(1, 1), (2, 20), (3, 300), (2, 21)]:
        recording.sample(APP + event, event=event, period=period)
    result = convert(recording)
    assert counts(result) == [("dummy:u", 0, 0), ("page-faults", 1, 1), ("cycles:Pu", 2, 41),
                              ("instructions:u", 1, 300)]
    profile = result.profile
    assert [(column, profile.total(column)) for column in profile.columns] == [
        ("samples/count", 2), ("cycles/count", 41), ("page-faults_samples/count", 1), ("page-faults/count", 1),
        ("instructions_samples/count", 1), ("instructions/count", 300)]
    assert profile.default_sample_type == "cycles"
    only = convert(recording, "--event", "instructions")
    assert only.profile.places("instructions/count") == {in_app(3): 300}
    assert only.report["samples"]["dropped"]["filtered"] == 3
    assert counts(only) == counts(result)


def test_events_with_different_fields():
    recording = app_recording(Event(), Event("page-faults", Field.IDENTIFIER | Field.IP | Field.TID | Field.TIME, 5))
    recording.sample(APP + 1, [APP + 9], period=3)
    recording.sample(APP + 2, event=1)
    profile = convert(recording).profile
    assert (profile.places(1), profile.places(3)) == ({in_app(1, 8): 3}, {in_app(2): 5})


def test_modifiers_stay_where_names_would_clash():
    recording = app_recording(Event("cycles:u"), Event("cycles:k"))
    recording.sample(APP)
    recording.sample(APP, event=1)
    assert convert(recording).profile.columns == ["samples/count", "cycles:u/count", "cycles:k_samples/count",
                                                  "cycles:k/count"]


def test_hybrid_cores_share_one_column():
    recording = app_recording(Event("cpu_atom/cycles/P", type_and_config=(0, 8 << 32)),
                              Event("cpu_core/cycles/P", type_and_config=(0, 4 << 32)))
    recording.sample(APP, period=10)
    recording.sample(APP, event=1, period=200)
    result = convert(recording)
    assert result.profile.columns == ["samples/count", "cycles/count"]
    assert [sample.values for sample in result.profile.samples] == [[2, 210]]
    assert counts(result) == [("cpu_atom/cycles/P", 1, 10), ("cpu_core/cycles/P", 1, 200)]


def test_summary_says_when_the_event_is_not_cpu_time():
    recording = app_recording(Event("page-faults"))
    recording.sample(APP)
    assert "not CPU time" in convert(recording).stderr


def test_counts_are_exact_above_2_to_the_53():
    recording = app_recording()
    recording.sample(APP, period=2**60)
    recording.sample(APP, period=1)
    result = convert(recording)
    assert result.report["events"][0]["period"] == result.profile.total(1) == 2**60 + 1


def group(read_format=0, flags=0):
    options = {"fields": USUAL_FIELDS | Field.READ, "read_format": Read.GROUP | Read.ID | read_format,
               "flags": SAMPLE_ID_ALL | flags}
    return app_recording(Event("cycles", **options), Event("instructions", **options))


@pytest.mark.parametrize("read_format", [0, Read.TIME_ENABLED | Read.TIME_RUNNING | Read.LOST])
def test_group_reads_count_each_change(read_format):
    recording = group(read_format)
    for offset, totals in enumerate([(100, 7), (250, 7), (300, 19)]):
        recording.sample(APP + offset, counters=totals)
    result = convert(recording)
    assert counts(result) == [("cycles", 3, 300), ("instructions", 2, 19)]
    assert result.profile.places("instructions/count") == {in_app(0): 7, in_app(2): 12}


def test_inherited_group_totals_are_per_thread():
    recording = group(flags=INHERIT)
    for tid, totals in [(100, (100, 10)), (101, (30, 3)), (100, (150, 15))]:
        recording.sample(APP, tid=tid, counters=totals)
    assert counts(convert(recording)) == [("cycles", 3, 180), ("instructions", 3, 18)]


@pytest.mark.parametrize("records,samples,expected", [(5, 0, 5), (0, 4, 4), (5, 5, 5)])
def test_losses_are_not_counted_twice(records, samples, expected):
    recording = app_recording()
    recording.sample(APP)
    recording.lost(records)
    recording.lost_samples(samples)
    result = convert(recording)
    assert result.report["samples"]["lost"] == expected
    assert result.profile.total() == 1 and "lost" in result.stderr


def test_only_return_addresses_lose_one():
    recording = app_recording()
    recording.kernel()
    recording.sample(KERNEL_TEXT + 0x10, chain=[CONTEXT_KERNEL, KERNEL_TEXT + 0x10, KERNEL_TEXT + 0x21,
                                                CONTEXT_USER, APP + 0x30, APP + 0x41])
    assert addresses(convert(recording)) == {(("kernel", 0x10), ("kernel", 0x20), 0x30, 0x40): 1}


def test_recursion_and_unmapped_callers_keep_their_frames():
    recording = app_recording()
    recording.sample(APP + 1, [APP + 0x11, APP + 0x11, 0x9001, APP + 0x21])
    assert addresses(convert(recording)) == {(1, 0x10, 0x10, 0x9000, 0x20): 1}


def test_deferred_chains_join_their_samples():
    recording = app_recording(Event(flags=SAMPLE_ID_ALL | DEFER_CALLCHAIN | DEFER_OUTPUT))
    recording.kernel()
    for offset, tid, cookie in [(1, 100, 77), (2, 100, 77), (3, 101, 77), (4, 100, 78)]:
        ip = KERNEL_TEXT + offset
        recording.sample(ip, tid=tid, chain=[CONTEXT_KERNEL, ip, CONTEXT_DEFERRED, cookie])
        recording.round()
    recording.deferred_chain(77, [APP + 0x10, APP + 0x21])
    assert addresses(convert(recording)) == {(("kernel", 1), 0x10, 0x20): 1, (("kernel", 2), 0x10, 0x20): 1,
                                             (("kernel", 3),): 1, (("kernel", 4),): 1}


@pytest.mark.parametrize("branch_type,expected", [(BRANCH_CALL_STACK, (1, 0x100, 0x200)),
                                                  (BRANCH_CALL_STACK | BRANCH_HW_INDEX, (1, 0x100, 0x200)),
                                                  (BRANCH_ANY, (1,))])
def test_branches_are_frames_only_in_call_stack_mode(branch_type, expected):
    recording = app_recording(Event(fields=USUAL_FIELDS | Field.BRANCH_STACK, branch_type=branch_type))
    recording.sample(APP + 1, branches=[(APP + 0x100, APP), (APP + 0x200, APP + 0xf0)])
    assert addresses(convert(recording)) == {expected: 1}
