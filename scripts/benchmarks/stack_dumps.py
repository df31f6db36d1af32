"""Reads the stack dumps of an x86-64 recording, and writes what `perf record -g` would have seen in their place."""
import struct
from pathlib import Path
from typing import Iterator, NamedTuple, Optional, Sequence

IP, TID, TIME, ADDR, CALLCHAIN, ID, CPU, PERIOD, IDENTIFIER = (1 << bit for bit in (0, 1, 2, 3, 5, 6, 7, 8, 16))
MMAP, SAMPLE, ATTR = 1, 9, 64
USER, CONTEXT_USER = 2, 2**64 - 512
BP_REGISTER = 6  # SP and IP follow it


class Dump(NamedTuple):
    bp: int
    sp: int
    ip: int
    stack: bytes

    def word(self, address: int) -> Optional[int]:
        at = address - self.sp
        return int.from_bytes(self.stack[at:at + 8], "little") if 0 <= at <= len(self.stack) - 8 else None

    def frame_pointer_chain(self) -> list[int]:
        """As the kernel walks it, but only as far as the dump reaches."""
        chain, frame = [self.ip], self.bp
        while len(chain) < 127 and (saved := self.word(frame)) is not None and (caller := self.word(frame + 8)):
            chain.append(caller)
            frame = saved
        return chain


def read_dumps(path: Path) -> Iterator[Dump]:
    data = path.read_bytes()
    attrs, _, position, size = struct.unpack_from("<4Q", data, 24)
    (layout,) = struct.unpack_from("<Q", data, attrs + 24)
    (registers,) = struct.unpack_from("<Q", data, attrs + 80)
    leading_words = (layout & (IP | TID | TIME | ADDR | ID | CPU | PERIOD | IDENTIFIER)).bit_count()
    end = position + size
    while position < end:
        kind, _, length = struct.unpack_from("<IHH", data, position)
        at, position = position + 8 + 8 * leading_words, position + length
        if kind != SAMPLE:
            continue
        at += 8 + 8 * struct.unpack_from("<Q", data, at)[0]  # the kernel's call chain
        if not struct.unpack_from("<Q", data, at)[0]:
            continue
        bp, sp, ip = struct.unpack_from("<3Q", data, at + 8 + 8 * BP_REGISTER)
        at += 8 + 8 * registers.bit_count()
        (room,) = struct.unpack_from("<Q", data, at)
        filled = struct.unpack_from("<Q", data, at + 8 + room)[0] if room else 0
        yield Dump(bp, sp, ip, data[at + 8:at + 8 + filled])


def write_chains(path: Path, binary: Path, base: int, chains: Sequence[Sequence[int]]) -> None:
    """One process with `binary` mapped at `base`. Chain n belongs to thread n + 1, so a label can tell them apart."""
    def record(kind: int, body: bytes) -> bytes:
        body += bytes(-len(body) % 8)
        return struct.pack("<IHH", kind, USER, 8 + len(body)) + body

    cpu_clock = struct.pack("<II3Q", 1, 128, 0, 1000, IP | TID | CALLCHAIN).ljust(128, b"\0")
    records = [b"PERFILE2" + struct.pack("<Q", 16), record(ATTR, cpu_clock + struct.pack("<Q", 1)),
               record(MMAP, struct.pack("<ii3Q", 1, 1, base, binary.stat().st_size, 0) + bytes(binary) + b"\0")]
    records += [record(SAMPLE, struct.pack(f"<Qii{len(chain) + 2}Q", chain[0], 1, thread, len(chain) + 1,
                                           CONTEXT_USER, *chain)) for thread, chain in enumerate(chains, 1)]
    path.write_bytes(b"".join(records))
