"""Each sample lands in the file that its process had mapped at that moment."""
import pytest

from support import Recording, convert
from support.perf_data import KERNEL_TEXT, PID
from support.scenes import APP, APP_PATH, KERNEL_PATH, LIB, LIB_PATH, SIZE, app_recording

OTHER = "/missing/other.so"
LATER = 2 * 10**9


def leaves(recording):
    return convert(recording).profile.leaf_places()


def test_records_apply_in_time_order_across_one_round():
    recording = app_recording()
    recording.round()
    recording.sample(LIB + 2, time=LATER + 30)
    recording.round()
    recording.mmap(OTHER, LIB, SIZE, time=LATER + 20)
    recording.sample(LIB + 1, time=LATER + 10)
    recording.round()
    assert leaves(recording) == {(LIB_PATH, 1): 1, (OTHER, 2): 1}


def test_file_without_rounds_is_sorted_whole():
    recording = app_recording()
    for index in range(20000):
        recording.sample(LIB, time=LATER + index)
    recording.mmap(OTHER, LIB, SIZE, time=LATER + 99)
    assert leaves(recording) == {(LIB_PATH, 0): 100, (OTHER, 0): 19900}


def test_late_sample_is_kept():
    recording = app_recording()
    for index in range(4):
        recording.sample(APP, time=LATER + index)
        recording.round()
    recording.sample(APP, time=LATER - 1)
    assert leaves(recording) == {(APP_PATH, 0): 5}


def test_fork_copies_mappings_and_a_thread_shares_them():
    recording = app_recording()
    recording.fork(200)
    recording.fork(PID, tid=101)
    recording.mmap(OTHER, LIB, SIZE)
    recording.mmap("/missing/child", APP, SIZE, pid=200)
    recording.sample(LIB + 1, pid=200)
    recording.sample(LIB + 2, tid=101)
    recording.sample(APP + 3)
    assert leaves(recording) == {(LIB_PATH, 1): 1, (OTHER, 2): 1, (APP_PATH, 3): 1}


def test_fork_of_a_task_that_was_already_running_copies_nothing():
    recording = app_recording()
    recording.fork(200, already_running=True)
    recording.sample(LIB, pid=200)
    assert leaves(recording) == {(None, LIB): 1}


@pytest.mark.parametrize("is_exec,expected", [(True, (None, LIB)), (False, (LIB_PATH, 0))])
def test_exec_drops_mappings_and_renaming_does_not(is_exec, expected):
    recording = app_recording()
    recording.sample(LIB + 1)
    recording.comm("next", exec=is_exec)
    recording.mmap(OTHER, APP, SIZE)
    recording.sample(LIB)
    assert leaves(recording) == {(LIB_PATH, 1): 1, expected: 1}


def test_mappings_outlive_the_main_thread():
    recording = app_recording()
    recording.fork(PID, tid=101)
    recording.exit()
    recording.sample(APP, tid=101)
    recording.exit(tid=101)
    recording.sample(APP, tid=101)
    assert leaves(recording) == {(APP_PATH, 0): 2}


def test_reused_pid_starts_afresh():
    recording = app_recording()
    recording.fork(200)
    recording.comm("first", pid=200)
    recording.mmap(OTHER, 0x9000, 0x1000, pid=200)
    recording.sample(0x9000, pid=200)
    recording.exit(200)
    recording.fork(200)
    recording.sample(0x9000, pid=200)
    profile = convert(recording, "--label", "process").profile
    assert profile.tally(lambda sample: (sample.labels["process"], sample.locations[0].path)) == {
        ("first", OTHER): 1, ("app", None): 1}


