"""
The sample profile that perfect branch records would give, and how close another profile comes to it.

    sample_truth.py make BINARY OUT.prof -- COMMAND...
    sample_truth.py score TRUTH.prof OTHER.prof

`make` runs COMMAND under callgrind, about 50 times slower, to count every instruction and call of BINARY. llvm-profgen
turns the counts into LLVM's text profile; LLVM_PROFGEN names it, and the default is llvm-profgen-19.

`score` prints three overlaps from 0 to 1, each of weights scaled to the same sum: lines in their inline context,
function entries, and call targets. It also prints the share of its sampled functions' lines that OTHER states at all,
since a compiler treats a missing line differently from a count of 0.
"""
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple, Optional

# A function's name, then the inlined calls, position and call target that lead to one count.
Weights = dict[tuple[str, ...], int]


class ExactCounts:
    """Reads callgrind's output, in which the cost line after `calls=` or a jump describes that transfer."""

    def __init__(self, binary: Path) -> None:
        self.binary = binary.resolve()
        self.instructions: Counter[int] = Counter()
        self.calls: Counter[tuple[int, int]] = Counter()
        self.is_inside = False
        self.is_callee_inside: Optional[bool] = None  # None: in the caller's object
        self.is_transfer = False
        self.call: Optional[tuple[int, int]] = None  # target and count

    def read(self, line: str) -> None:
        key, _, value = line.rstrip("\n").partition("=")
        if line.startswith("0x"):
            self.read_cost(line.split())
        elif key == "ob":
            self.is_inside, self.is_callee_inside = Path(value).resolve() == self.binary, None
        elif key == "cob":
            self.is_callee_inside = Path(value).resolve() == self.binary
        elif key == "calls":
            count, target = value.split()[:2]
            if self.is_inside if self.is_callee_inside is None else self.is_callee_inside:
                self.call = (int(target, 16), int(count))
            self.is_transfer, self.is_callee_inside = True, None
        elif key in ("jump", "jcnd"):
            self.is_transfer = True

    def read_cost(self, words: list[str]) -> None:
        address = int(words[0], 16)
        if self.is_inside and self.call:
            self.calls[address, self.call[0]] += self.call[1]
        elif self.is_inside and not self.is_transfer and len(words) > 1:
            self.instructions[address] += int(words[1])
        self.is_transfer, self.call = False, None

    def as_unsymbolized_profile(self) -> str:
        ranges = [f"{address:x}-{address:x}:{count}" for address, count in sorted(self.instructions.items())]
        branches = [f"{source:x}->{target:x}:{count}" for (source, target), count in sorted(self.calls.items())]
        return "".join(f"{line}\n" for line in [len(ranges), *ranges, len(branches), *branches])


def without_dwarf(binary: Path, folder: Path) -> Path:
    """The same code at the same addresses, for valgrind: release 3.19 can stop at Clang's DWARF 5."""
    if ".debug_info" not in subprocess.check_output(["size", "-A", binary], text=True):
        return binary
    subprocess.run(["objcopy", "--strip-debug", binary, folder / binary.name], check=True)
    return folder / binary.name


def make(binary: Path, output: Path, command: list[str], directory: Optional[Path] = None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        dump, ranges = Path(folder, "counts"), Path(folder, "ranges")
        counted = without_dwarf(binary, Path(folder)) if Path(command[0]).resolve() == binary.resolve() else None
        command = [str(counted or command[0]), *command[1:]]
        subprocess.run(["valgrind", "-q", "--tool=callgrind", "--dump-instr=yes", "--dump-line=no", "--skip-plt=no",
                        "--compress-pos=no", "--compress-strings=no", f"--callgrind-out-file={dump}", *command],
                       check=True, stdout=subprocess.DEVNULL, cwd=directory)
        counts = ExactCounts(counted or binary)
        with dump.open(errors="replace") as lines:
            for line in lines:
                counts.read(line)
        ranges.write_text(counts.as_unsymbolized_profile())
        subprocess.run([os.environ.get("LLVM_PROFGEN", "llvm-profgen-19"), "--use-offset=0", "--format=text",
                        f"--unsymbolized-profile={ranges}", f"--binary={binary}", f"--output={output}"],
                       check=True, stderr=subprocess.DEVNULL)


class SampleProfile(NamedTuple):
    lines: Weights
    entries: Weights
    targets: Weights


def read_profile(path: Path) -> SampleProfile:
    profile = SampleProfile({}, {}, {})
    context: list[str] = []
    for text in path.read_text().splitlines():
        depth = len(text) - len(text.lstrip(" "))
        if not depth:
            name, _, head = text.rsplit(":", 2)
            context, profile.entries[(name,)] = [name], int(head)
        elif text[depth] != "!":
            position, rest = text.strip().split(": ", 1)
            del context[depth:]
            if not rest[0].isdigit():
                context.append(f"{position} {rest.rsplit(':', 1)[0]}")
                continue
            profile.lines[(*context, position)] = int(rest.split()[0])
            for target, count in re.findall(r" (\S+):(\d+)", rest):
                profile.targets[(*context, position, target)] = int(count)
    return profile


def overlap(first: Weights, second: Weights) -> float:
    first_sum, second_sum = sum(first.values()) or 1, sum(second.values()) or 1
    return sum(min(count / first_sum, second.get(key, 0) / second_sum) for key, count in first.items())


def score(truth: SampleProfile, other: SampleProfile) -> None:
    wanted = [key for key in truth.lines if key[:1] in other.entries]
    stated = sum(key in other.lines for key in wanted) / max(1, len(wanted))
    print(f"lines {overlap(truth.lines, other.lines):.3f} entries {overlap(truth.entries, other.entries):.3f} "
          f"targets {overlap(truth.targets, other.targets):.3f} stated {stated:.3f}")


def main(words: list[str]) -> None:
    if len(words) > 4 and words[0] == "make" and words[3] == "--":
        make(Path(words[1]), Path(words[2]), words[4:])
    elif len(words) == 3 and words[0] == "score":
        score(read_profile(Path(words[1])), read_profile(Path(words[2])))
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
