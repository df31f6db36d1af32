"""The one report of a run: the last step's, with every input and the warnings from the executors."""
import itertools
import json
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

from .decisions import Census, Decisions
from .ledger import Ledger
from .model import Outcome

# Beyond these, each input's own are still in its entry.
LISTED_WARNINGS, LISTED_FAILURES = 50, 20


def valid(text: str) -> str:
    return os.fsencode(text).decode(errors="replace")


def say(text: str) -> None:
    """Text from an input cannot steer the terminal."""
    printable = "".join("?" if ord(c) < 0x20 or 0x7f <= ord(c) < 0xa0 else c for c in valid(text))
    print(f"topprof-fleet: {printable}", file=sys.stderr, flush=True)


def with_count(text: str, count: int) -> str:
    return valid(text if count == 1 else f"{text} ({count} times)")


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a JSON value, with its strings changed."""
    if isinstance(value, dict):
        return {key: with_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [with_texts(item, change) for item in value]
    return valid(change(value)) if isinstance(value, str) else value


@dataclass
class Findings:
    """What the driver has learnt so far."""
    ledger: Ledger
    decisions: Decisions = field(default_factory=Decisions)
    census: Census = field(default_factory=Census)

    def outcomes(self) -> Iterator[Outcome]:
        return (self.decisions.settle(outcome) for _, outcome in self.ledger.outcomes())


def gather_warnings(findings: Findings) -> list[str]:
    """Those of listing and reading, failures first."""
    ledger, census = findings.ledger, findings.census
    errors = (outcome.error for outcome in findings.outcomes() if outcome.error)
    texts = [f"left out: {valid(error)}" for error in itertools.islice(errors, LISTED_FAILURES)]
    if census.failed:
        texts.append(f"{census.failed} of {census.failed + census.succeeded} inputs failed or are of no known format; "
                     "--report names each, and --min-inputs sets how many may")
    for outcome in findings.outcomes():
        # Those about an input that is left out would be taken for remarks on the profile.
        for text, count in [] if outcome.error else outcome.warnings.items():
            ledger.warn(text, count)
        if outcome.is_used and not outcome.samples and census.totals.inputs > 1:
            ledger.warn(f"{outcome.path}: none of the samples written is from this input")
    warnings = ledger.warnings()
    texts += itertools.starmap(with_count, itertools.islice(warnings, LISTED_WARNINGS))
    if unlisted := sum(1 for _ in warnings):
        texts.append(f"{unlisted} more warnings about inputs; --report has each input's")
    return texts


def entry_of(outcome: Outcome, written: int | None) -> dict[str, Any]:
    return {"path": valid(outcome.path), "format": None if outcome.skipped else outcome.format,
            "damaged": outcome.damaged, "samples_written": written, "skipped": outcome.skipped,
            "samples_selected": outcome.samples if outcome.is_used else 0,
            "error": outcome.error and valid(outcome.error),
            "warnings": [*itertools.starmap(with_count, outcome.warnings.items())]}


def entries_of(findings: Findings, written: Iterator[int | None]) -> Iterator[dict[str, Any]]:
    for outcome in findings.outcomes():
        if not outcome.skipped:
            yield entry_of(outcome, next(written, None) if outcome.is_used else 0)
            yield from (entry_of(Outcome(path, format=outcome.format, damaged=outcome.damaged), 0)
                        for path in outcome.companions)
    yield from (entry_of(outcome, 0) for outcome in findings.outcomes() if outcome.skipped)


def samples_written(findings: Findings, last: dict[str, Any], is_strict: bool) -> Iterator[int | None]:
    """For each input that was used. Once samples are dropped after merging, only --strict knows whose they were."""
    if last["samples"]["written"] == findings.census.samples and not is_strict:
        return (outcome.samples for outcome in findings.outcomes() if outcome.is_used)
    return (entry["samples_written"] for entry in last["inputs"] if is_strict)


def write_json(file: TextIO, report: dict[str, Any], inputs: Iterator[dict[str, Any]]) -> None:
    """An input to a line, as they come."""
    file.write(f'{{"schema": {report.pop("schema")},\n"inputs": [')
    for number, entry in enumerate(inputs):
        file.write(f'{"," if number else ""}\n\t{json.dumps(entry, ensure_ascii=False)}')
    file.write("\n]")
    for key, value in report.items():
        file.write(f",\n{json.dumps(key)}: {json.dumps(value, ensure_ascii=False, indent=1)}")
    file.write("}\n")


def write(path: Path, findings: Findings, last: dict[str, Any], is_strict: bool) -> None:
    """`last` is the report of the last step, with all the warnings."""
    report = {key: value for key, value in last.items() if key != "inputs"}
    report["fleet"] = {"succeeded": findings.census.succeeded, "failed": findings.census.failed}
    with path.open("w", encoding="utf-8") as file:
        write_json(file, report, entries_of(findings, samples_written(findings, last, is_strict)))
