"""Samples are handed to the workers in runs, yet each gets the mappings of its own moment, on any number of threads."""
import random
from collections import Counter

import pytest

from support import Recording, convert
from support.perf_data import (COMPRESSED, CONTEXT_DEFERRED, CONTEXT_KERNEL, CONTEXT_USER, KERNEL_TEXT, PID,
                               USUAL_FIELDS, Event, Field)
from support.scenes import APP, APP_PATH, SIZE, app_recording, in_app

T = 2 * 10**9
CPUS, ROUNDS, SAMPLES_EACH = 3, 8, 1500


def busy_machine(**options):
    """
    Processes move between CPUs and keep mapping other files at one address. As perf does, each round writes one CPU's
    records after another's. Gives the recording, and the period that each stack should have in all.
    """
    chance, recording, expected = random.Random(1), Recording(**options), Counter()
    mapped = dict.fromkeys(range(PID, PID + 2 * CPUS), "/missing/0")
    for pid, path in mapped.items():
        recording.mmap(path, APP, SIZE, pid=pid)
    time, running = T, chance.sample(list(mapped), CPUS)
    for _ in range(ROUNDS):
        buffers = [[] for _ in range(CPUS)]
        for _ in range(CPUS * SAMPLES_EACH):
            time, cpu, dice = time + 1, chance.randrange(CPUS), chance.random()
            if dice < 0.01:
                running[cpu] = chance.choice([pid for pid in mapped if pid not in running])
            elif dice < 0.02:
                pid = chance.choice(running)
                mapped[pid] = f"/missing/{chance.randrange(5)}"
                buffers[cpu].append((recording.mmap, (mapped[pid], APP, SIZE), {"pid": pid, "time": time}))
            leaf, *callers = (16 * chance.randrange(1, 9) for _ in range(chance.randrange(1, 6)))
            time, period = time + 1, chance.randrange(1, 1000)
            buffers[cpu].append((recording.sample, (APP + leaf, [APP + caller + 1 for caller in callers]),
                                 {"pid": running[cpu], "time": time, "cpu": cpu, "period": period}))
            expected[tuple((mapped[running[cpu]], offset) for offset in (leaf, *callers))] += period
        for cpu, records in enumerate(buffers):
            if recording.layout == "directory":
                recording.part(cpu)
            for write, arguments, details in records:
                write(*arguments, **details)
        recording.round()
    return recording, expected


@pytest.mark.parametrize("options", [{}, {"layout": "pipe", "compress": COMPRESSED, "slice_size": 50000},
                                     {"layout": "directory", "compress": COMPRESSED, "slice_size": 50000}],
                         ids=["file", "compressed", "threads"])
def test_each_sample_has_the_mappings_of_its_moment(options):
    recording, expected = busy_machine(**options)
    path = recording.write("perf.data")
    first, *others = (convert(path, "--jobs", jobs) for jobs in (1, 2, 64))
    assert first.profile.places(1) == expected and first.profile.total() == CPUS * ROUNDS * SAMPLES_EACH
    assert [other.output for other in others] == [first.output] * 2


@pytest.mark.parametrize("mapping_first", [True, False])
def test_at_equal_times_the_order_of_the_file_decides(mapping_first):
    recording = app_recording()
    if mapping_first:
        recording.mmap("/missing/new", APP, SIZE, time=T + 2)
    for step in range(1, 4):
        recording.sample(APP + step, time=T + step)
    if not mapping_first:
        recording.mmap("/missing/new", APP, SIZE, time=T + 2)
    assert set(convert(recording).profile.leaf_places()) == {
        (APP_PATH, 1), ("/missing/new" if mapping_first else APP_PATH, 2), ("/missing/new", 3)}


def test_a_mapping_that_comes_too_late_is_warned_of():
    """Each round ends in a run of two samples, and the mapping's time lies between them."""
    rounds, each, warned = 12, 500, set()
    for mapped_at in range(5, 10 * (rounds + 1), 10):
        recording = app_recording()
        for step in range(rounds):
            for _ in range(each):
                recording.sample(APP + 1, [APP + 9] * 100, time=T + 10 * step, cpu=0)
            recording.sample(APP + 2, time=T + 10 * step, cpu=1)
            recording.sample(APP + 2, time=T + 10 * step + 9, cpu=1)
            recording.round()
        recording.mmap("/missing/new", APP, SIZE, time=T + mapped_at)
        result = convert(recording)
        is_right = result.profile.leaf_places()[APP_PATH, 2] == min(mapped_at // 5, 2 * rounds)
        assert is_right != ("1 record about processes came too far out of order" in result.stderr), mapped_at
        warned.add(not is_right)
    assert warned == {True, False}


@pytest.mark.parametrize("is_open_already", [False, True])
def test_an_exec_ends_at_the_time_of_its_first_sample_in_user_mode(is_open_already):
    recording = app_recording()
    recording.kernel(time=T)
    recording.mmap("[vdso]", 0x7f0000, SIZE, time=T)
    recording.comm("new", exec=True, time=T + 10)
    recording.mmap("/missing/new", APP, SIZE, time=T + 25 if is_open_already else T + 11)
    in_execve = [CONTEXT_KERNEL, KERNEL_TEXT, CONTEXT_USER, APP + 0x10]
    recording.sample(KERNEL_TEXT, chain=in_execve, time=T + 20, cpu=0)
    recording.sample(APP + 0x50, time=T + 40, cpu=0)
    recording.sample(KERNEL_TEXT, chain=in_execve, time=T + 30, cpu=1)
    assert convert(recording, "--no-kernel").profile.leaf_places() == {(APP_PATH, 0x10): 2, ("/missing/new", 0x50): 1}


def test_a_sample_that_needs_more_care_leaves_its_run():
    recording = app_recording(Event(max_stack=3))
    recording.sample(APP + 1, [APP + 9])
    recording.sample(APP + 2, [APP + 9, APP + 9])
    recording.sample(APP + 3, chain=[CONTEXT_DEFERRED, 77])
    recording.sample(APP + 4, chain=[])
    recording.sample(APP + 5, period=2**63)
    recording.sample(APP + 6, [APP + 9])
    recording.deferred_chain(77, [APP + 3, APP + 8])
    result = convert(recording)
    assert set(result.profile.places()) == {in_app(1, 8), in_app(2, 8, 8), in_app(3, 7), in_app(4), in_app(6, 8)}
    assert result.report["samples"]["without_stack"] == 1 and result.report["inputs"][0]["damaged"]
    assert "1 stack reached the kernel's depth limit" in result.stderr


@pytest.mark.parametrize("fields", [USUAL_FIELDS, USUAL_FIELDS & ~Field.IDENTIFIER | Field.ID | Field.ADDR])
def test_a_run_has_one_event_one_thread_and_one_cpu(fields):
    recording = app_recording(Event(fields=fields), Event("page-faults", fields=fields))
    for details in {}, {}, {"cpu": 1}, {"cpu": 1, "tid": 7}, {"cpu": 1, "tid": 7, "event": 1}:
        recording.sample(APP, **details)
    profile = convert(recording, "--label", "cpu", "--label", "tid").profile
    assert {(sample.labels["cpu"], sample.labels["tid"], *sample.values[::2]) for sample in profile.samples} == {
        (0, PID, 2, 0), (1, PID, 1, 0), (1, 7, 1, 0), (1, 7, 0, 1)}
