"""Finds where a 64-bit trace's images were loaded, sharing no code with the reader under test."""
import struct
from collections import defaultdict
from pathlib import PureWindowsPath

_IMAGE_EVENTS = {(3, 10), (20, 2), (20, 3), (20, 4)}
_KERNEL_HEADER_SIZES = {1: 32, 2: 32, 3: 24, 4: 24, 16: 16, 17: 16}


def _expand(data, size):
    out, position, unused, halves = bytearray(), 0, 0, []

    def take(count):
        nonlocal position
        position += count
        return int.from_bytes(data[position - count:position], "little")

    while len(out) < size:
        if not unused:
            flags, unused = take(4), 32
        literals = unused - (flags & ((1 << unused) - 1)).bit_length()
        out += data[position:position + literals]
        position, unused = position + literals, unused - literals
        if not unused or len(out) >= size:
            continue
        unused -= 1
        back, length = divmod(take(2), 8)
        if length == 7:
            halves = halves or list(divmod(take(1), 16))
            length += halves.pop()
            if length == 22:
                length += take(1)
                if length == 277:
                    length = take(2) or take(4)
        start, length = len(out) - back - 1, length + 3
        out += (out[start:start + length] * (length // (back + 1) + 1))[:length]
    return bytes(out[:size])


def buffers(trace):
    """Each buffer's (start, end) in the file."""
    start = 0
    while start < len(trace):
        end = start + struct.unpack_from("<I", trace, start)[0]
        yield start, end
        start = end


def _image_payloads(trace):
    for start, end in buffers(trace):
        used, flags = struct.unpack_from("<IH", trace, start + 48)
        body = _expand(trace[start + 72:end], used - 72) if flags & 0x40 else trace[start + 72:start + used]
        position = 0
        while position < len(body):
            other_size, kind, _, kernel_size, opcode, group = struct.unpack_from("<HBBHBB", body, position)
            header = _KERNEL_HEADER_SIZES.get(kind)
            size = kernel_size if header else other_size
            assert size, "a record has no size"
            if header and (group, opcode) in _IMAGE_EVENTS:
                yield body[position + header:position + size]
            position += (size + 7) & ~7


def image_bases(trace):
    """By (pid, lower-case file name, size). The kernel's and drivers' pid is 0."""
    bases = defaultdict(set)
    for payload in _image_payloads(trace):
        base, size, pid = struct.unpack_from("<QQI", payload)
        path = payload[56:].decode("utf-16-le").partition("\0")[0]
        bases[pid, PureWindowsPath(path).name.lower(), size].add(base)
    return bases
