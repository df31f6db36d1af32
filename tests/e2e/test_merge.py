"""Merging files, folders and lists, with and without weights."""
import gzip
import random
from pathlib import Path

import pytest

from support import BUILD, Profile, convert, fixup, run, tool
from support.pprof import Location, Mapping
from support.pprof_writer import Row, encode, named, random_locations, random_rows, simple, sums
from support.scenes import APP, SIZE, app_recording, in_app


def save(path, stacks, *args):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(simple(stacks, *args))
    return path


def tree_merge(chance, inputs):
    if len(inputs) == 1:
        return inputs[0]
    cut = chance.randrange(1, len(inputs))
    return fixup(tree_merge(chance, inputs[:cut]), tree_merge(chance, inputs[cut:])).output


@pytest.mark.parametrize("seed", range(8))
def test_any_order_or_grouping_gives_the_same(seed):
    chance, locations = random.Random(seed), random_locations(seed)
    parts = [random_rows(chance, locations) for _ in range(6)]
    inputs = [encode(rows, packed=n & 1, chance=n & 2 and chance, comments=["shared", f"host {n}"], period=n + 1,
                     time_nanos=100 - n, duration_nanos=10) for n, rows in enumerate(parts)]
    merged = fixup(*inputs).output
    chance.shuffle(inputs)
    assert fixup(*inputs, "--jobs", 1 + seed % 3).output == merged
    expected = sums(row for rows in parts for row in rows)
    for profile in (Profile(data, repeated_labels=True) for data in (merged, tree_merge(chance, inputs))):
        assert sums(profile.samples) == expected and 2 * len(profile.samples) == len(expected)
        assert (profile.time_nanos, profile.duration_nanos) == (95, 60)
        assert sorted(text for text in profile.comments if text[0] != "#") == [*(f"host {n}" for n in range(6)),
                                                                               "shared"]


def in_module(start, build_id, names=()):
    mapping = Mapping("/missing/app", build_id, start, start + 0x1000, 0, *[bool(names)] * 4)
    frames = tuple(location.frames[0] for location in named(*names))
    return encode([Row([Location(mapping, start + 8, frames)], (1, 10))])


def test_modules_are_matched_by_identity_not_address():
    inputs = in_module(0x10000, "aa11"), in_module(0x50000, "aa11"), in_module(0x10000, "bb22")
    result = fixup(*inputs)
    assert sorted((s.locations[0].mapping.build_id, s.places, s.values[0]) for s in result.profile.samples) == [
        ("aa11", in_app(8), 2), ("bb22", in_app(8), 1)]
    assert fixup(*reversed(inputs)).output == result.output


def test_two_builds_without_ids_keep_their_own_names():
    assert fixup(in_module(0x10000, "", ["old"]), in_module(0x10000, "", ["new"])).profile.leaves() == {
        "old": 1, "new": 1}


def test_columns_are_matched_by_name():
    inputs = simple({"a": (1, 20)}), simple({"a": (7, 300, 2)}, ("misses/count", "cpu/nanoseconds", "samples/count"))
    result = fixup(*inputs)
    assert {name: result.profile.total(name) for name in result.profile.columns} == {
        "samples/count": 3, "cpu/nanoseconds": 320}
    assert fixup(*reversed(inputs)).output == result.output


@pytest.mark.parametrize("columns", [("objects/count", "space/bytes"), ("samples/count", "page-faults/count"),
                                     ("samples/count", "space/bytes")])
@pytest.mark.parametrize("order", [1, -1])
def test_incompatible_inputs_are_refused_by_name(columns, order):
    Path("other.pprof").write_bytes(simple({"a": 1}, columns, period_type=columns[1]))
    assert "other.pprof" in fixup(*[save("cpu.pprof", {"a": 1}), "other.pprof"][::order], status=1).report["error"]


def test_a_sum_too_large_is_refused():
    data = simple({"a": (1, 1 << 62)})
    fixup(data, data, data, status=1)


@pytest.mark.parametrize("command", ["perf2pprof", "pprof-fixup"])
def test_recordings_and_profiles_mix(command):
    recording = app_recording()
    recording.sample(APP + 8)
    Path("earlier.pprof").write_bytes(convert(recording).output)
    result = convert(recording, "earlier.pprof", "-", stdin=Path("earlier.pprof").read_bytes(), command=command)
    assert [(sample.places, sample.values[0]) for sample in result.profile.samples] == [(in_app(8), 3)]
    assert [entry["format"] for entry in result.report["inputs"]] == ["perf", "pprof", "pprof"]


