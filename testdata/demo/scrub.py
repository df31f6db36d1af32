"""Copies a pipe-layout recording from standard input, keeping nothing that describes the recording machine."""
import struct
import sys

COMM, EXIT, SAMPLE, MMAP2, ATTR, FINISHED_ROUND, FEATURE = 3, 4, 9, 10, 64, 68, 80
ARCH, EVENT_DESC = 6, 12
PATH_OFFSET = 72


def scrub(record: bytes) -> bytes:
    kind, _, _ = struct.unpack_from("<IHH", record)
    if kind == FEATURE:
        return record if struct.unpack_from("<Q", record, 8)[0] in (ARCH, EVENT_DESC) else b""
    if kind == MMAP2:
        path = record[PATH_OFFSET:record.index(0, PATH_OFFSET)]
        return record.replace(path, b"/demo".ljust(len(path), b"\0")) if path.endswith(b"/demo") else b""
    return record if kind in (COMM, EXIT, SAMPLE, ATTR, FINISHED_ROUND) else b""


def main() -> None:
    source, target = sys.stdin.buffer, sys.stdout.buffer
    target.write(source.read(16))
    while header := source.read(8):
        target.write(scrub(header + source.read(struct.unpack("<6xH", header)[0] - 8)))


if __name__ == "__main__":
    main()
