"""This tree beside an earlier commit, on one core and on two: time, peak memory, and whether the stacks agree."""
import os
import shlex
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Optional

from .convert import build_floor
from .etl import large_traces
from .measure import Command, Setting, costs_in_turn, median_cost, on_cores, on_one_core
from .threads import CORES, PIPELINE, measure_parallelism

ROUNDS, COPIES = 11, 12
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


def compare_costs(setting: Setting, before: Path, data: Path, *options: str, copies: int = 1) -> None:
    def converting(build: Path) -> Command:
        return [build / "perf2pprof", "-q", "-o", "out.pprof", *options, *[data] * copies]

    ours = converting(setting.build)
    commands: dict[str, Command] = {
        "old": on_cores(2, converting(before)), "new": on_cores(2, ours), "alone": on_one_core(ours),
        "twice": side_by_side(ours), "many": [*ours, "--jobs", "64"]}
    if data.suffix == ".data" and copies == 1:
        commands["floor"] = [build_floor(setting), data]
    costs = costs_in_turn(commands, setting.scratch, ROUNDS)
    if len(costs) < len(commands):
        sys.exit(f"bench: {data} could not be converted")

    def ratio(one: str, other: str) -> float:
        return statistics.median(a.seconds / b.seconds for a, b in zip(costs[one], costs[other]))

    new, many = median_cost(costs["new"]), median_cost(costs["many"])
    threads = measure_parallelism(ours, setting.scratch)
    title = f"{copies} x {data.name}" if copies > 1 else " ".join([data.name, *options])
    floor = f"{ratio('new', 'floor'):.1f}" if "floor" in costs else "-"
    print(f"  {title:<26} {new.seconds:8.2f} {ratio('old', 'new'):8.2f} {floor:>8} {ratio('alone', 'new'):8.2f} "
          f"{2 * ratio('alone', 'twice'):8.2f} {new.peak_bytes / 1e6:8.0f} {many.peak_bytes / 1e6:8.0f} "
          f"{threads.alone:8.0%} {threads.in_pipeline:8.0%} {threads.speedup:8.1f}", flush=True)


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
                ("2 copies", "to 1"), ("peak", "MB"), ("with 64", "jobs"), ("1 can", "run"),
                (f"<={PIPELINE} can", "run"), (f"{CORES} cores", "to 1")]
    print()
    for title, words in zip((f"median of {ROUNDS} on two cores,", f"against {setting.baseline}"), zip(*headings)):
        print(f"{title:<28}" + "".join(f"{word:>9}" for word in words))
    go = setting.recording("go-compile.data")
    compare_costs(setting, before, go)
    compare_costs(setting, before, go, "--pgo", "go")
    for data in setting.recording("cxx.data"), setting.recording("python-dwarf.data"), *large_traces(setting):
        compare_costs(setting, before, data)
    compare_costs(setting, before, setting.recording("cxx-tenth.data"), copies=COPIES)
    print(f"  The last column is a projection from the threads that were ready to run with --jobs {CORES}.")
    if CORPUS.exists():
        compare_corpus(setting, before)
