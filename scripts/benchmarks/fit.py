"""--against and --refit beside the compilers' own diagnostics, after seeded edits. docs/fit.md explains the columns."""
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import AbstractSet, NamedTuple

from .go_workloads import output
from .measure import Command, Setting

SIZES = (0, 0.1, 0.4, 1)  # the share of functions that are edited


class Frame(NamedTuple):
    name: str
    file: str
    line: int
    start: int


@dataclass(frozen=True)
class RawProfile:
    samples: list[tuple[int, list[str]]]  # a count, and addresses
    frames: dict[str, list[Frame]]  # by address

    def starts(self) -> dict[str, tuple[str, int]]:
        return {frame.name: (frame.file, frame.start) for frames in self.frames.values() for frame in frames}


def read_raw(profile: Path) -> RawProfile:
    head, _, rest = output("go", "tool", "pprof", "-symbolize=none", "-raw", profile).partition("\nLocations\n")
    addresses: dict[str, str] = {}
    frames: dict[str, list[Frame]] = {}
    for row in rest.partition("\nMappings")[0].split("\n"):
        if location := re.match(r" *(\d+): (0x\w+) (?:M=\d+ )?", row):
            addresses[location[1]], row = location[2], row[location.end():]
            current = frames[location[2]] = []
        if line := re.match(r" *(.+) (\S+?):(\d+)(?::\d+)? s=(\d+)", row):
            current.append(Frame(line[1], line[2], int(line[3]), int(line[4])))
    return RawProfile([(int(count), [addresses[each] for each in stack.split()])
                       for count, stack in re.findall(r"^ *(\d+) +\d+: (.*)", head, re.MULTILINE)], frames)


def record(data: Path, command: Command) -> Path:
    output("perf", "record", "-q", "-N", "-g", "-e", "cpu-clock", "-F", "20000", "-o", data, "--", *command)
    return data


def convert(setting: Setting, result: Path, *arguments: object) -> dict[str, float]:
    """Returns the report's fit, if it has one."""
    report = json.loads(output(setting.build / "perf2pprof", "-q", "-o", result, "--report", "-", *arguments))
    return dict(report.get("fit", {}))


def print_head(title: str) -> None:
    print(f"\n{title}\n{'':7}{'fit as read':^29}{'after --refit':^23}{'decisions of a fresh profile':^32}"
          f"{'that a second shares':^24}\n"
          "edited   plain    PGO  truth   line  written  truth  wrong   count  second   stale   refit"
          "   count   stale   refit", flush=True)


class Decisions(NamedTuple):
    """The inlines and devirtualizations of a build with each profile."""
    fresh: AbstractSet[object]
    second: AbstractSet[object]  # another fresh one, which shows how much is chance
    stale: AbstractSet[object]
    refitted: AbstractSet[object]


def print_row(size: float, read: list[float], written: list[float], made: Decisions) -> None:
    def shares(wanted: AbstractSet[object], *others: AbstractSet[object]) -> str:
        return f"{len(wanted):7} " + " ".join(f"{len(wanted & each) / len(wanted):7.1%}" for each in others)

    print(f"{size:6.0%} ", *(f"{share:6.1%}" for share in read), " ", *(f"{share:6.1%}" for share in written[:-1]),
          f"{written[-1]:6.2%}", shares(made.fresh, made.second, made.stale, made.refitted),
          shares(made.fresh & made.second, made.stale, made.refitted), flush=True)
