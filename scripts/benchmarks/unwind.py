"""Compares the physical stacks that we and perf script find in the same stack dumps, address by address."""
import gzip
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

from .measure import Setting
from .protobuf import LOCATION, MAPPING, SAMPLE, STRING, Field, fields

RECORDING = "python-dwarf.data"
KERNEL, UNMAPPED = "[kernel]", "[unknown]"

Frame = tuple[str, int]  # a path and a file offset; the address itself in the kernel and where nothing is mapped
Stack = tuple[Frame, ...]  # leaf first


def number(message: Field, field: int) -> int:
    return (message.numbers(field) or [0])[0]


def our_stacks(setting: Setting, data: Path) -> Counter[Stack]:
    output = setting.scratch / "unwound.pprof"
    subprocess.run([setting.build / "perf2pprof", "-q", "--no-symbolize", "-o", output, data], check=True)
    parts = defaultdict(list)
    for field in fields(gzip.decompress(output.read_bytes())):
        parts[field.number].append(field)
    mappings = {number(mapping, 1): (parts[STRING][number(mapping, 5)].body.decode(),
                                     number(mapping, 4) - number(mapping, 2)) for mapping in parts[MAPPING]}
    frames = {}
    for location in parts[LOCATION]:
        address = number(location, 3)
        path, shift = (KERNEL, 0) if address >> 63 else mappings.get(number(location, 2), (UNMAPPED, 0))
        frames[number(location, 1)] = path, address + shift
    stacks: Counter[Stack] = Counter()
    for sample in parts[SAMPLE]:
        stacks[tuple(frames[location] for location in sample.numbers(1))] += number(sample, 2)
    return stacks


def parse_stack(lines: list[str]) -> Stack:
    """perf moves user return addresses back into their calls, as we do, but leaves the kernel's alone."""
    stack: list[Frame] = []
    for line in lines:
        digits, path = line.split(maxsplit=1)
        address = int(digits, 16)
        if address == 2**64 - 1:  # how perf shows a return address of 0
            break
        stack.append((KERNEL, address - bool(stack)) if address >> 63 else (path[1:-1], address))
    return tuple(stack)


def perf_stacks(data: Path) -> Counter[Stack]:
    # Without --max-stack perf stops at 127 frames.
    text = subprocess.run(["perf", "script", "--no-inline", "--max-stack", "4096", "-F", "tid,ip,dso", "-i", data],
                          check=True, stdout=subprocess.PIPE, text=True).stdout
    stacks: Counter[Stack] = Counter()
    for sample, count in Counter(text.strip("\n").split("\n\n")).items():
        stacks[parse_stack(sample.splitlines()[1:])] += count
    return stacks


def shared_length(first: Stack, second: Stack) -> int:
    return next((index for index, (a, b) in enumerate(zip(first, second)) if a != b), min(len(first), len(second)))


def describe(ours: Stack, theirs: Stack) -> str:
    shared = shared_length(ours, theirs)
    if not shared:
        return "no stack of ours has perf's leaf"
    place = Path(theirs[shared - 1][0]).name
    if shared == len(theirs):
        return f"perf stops in {place}, and we go on"
    if shared == len(ours):
        return f"we stop in {place}, and perf goes on to {Path(theirs[shared][0]).name}"
    return f"after {place}, we have {Path(ours[shared][0]).name} and perf has {Path(theirs[shared][0]).name}"


def differences(ours: Counter[Stack], theirs: Counter[Stack]) -> Counter[str]:
    """Pairs each of perf's unmatched stacks with the unmatched one of ours that agrees with it for longest."""
    by_leaf = defaultdict(list)
    for stack in ours - theirs:
        by_leaf[stack[:1]].append(stack)
    kinds: Counter[str] = Counter()
    for stack, count in (theirs - ours).items():
        nearest = max(by_leaf[stack[:1]], key=lambda candidate: shared_length(candidate, stack), default=())
        kinds[describe(nearest, stack)] += count
    return kinds


def compare(setting: Setting) -> None:
    data = setting.recording(RECORDING)
    ours, theirs = our_stacks(setting, data), perf_stacks(data)
    equal = (ours & theirs).total()
    print(f"\n{RECORDING}: {ours.total()} samples of ours, {theirs.total()} of perf script's")
    print(f"  {equal:7} equal in every address ({equal / theirs.total():.2%})")
    for kind, count in differences(ours, theirs).most_common():
        print(f"  {count:7} {kind}")
