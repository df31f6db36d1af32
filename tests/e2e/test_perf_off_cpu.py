"""Recordings of `perf record --off-cpu`, built as perf's source lays them out."""
import pytest

from support import Event, convert
from support.perf_data import CONTEXT_USER, KERNEL_TEXT, PID, USUAL_FIELDS, Field
from support.scenes import APP, APP_PATH, SIZE, app_recording, in_app

SECOND = 10**9
SUM_TIME = 2**64 - 2**32
WAITED = "offcpu-time/count"
THREAD = PID + 1
both_forms = pytest.mark.parametrize("in_payload", [False, True])


def off_cpu_recording(in_payload, on_cpu=True, **options):
    """One second on the CPU, from second 2 to second 3."""
    fields = USUAL_FIELDS & ~Field.CALLCHAIN | Field.RAW if in_payload else USUAL_FIELDS
    recording = app_recording(Event(), Event("offcpu-time", fields, period=1), **options)
    for time in (2 * SECOND, 3 * SECOND) if on_cpu else ():
        recording.sample(APP, time=time)
        recording.round()
    return recording


def payload(recording, high, low, nanos, stack):
    return recording.words(high << 32 | low, nanos, 1 + len(stack), CONTEXT_USER, *stack, 0) + bytes(4)


def add_sum(recording, nanos, stack, tid=PID):
    time = SUM_TIME + len(recording.records)
    if recording.events[1].fields & Field.RAW:
        recording.sample(0, pid=0, time=time, event=1, period=0, raw=payload(recording, tid, PID, nanos, stack))
    else:
        recording.sample(stack[0], stack[1:], tid=tid, time=time, event=1, period=nanos)


def add_single_wait(recording, nanos, stack, time, halves=(PID, THREAD)):
    """The kernel writes it while the idle task leaves the CPU."""
    recording.sample(KERNEL_TEXT, pid=0, cpu=3, time=time, event=1, raw=payload(recording, *halves, nanos, stack))


@both_forms
@pytest.mark.parametrize("options", [{}, {"layout": "pipe"}, {"big_endian": True}])
def test_sums_have_stacks_and_add_no_duration(in_payload, options):
    recording = off_cpu_recording(in_payload, **options)
    add_sum(recording, 500, [APP + 1, APP + 9])
    add_sum(recording, 70, [APP + 2, APP + 9], tid=THREAD)
    profile = convert(recording, "--label", "pid,tid,cpu").profile
    assert profile.duration_nanos == SECOND
    assert profile.places(WAITED) == {in_app(1, 8): 500, in_app(2, 8): 70}
    assert [sample.labels for sample in profile.samples if sample.values[3] == 70] == [{"pid": PID, "tid": THREAD}]
    merged = convert(recording, recording).profile
    assert (merged.duration_nanos, merged.total(WAITED)) == (2 * SECOND, 1140)


@both_forms
def test_sums_in_a_folders_header_wait_for_the_mappings(in_payload):
    recording = off_cpu_recording(in_payload, layout="directory")
    add_sum(recording, 500, [0x900001])
    recording.part(0)
    recording.mmap("/missing/late.so", 0x900000, SIZE, time=3 * SECOND)
    assert convert(recording).profile.places(WAITED) == {(("/missing/late.so", 1),): 500}


@both_forms
def test_sums_alone_give_no_duration(in_payload):
    recording = off_cpu_recording(in_payload, on_cpu=False)
    for _ in range(3):
        add_sum(recording, 500, [APP])
    profile = convert(recording).profile
    assert (profile.duration_nanos, profile.total(WAITED)) == (0, 1500)


def test_a_run_that_never_waited_merges_with_one_that_did():
    waited = off_cpu_recording(True)
    add_sum(waited, 500, [APP])
    assert convert(off_cpu_recording(True), waited).profile.total(WAITED) == 500


@pytest.mark.parametrize("halves", [(PID, THREAD), (THREAD, PID)])
def test_a_single_wait_belongs_to_the_task_in_its_payload(halves):
    recording = off_cpu_recording(True)
    add_single_wait(recording, 600, [APP + 1, APP + 9], 4 * SECOND, halves)
    profile = convert(recording, "--event", "offcpu-time", "--label", "pid,tid,cpu").profile
    assert profile.places(WAITED) == {in_app(1, 8): 600}
    assert profile.samples[0].labels == {"pid": PID, "tid": THREAD, "cpu": 3}
    assert profile.duration_nanos == 2 * SECOND


@pytest.mark.parametrize("span", ["0.25,", ",0.75"])
def test_time_selects_single_waits_and_says_that_it_cannot_place_sums(span):
    recording = off_cpu_recording(True)
    add_single_wait(recording, 600, [APP + 1], 2 * SECOND + SECOND // 2)
    add_sum(recording, 500, [APP + 2])
    result = convert(recording, "--time", span)
    assert result.profile.places(WAITED) == {in_app(1): 600}
    assert "leaves out 1 off-CPU sample" in result.stderr
    assert "leaves out" not in convert(recording, "--time", span, "--event", "cpu-clock").stderr


@both_forms
@pytest.mark.parametrize("by_exec", [True, False])
def test_a_sum_finds_the_program_that_had_its_pid_before(in_payload, by_exec):
    recording = off_cpu_recording(in_payload)
    recording.time = 3 * SECOND
    if not by_exec:
        recording.fork(PID, parent=1)
    recording.comm("next", exec=True)
    recording.mmap("/missing/next", 0x900000, SIZE)
    recording.sample(0x900000)
    add_sum(recording, 500, [APP + 1, APP + 9])
    add_sum(recording, 70, [0x900002])
    assert convert(recording).profile.places(WAITED) == {in_app(1, 8): 500, (("/missing/next", 2),): 70}
    assert convert(recording, "--process", "app").profile.total(WAITED) == 500


def test_a_killed_recording_is_known_by_its_payloads():
    recording = off_cpu_recording(True)
    add_single_wait(recording, 600, [APP + 1], 4 * SECOND)
    assert convert(recording.write("killed.data", killed=True)).profile.places("bpf-output/count") == {in_app(1): 600}


def test_another_programs_output_is_left_alone():
    recording = app_recording(Event("bpf-output", USUAL_FIELDS | Field.RAW, type_and_config=(1, 10)))
    recording.sample(APP + 5, period=1, raw=payload(recording, PID, PID, 600, [APP + 1]))
    assert convert(recording).profile.places(1) == {((APP_PATH, 5),): 1}


@pytest.mark.parametrize("words", [[], [PID, 5, 2**61, CONTEXT_USER, APP, 0], [PID, 5, 0, 0],
                                   [PID, 2**63, 2, CONTEXT_USER, APP, 0]])
def test_a_malformed_payload_is_damage(words):
    recording = off_cpu_recording(True)
    recording.sample(0, time=SUM_TIME, event=1, raw=recording.words(*words) + bytes(4))
    result = convert(recording)
    assert "skipped 1 damaged record" in result.stderr and result.profile.total(WAITED) == 0
