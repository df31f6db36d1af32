"""The tasks that merge partial profiles, on an executor. Each keeps the inputs' order, whatever came first."""
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from . import chunks
from .decisions import Decisions, receipt_of
from .executor import Setup, scratch_folder, steps_here
from .model import Answer, Chunk, FileKey, Row
from .steps import Partial, Totals

FAN_IN = 16


class Receipt(NamedTuple):
    """Comes with each merged profile; see decisions.receipt_of."""
    value: int


# Keyed by the task of the next level that is to merge it.
Merged = tuple[int, Chunk | Receipt]


def merge(setup: Setup, totals: Totals, partials: Sequence[Partial], receipt: int, task: int,
          scratch: Path) -> Iterator[Merged]:
    if partials:
        steps_here(setup, scratch).merge(totals, partials, scratch / "merged")
        yield task // FAN_IN, Receipt(receipt)
        yield from ((task // FAN_IN, chunk) for chunk in chunks.take_file(scratch / "merged", (task, 0)))


def merge_inputs(setup: Setup, decisions: Decisions, totals: Totals, task: int,
                 rows: Iterable[Row]) -> Iterator[Merged]:
    """The first level, which weighs what one reading task gave."""
    partials: dict[FileKey, Partial] = {}
    receipt = 0
    with scratch_folder() as scratch:
        for row in rows:
            if isinstance(row, Answer) and row.unit not in decisions.regrouped:
                for outcome in map(decisions.settle, row.outcomes):
                    if outcome.is_used and outcome.file is not None:
                        key = row.unit, outcome.file
                        partials[key] = Partial(chunks.path_of(scratch, key), outcome.path,
                                                outcome.weight // decisions.weight_divisor)
                        receipt += receipt_of(row.unit, outcome)
            elif isinstance(row, Chunk) and row.key in partials:
                chunks.store(scratch, row)
        yield from merge(setup, totals, [partials[key] for key in sorted(partials)], receipt, task, scratch)


def gather(rows: Iterable[Merged], folder: Path) -> tuple[list[Partial], int]:
    """Stores the profiles, and gives them with the sum of their receipts."""
    keys, receipt = set(), 0
    for _, row in rows:
        if isinstance(row, Receipt):
            receipt += row.value
        else:
            chunks.store(folder, row)
            keys.add(row.key)
    return [Partial(chunks.path_of(folder, key)) for key in sorted(keys)], receipt


def merge_merged(setup: Setup, totals: Totals, task: int, rows: Iterable[Merged]) -> Iterator[Merged]:
    with scratch_folder() as scratch:
        yield from merge(setup, totals, *gather(rows, scratch), task, scratch)
