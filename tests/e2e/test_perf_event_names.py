"""One event under the names that perf's releases, PMUs and users give it."""
from pathlib import Path

import pytest

from support import Event, convert, fixup
from support.pprof_writer import simple
from support.scenes import APP, app_recording

CYCLES = ["cycles:P", "cpu/cycles/P", "cpu/cycles/Pu", "cpu/cpu-cycles/", "cpu-cycles:u", "cycles/period=1000/",
          "cpu/cycles,period=1000,call-graph=fp/P", "cpu_core/cycles/P", "cpu_atom/cpu-cycles,freq=99/",
          "armv8_pmuv3_0/cycles/P", "armv9_neoverse_n2/cpu_cycles/", "apple_firestorm_pmu/cycles/", "cpum_cf/cycles/P"]


def recording_of(*names):
    """The events have a PMU's own type, so that only names say what they count. The periods are 1, 10, 100..."""
    recording = app_recording(*(Event(name, type_and_config=(8, 0x11)) for name in names))
    for index in range(len(names)):
        recording.sample(APP, event=index, period=10**index)
    return recording


def totals(result):
    return {column: result.profile.total(column) for column in result.profile.columns}


def test_every_spelling_of_cycles_merges():
    result = convert(*map(recording_of, CYCLES), "--event", "cycles")
    assert totals(result) == {"samples/count": len(CYCLES), "cycles/count": len(CYCLES)}
    assert "left out" not in result.stderr and "not CPU time" not in result.stderr


@pytest.mark.parametrize("name", ["arm_dsu_0/cycles/", "smmuv3_pmcg_100/cycles/", "uncore_imc/cpu-cycles/"])
def test_cycles_outside_the_cores_are_another_event(name):
    assert totals(convert(recording_of(name, "cpu/cycles/P"))) == {
        "samples/count": 1, "cycles/count": 10, f"{name}_samples/count": 1, f"{name}/count": 1}
    assert "cannot be added" in convert(recording_of(name), recording_of("cycles:P"), status=1).stderr
    convert(recording_of(name), "--event", "cycles", status=1)


def test_a_term_that_changes_the_count_keeps_its_own_column():
    result = convert(recording_of("cpu/cycles/", "cpu/cycles,cmask=1,inv/"))
    assert (result.profile.total("cycles/count"), result.profile.total("cpu/cycles,cmask=1,inv//count")) == (1, 10)


@pytest.mark.parametrize("name,column", [
    ("cpu/cycles/P", "cycles"), ("cpum_cf/cycles/P", "cycles"), ("cpu-cycles:u", "cpu-cycles"),
    ("cpu/instructions/P", "cpu/instructions/"), ("cycles/period=1000/u", "cycles/period=1000/")])
def test_only_the_default_event_is_respelled_in_its_column(name, column):
    assert totals(convert(recording_of(name))) == {"samples/count": 1, f"{column}/count": 1}


@pytest.mark.parametrize("names", [("cpu/cycles,period=1/", "cpu/cycles,period=10/"), ("cpu/cycles/u", "cpu/cycles/k"),
                                   ("cpu_atom/cycles/P", "cpu_core/cycles/P")])
def test_a_full_name_selects_one_of_two_alike(names):
    for index, name in enumerate(names):
        assert convert(recording_of(*names), "--event", name).profile.total(1) == 10**index


@pytest.mark.parametrize("name,short", [
    ("cpu/cycles/P", "cpu/cycles/"), ("cpu-cycles:u", "cpu-cycles"), ("cpu_core/cpu-cycles/P", "cpu-cycles"),
    ("cpu/cycles,period=1000/u", "cpu/cycles,period=1000/"), ("cpu_core/cycles,freq=9/", "cycles,freq=9")])
def test_options_take_the_recorded_spelling(name, short):
    recording = recording_of("instructions", name)
    for source in (recording, Path("profile")):
        Path("profile").write_bytes(convert(recording).output)
        assert list(totals(convert(source, "--event", short)).values()) == [1, 10]
        assert totals(convert(source, "--sample-type", f"{short}/count,n/count={short},samples/count")) == {
            f"{short}/count": 10, "n/count": 10, "samples/count": 1}


@pytest.mark.parametrize("other, plain", [("cycles/period=1000/", "cycles"), ("cpu-cycles", "cycles"),
                                          ("cpu/instructions/", "instructions")])
def test_the_event_of_that_very_name_is_taken_alone(other, plain):
    for names in ((other, plain), (plain, other)):
        recording, period = recording_of(*names), 10**names.index(plain)
        assert totals(convert(recording, "--event", plain)) == {"samples/count": 1, f"{plain}/count": period}
        assert list(totals(fixup(convert(recording).output, "--event", plain)).values()) == [1, period]


def test_a_type_named_like_a_term_starts_its_own_item():
    result = fixup(simple({"a": 3}), "--sample-type", "a/nanoseconds=cpu,time/nanoseconds=cpu")
    assert totals(result) == {"a/nanoseconds": 30, "time/nanoseconds": 30}


@pytest.mark.parametrize("column", ["cpu/cycles/", "cpu-cycles", "cycles/period=1000/", "cycles,period=1000"])
def test_a_profile_with_recorded_spellings_opens_and_merges(column):
    columns = ("samples/count", f"{column}/count", "cpu/instructions/_samples/count", "cpu/instructions//count")
    old = simple({"a": (2, 300, 4, 5000)}, columns, period_type=columns[1], default_sample_type=column)
    assert totals(fixup(old)) == dict(zip(columns, (2, 300, 4, 5000)))
    new = convert(recording_of("cycles:P", "instructions:P")).output
    for inputs in ((old, new), (new, old)):
        result = fixup(*inputs)
        assert totals(result) == {"samples/count": 3, "cycles/count": 301, "instructions_samples/count": 5,
                                  "instructions/count": 5010}
        assert (result.profile.period_type, result.profile.default_sample_type) == ("cycles/count", "cycles")


def test_modifiers_that_tell_columns_apart_pair_them_in_a_merge():
    result = convert(recording_of("cpu/cycles/u", "cpu/cycles/k"), recording_of("cycles:u", "cycles:k"))
    assert totals(result) == {"samples/count": 2, "cycles:u/count": 2, "cycles:k_samples/count": 2,
                              "cycles:k/count": 20}
