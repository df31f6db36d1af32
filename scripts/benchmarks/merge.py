"""Merging a fleet's profiles: each is a different random draw from a real recording of Go's compiler."""
import gzip
import random
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from . import protobuf
from .measure import Command, Setting, print_comparison
from .protobuf import FUNCTION, LOCATION, SAMPLE, STRING

PROFILES = 1000
SAMPLES_EACH = 500  # five seconds of one busy core at Go's rate
PPROF = ("go", "tool", "pprof", "-symbolize=none")


class Population:
    """A large profile, taken apart so that a draw holds only the locations, functions and names that it uses."""

    def __init__(self, data: bytes) -> None:
        parts = defaultdict(list)
        for field in protobuf.fields(data):
            parts[field.number].append(field)
        self.samples, self.strings = parts.pop(SAMPLE), parts.pop(STRING)
        self.locations = {field.numbers(1)[0]: field for field in parts.pop(LOCATION)}
        self.functions = {field.numbers(1)[0]: field for field in parts.pop(FUNCTION)}
        self.rest = b"".join(field.raw for fields in parts.values() for field in fields)
        self.counts = [sample.numbers(2)[0] for sample in self.samples]
        self.stacks = [sample.numbers(1) for sample in self.samples]
        self.callees = {key: [line.numbers(1)[0] for line in protobuf.fields(location.body) if line.number == 4]
                        for key, location in self.locations.items()}
        self.names = {key: function.numbers(2) + function.numbers(3) + function.numbers(4)
                      for key, function in self.functions.items()}
        self.other_strings = set(range(len(self.strings))).difference(*self.names.values()) | {0}

    def draw(self, chance: random.Random) -> bytes:
        chosen = set(chance.choices(range(len(self.samples)), self.counts, k=SAMPLES_EACH))
        locations = {key for index in chosen for key in self.stacks[index]}
        functions = {key for location in locations for key in self.callees[location]}
        used = self.other_strings.union(*(self.names[key] for key in functions))
        empty = self.strings[0].raw
        return b"".join([self.rest, *(self.samples[index].raw for index in chosen),
                         *(self.locations[key].raw for key in locations),
                         *(self.functions[key].raw for key in functions),
                         *(text.raw if index in used else empty for index, text in enumerate(self.strings))])


def function_totals(profile: Path) -> list[tuple[str, ...]]:
    """Each function's own and cumulative samples, according to pprof."""
    top = subprocess.run([*PPROF, "-top", "-nodefraction=0", "-sample_index=samples", str(profile)], check=True,
                         capture_output=True, text=True).stdout
    return sorted(re.findall(r"(?m)^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(.*)$", top))


def compare(setting: Setting) -> None:
    whole = subprocess.run([setting.build / "perf2pprof", "-q", setting.recording("go-compile.data")], check=True,
                           stdout=subprocess.PIPE).stdout
    population, chance = Population(gzip.decompress(whole)), random.Random(1)
    paths = [setting.scratch / f"host{index}.pprof" for index in range(PROFILES)]
    for path in paths:
        path.write_bytes(gzip.compress(population.draw(chance), compresslevel=1))
    function_totals(paths[0])  # Go builds pprof on first use

    ours, theirs = setting.scratch / "ours.pprof", setting.scratch / "theirs.pprof"
    commands: dict[str, Command] = {
        "pprof-fixup": [setting.build / "pprof-fixup", "-q", "--no-symbolize", "-o", ours, *paths],
        "go tool pprof -proto": [*PPROF, "-proto", "-output", theirs, *paths],
    }
    megabytes = sum(path.stat().st_size for path in paths) / 1e6
    print_comparison(f"merging {PROFILES} profiles ({megabytes:.0f} MB)", commands, setting.scratch)
    totals = function_totals(ours)
    if not totals or totals != function_totals(theirs):
        sys.exit("bench: the two merged profiles differ")
    print(f"  Both have {sum(int(row[0]) for row in totals)} samples, and agree on all {len(totals)} functions.")
