"""What BOLT makes of --format bolt, and lld of --format order."""
import re
import sys
from pathlib import Path

from .artifacts import cached, on_all_cores, run
from .measure import Setting
from .pgo_programs import CLANG, TIMED_PAIRS, Subject, recorded_subjects

BOLT = "/usr/lib/llvm-19/bin/llvm-bolt"
BOLT_FLAGS = ["-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions", "-split-all-cold"]


def bolted(subject: Subject) -> Path:
    profile = subject.converted("bolt")

    def make(folder: Path) -> None:
        (folder / "log").write_text(run([BOLT, subject.plain(), f"-data={profile}", *BOLT_FLAGS, "-o", "app"], folder))
    return cached(subject.root, "bolted", [subject.plain(), profile, BOLT_FLAGS], make) / "app"


def taken_branches(subject: Subject, binary: Path) -> int:
    """Calls count too: callgrind takes a jump to another symbol for a call, as when BOLT has split a function."""
    counts = subject.under_valgrind(binary, "callgrind", ["--collect-jumps=yes", "--dump-instr=yes"])
    return sum(map(int, re.findall(r"^(?:jump|jcnd|calls)=(\d+)", counts, re.MULTILINE)))


def compare_bolt(setting: Setting) -> None:
    print(f"\nBOLT: taken jumps and calls, by callgrind; CPU time is the median (range) of {TIMED_PAIRS} pairs")
    print(f"{'':<10} {'before':>13} {'after':>13} {'ratio':>6}  CPU time", flush=True)
    subjects = recorded_subjects(setting, CLANG)
    binaries = on_all_cores(bolted, subjects)
    before = on_all_cores(lambda subject: taken_branches(subject, subject.plain()), subjects)
    after = on_all_cores(lambda pair: taken_branches(*pair), zip(subjects, binaries))
    for subject, binary, old, new in zip(subjects, binaries, before, after):
        print(f"  {subject.program.name:<8} {old:13,} {new:13,} {new / old:6.3f}  {subject.time_ratio(binary)}",
              flush=True)


def link_in_order(subject: Subject) -> str:
    order = subject.converted("order")
    binary = subject.build("ordered", ["-ffunction-sections", "-fuse-ld=lld",
                                       f"-Wl,--symbol-ordering-file={order.name}"], [order])
    subject.check(run([binary, *subject.counted], subject.sources), binary)
    symbols = map(str.split, run(["nm", "--defined-only", binary]).splitlines())
    addresses = {words[-1]: int(words[0], 16) for words in symbols}
    names = order.read_text().split()
    placed = [addresses[name] for name in names if name in addresses]
    if not placed:
        sys.exit(f"bench: {binary} has none of the functions in {order}")
    in_order = 1 + sum(first <= second for first, second in zip(placed, placed[1:]))
    return f"{len(names)} names, {len(placed)} in the binary, {in_order} in order; same checksum"


def compare_order(setting: Setting) -> None:
    print("\nlld with --format order", flush=True)
    subjects = recorded_subjects(setting, CLANG)
    for subject, result in zip(subjects, on_all_cores(link_in_order, subjects)):
        print(f"  {subject.program.name:<8} {result}")
