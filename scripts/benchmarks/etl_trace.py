"""Makes up an uncompressed ETW trace of a busy 64-bit machine, of any length."""
import itertools
import random
import struct
import uuid
from pathlib import Path
from typing import NamedTuple

BUFFER_SIZE, BUFFER_HEADER_SIZE = 64 << 10, 72
CPUS, PROCESSES, THREADS_EACH, IMAGES_EACH, STACKS_EACH = 8, 12, 8, 20, 1000
TICKS_PER_SECOND, INTERVAL = 10_000_000, 10_000
ROUND_TICKS = 3 * TICKS_PER_SECOND  # the trace repeats one round of samples, with later timestamps
SAMPLES_EACH_ROUND = CPUS * ROUND_TICKS // INTERVAL
FIRST_TICK, START_FILETIME = 1_000_000, 133_500_000_000_000_000
IMAGE_SIZE, USER_BASE, KERNEL_BASE = 1 << 22, 0x7FF8 << 32, 0xFFFFF800 << 32
IMAGE_ID_CLASS = uuid.UUID("b3e675d7-2554-4f18-830b-2762732560de").bytes_le


class Record(NamedTuple):
    data: bytes
    time_offsets: tuple[int, ...] = ()


def utf16(text: str) -> bytes:
    return (text + "\0").encode("utf-16-le")


def system_event(group: int, opcode: int, version: int, payload: bytes) -> Record:
    return Record(struct.pack("<HHHBB8xQ8x", version, 0xC002, 32 + len(payload), opcode, group, FIRST_TICK) + payload)


def perfinfo_event(group: int, opcode: int, tick: int, payload: bytes) -> bytes:
    return struct.pack("<HHHBBQ", 2, 0xC011, 16 + len(payload), opcode, group, tick) + payload


def logfile_header(buffer_count: int, rounds: int) -> Record:
    fixed = struct.pack("<I4BIIQ8I", BUFFER_SIZE, 10, 0, 1, 5, 22631, CPUS, START_FILETIME + rounds * ROUND_TICKS,
                        156250, 0, 0x10001, buffer_count, 1, 8, 0, 3000)
    clock = struct.pack("<QQQII", START_FILETIME - FIRST_TICK, TICKS_PER_SECOND, START_FILETIME, 1, 0)
    return system_event(0, 0, 2, fixed + bytes(16 + 176) + clock + utf16("NT Kernel Logger") + utf16("bench.etl"))


def image_events(pid: int, base: int, name: str) -> list[Record]:
    identity = struct.pack("<QI16sI", base, pid, uuid.uuid5(uuid.NAMESPACE_URL, name).bytes, 1)
    identity += Path(name).stem.encode() + b".pdb\0"
    header = struct.pack("<HHBBH4xIQ16s8x", 48 + len(identity), 0xC014, 36, 0, 2, pid, FIRST_TICK, IMAGE_ID_CLASS)
    image = struct.pack("<QQI12xQ16x", base, IMAGE_SIZE, pid, base) + utf16("C:\\bench\\" + name)
    return [Record(header + identity), system_event(20, 3, 3, image)]


def pid_of(process: int) -> int:
    return 1000 * (process + 1)


def rundown() -> list[Record]:
    records = [Record(perfinfo_event(15, 73, FIRST_TICK, struct.pack("<III", 0, INTERVAL, INTERVAL)))]
    for index in range(IMAGES_EACH):
        records += image_events(0, KERNEL_BASE + index * IMAGE_SIZE, f"driver{index}.sys")
    for pid in map(pid_of, range(PROCESSES)):
        name = f"app{pid}.exe"
        system_user = struct.pack("<QQBB5xBI", 1, 0, 1, 1, 5, 18)
        process = struct.pack("<8xII20x", pid, 4) + system_user + name.encode() + b"\0" + utf16(name) + bytes(4)
        records.append(system_event(3, 3, 4, process))
        records += [system_event(5, 3, 3, struct.pack("<II64x", pid, pid + 4 + 4 * n)) for n in range(THREADS_EACH)]
        for index in range(IMAGES_EACH):
            records += image_events(pid, USER_BASE + index * IMAGE_SIZE, f"lib{index}.dll" if index else name)
    return records


