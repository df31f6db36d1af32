"""What earlier releases wrote still opens whole, and their reports' keys keep their values."""
import json

import pytest

from support import TESTDATA, Profile, convert, fixup, tool

DEMO = TESTDATA / "demo"
STORED = TESTDATA / "stored"
RELEASES = sorted(path.stem for path in STORED.glob("*.json"))


def content(profile):
    def key(sample):
        return tuple(sample.frames), tuple(sample.places), tuple(sorted(sample.labels.items()))
    return [profile.tally(key, column) for column in range(len(profile.columns))]


def holds(new, old):
    """Keys may have been added, at any depth."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


def test_a_profile_passes_through_whole(release):
    stored, rewritten = Profile.load(STORED / f"{release}.pprof"), fixup(STORED / f"{release}.pprof").profile
    assert stored.total() > 100
    assert content(rewritten) == content(stored) and rewritten.columns == stored.columns
    assert stored.module_notes() and holds(rewritten.module_notes(), stored.module_notes())


def test_an_unsymbolized_profile_is_named_from_a_debug_file(release):
    tool("objcopy", "--only-keep-debug", DEMO / "demo", "demo.debug")
    named = fixup(STORED / f"{release}-unsymbolized.pprof", "--binary", "demo.debug").profile
    assert content(named) == content(Profile.load(STORED / f"{release}.pprof"))


def test_a_profile_merges_with_one_written_now(release):
    now = convert(DEMO / "demo.data", "--binary", DEMO / "demo", "--label", "pid,process")
    merged = fixup(STORED / f"{release}.pprof", now.output).profile
    assert merged.stacks() == {stack: 2 * count for stack, count in now.profile.stacks().items()}


def test_the_report_keeps_its_keys(release):
    report = convert("demo.data", "-b", "demo", "--label", "pid,process", cwd=DEMO).report
    assert holds(report, json.loads((STORED / f"{release}.json").read_text()))
