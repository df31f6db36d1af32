"""Prints topprof's wall time and peak memory beside those of other tools."""
import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Callable

from . import (baseline, compilers, convert, diff, dwarf_lookup, etl, fit_clang, fit_go, flame_graph, fleet,
               go_agreement, go_callers, inference, merge, pdb_lookup, post_link, recovery, scaling, small, unwind)
from .measure import Setting
from .pgo_programs import PROGRAMS


def compare_fit(setting: Setting) -> None:
    fit_go.compare(setting)
    fit_clang.compare(setting)


COMPILER_SECTIONS: dict[str, Callable[[Setting], None]] = {
    "overlap": compilers.compare_overlaps,
    "clang": compilers.compare_clang,
    "gcc-12": partial(compilers.compare_gcc, 12),
    "gcc-16": partial(compilers.compare_gcc, 16),
    "bolt": post_link.compare_bolt,
    "order": post_link.compare_order,
    "inference": inference.compare,
}
SECTIONS: dict[str, Callable[[Setting], None]] = {
    "convert": convert.compare,
    "flamegraph": flame_graph.compare,
    "baseline": baseline.compare,
    "recovery": recovery.compare,
    "small": small.compare,
    "unwind": unwind.compare,
    "etl": etl.compare,
    "merge": merge.compare,
    "fleet": fleet.compare,
    "fleet-cost": fleet.cost_per_gigabyte,
    "scaling": scaling.compare,
    "dwarf": dwarf_lookup.compare,
    "pdb": pdb_lookup.compare,
    "go-agreement": go_agreement.compare,
    "go-callers": go_callers.compare,
    "diff": diff.compare,
    "fit": compare_fit,
    **COMPILER_SECTIONS,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION",
                        help=f"any of: {', '.join(SECTIONS)} (default: all); compilers means those from overlap on")
    parser.add_argument("--inputs", type=Path, metavar="DIR", default=Path(os.environ["TOPPROF_CACHE"], "bench"),
                        help="where the recordings are kept, and made if missing (default: %(default)s)")
    parser.add_argument("--workloads", type=Path, metavar="DIR", default=Path(__file__).with_name("workloads"),
                        help="the folder with record-workloads and floor.c (default: %(default)s)")
    parser.add_argument("--baseline", metavar="COMMIT", default="ae9aeea",
                        help="what the section of that name compares with (default: %(default)s)")
    parser.add_argument("--programs", metavar="NAME,...", default=",".join(PROGRAMS),
                        help="what the compilers' sections build (default: %(default)s)")
    parser.add_argument("--guided-flags", metavar="FLAGS", type=shlex.split, default=[],
                        help="more flags for builds that read a sample profile, as --guided-flags='-fa -fb'")
    parser.add_argument("--no-times", action="store_true", help="count the rebuilt programs' work, but do not time it")
    options = parser.parse_intermixed_args()
    programs = options.programs.split(",")
    for name in programs:
        if name not in PROGRAMS:
            parser.error(f"there is no program {name}")
    sections = [each for name in options.sections for each in (COMPILER_SECTIONS if name == "compilers" else [name])]
    for name in sections:
        if name not in SECTIONS:
            parser.error(f"there is no section {name}")
    if not (options.workloads / "record-workloads").exists():
        parser.error(f"{options.workloads} has no record-workloads; name its folder with --workloads")

    print(f"{len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f}; "
          "inputs in memory; one run each unless a table says otherwise")
    with tempfile.TemporaryDirectory(prefix="topprof-bench-") as scratch:
        setting = Setting(Path(os.environ["TOPPROF_BUILD"]), options.inputs.resolve(), options.workloads.resolve(),
                          Path(scratch), options.baseline, programs, options.guided_flags, not options.no_times)
        for name in sections or SECTIONS:
            SECTIONS[name](setting)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"bench: {error}")
