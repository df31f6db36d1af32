"""Greedy compressors for MS-XCA's LZNT1 and LZ77+Huffman."""
import struct

from .etl import LZNT1, XPRESS_HUFFMAN
from .etl_images import buffers


def _tokens(data, longest):
    """Yields (position, distance, length), with a distance of 0 for a literal. `longest` depends on the position."""
    position, seen = 0, {}
    while position < len(data):
        prefix = data[position:position + 3]
        source, seen[prefix] = seen.get(prefix), position
        length, limit = 0, min(longest(position), len(data) - position)
        if source is not None and position - source < 1 << 16:
            while length < limit and data[source + length] == data[position + length]:
                length += 1
        yield (position, position - source, length) if length >= 3 else (position, 0, 1)
        position += length if length >= 3 else 1


def _lznt1_chunk(data):
    def length_bits(position):
        return 16 - max(4, (position - 1).bit_length())

    out = bytearray()
    for index, (position, distance, length) in enumerate(_tokens(data, lambda at: (1 << length_bits(at)) + 2)):
        if index % 8 == 0:
            flags = len(out)
            out.append(0)
        if distance:
            out[flags] |= 1 << index % 8
            out += struct.pack("<H", (distance - 1) << length_bits(position) | length - 3)
        else:
            out.append(data[position])
    kind, body = (0xb000, out) if len(out) < len(data) else (0x3000, data)
    return struct.pack("<H", kind | len(body) - 1) + body


def lznt1(data):
    return b"".join(_lznt1_chunk(data[start:start + 4096]) for start in range(0, len(data), 4096))


class _HuffmanBlock:
    """Gives every symbol a code of 9 bits. Two words are reserved ahead of the bytes, as the reader takes them."""

    def __init__(self):
        self.out, self.slots, self.bits, self.count = bytearray(b"\x99" * 256 + bytes(4)), [256, 258], 0, 0

    def put(self, value, count):
        self.bits, self.count = self.bits << count | value, self.count + count
        if self.count > 16:
            self.count -= 16
            struct.pack_into("<H", self.out, self.slots.pop(0), self.bits >> self.count)
            self.bits &= (1 << self.count) - 1
            self.slots.append(len(self.out))
            self.out += bytes(2)

    def match(self, distance, length):
        count, length = distance.bit_length() - 1, length - 3
        self.put(256 + (count << 4) + min(length, 15), 9)
        if length >= 1 << 16:
            self.out += struct.pack("<BHI", 255, 0, length)
        elif length >= 15:
            self.out += struct.pack("<BH", 255, length) if length >= 270 else bytes([length - 15])
        self.put(distance - (1 << count), count)

    def finish(self):
        struct.pack_into("<H", self.out, self.slots[0], self.bits << 16 - self.count)
        return bytes(self.out)


def huffman(data):
    out, block, start = b"", _HuffmanBlock(), 0
    for position, distance, length in _tokens(data, lambda at: len(data)):
        if position - start >= 1 << 16:
            out, block, start = out + block.finish(), _HuffmanBlock(), position
        if distance:
            block.match(distance, length)
        else:
            block.put(data[position], 9)
    block.put(256, 9)
    return out + block.finish()


def compress_buffers(trace, kind, compress=None):
    """Turns an uncompressed trace into a compressed one."""
    compress, out = compress or {LZNT1: lznt1, XPRESS_HUFFMAN: huffman}[kind], []
    for start, _ in buffers(trace):
        header = bytearray(trace[start:start + 72])
        body = trace[start + 72:start + struct.unpack_from("<I", header, 48)[0]]
        if start:
            body = compress(body)
            header[52] |= 0x40
        struct.pack_into("<I", header, 0, 72 + len(body))
        struct.pack_into("<I", header, 44, kind)
        out.append(header + body)
    return b"".join(out)
