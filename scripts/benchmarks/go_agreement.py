"""How far --pgo go agrees with Go's own profile, beside how far two of Go's own agree. Recordings are reused."""
import shlex
from pathlib import Path

from .go_workloads import flate, output
from .measure import Setting

RUNS = 8
SAMPLING = "-e cpu-clock -F 100"  # the rate of Go's profiler: overlap depends on the number of samples
MODES = {"fp": "-g", "dwarf": "--call-graph dwarf,2048"}


def record_gofmt(setting: Setting, folder: Path, options: str) -> None:
    converter = f"{shlex.quote(str(setting.build / 'perf2pprof'))} -q --pgo go -o {{output}} {{input}}"
    output(setting.workloads / "go-pgo-agreement", "bench", folder, "--runs", RUNS, "--record", options,
           "--convert", converter)


def record_flate(setting: Setting, folder: Path, options: str) -> None:
    """The same rounds and file names as go-pgo-agreement's."""
    workload = flate(folder)
    for run in range(RUNS):
        workload.run(f"-test.cpuprofile={folder}/ref{run}.pprof")
        workload.run(f"-test.cpuprofile={folder}/second{run}.pprof",
                     under=["perf", "record", "-q", "-N", *options.split(), "-o", folder / f"perf{run}.data", "--"])


def overlap(setting: Setting, folder: Path, candidate: str) -> float:
    sides = [",".join(f"{folder}/{side}{run}.pprof" for run in range(RUNS)) for side in ("ref", candidate)]
    words = output(setting.workloads / "go-pgo-agreement", "score", *sides).split()
    return float(words[words.index("overlap") + 1])


def compare(setting: Setting) -> None:
    print(f"\n{'Edges shared with a native profile':<36} {'native':>7} {'ours':>7} {'ratio':>7}", flush=True)
    for name, record in (("gofmt", record_gofmt), ("flate", record_flate)):
        for mode, option in MODES.items():
            folder = setting.inputs / "go-agreement" / f"{name}-{mode}"
            folder.mkdir(parents=True, exist_ok=True)
            if not (folder / f"perf{RUNS - 1}.data").exists():
                record(setting, folder, f"{SAMPLING} {option}")
            for run in range(RUNS):
                output(setting.build / "perf2pprof", "-q", "--pgo", "go", "-o", folder / f"perf{run}.pprof",
                       folder / f"perf{run}.data")
            ceiling, ours = overlap(setting, folder, "second"), overlap(setting, folder, "perf")
            print(f"{f'  {name}, {option}':<36} {ceiling:7.3f} {ours:7.3f} {ours / ceiling:7.3f}", flush=True)
