"""Recordings of real binaries, with samples at chosen link addresses."""
import re

from .perf_data import Recording
from .tools import build_id, tool

LOAD_BIAS = 0x7f0000000000
PAGE = 4096


def symbol_addresses(binary):
    lines = [line.split(maxsplit=2) for line in tool("nm", "--defined-only", binary).splitlines()]
    return {name: int(address, 16) for address, _, name in lines}


def recording_of(binary, addresses, path=None, identity=True, bias=None, events=(), **options):
    """Maps the code of `binary` as a loader would, under `path`. `identity` is True, False or a build id."""
    headers = tool("readelf", "-lW", binary)
    if bias is None:
        bias = 0 if "type is EXEC" in headers else LOAD_BIAS
    recording = Recording(*events, **options)
    recording.comm("app", exec=True)
    for fields in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R.E", headers):
        offset, address, size = (int(field, 16) for field in fields)
        lead = address % PAGE
        recording.mmap(str(path or binary), bias + address - lead, -(-(lead + size) // PAGE) * PAGE, offset - lead,
                       build_id=build_id(binary) if identity is True else identity)
    for address in addresses:
        recording.sample(bias + address)
    return recording
