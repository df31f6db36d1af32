"""Unwinding arm64 on any host: built recordings over a cross-compiled binary whose frames are known."""
import re
import struct

import pytest

from support import Event, compile_c, convert, need, tool
from support.binaries import recording_of, symbol_addresses
from support.perf_data import USUAL_FIELDS, Field

PROGRAM = """
#define KEEP __attribute__((noinline))
volatile int sink;
KEEP void leaf(void) { sink++; }
KEEP void middle(void) { volatile char room[40]; room[0] = 1; leaf(); sink += room[0]; }
KEEP void outer(void) { middle(); sink++; }
void _start(void) { outer(); sink++; }
"""
WHOLE = ("leaf", "middle", "outer", "_start")
FP, LR, SP, PC = 29, 30, 31, 32
STACK_TOP = 0xfffff0001000
SIGNATURE = 0x2b << 48


class Machine:
    """Follows the program from _start into leaf, carrying out only what moves the stack and frame registers."""

    def __init__(self, *flags):
        self.path = compile_c("app", PROGRAM, "--target=aarch64-linux-gnu", "-nostdlib", "-static", "-fuse-ld=lld",
                              "-fasynchronous-unwind-tables", "-momit-leaf-frame-pointer", *flags, compiler="clang")
        listing = tool(need("llvm-objdump-19", "llvm-objdump"), "-d", "--no-show-raw-insn", "--no-print-imm-hex",
                       self.path)
        code = {int(pc, 16): " ".join(text.split()) for pc, text in re.findall(r"(?m)^ +(\w+):\s+(.*)$", listing)}
        symbols = symbol_addresses(self.path)
        self.registers, self.memory, self.returns = [0] * 33, {}, []
        self.registers[SP], self.registers[PC] = STACK_TOP, symbols["_start"]
        while self.registers[PC] != symbols["leaf"]:
            self.step(code[self.registers[PC]])

    def step(self, text):
        registers = self.registers
        registers[PC] += 4
        if text in ("paciasp", "hint #25"):
            registers[LR] |= SIGNATURE
        elif found := re.match(r"bl 0x(\w+)", text):
            self.returns.insert(0, registers[PC])
            registers[LR], registers[PC] = registers[PC], int(found[1], 16)
        elif found := re.match(r"sub sp, sp, #(\d+)", text):
            registers[SP] -= int(found[1])
        elif found := re.match(r"(?:mov|add) x29, sp(?:, #(\d+))?", text):
            registers[FP] = registers[SP] + int(found[1] or 0)
        elif found := re.match(r"st[rp] (x.*), \[sp(?:, #(-?\d+))?\](!?)", text):
            address = registers[SP] + int(found[2] or 0)
            for index, number in enumerate(re.findall(r"\d+", found[1])):
                self.memory[address + 8 * index] = registers[int(number)]
            if found[3]:
                registers[SP] = address

    def recording(self, fields, register_mask):
        event = Event(fields=USUAL_FIELDS | fields, register_mask=register_mask)
        recording = recording_of(self.path, [], arch="aarch64")
        recording.events = (event,)
        return recording

    def dump(self):
        words = [self.memory.get(address, 0) for address in range(self.registers[SP], STACK_TOP + 64, 8)]
        return struct.pack(f"<{len(words)}Q", *words)


@pytest.mark.parametrize("flags", ["-fomit-frame-pointer", "-fno-omit-frame-pointer",
                                   "-fomit-frame-pointer -mbranch-protection=pac-ret",
                                   "-fomit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables"])
def test_dump(flags):
    machine = Machine(*flags.split())
    assert any(word & SIGNATURE for word in machine.memory.values()) == ("pac-ret" in flags)
    recording = machine.recording(Field.REGS_USER | Field.STACK_USER, (1 << 33) - 1)
    recording.sample(machine.registers[PC], chain=[], registers=machine.registers, stack=machine.dump())
    assert convert(recording).profile.stacks() == {WHOLE: 1}


def test_an_empty_dump_is_not_blamed_on_its_size():
    machine = Machine("-fomit-frame-pointer")
    recording = machine.recording(Field.REGS_USER | Field.STACK_USER, (1 << 33) - 1)
    recording.sample(0xffff800008001000, registers=machine.registers)
    result = convert(recording)
    assert result.report["unwinding"]["dump_ended"] == 1
    assert "could copy none" in result.stderr and "--call-graph" not in result.stderr


def test_link_register_gives_the_caller_of_a_frameless_leaf():
    machine = Machine()
    recording = machine.recording(Field.REGS_USER, 1 << LR)
    recording.sample(machine.registers[PC], machine.returns[1:], registers=[machine.registers[LR]])
    result = convert(recording)
    assert result.profile.stacks() == {WHOLE: 1}
    assert result.report["callers"]["recovered"] == 1


def test_stale_link_register_is_ignored():
    machine = Machine()
    recording = machine.recording(Field.REGS_USER, 1 << LR)
    recording.sample(machine.returns[0], machine.returns[1:], registers=[machine.returns[0]])
    assert convert(recording).profile.stacks() == {WHOLE[1:]: 1}
