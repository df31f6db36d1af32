"""Converting made-up ETW traces of 100 MB and ten times that, plain and compressed, beside the time of `cat`."""
import json
import subprocess
import sys
from pathlib import Path

from .etl_trace import SAMPLES_EACH_ROUND, TraceMaker
from .measure import Command, Setting, median_costs, on_one_core

SMALL_BYTES = 100e6
SMALL_ROUNDS = 12  # of the trace, to reach that size
RUNS = 5


def plain_trace(setting: Setting, name: str, rounds: int) -> Path:
    if not (setting.inputs / name).exists():
        setting.inputs.mkdir(parents=True, exist_ok=True)
        TraceMaker().write(setting.inputs / name, rounds)
    return setting.recording(name)


def large_traces(setting: Setting) -> tuple[Path, Path]:
    """The 1 GB trace and its compressed form. They are made on first use, and are left in the page cache."""
    plain, compressed = plain_trace(setting, "busy.etl", 10 * SMALL_ROUNDS), setting.inputs / "busy-compressed.etl"
    if not compressed.exists():
        compressor, partial = setting.scratch / "compress-etl", compressed.with_suffix(".partial")
        subprocess.run(["gcc", "-O2", "-o", compressor, setting.workloads / "compress-etl.c"], check=True)
        with plain.open("rb") as source, partial.open("wb") as target:
            subprocess.run([compressor], stdin=source, stdout=target, check=True)
        partial.replace(compressed)
    return plain, setting.recording(compressed.name)


def print_row(setting: Setting, path: Path, samples: int, plain_bytes: int) -> tuple[float, bytes]:
    """Gives the seconds and the profile."""
    report, output = setting.scratch / "report.json", setting.scratch / "out.pprof"
    convert: Command = [setting.build / "etl2pprof", "-q", "--report", report, "-o", output, path]
    commands: dict[str, Command] = {"cat": ["cat", path], "one core": on_one_core(convert), "ours": convert}
    cat, alone, ours = median_costs(commands, setting.scratch, RUNS).values()
    if not cat or not alone or not ours:
        sys.exit(f"bench: {path.name} could not be converted")
    found = json.loads(report.read_bytes())
    if found["samples"]["written"] != samples or found["inputs"][0]["damaged"]:
        sys.exit(f"bench: {path.name} should give {samples} sound samples: {found['samples']} {found['warnings']}")
    print(f"  {path.name:<20} {path.stat().st_size / 1e6:6.0f} {samples:9} {ours.seconds:8.2f} {alone.seconds:9.2f} "
          f"{plain_bytes / 1e6 / ours.seconds:11.0f} {ours.seconds / cat.seconds:6.1f} {ours.peak_bytes / 1e6:8.0f}",
          flush=True)
    return ours.seconds, output.read_bytes()


def compare(setting: Setting) -> None:
    small, (plain, compressed) = plain_trace(setting, "busy-tenth.etl", SMALL_ROUNDS), large_traces(setting)
    samples = SMALL_ROUNDS * SAMPLES_EACH_ROUND
    print(f"\n{f'etl2pprof, median of {RUNS}':<22} {'MB':>6} {'samples':>9} {'seconds':>8} {'one core':>9} "
          f"{'plain MB/s':>11} {'x cat':>6} {'peak MB':>8}")
    small_seconds, _ = print_row(setting, small, samples, small.stat().st_size)
    seconds, profile = print_row(setting, plain, 10 * samples, plain.stat().st_size)
    if print_row(setting, compressed, 10 * samples, plain.stat().st_size)[1] != profile:
        sys.exit(f"bench: {compressed.name} and {plain.name} give different profiles")
    print(f"  Ten times the trace takes {seconds / small_seconds:.1f} times as long.")
