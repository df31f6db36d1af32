"""Makes up recordings that hold many of one thing, each with one sample. None of the binaries exists."""
import struct
from pathlib import Path
from typing import Callable, Iterable, Iterator

from . import etl_trace
from .etl_trace import FIRST_TICK, IMAGE_SIZE, USER_BASE, Record, image_events, perfinfo_event, system_event

PID, BASE, PAGE = 5_000_000, 0x7F00 << 32, 0x1000  # no real process has that id, so /tmp has no map of it
MMAP, COMM, FORK, SAMPLE = 1, 3, 7, 9
IP_TID_TIME_CALLCHAIN, SAMPLE_ID_ALL, USE_CLOCKID, MONOTONIC, USER_MODE = 0x27, 1 << 18, 1 << 25, 1, 2


def perf_record(kind: int, body: bytes, time: int) -> bytes:
    body += bytes(-len(body) % 8) + (b"" if kind == SAMPLE else struct.pack("<8xQ", time))
    return struct.pack("<IHH", kind, USER_MODE, 8 + len(body)) + body


def mapping(time: int, path: str, start: int, size: int = PAGE, pid: int = PID) -> bytes:
    return perf_record(MMAP, struct.pack("<iiQQ8x", pid, pid, start, size) + path.encode() + b"\0", time)


def sample(time: int, address: int, pid: int = PID, tid: int = PID) -> bytes:
    return perf_record(SAMPLE, struct.pack("<QiiQQQ", address, pid, tid, time, 1, address), time)


def task(time: int, pid: int, tid: int) -> bytes:
    return (perf_record(FORK, struct.pack("<4iQ", pid, PID, tid, PID, time), time)
            + perf_record(COMM, struct.pack("<ii", pid, tid) + b"task%d\0" % tid, time))


def write_perf(folder: Path, records: Iterable[bytes]) -> Path:
    attr = struct.pack("<II5Q44xi", 1, 96, 0, 1000, IP_TID_TIME_CALLCHAIN, 0, SAMPLE_ID_ALL | USE_CLOCKID, MONOTONIC)
    header = b"PERFILE2" + struct.pack("<QIHH", 16, 64, 0, 8 + len(attr)) + attr
    (folder / "perf.data").write_bytes(header + mapping(1, "/missing/app", BASE) + b"".join(records))
    return folder / "perf.data"


def numbers(count: int) -> range:
    return range(2, count + 2)


def perf_mappings(folder: Path, count: int) -> Path:
    return write_perf(folder, (mapping(n, "/missing/lib.so", BASE + n * PAGE) + sample(n, BASE + n * PAGE)
                               for n in numbers(count)))


def perf_modules(folder: Path, count: int) -> Path:
    return write_perf(folder, (mapping(n, f"/missing/lib{n}.so", BASE + n * PAGE) + sample(n, BASE + n * PAGE)
                               for n in numbers(count)))


def perf_processes(folder: Path, count: int) -> Path:
    """Each inherits a mapping more than the one before."""
    return write_perf(folder, (mapping(n, "/missing/lib.so", BASE + n * PAGE) + task(n, PID + n, PID + n)
                               + sample(n, BASE, PID + n, PID + n) for n in numbers(count)))


def perf_threads(folder: Path, count: int) -> Path:
    return write_perf(folder, (task(n, PID, PID + n) + sample(n, BASE, tid=PID + n) for n in numbers(count)))


def growing_code_heap(count: int) -> Iterator[bytes]:
    """The kernel reports the whole heap each time that it grows."""
    for n in numbers(count):
        growth = mapping(n, "//anon", BASE + PAGE, (n + 64) * PAGE) if n % 64 == 2 else b""
        yield growth + sample(n, BASE + n * PAGE)


def perf_map(folder: Path, count: int) -> Path:
    (folder / f"perf-{PID}.map").write_text("".join(f"{BASE + n * PAGE:x} 10 f{n}\n" for n in numbers(count)))
    return write_perf(folder, growing_code_heap(count))


def write_jitdump(folder: Path, pid: int, loads: Iterable[int]) -> bytes:
    """Function n is loaded at time n. Returns the record that announces the file."""
    entries = (struct.pack("<IIQ8x4Q15sx", 0, 72, n, BASE + n * PAGE, BASE + n * PAGE, 16, n, b"f%d" % n)
               for n in loads)
    (folder / f"jit-{pid}.dump").write_bytes(struct.pack("<3I28x", 0x4A695444, 1, 40) + b"".join(entries))
    return mapping(1, f"/missing/jit-{pid}.dump", PAGE, pid=pid)


def jitdump(folder: Path, count: int) -> Path:
    return write_perf(folder, [write_jitdump(folder, PID, numbers(count)), *growing_code_heap(count)])


def jit_processes(folder: Path, count: int) -> Path:
    """They all run at once, and take turns to compile 50 functions each."""
    processes = count // 50
    files = [write_jitdump(folder, PID + index, numbers(count)[index::processes]) for index in range(processes)]
    return write_perf(folder, files + [sample(n, BASE + n * PAGE, PID + (n - 2) % processes) for n in numbers(count)])


def etl_process(pid: int) -> list[Record]:
    return [system_event(3, 3, 4, struct.pack("<8xII24x", pid, 4) + b"app%d.exe\0" % pid + bytes(6))]


def etl_thread(pid: int, tid: int) -> list[Record]:
    return [system_event(5, 3, 3, struct.pack("<II64x", pid, tid) + etl_trace.utf16(f"thread{tid}"))]


def etl_sample(n: int, address: int, pid: int = PID, tid: int = PID) -> list[Record]:
    tick = FIRST_TICK + n
    return [Record(perfinfo_event(15, 46, tick, struct.pack("<QIH2x", address, tid, 1))),
            Record(perfinfo_event(24, 32, tick, struct.pack("<QIIQ", tick, pid, tid, address)))]


def write_etl(folder: Path, groups: Iterable[list[Record]]) -> Path:
    opening = etl_process(PID) + etl_thread(PID, PID) + image_events(PID, USER_BASE, "app.exe")
    buffers = etl_trace.fill_buffers(opening + [record for group in groups for record in group], 0)
    header = etl_trace.fill_buffers([etl_trace.logfile_header(1 + len(buffers), 1)], 0, kind=4)
    (folder / "trace.etl").write_bytes(b"".join(content.to_bytes(etl_trace.BUFFER_SIZE, "little")
                                                for content, _ in header + buffers))
    return folder / "trace.etl"


def etl_images(folder: Path, count: int, name: Callable[[int], str]) -> Path:
    return write_etl(folder, (image_events(PID, USER_BASE + n * IMAGE_SIZE, name(n))
                              + etl_sample(n, USER_BASE + n * IMAGE_SIZE) for n in numbers(count)))


def etl_mappings(folder: Path, count: int) -> Path:
    return etl_images(folder, count, lambda n: "lib.dll")


def etl_modules(folder: Path, count: int) -> Path:
    return etl_images(folder, count, lambda n: f"lib{n}.dll")


def etl_processes(folder: Path, count: int) -> Path:
    return write_etl(folder, (etl_process(id) + etl_thread(id, id) + image_events(id, USER_BASE, "app.exe")
                              + etl_sample(id - PID, USER_BASE, id, id) for id in (PID + n for n in numbers(count))))


def etl_threads(folder: Path, count: int) -> Path:
    return write_etl(folder, (etl_thread(PID, PID + n) + etl_sample(n, USER_BASE, tid=PID + n)
                              for n in numbers(count)))