@pytest.mark.parametrize("version", [1, 2])
def test_new_mapping_splits_an_old_one(version):
    recording = app_recording()
    recording.mmap(OTHER, LIB + 0x1000, 0x1000, offset=0x7000, version=version)
    for offset in (0xfff, 0x1000, 0x1fff, 0x2000, SIZE):
        recording.sample(LIB + offset)
    assert leaves(recording) == dict.fromkeys(
        [(LIB_PATH, 0xfff), (OTHER, 0x7000), (OTHER, 0x7fff), (LIB_PATH, 0x2000), (None, LIB + SIZE)], 1)


def test_one_address_names_two_libraries_after_dlclose():
    recording = app_recording()
    for path in (OTHER, LIB_PATH, OTHER):
        recording.mmap(path, LIB, SIZE)
        recording.sample(APP, [LIB + 9])
    assert convert(recording).profile.places() == {((APP_PATH, 0), (OTHER, 8)): 2, ((APP_PATH, 0), (LIB_PATH, 8)): 1}


def test_runs_of_one_program_share_a_mapping_whichever_came_first():
    def profile(bases):
        recording = Recording()
        for pid, base in enumerate(bases, 1):
            recording.mmap(APP_PATH, base, SIZE, offset=0x1000, pid=pid, build_id="cd" * 20)
            recording.sample(base + 5, pid=pid)
        return convert(recording).profile

    bases = [0x550000000000 + (n << 24) for n in range(5)]
    forward, backward = profile(bases), profile(bases[::-1])
    assert len(forward.locations) == 1 and forward.leaf_places() == {(APP_PATH, 0x1005): 5}
    assert forward.mappings == backward.mappings


def test_two_builds_at_one_path_stay_apart():
    recording = Recording()
    for build_id in ("11" * 20, "22" * 8):
        recording.mmap(APP_PATH, APP, SIZE, build_id=build_id)
        recording.sample(APP)
    assert convert(recording).profile.tally(lambda s: s.locations[0].mapping.build_id) == {"11" * 20: 1, "22" * 8: 1}


@pytest.mark.parametrize("layout", ["file", "pipe"])
def test_build_id_table_names_mappings(layout):
    recording = app_recording(layout=layout)
    recording.sample(LIB, [APP + 1])
    recording.build_id(APP_PATH, "12" * 16)
    recording.build_id(LIB_PATH, "34" * 20)
    mappings = convert(recording).profile.mappings
    assert [(mapping.path, mapping.build_id) for mapping in mappings] == [(APP_PATH, "12" * 16), (LIB_PATH, "34" * 20)]


def test_kernel_modules_and_vdso():
    module_path, module = "/missing/modules/ext4.ko.xz", 0xffffffffc0000000
    recording = app_recording()
    recording.kernel_module(module_path, module, 0x1000, version=1)
    recording.kernel(size=2**64 - 1 - KERNEL_TEXT)
    recording.mmap("[vdso]", 0x7fff0000, 0x2000)
    recording.sample(KERNEL_TEXT + 1)
    recording.sample(KERNEL_TEXT + 1, pid=999)
    recording.sample(module + 2)
    recording.sample(0x7fff0003)
    assert convert(recording).profile.tally(lambda sample: sample.locations[0].path) == {
        KERNEL_PATH: 2, module_path: 1, "[vdso]": 1}


def test_unmapped_samples_are_kept():
    recording = app_recording()
    recording.sample(0x1234)
    recording.sample(APP, pid=999)
    result = convert(recording)
    assert result.profile.leaf_places() == {(None, 0x1234): 1, (None, APP): 1}
    assert result.module("[unknown]")["leaf_samples"] == 2


def test_odd_bytes_in_names_become_valid_text():
    recording = Recording()
    recording.comm(b'a"\xff\x1b[2J')
    recording.mmap(b"/missing/caf\xc3\xa9 \xff\x1b[2J", APP, SIZE)
    recording.sample(APP)
    result = convert(recording, "--label", "process", "-v")
    assert result.profile.samples[0].labels["process"].startswith('a"\ufffd')
    assert result.profile.mappings[0].path.startswith("/missing/café \ufffd")
    assert "\x1b" not in result.stderr
