"""This tree beside an earlier commit: time, peak memory, and whether the profiles are the same."""
import gzip
import math
import os
import subprocess
import sys
from pathlib import Path
from typing import Optional

from .convert import RECORDINGS
from .etl import SMALL_BYTES
from .etl_trace import TraceMaker
from .measure import Command, Setting, median_costs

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


def profile_from(build: Path, data: Path) -> Optional[bytes]:
    """Decompressed, or None if the file is refused."""
    done = subprocess.run([build / "perf2pprof", "-q", data], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    return None if done.returncode else gzip.decompress(done.stdout)


def compare_costs(setting: Setting, before: Path, data: Path, *options: str) -> None:
    commands: dict[str, Command] = {
        name: [build / "perf2pprof", "-q", "-o", f"{name}.pprof", *options, data]
        for name, build in (("old", before), ("new", setting.build))}
    old, new = median_costs(commands, setting.scratch, ROUNDS).values()
    if not old or not new:
        sys.exit(f"bench: {data} could not be converted")
    profiles = {gzip.decompress((setting.scratch / f"{name}.pprof").read_bytes()) for name in commands}
    print(f"  {' '.join([data.name, *options]):<28} {new.seconds:8.2f} {new.seconds / old.seconds:7.2f} "
          f"{new.peak_bytes / 1e6:8.0f} {new.peak_bytes / old.peak_bytes:7.2f}  "
          f"{'same' if len(profiles) == 1 else 'differs'}", flush=True)


def compare_corpus(setting: Setting, before: Path) -> None:
    profiles = {path: (profile_from(before, path), profile_from(setting.build, path))
                for path in sorted(CORPUS.rglob("*")) if path.is_file()}
    different = [path.name for path, (old, new) in profiles.items() if old != new]
    print(f"  Corpus: {sum(any(pair) for pair in profiles.values())} files give a profile, and {len(different)} differ",
          *different)


def compare(setting: Setting) -> None:
    before = build_commit(setting.baseline, setting.inputs)
    if not (setting.inputs / "busy-tenth.etl").exists():
        maker = TraceMaker()
        maker.write(setting.inputs / "busy-tenth.etl", math.ceil(SMALL_BYTES / maker.round_size))
    title = f"median of {ROUNDS}, against {setting.baseline}"
    print(f"\n{title:<30} {'seconds':>8} {'x old':>7} {'peak MB':>8} {'x old':>7}  profile")
    for name in (*RECORDINGS, "busy-tenth.etl"):
        compare_costs(setting, before, setting.recording(name))
    compare_costs(setting, before, setting.recording("go-compile.data"), "--pgo", "go")
    if CORPUS.exists():
        compare_corpus(setting, before)