def call_tree(chance: random.Random, base: int, depth: int) -> list[bytes]:
    """Stacks of about this depth, leaf first, that share their outer frames as a program's do."""
    def frames(count: int) -> bytes:
        return b"".join(struct.pack("<Q", base + chance.randrange(IMAGES_EACH) * IMAGE_SIZE
                                    + chance.randrange(0x1000, 0x20000, 64)) for _ in range(count))

    stacks = [frames(depth)]
    while len(stacks) < STACKS_EACH:
        stacks.append(frames(chance.randrange(1, 8)) + chance.choice(stacks)[-8 * chance.randrange(depth // 2, depth):])
    return stacks


def one_round() -> list[list[Record]]:
    """Each CPU's records. A quarter of the samples are in the kernel, with two halves."""
    chance = random.Random(1)
    kernel_stacks = call_tree(chance, KERNEL_BASE, 14)
    user_stacks = [call_tree(chance, USER_BASE, 36) for _ in range(PROCESSES)]
    streams: list[list[Record]] = [[] for _ in range(CPUS)]
    ticks = range(FIRST_TICK + 100, FIRST_TICK + ROUND_TICKS, INTERVAL)
    for tick, cpu in itertools.product(ticks, range(CPUS)):
        process, tick = chance.randrange(PROCESSES), tick + cpu
        pid = pid_of(process)
        tid = pid + 4 + 4 * (cpu % THREADS_EACH)
        halves = [chance.choice(kernel_stacks)] if chance.random() < 0.25 else []
        halves.append(chance.choice(user_stacks[process]))
        streams[cpu].append(Record(perfinfo_event(15, 46, tick, halves[0][:8] + struct.pack("<IH2x", tid, 1)), (8,)))
        for index, half in enumerate(halves):
            payload = struct.pack("<QII", tick, pid, tid) + half
            streams[cpu].append(Record(perfinfo_event(24, 32, tick + 20 + 500 * index, payload), (8, 16)))
    return streams


def fill_buffers(records: list[Record], cpu: int, kind: int = 0) -> list[tuple[int, int]]:
    """
    Each buffer as one huge number, beside the number to add to it for the next round. One addition then moves all of
    its timestamps and its sequence number on, which is what lets Python write a gigabyte in seconds.
    """
    bodies, steps = [bytearray()], [bytearray(BUFFER_SIZE)]
    for record in records:
        if BUFFER_HEADER_SIZE + len(bodies[-1]) + len(record.data) > BUFFER_SIZE:
            bodies.append(bytearray())
            steps.append(bytearray(BUFFER_SIZE))
        for offset in record.time_offsets:
            struct.pack_into("<Q", steps[-1], BUFFER_HEADER_SIZE + len(bodies[-1]) + offset, ROUND_TICKS)
        bodies[-1] += record.data + bytes(-len(record.data) % 8)
    buffers = []
    for index, (body, step) in enumerate(zip(bodies, steps)):
        used = BUFFER_HEADER_SIZE + len(body)
        sequence = index + (1000 if records[0].time_offsets else 0 if kind else 1)
        header = struct.pack("<II16xQ8xH6xIHH16x", BUFFER_SIZE, used, sequence, cpu, used, 0x20, kind)
        struct.pack_into("<Q", step, 24, len(bodies))
        buffers.append((int.from_bytes((header + body).ljust(BUFFER_SIZE, b"\xff"), "little"),
                        int.from_bytes(step, "little")))
    return buffers


class TraceMaker:
    def __init__(self) -> None:
        by_cpu = [fill_buffers(records, cpu) for cpu, records in enumerate(one_round())]
        self.round = [buffer for group in itertools.zip_longest(*by_cpu) for buffer in group if buffer]
        self.round_size = len(self.round) * BUFFER_SIZE

    def write(self, path: Path, rounds: int) -> None:
        opening = fill_buffers(rundown(), 0)
        header = fill_buffers([logfile_header(1 + len(opening) + rounds * len(self.round), rounds)], 0, kind=4)
        partial = path.with_suffix(".partial")
        with partial.open("wb") as file:
            file.writelines(first.to_bytes(BUFFER_SIZE, "little") for first, _ in header + opening)
            for index in range(rounds):
                file.writelines((first + index * step).to_bytes(BUFFER_SIZE, "little") for first, step in self.round)
        partial.replace(path)
