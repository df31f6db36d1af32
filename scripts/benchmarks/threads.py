"""
How much of a run could use more cores than this machine has. The command is held to one core, which its threads then
share, and is watched from another. Time in which n threads are ready to run would be n times shorter on enough cores.
"""
import contextlib
import os
import subprocess
import sys
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from .measure import Command, on_one_core

CORES, RUNS = 16, 3
PIPELINE = 3  # the threads that read, order and number, each of which works alone


@dataclass(frozen=True)
class Parallelism:
    alone: float  # the share of the CPU time in which one thread could run
    in_pipeline: float  # and in which no more than PIPELINE could
    speedup: float  # on CORES cores against one, if memory kept up


def count_ready_threads(pid: int) -> int:
    ready = 0
    for thread in os.listdir(f"/proc/{pid}/task"):
        with open(f"/proc/{pid}/task/{thread}/stat", "rb", buffering=0) as file:
            ready += file.read(100).rpartition(b") ")[2].startswith(b"R")
    return ready


def watch(command: Command, scratch: Path, seconds: dict[int, float]) -> None:
    with subprocess.Popen(on_one_core([*command, "--jobs", str(CORES)]), cwd=scratch) as process:
        last = time.perf_counter()
        while process.poll() is None:
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # a thread has just ended
                ready, now = count_ready_threads(process.pid), time.perf_counter()
                seconds[ready] += now - last
                last = now
    if process.returncode:
        sys.exit(f"bench: {command[0]} failed")


def measure_parallelism(command: Command, scratch: Path) -> Parallelism:
    seconds: dict[int, float] = defaultdict(float)
    for _ in range(RUNS):
        watch(command, scratch, seconds)
    seconds.pop(0, None)
    shares = {ready: part / sum(seconds.values()) for ready, part in seconds.items()}
    return Parallelism(shares.get(1, 0), sum(share for ready, share in shares.items() if ready <= PIPELINE),
                       1 / sum(share / min(ready, CORES) for ready, share in shares.items()))
