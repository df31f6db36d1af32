"""Times commands and prints comparisons."""
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Mapping, Optional, Sequence, Union

Command = Sequence[Union[str, Path]]


@dataclass(frozen=True)
class Setting:
    build: Path
    inputs: Path
    workloads: Path
    scratch: Path
    baseline: str  # a commit
    programs: Sequence[str]
    guided_flags: Sequence[str]
    is_timed: bool

    def recording(self, name: str) -> Path:
        """Records the workloads if this one is missing, and reads it once so that no tool pays for the disk."""
        path = self.inputs / name
        if not path.exists():
            print(f"Recording the workloads into {self.inputs}, which takes a few minutes", flush=True)
            subprocess.run([self.workloads / "record-workloads", self.inputs], check=True)
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass
        return path


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int


def measure(command: Command, scratch: Path) -> Optional[Cost]:
    """Runs a command with its output discarded and no symbol server. If it fails, says why and returns None."""
    environment = {name: value for name, value in os.environ.items()
                   if not name.startswith(("DEBUGINFOD_", "_NT_"))}
    # A child of Python starts with Python's own peak memory, so GNU time stands between.
    peak = scratch / "peak"
    start = time.perf_counter()
    done = subprocess.run(["time", "-f", "%M", "-o", peak, *command], stdin=subprocess.DEVNULL,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, cwd=scratch, env=environment)
    seconds = time.perf_counter() - start
    if done.returncode:
        print(f"{command[0]}: status {done.returncode}: {done.stderr.decode(errors='replace')[-300:]}", file=sys.stderr)
        return None
    return Cost(seconds, int(peak.read_text()) * 1024)


def on_cores(count: int, command: Command) -> Command:
    return ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:count])), *command]


def on_one_core(command: Command) -> Command:
    return on_cores(1, command)


def costs_in_turn(commands: Mapping[str, Command], scratch: Path, rounds: int) -> dict[str, list[Cost]]:
    """The commands take turns, so that a slow spell of the machine falls on all. One that fails is left out."""
    runs = [[measure(command, scratch) for command in commands.values()] for _ in range(rounds)]
    return {name: list(costs) for name, costs in zip(commands, zip(*runs)) if all(costs)}


def median_cost(costs: Sequence[Cost]) -> Cost:
    return Cost(statistics.median(cost.seconds for cost in costs), max(cost.peak_bytes for cost in costs))


def median_costs(commands: Mapping[str, Command], scratch: Path, rounds: int) -> dict[str, Optional[Cost]]:
    costs = costs_in_turn(commands, scratch, rounds)
    return {name: median_cost(costs[name]) if name in costs else None for name in commands}


def print_comparison(title: str, commands: Mapping[str, Command], scratch: Path, rounds: int = 1) -> None:
    """The first command is ours. Ratios are to it, and its failure ends the run."""
    width = max(map(len, [title, *commands])) + 2
    print(f"\n{title:<{width}} {'seconds':>8} {'x ours':>7} {'peak MB':>8} {'x ours':>7}", flush=True)
    ours = None
    for name, cost in median_costs(commands, scratch, rounds).items():
        ours = ours or cost
        if not ours:
            sys.exit(f"bench: {name} failed")
        figures = "failed" if not cost else (f"{cost.seconds:8.2f} {cost.seconds / ours.seconds:7.2f} "
                                             f"{cost.peak_bytes / 1e6:8.0f} {cost.peak_bytes / ours.peak_bytes:7.2f}")
        print(f"{'  ' + name:<{width}} {figures}", flush=True)
