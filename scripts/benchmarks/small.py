"""The fixed cost of a run: a recording of a moment, in the kernel and in libc, whose debug file is compressed."""
import ctypes
import json
import statistics
import struct
import subprocess
import sys
import time
from pathlib import Path
from typing import Iterator

from .measure import Command, Setting, median_costs, on_one_core

RUNS = 21
SHF_COMPRESSED, COMPRESSION_HEADER_SIZE = 0x800, 24
NEEDED = {b".debug_" + name for name in b"info line str abbrev line_str str_offsets addr ranges rnglists".split()}


def compressed_sections(image: bytes) -> Iterator[bytes]:
    """Those that names and lines need, of a 64-bit ELF file."""
    table, count, names_index = struct.unpack_from("<Q12xHH", image, 40)
    sections = list(struct.iter_unpack("<I4xQ8xQQ24x", image[table:table + 64 * count]))
    for name, flags, offset, size in sections:
        start = sections[names_index][2] + name
        if flags & SHF_COMPRESSED and image[start:image.index(0, start)] in NEEDED:
            yield image[offset:offset + size]


def seconds_to_expand(sections: list[bytes]) -> float:
    """With libdeflate on one core, into memory that is already there."""
    library = ctypes.CDLL("libdeflate.so.0")
    library.libdeflate_alloc_decompressor.restype = ctypes.c_void_p
    expander, seconds = ctypes.c_void_p(library.libdeflate_alloc_decompressor()), 0.0
    for section in sections:
        size = struct.unpack_from("<Q", section, 8)[0]
        packed, room = section[COMPRESSION_HEADER_SIZE:], ctypes.create_string_buffer(b"\1" * size, size)
        start = time.perf_counter()
        if library.libdeflate_zlib_decompress(expander, packed, ctypes.c_size_t(len(packed)), room,
                                              ctypes.c_size_t(len(room)), None):
            sys.exit("bench: a debug section is not compressed with zlib")
        seconds += time.perf_counter() - start
    library.libdeflate_free_decompressor(expander)
    return seconds


def compare(setting: Setting) -> None:
    data, report = setting.scratch / "small.data", setting.scratch / "report.json"
    subprocess.run(["perf", "record", "-q", "-N", "-g", "-e", "cpu-clock", "-o", data, "--", "ls", "-lR",
                    "/usr/include"], check=True, stdout=subprocess.DEVNULL)
    ours: Command = [setting.build / "perf2pprof", "-q", "-o", "out.pprof", "--report", report, data]
    commands: dict[str, Command] = {"perf2pprof": ours, "perf2pprof on one core": on_one_core(ours)}
    costs = median_costs({**commands, "list": ["cat", "/proc/kallsyms"]}, setting.scratch, RUNS)
    listing = costs.pop("list")
    facts = json.loads(report.read_text())
    sections = [section for module in facts["modules"] if module["symbols"] == "dwarf"
                for section in compressed_sections(Path(module["symbol_file"]).read_bytes())]
    expanding = statistics.median(seconds_to_expand(sections) for _ in range(RUNS))
    print(f"\n{f'A small recording, median of {RUNS}':<36} {'ms':>8} {'expanding, on one core':>23} {'the rest':>9}")
    for name, cost in costs.items():
        if not cost:
            sys.exit(f"bench: {name} failed")
        print(f"  {name:<34} {cost.seconds * 1e3:8.0f} {expanding * 1e3:23.0f} {(cost.seconds - expanding) * 1e3:9.0f}")
    if listing:
        print(f"  The kernel takes {listing.seconds * 1e3:.0f} ms to print /proc/kallsyms, which is part of the rest.")
    print(f"  We wrote {facts['samples']['written']} samples: {facts['symbolized']['function']:.1%} with a name.")
