"""What ten times the mappings, modules, processes, threads or JIT functions cost. Linear is a ratio of 10."""
import json
import resource
import sys
import tempfile
from pathlib import Path
from typing import Callable

from . import scaling_inputs as inputs
from .measure import Command, Setting, measure

SMALL_COUNT = 10_000
BY_PROCESS = ["", "--label pid,process", "--group-by process", "--list processes"]
BY_THREAD = ["", "--label tid,thread", "--group-by thread"]
CASES: dict[str, tuple[Callable[[Path, int], Path], list[str]]] = {
    "perf mappings": (inputs.perf_mappings, [""]),
    "perf modules": (inputs.perf_modules, ["", "--list modules"]),
    "perf processes": (inputs.perf_processes, BY_PROCESS),
    "perf threads": (inputs.perf_threads, BY_THREAD),
    "perf map functions": (inputs.perf_map, [""]),
    "jitdump functions": (inputs.jitdump, [""]),
    "jitdump functions, 50 to a process": (inputs.jit_processes, [""]),
    "ETL mappings": (inputs.etl_mappings, [""]),
    "ETL modules": (inputs.etl_modules, ["", "--list modules"]),
    "ETL processes": (inputs.etl_processes, BY_PROCESS),
    "ETL threads": (inputs.etl_threads, BY_THREAD),
}
NAMED = (inputs.perf_map, inputs.jitdump, inputs.jit_processes)


def cpu_seconds(command: Command, scratch: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    if not measure(command, scratch):
        sys.exit("bench: a made-up recording could not be converted")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def time_options(setting: Setting, make: Callable[[Path, int], Path], options: list[str], count: int) -> list[float]:
    with tempfile.TemporaryDirectory(dir=setting.scratch) as folder:
        command: Command = [setting.build / "perf2pprof", make(Path(folder), count), "--min-samples", str(count)]
        times = [cpu_seconds([*command, *words.split(), "--report", "report"], setting.scratch) for words in options]
    if make in NAMED and json.loads((setting.scratch / "report").read_text())["symbolized"]["function"] < 1:
        sys.exit("bench: made-up JIT code was left unnamed")
    return times


def compare(setting: Setting) -> None:
    print(f"\n{'CPU seconds':<38} {SMALL_COUNT:>8,} {10 * SMALL_COUNT:>8,} {'ratio':>6}")
    for name, (make, options) in CASES.items():
        times = [time_options(setting, make, options, count) for count in (SMALL_COUNT, 10 * SMALL_COUNT)]
        for words, small, large in zip(options, *times):
            print(f"  {f'{name} {words}':<36} {small:8.3f} {large:8.3f} {large / small:6.1f}", flush=True)
