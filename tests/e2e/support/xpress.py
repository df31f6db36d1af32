"""A greedy compressor for plain LZ77 XPRESS, which ETW applies to each buffer."""
import struct

WINDOW = 8192


def _tokens(data):
    """Yields a literal byte, or (distance, length)."""
    position, seen = 0, {}
    while position < len(data):
        prefix = data[position:position + 3]
        source, seen[prefix] = seen.get(prefix), position
        length = 0
        if source is not None and position - source <= WINDOW:
            while position + length < len(data) and data[source + length] == data[position + length]:
                length += 1
        yield (position - source, length) if length >= 3 else data[position]
        position += length if length >= 3 else 1


def _long_length(length):
    if length < 280:
        return bytes([length - 25])
    return struct.pack("<BH", 255, length - 3) if length - 3 < 1 << 16 else struct.pack("<BHI", 255, 0, length - 3)


def compress(data):
    out, half_used = bytearray(), None
    for index, token in enumerate(_tokens(data)):
        if index % 32 == 0:
            flags = len(out)
            out += bytes(4)
        if isinstance(token, int):
            out.append(token)
            continue
        out[flags + 3 - index % 32 // 8] |= 0x80 >> index % 8
        distance, length = token
        out += struct.pack("<H", (distance - 1) << 3 | min(length - 3, 7))
        if length >= 10 and half_used is None:
            half_used = len(out)
            out.append(min(length - 10, 15))
        elif length >= 10:
            out[half_used] |= min(length - 10, 15) << 4
            half_used = None
        if length >= 25:
            out += _long_length(length)
    return bytes(out)
