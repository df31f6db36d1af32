"""Builds compound files, and the .diagsession that Visual Studio makes of one."""
import struct
import uuid
import zlib
from typing import NamedTuple
from xml.sax.saxutils import quoteattr

from . import xca

END, FREE = 0xfffffffe, 0xffffffff
ROOT_PROPERTY_SET = "\5Mgj4efc5D0geeas1LvgnikgsJe"
TRACE = "DiagnosticsHub.Resource.EtlFile"


def _words(numbers):
    return struct.pack(f"<{len(numbers)}I", *numbers)


class _Sectors:
    def __init__(self, size):
        self.size, self.data, self.next = size, bytearray(), []

    def add(self, content):
        """Lays the content out backwards, so that no reader gets by without the chain. Returns its first sector."""
        first = END
        for start in reversed(range(0, len(content), self.size)):
            self.data += content[start:start + self.size].ljust(self.size, b"\0")
            self.next.append(first)
            first = len(self.next) - 1
        return first


def _add_entries(folder, entries, large, small):
    """Appends [name, kind, right sibling, child, first sector, size] for each. Returns the first one's number."""
    first = FREE
    for name, content in reversed(folder.items()):
        if isinstance(content, dict):
            entries.append([name, 1, first, _add_entries(content, entries, large, small), 0, 0])
        else:
            entries.append([name, 2, first, FREE, (small if len(content) < 4096 else large).add(content), len(content)])
        first = len(entries) - 1
    return first


def _entry(name, kind, right, child, first, size):
    return struct.pack("<64sHBBIII36xIQ", name.encode("utf-16le"), 2 * len(name) + 2, kind, 1, FREE, right, child,
                       first, size)


def compound_file(root, version=4):
    """`root` maps names to bytes, or to more such dicts."""
    shift = 12 if version == 4 else 9
    large, small, entries, per_sector = _Sectors(1 << shift), _Sectors(64), [None], 1 << shift - 2
    child = _add_entries(root, entries, large, small)
    entries[0] = ["Root Entry", 5, FREE, child, large.add(small.data), len(small.data)]
    mini_count = -(-len(small.next) // per_sector)
    mini_fat = large.add(_words(small.next).ljust(mini_count << shift, b"\xff"))
    directory = large.add(b"".join(_entry(*entry) for entry in entries))
    fat_count = difat_count = 0
    while fat_count * per_sector < len(large.next) + fat_count + difat_count:
        fat_count += 1
        difat_count = -(-max(fat_count - 109, 0) // (per_sector - 1))
    fat_sectors = [*range(len(large.next), len(large.next) + fat_count)] + [FREE] * (109 + per_sector)
    first_difat = len(large.next) + fat_count
    fat = _words(large.next + [0xfffffffd] * fat_count + [0xfffffffc] * difat_count).ljust(fat_count << shift, b"\xff")
    difat = b"".join(_words(fat_sectors[109 + n * (per_sector - 1):][:per_sector - 1]
                            + [first_difat + n + 1 if n + 1 < difat_count else END]) for n in range(difat_count))
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H10x8I", 62, version, 0xfffe, shift, 6, fat_count, directory, 0, 4096, mini_fat, mini_count,
        first_difat if difat_count else END, difat_count) + _words(fat_sectors[:109])
    return header.ljust(1 << shift, b"\0") + large.data + fat + difat


def property_set(aliases):
    def text(words, unit):
        data = (words + "\0").encode("utf-16le")
        return _words([len(data) // unit]) + data + bytes(len(data) % 4)

    names = b"".join(_words([number]) + text(name, 2) for number, name in enumerate(aliases, 2))
    values = [_words([len(aliases)]) + names, _words([2, 1200])] + [_words([8]) + text(a, 1) for a in aliases.values()]
    table, offset = [], 8 + 8 * len(values)
    for number, value in enumerate(values):
        table += [number, offset]
        offset += len(value)
    return struct.pack("<H22xI16xI", 0xfffe, 1, 48) + _words([offset, len(values), *table]) + b"".join(values)


def chunked(data, compress=xca.huffman, chunk_size=1 << 20):
    def block(plain):
        stored = compress(plain)
        return _words([zlib.crc32(plain), len(plain), zlib.crc32(stored), len(stored)]) + stored

    def chunk(plain):
        blocks = b"".join(block(plain[start:start + 65536]) for start in range(0, len(plain), 65536))
        return _words([len(plain), len(blocks)]) + blocks

    return b"".join(chunk(data[start:start + chunk_size]) for start in range(0, len(data), chunk_size))


class Resource(NamedTuple):
    name: str
    content: object  # the stream's bytes, or a dict of a folder's by name
    type: str = TRACE
    compression: str = "norm"


def _stored(content):
    if not isinstance(content, dict):
        return content
    return {"\5Names": property_set({f"F{n}": name for n, name in enumerate(content)}),
            **{f"F{n}": _stored(child) for n, child in enumerate(content.values())}}


def session_streams(*resources):
    """What compound_file() takes."""
    prefixes = {f"E{n}": str(uuid.UUID(int=0xabcdef * n)).upper() for n in range(1, len(resources) + 1)}
    elements = "".join(
        f'<Resource CompressionOption="{resource.compression}" Name={quoteattr(resource.name)} '
        f'ResourcePackageUriPrefix="{prefix}" Type="{resource.type}" />\r\n'
        for resource, prefix in zip(resources, prefixes.values()))
    return {ROOT_PROPERTY_SET: property_set(prefixes),
            **{entry: _stored(resource.content) for entry, resource in zip(prefixes, resources)},
            "metadata.xml": f'<?xml version="1.0"?><Package><Content>{elements}</Content></Package>'.encode()}


def diagsession(*resources, version=4):
    return compound_file(session_streams(*resources), version)
