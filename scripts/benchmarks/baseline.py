"""This tree beside an earlier commit, on one core and on two: time, peak memory, and whether the stacks are the same."""
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Optional

from .convert import build_floor
from .etl import large_traces
from .measure import Command, Setting, median_costs, on_cores, on_one_core
from .threads import CORES, PIPELINE, measure_parallelism

ROUNDS = 7
ROOT = Path(__file__).parents[2]
CORPUS = Path(os.environ.get("TOPPROF_CORPUS", ROOT.parent / "shared" / "corpus"))


def build_commit(commit: str, inputs: Path) -> Path:
    name = subprocess.check_output(["git", "-C", ROOT, "rev-parse", "--short", commit], text=True).strip()
    source = inputs / f"baseline-{name}"
    build = source / "build"
    if not (build / "build.ninja").exists():
        source.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "x", "-C", source], input=subprocess.check_output(["git", "-C", ROOT, "archive", name]),
                       check=True)
        subprocess.run(["meson", "setup", "--buildtype=release", build, source], stdout=subprocess.DEVNULL, check=True)
    subprocess.run(["ninja", "--quiet", "-C", build, "perf2pprof"], check=True)
    return build


def stacks_from(build: Path, data: Path) -> Optional[bytes]:
    """None if the file is refused."""
    done = subprocess.run([build / "perf2pprof", "-q", "--format", "folded", data], stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL)
    return None if done.returncode else done.stdout


def side_by_side(command: Command) -> Command:
    """One copy on each of two cores. They share nothing, so no program gains more from the second core than they do."""
    copies = (shlex.join(["taskset", "-c", str(core), *map(str, command), "-o", f"{core}.pprof"])
              for core in sorted(os.sched_getaffinity(0))[:2])
    return ["sh", "-c", " & ".join(copies) + " && wait $!"]


def compare_costs(setting: Setting, before: Path, data: Path, *options: str) -> None:
    def converting(build: Path) -> Command:
        return [build / "perf2pprof", "-q", "-o", "out.pprof", *options, data]

    ours = converting(setting.build)
    commands: dict[str, Command] = {
        "old": on_cores(2, converting(before)), "new": on_cores(2, ours), "alone": on_one_core(ours),
        "twice": side_by_side(ours), "many": [*ours, "--jobs", "64"]}
    if data.suffix == ".data":
        commands["floor"] = [build_floor(setting), data]
    costs = {name: cost for name, cost in median_costs(commands, setting.scratch, ROUNDS).items() if cost}
    if len(costs) < len(commands):
        sys.exit(f"bench: {data} could not be converted")
    new, alone, threads = costs["new"], costs["alone"], measure_parallelism(ours, setting.scratch)
    floor = f"{new.seconds / costs['floor'].seconds:.1f}" if "floor" in costs else "-"
    print(f"  {' '.join([data.name, *options]):<26} {new.seconds:8.2f} {costs['old'].seconds / new.seconds:8.2f} "
          f"{floor:>8} {alone.seconds / new.seconds:8.2f} {2 * alone.seconds / costs['twice'].seconds:8.2f} "
          f"{new.peak_bytes / 1e6:8.0f} {costs['many'].peak_bytes / 1e6:8.0f} {threads.alone:8.0%} "
          f"{threads.in_pipeline:8.0%} {threads.speedup:8.1f}", flush=True)


def compare_corpus(setting: Setting, before: Path) -> None:
    stacks = {path: (stacks_from(before, path), stacks_from(setting.build, path))
              for path in sorted(CORPUS.rglob("*")) if path.is_file()}
    different = [path.name for path, (old, new) in stacks.items() if old != new]
    print(f"  Corpus: {sum(any(pair) for pair in stacks.values())} files give stacks, and {len(different)} differ",
          *different)


def compare(setting: Setting) -> None:
    if len(os.sched_getaffinity(0)) < 2:
        sys.exit("bench: this section needs two cores")
    before = build_commit(setting.baseline, setting.inputs)
    headings = [("", "seconds"), ("as fast", "as old"), ("as slow", "as floor"), ("2 cores", "to 1"),
                ("2 copies", "to 1"), ("peak", "MB"), ("with 64", "jobs"), ("1 can", "run"), (f"<={PIPELINE} can", "run"),
                (f"{CORES} cores", "to 1")]
    print()
    for title, words in zip((f"median of {ROUNDS} on two cores,", f"against {setting.baseline}"), zip(*headings)):
        print(f"{title:<28}" + "".join(f"{word:>9}" for word in words))
    go = setting.recording("go-compile.data")
    compare_costs(setting, before, go)
    compare_costs(setting, before, go, "--pgo", "go")
    for data in setting.recording("cxx.data"), setting.recording("python-dwarf.data"), *large_traces(setting):
        compare_costs(setting, before, data)
    print(f"  The last column is a projection from the threads that were ready to run with --jobs {CORES}.")
    if CORPUS.exists():
        compare_corpus(setting, before)
