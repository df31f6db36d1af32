"""What a single run decides with all of its inputs in view. The driver works it out, and the executors apply it."""
import math
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from .ledger import Ledger
from .model import WEIGHT_ONE, Columns, Outcome, Unit
from .steps import Steps, Totals

DISPLACED_TEXT = "text that may repeat a recording or profile beside it (name it to merge it)"
MAX_GROUPS = 16


@dataclass(frozen=True)
class Decisions:
    weight_divisor: int = WEIGHT_ONE  # makes every weight a whole number
    regrouped: frozenset[int] = frozenset()  # units that were read again, together with others
    folders_without_text: frozenset[int] = frozenset()
    refusals: Mapping[Columns, str] = field(default_factory=dict)

    def settle(self, outcome: Outcome) -> Outcome:
        if outcome.is_text and outcome.folder in self.folders_without_text and not outcome.skipped:
            return replace(outcome, skipped=DISPLACED_TEXT, error=None,
                           warnings={f"{outcome.path}: skipped, as it is {DISPLACED_TEXT}": 1})
        if outcome.is_used and outcome.columns in self.refusals:
            return replace(outcome, error=f"{outcome.path}: cannot merge with most inputs: "
                                          f"{self.refusals[outcome.columns]}")
        return outcome


@dataclass
class Census:
    succeeded: int = 0
    failed: int = 0
    read_errors: int = 0  # among those that failed
    samples: int = 0
    receipt: int = 0
    totals: Totals = Totals()


def weight_divisor(weights: Iterable[int]) -> int:
    return math.gcd(WEIGHT_ONE, *weights)


def receipt_of(unit: int, outcome: Outcome) -> int:
    """The sum of these tells whether the executors merged just what the driver reports."""
    return 1 + zlib.crc32(ascii((unit, outcome.path, outcome.fingerprint, outcome.samples)).encode())


def regroup(ledger: Ledger) -> tuple[list[Unit], frozenset[int]]:
    """New units for inputs that the converter must see side by side, and the units that those replace."""
    leaders: dict[int, int] = {}

    def leader_of(unit: int) -> int:
        while leaders.setdefault(unit, unit) != unit:
            unit = leaders[unit]
        return unit

    for one, other in ledger.related_units():
        if one != other:
            first, second = sorted((leader_of(one), leader_of(other)))
            leaders[second] = first
    groups: dict[int, list[int]] = {}
    for unit in sorted(leaders):
        groups.setdefault(leader_of(unit), []).append(unit)
    units = [Unit(number, tuple(map(ledger.entry, members)))
             for number, members in enumerate(groups.values(), ledger.entry_count + 1)]
    return units, frozenset(leaders)


def refuse_odd_columns(ledger: Ledger, steps: Steps) -> dict[Columns, str]:
    """
    Where one run would stop at inputs that cannot be added up, the largest group that can stays. It need not have the
    commonest columns, as CPU time goes by several names.
    """
    counts = ledger.count_columns()
    choices: list[dict[Columns, str]] = []
    for leader in counts if len(counts) > 1 else []:
        if len(choices) < MAX_GROUPS and all(leader in refusals for refusals in choices):
            kinds = [leader, *(kind for kind in counts if kind != leader)]
            choices.append({kind: why for kind, why in zip(kinds, steps.match(kinds)) if why})
    return min(choices, key=lambda refusals: sum(counts[kind] for kind in refusals), default={})


def take_census(ledger: Ledger, decisions: Decisions) -> Census:
    census = Census()
    inputs = weights = 0
    for unit, outcome in ledger.outcomes():
        outcome = decisions.settle(outcome)
        census.failed += outcome.has_failed
        census.read_errors += outcome.is_read_error
        if outcome.is_used:
            census.succeeded += 1
            census.samples += outcome.samples
            census.receipt += receipt_of(unit, outcome)
        # As in one run, a file that is skipped once it is opened has been counted by then.
        if outcome.weight and not outcome.error:
            inputs += 1
            weights += outcome.weight // decisions.weight_divisor
    census.totals = Totals(inputs, min(weights, 2**64 - 1))
    return census
