"""Whether pprof-diff takes noise for change, finds a planted change, and sees through PGO."""
import json
import subprocess
from pathlib import Path
from typing import Any

from . import go_workloads
from .go_workloads import Workload, output
from .measure import Setting

PAIRS = 20
PLANTED, PLANTED_SHARE, USUAL_STEPS = "main.checksum", 0.05, 100000
ORDERS = Path(__file__).with_name("workloads") / "orders"


def record(workload: Workload, name: str, *flags: object) -> Path:
    path = workload.binary.with_name(f"{name}.data")
    workload.run(*flags, under=["perf", "record", "-q", "-N", "-g", "-e", "cpu-clock", "-F", "4000", "-o", path])
    return path


def compared(setting: Setting, base: Path, new: Path, *options: str) -> dict[str, Any]:
    done = subprocess.run([setting.build / "pprof-diff", "-q", "--report", "-", *options, base, new],
                          capture_output=True)
    if done.returncode not in (0, 3):
        raise RuntimeError(done.stderr.decode())
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def planted_change(report: dict[str, Any]) -> dict[str, Any]:
    return next(change for change in report["changes"] if change["name"] == PLANTED)


def steps_for_planted_growth(setting: Setting, orders: Workload) -> int:
    trial_steps = 10 * USUAL_STEPS
    trial = planted_change(compared(setting, record(orders, "a"), record(orders, "b", "-steps", trial_steps)))
    odds_per_step: float = trial["new"] / (1 - trial["new"]) / trial_steps
    usual = odds_per_step * USUAL_STEPS
    wanted = usual / (1 + usual) + PLANTED_SHARE
    return round(wanted / (1 - wanted) / odds_per_step)


def compare_gates(setting: Setting, orders: Workload) -> None:
    steps = steps_for_planted_growth(setting, orders)
    false_alarms = first = caught = 0
    growths = []
    for _ in range(PAIRS):
        base = record(orders, "a")
        false_alarms += bool(compared(setting, base, record(orders, "b"), "--max-growth", "2")["error"])
        report = compared(setting, base, record(orders, "b", "-steps", steps), "--max-growth", "2")
        first += report["changes"][0]["name"] == PLANTED
        caught += bool(report["error"])
        growths.append(100 * (planted_change(report)["new"] - planted_change(report)["base"]))
    print(f"  {PAIRS} pairs of about {report['base']['samples']} samples: {false_alarms} fail --max-growth 2")
    print(f"  with a planted growth of {min(growths):.1f} to {max(growths):.1f} points: first in {first}, "
          f"{caught} fail", flush=True)


def compare_across_pgo(setting: Setting, plain: Workload, package: str, folder: Path) -> None:
    first, second = record(plain, "a"), record(plain, "b")
    profile, guided = first.with_suffix(".pgo"), plain.binary.with_suffix(".guided")
    output(setting.build / "perf2pprof", "-q", "--pgo", "go", "-o", profile, first)
    output("go", "build", "-buildvcs=false", f"-pgo={profile}", "-o", guided, package, cwd=folder)
    after = record(Workload(guided, plain.arguments, plain.folder), "c")
    for label, options in ("whole", ()), ("--pgo go", ("--pgo", "go")):
        overlaps = [compared(setting, first, other, *options)["overlap"] for other in (second, after)]
        print(f"  {plain.binary.name:<7} {label:<9}",
              *(f"{key} {overlaps[0][key]:.3f} {overlaps[1][key]:.3f} " for key in ("functions", "calls")), flush=True)


def compare(setting: Setting) -> None:
    orders = Workload(setting.scratch / "orders", [], setting.scratch)
    output("go", "build", "-buildvcs=false", "-pgo=off", "-o", orders.binary, ".", cwd=ORDERS)
    print("\npprof-diff: the overlap of two plain recordings, then of one from before PGO and one from after")
    compare_across_pgo(setting, orders, ".", ORDERS)
    compare_across_pgo(setting, go_workloads.gofmt(setting.scratch), "cmd/gofmt", setting.scratch)
    print("pprof-diff: gates")
    compare_gates(setting, orders)
