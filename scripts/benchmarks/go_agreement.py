"""How far --pgo go agrees with Go's own profile, beside how far two of Go's own agree. Recordings are reused."""
from dataclasses import replace
from pathlib import Path

from . import go_edges
from .go_workloads import Workload, cgo, flate, gofmt, output
from .measure import Setting

RUNS = 8
SAMPLING = "-e cpu-clock -F 100"  # the rate of Go's profiler: overlap depends on the number of samples
MODES = {"fp": "-g", "dwarf": "--call-graph dwarf,2048"}


def longer_gofmt(folder: Path) -> Workload:
    workload = gofmt(folder)
    flag, *sources = workload.arguments
    return replace(workload, arguments=[flag, *sources * 3])


# Each workload, and its flag for a native profile.
WORKLOADS = {"gofmt": (longer_gofmt, "-cpuprofile"), "flate": (flate, "-test.cpuprofile"),
             "cgo": (cgo, "-cpuprofile")}


def record(workload: Workload, profile_flag: str, folder: Path, options: str) -> None:
    """Each round runs the workload twice: natively profiled, then natively and under perf."""
    for run in range(RUNS):
        workload.run(f"{profile_flag}={folder}/ref{run}.pprof")
        workload.run(f"{profile_flag}={folder}/second{run}.pprof",
                     under=["perf", "record", "-q", "-N", *options.split(), "-o", folder / f"perf{run}.data", "--"])


def edges(folder: Path, side: str) -> go_edges.Shares:
    return go_edges.load(folder / f"{side}{run}.pprof" for run in range(RUNS))


def compare(setting: Setting) -> None:
    print(f"\n{'Edges shared with a native profile':<36} {'native':>7} {'ours':>7} {'ratio':>7}", flush=True)
    for name, (workload, profile_flag) in WORKLOADS.items():
        for mode, option in MODES.items():
            folder = setting.inputs / "go-agreement" / f"{name}-{mode}"
            folder.mkdir(parents=True, exist_ok=True)
            if not (folder / f"perf{RUNS - 1}.data").exists():
                record(workload(folder), profile_flag, folder, f"{SAMPLING} {option}")
            for run in range(RUNS):
                output(setting.build / "perf2pprof", "-q", "--pgo", "go", "-o", folder / f"perf{run}.pprof",
                       folder / f"perf{run}.data")
            reference = edges(folder, "ref")
            ceiling, ours = (go_edges.overlap(reference, edges(folder, side)) for side in ("second", "perf"))
            print(f"{f'  {name}, {option}':<36} {ceiling:7.3f} {ours:7.3f} {ours / ceiling:7.3f}", flush=True)
