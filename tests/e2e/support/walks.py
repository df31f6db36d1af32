"""
Runs of x86-64 or arm64 code, made up by following its disassembly and tossing a coin at each conditional branch. They
give branch records and the true counts without the hardware.
"""
import random
import re
from collections import Counter
from dataclasses import dataclass

from .binaries import LOAD_BIAS, recording_of
from .perf_data import BRANCH_ANY, USUAL_FIELDS, Event, Field
from .tools import need, tool

OUTSIDE = 0x10  # an address in no mapping


@dataclass
class Instruction:
    address: int
    function: str
    mnemonic: str
    target: int  # of a direct branch or call, or 0


def disassemble(binary):
    text = tool(need("llvm-objdump-19", "llvm-objdump"), "-d", "--no-show-raw-insn", "--section=.text", binary)
    instructions, function = [], None
    for line in text.splitlines():
        if match := re.fullmatch(r"\w+ <(.*)>:", line):
            function = match[1]
        elif match := re.match(r" *([0-9a-f]+):\s+(\S+)(.*)", line):
            target = re.match(r"[^#/]*0x(\w+) <", match[3])
            is_branch = re.fullmatch(r"j\w+|callq?|bl?|b\.\w+|[ct]bn?z", match[2])
            instructions.append(Instruction(int(match[1], 16), function, match[2],
                                            int(target[1], 16) if target and is_branch else 0))
    return instructions


def walk(instructions, entry, coin):
    """The addresses that one call runs, and its taken branches. The code has no indirect branch and no import."""
    index_of = {instruction.address: index for index, instruction in enumerate(instructions)}
    address, returns, ran, taken = entry, [OUTSIDE], [], [(OUTSIDE, entry)]
    while address != OUTSIDE:
        ran.append(address)
        here, following = instructions[index_of[address]], instructions[index_of[address] + 1:][:1]
        target = here.target
        if here.mnemonic.startswith("ret"):
            target = returns.pop()
        elif here.mnemonic in ("call", "callq", "bl"):
            returns.append(following[0].address)
        elif target and here.mnemonic not in ("jmp", "b") and coin.random() < 0.4:
            target = 0
        if target:
            taken.append((address, target))
        address = target or following[0].address
    return ran, taken


def recorded_walks(binary, function, calls=40):
    """A recording of a position-independent binary with a sample for each call, and how often each address ran."""
    instructions = disassemble(binary)
    entry = next(instruction.address for instruction in instructions if instruction.function == function)
    event = Event("cycles", USUAL_FIELDS | Field.BRANCH_STACK, branch_type=BRANCH_ANY)
    is_arm64 = "AArch64" in tool("readelf", "-h", binary)
    recording = recording_of(binary, [], events=[event], arch="aarch64" if is_arm64 else "x86_64")
    counts, coin = Counter(), random.Random(1)
    for _ in range(calls):
        ran, taken = walk(instructions, entry, coin)
        counts.update(ran)
        recording.sample(LOAD_BIAS + entry, branches=[(LOAD_BIAS + a, LOAD_BIAS + b) for a, b in reversed(taken)])
    return recording, counts
