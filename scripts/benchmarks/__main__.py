"""Prints topprof's wall time and peak memory beside those of other tools."""
import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable

from . import (baseline, compilers, convert, dwarf_lookup, etl, go_agreement, go_callers, merge, pdb_lookup, scaling,
               small, unwind)
from .measure import Setting

SECTIONS: dict[str, Callable[[Setting], None]] = {
    "convert": convert.compare,
    "baseline": baseline.compare,
    "small": small.compare,
    "unwind": unwind.compare,
    "etl": etl.compare,
    "merge": merge.compare,
    "scaling": scaling.compare,
    "dwarf": dwarf_lookup.compare,
    "pdb": pdb_lookup.compare,
    "go-agreement": go_agreement.compare,
    "go-callers": go_callers.compare,
    "compilers": compilers.compare,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of: {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--inputs", type=Path, metavar="DIR", default=Path(os.environ["TOPPROF_CACHE"], "bench"),
                        help="where the recordings are kept, and made if missing (default: %(default)s)")
    parser.add_argument("--workloads", type=Path, metavar="DIR", default=Path(__file__).with_name("workloads"),
                        help="the folder with record-workloads and floor.c (default: %(default)s)")
    parser.add_argument("--baseline", metavar="COMMIT", default="ae9aeea",
                        help="what the section of that name compares with (default: %(default)s)")
    options = parser.parse_args()
    for name in options.sections:
        if name not in SECTIONS:
            parser.error(f"there is no section {name}")
    if not (options.workloads / "record-workloads").exists():
        parser.error(f"{options.workloads} has no record-workloads; name its folder with --workloads")

    print(f"{len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f}; "
          "inputs in memory; one run each unless a table says otherwise")
    with tempfile.TemporaryDirectory(prefix="topprof-bench-") as scratch:
        setting = Setting(Path(os.environ["TOPPROF_BUILD"]), options.inputs.resolve(), options.workloads.resolve(),
                          Path(scratch), options.baseline)
        for name in options.sections or SECTIONS:
            SECTIONS[name](setting)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"bench: {error}")
