"""What a trace says of a Windows image that is loaded at BASE."""
import re
import struct

from .tools import go, tool

BASE = 0x10000000


def header_fields(image):
    """Options for Trace.image()."""
    data = image.read_bytes()
    header, = struct.unpack_from("<I", data, 0x3c)
    return {name: struct.unpack_from("<I", data, header + offset)[0]
            for name, offset in [("timestamp", 8), ("size", 80), ("checksum", 88)]}


def instructions(image, function):
    """(RVA, text) for each instruction, as Go's disassembler sees them."""
    base = int(re.search(r"ImageBase\s+(\w+)", tool("objdump", "-p", image)).group(1), 16)
    listing = go("tool", "objdump", "-s", f"^{re.escape(function)}$", image)
    return [(int(address, 16) - base, text) for address, text in re.findall(r"\t0x(\w+)\t+\w+\t+(.*)", listing)]


def return_addresses(image, caller, callee):
    code = instructions(image, caller)
    assert code
    return [BASE + after for (_, text), (after, _) in zip(code, code[1:]) if f"CALL {callee}(SB)" in text]
