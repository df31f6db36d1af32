"""Other projects' recordings give the figures on which perf and an independent reader agree."""
import json
import re
from collections import Counter
from pathlib import PurePosixPath

import pytest

from support import convert, corpus
from support.tools import CORPUS

EXPECTED_FILE = CORPUS / "perf" / "expected.json"
EXPECTED = json.loads(EXPECTED_FILE.read_text()) if EXPECTED_FILE.exists() else {}


def short_name(path):
    """A module's name as expected.json spells it."""
    if path is None:
        return "[unknown]"
    if path.startswith(("[", "//anon")):
        return path
    name = PurePosixPath(path).name
    kernel_module = re.fullmatch(r"(.*)\.ko(\.\w+)?", name)
    return f"[{kernel_module.group(1).replace('-', '_')}]" if kernel_module else name


@pytest.mark.parametrize("name", EXPECTED or ["expected.json"])
def test_counts_periods_and_leaf_modules(name):
    path = corpus("perf", name)
    expected = EXPECTED[name]
    result = convert(path)

    events = result.report["events"]
    assert len(events) == len(expected["events"])
    for event, wanted in zip(events, expected["events"]):
        assert event == {**wanted, "name": wanted["name"] or event["name"]}
    samples = sum(event["samples"] for event in events)
    assert result.report["samples"]["read"] == result.report["samples"]["written"] == samples
    assert result.report["inputs"] == [{"path": str(path), "format": "perf", "damaged": False, "skipped": None,
                                        "samples_written": result.report["samples"]["written"]}]

    totals = [result.profile.total(index) for index in range(len(result.profile.columns))]
    assert sum(totals[0::2]) == samples
    assert sum(totals[1::2]) == sum(event["period"] for event in events)

    leaf_event = events[expected["leaf_event"]]
    if leaf_event["samples"] != samples:
        result = convert(path, "--event", leaf_event["name"])
    in_profile = result.profile.tally(lambda sample: short_name(sample.locations[0].path))
    in_report = Counter()
    for module in result.report["modules"]:
        in_report[short_name(module["path"])] += module["leaf_samples"]
    assert +in_report == in_profile
    assert {module: in_profile.get(module) for module in expected["leaf_modules"]} == expected["leaf_modules"]
