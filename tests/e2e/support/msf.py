"""Takes a PDB apart into its streams, and packs streams into either container."""
import struct
import zlib

PLAIN, ZSTD, DEFLATE = range(3)
_MAGIC, _PACKED_MAGIC = b"Microsoft C/C++ MSF 7.00\r\n\x1aDS\0\0\0", b"Microsoft MSFZ Container\r\n\x1aALD\0\0"


def streams_of(pdb):
    page_size, directory_size, map_page = struct.unpack_from("<I8xI4xI", pdb, len(_MAGIC))

    def join(pages, at, size):
        numbers = struct.unpack_from(f"<{-(-size // page_size)}I", pages, at)
        return b"".join(pdb[n * page_size:(n + 1) * page_size] for n in numbers)[:size], at + 4 * len(numbers)

    directory, _ = join(pdb, map_page * page_size, directory_size)
    count, = struct.unpack_from("<I", directory)
    streams, at = [], 4 + 4 * count
    for size in struct.unpack_from(f"<{count}i", directory, 4):
        stream, at = join(directory, at, max(size, 0))
        streams.append(stream)
    return streams


def msf(streams, page_size=512):
    pages = []

    def store(data):
        first = len(pages) + 1
        pages.extend(data[at:at + page_size].ljust(page_size, b"\0") for at in range(0, len(data), page_size))
        return struct.pack(f"<{len(pages) + 1 - first}I", *range(first, len(pages) + 1))

    directory = struct.pack(f"<{len(streams) + 1}I", len(streams), *map(len, streams)) + b"".join(map(store, streams))
    map_pages = store(store(directory))
    header = _MAGIC + struct.pack("<5I", page_size, 1, len(pages) + 1, len(directory), 0) + map_pages
    return header.ljust(page_size, b"\0") + b"".join(pages)


def _compress(data, codec):
    if codec == ZSTD:  # a frame of one stored block
        return struct.pack("<IBI", 0xfd2fb528, 0xa0, len(data)) + (len(data) << 3 | 1).to_bytes(3, "little") + data
    return zlib.compress(data)[2:-4] if codec == DEFLATE else data


def msfz(streams, codec=DEFLATE, chunk_size=50000):
    """The streams lie end to end, and so run over from one chunk into the next."""
    header_size, content, directory, table, stored = 80, b"", b"", b"", b""
    for stream in streams:
        chunk, offset = divmod(len(content), chunk_size)
        directory += (struct.pack("<3I", len(stream), offset, chunk | 1 << 31) if stream else b"") + bytes(4)
        content += stream
    for at in range(0, len(content), chunk_size):
        chunk = content[at:at + chunk_size]
        packed = _compress(chunk, codec)
        table += struct.pack("<Q3I", header_size + len(stored), codec, len(packed), len(chunk))
        stored += packed
    end = header_size + len(stored)
    return _PACKED_MAGIC + struct.pack("<3Q6I", 0, end, end + len(directory), len(streams), PLAIN, len(directory),
                                       len(directory), len(table) // 20, len(table)) + stored + directory + table