def test_folders():
    save("fleet/a.pprof", {"a": 1})
    save("fleet/zöne 2/deeper/b", {"b": 2})
    save("fleet/.partial", {"hidden": 1})
    Path("fleet/notes.txt").write_text("Collected on Monday.\n")
    for _ in range(2):
        result = run("fleet", "-o", "fleet/merged.pprof", command="pprof-fixup")
        assert Profile.load("fleet/merged.pprof").leaves() == {"a": 1, "b": 2}
    assert "notes.txt" in result.stderr and "merged.pprof" in result.stderr


def test_list_files():
    save("hére one.pprof", {"here": 1})
    save("lists/hére one.pprof", {"shadowed": 1})
    save("lists/beside.pprof", {"beside": 2})
    save("folder/c", {"in_folder": 3})
    Path("lists/all").write_bytes("\ufeffhére one.pprof\r\n# a comment\r\n\r\nbeside.pprof\r\nfolder".encode())
    assert fixup("@lists/all").profile.leaves() == {"here": 1, "beside": 2, "in_folder": 3}


def test_quoted_paths_in_a_list():
    save("one two.pprof", {"double": 1})
    save("#three.pprof", {"single": 2})
    save("'tis.pprof", {"bare": 3})
    Path("list").write_bytes("\ufeff\"one two.pprof\" \r\n'#three.pprof'\r\n'tis.pprof\r\n".encode())
    assert fixup("@list").profile.leaves() == {"double": 1, "single": 2, "bare": 3}


@pytest.mark.parametrize("argument,culprit", [("empty", "empty"), ("@absent", "absent"), ("@list", "gone.pprof")])
def test_inputs_that_are_not_there(argument, culprit):
    Path("empty").mkdir()
    Path("list").write_text("gone.pprof\n")
    assert culprit in fixup(argument, status=1).stderr


def peak_kilobytes(path, copies, samples_each, jobs=2):
    Path("list").write_text(f"{path}\n" * copies)
    tool("time", "-f", "%M", "-o", "peak", BUILD / "pprof-fixup", "--jobs", jobs, "@list", "-o", "out.pprof",
         env={"ASAN_OPTIONS": "quarantine_size_mb=0"})
    assert Profile.load("out.pprof").total() == samples_each * copies
    return int(Path("peak").read_text())


def test_memory_does_not_follow_the_number_of_inputs():
    save("one.pprof", {f"f{n} main": 1 for n in range(2000)})
    assert peak_kilobytes("one.pprof", 300, 2000) < 2 * peak_kilobytes("one.pprof", 20, 2000)


def test_small_files_that_unpack_to_much_are_not_all_held_at_once():
    recording, chance = app_recording(), random.Random(1)
    for _ in range(8000):
        recording.sample(APP, [APP + chance.randrange(1, 3)] * 60 + [APP + chance.randrange(SIZE) for _ in range(60)])
    Path("one.data.gz").write_bytes(gzip.compress(recording.to_bytes(), 1))
    assert peak_kilobytes("one.data.gz", 16, 8000, jobs=1) < 1.5 * peak_kilobytes("one.data.gz", 2, 8000, jobs=1)


@pytest.mark.parametrize("weight,expected", [("3", {"a": 3, "b": 5}), ("0.25", {"a": 1, "b": 20}),
                                             ("1.5", {"a": 3, "b": 10}), ("0.001", {"a": 1, "b": 5000})])
def test_weights(weight, expected):
    result = fixup("--weight", f"{weight}:{save('with:colon', {'a': 1})}", save("b", {"b": 5}))
    assert result.profile.leaves() == expected
    assert result.profile.leaves(1) == {name: 10 * count for name, count in expected.items()}
    assert result.report["samples"]["read"] == 6


@pytest.mark.parametrize("value", ["a", "x:a", "-1:a", "nan:a", "2:"])
def test_bad_weights(value):
    save("a", {"a": 1})
    fixup("--weight", value, status=2)


@pytest.mark.parametrize("weight", [1, 3])
def test_normalize(weight):
    small, large = save("small", {"a": 1, "b": 3}), save("large", {"rare": 1, "c": 4999999})
    profile = fixup("--normalize", "--weight", f"{weight}:{small}", large).profile
    expected = {"a": 1250000 * weight, "b": 3750000 * weight, "rare": 1, "c": 4999999}
    assert profile.leaves() == expected
    assert profile.leaves(1) == {name: 10 * count for name, count in expected.items()}


def test_normalize_keeps_the_proportions_of_small_inputs():
    inputs = simple({"a": 1, "b": 1}), simple({"c": 1, "d": 3})
    result = fixup("--normalize", *inputs)
    assert result.profile.leaves() == {"a": 500000, "b": 500000, "c": 250000, "d": 750000}
    assert fixup("--normalize", *reversed(inputs)).output == result.output
