"""Converting recordings of call chains and of stack dumps. Only perf2pprof finds lines and inlined calls here."""
import json
import shutil
import subprocess
from pathlib import Path

from .measure import Command, Setting, on_one_core, print_comparison

ROUNDS = 5
RECORDINGS = ("go-compile.data", "cxx.data", "cxx-tenth.data", "python-dwarf.data")


def build_floor(setting: Setting) -> Path:
    subprocess.run(["gcc", "-O2", "-o", setting.scratch / "floor", setting.workloads / "floor.c"], check=True)
    return setting.scratch / "floor"


def compare(setting: Setting) -> None:
    floor, report = build_floor(setting), setting.scratch / "report.json"
    for name in RECORDINGS:
        data = setting.recording(name)
        ours: Command = [setting.build / "perf2pprof", "-q", "-o", "out.pprof", "--report", report, data]
        commands: dict[str, Command] = {
            "perf2pprof": ours,
            "perf2pprof on one core": on_one_core(ours),
            "floor.c (only hashes the samples)": [floor, data],
            "perf report (no stacks)": ["perf", "report", "--stdio", "--no-children", "--no-inline", "-g", "none",
                                        "-i", data],
            "perf script --no-inline": ["perf", "script", "--no-inline", "-i", data],
            "  the same, printing names only": ["perf", "script", "--no-inline", "-F", "comm,ip,sym,dso", "-i", data],
        }
        if shutil.which("samply"):
            commands["samply import (no names)"] = ["samply", "import", "--save-only", "-o", "out.json.gz", data]
        print_comparison(f"{name} ({data.stat().st_size / 1e6:.0f} MB), median of {ROUNDS}", commands,
                         setting.scratch, ROUNDS)
        facts = json.loads(report.read_text())
        print(f"  We wrote {facts['samples']['written']} samples: {facts['symbolized']['function']:.1%} with a name, "
              f"{facts['symbolized']['line']:.1%} with a line.")
