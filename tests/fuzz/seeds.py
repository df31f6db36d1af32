"""Usage: seeds.py FOLDER. Writes FOLDER/TARGET/seeds for each fuzz target, from the end-to-end tests' builders."""
import gzip
import os
import random
import struct
import sys
import tempfile
from pathlib import Path

import test_gperftools
import test_jit
from support import TESTDATA, compile_go, etl, pprof_writer, scenes, windows, xpress


def perf():
    recording = scenes.app_recording()
    recording.fork(77)
    for offset in range(4):
        recording.sample(scenes.APP + offset)
    return [recording.write("perf.data").read_bytes(), (TESTDATA / "demo/demo.data").read_bytes()]


def traces():
    for bits, windows7 in [(64, False), (32, True)]:
        trace = etl.app_trace(bits=bits, windows7=windows7)
        trace.sample(etl.APP + 1, [etl.APP + 0x11, etl.LIB + 0x21])
        trace.stack(trace.sample(trace.kernel_base + 1, [trace.kernel_base + 0x101]), [etl.APP + 0x20])
        trace.interval(65536, source=19, name="TotalCycles")
        trace.sample(etl.APP + 2, source=19)
        yield trace.write("trace.etl").read_bytes()


def pprof():
    rows = pprof_writer.random_rows(random.Random(1), pprof_writer.random_locations(1))
    plain = [pprof_writer.encode(rows[:8], packed=packed) for packed in (True, False)]
    return [*plain, gzip.compress(plain[0], mtime=0)]


def gperftools():
    heap = "heap profile: 1: 64 [ 2: 128] @ heap_v2/524288\n 1: 64 [ 2: 128] @ 0x400100 0x400200\n\nMAPPED_LIBRARIES:\n"
    return [(heap + test_gperftools.MAPS.format("/missing/app")).encode(),
            *(test_gperftools.cpu_profile(word, [(3, 0x400100, 0x400200)]) for word in ("<Q", ">I"))]


def go_tables():
    """In the layout that fuzz_go_tables reads. Code is left out, as the tables do not need it."""
    image = compile_go(Path("go").absolute(), "package main\nfunc main() {}\n", "-ldflags=-s -w",
                       env={"GOARCH": "amd64"}).read_bytes()
    headers, count = struct.unpack_from("<Q16xH", image, 32)
    seed = b""
    for index in range(count):
        kind, flags, offset, address, _, size = struct.unpack_from("<II4Q", image, headers + 56 * index)
        if kind == 1 and flags & 1:
            seed += struct.pack("<Q", address + 0x1000)
        elif kind == 1:
            seed += struct.pack("<QII", address, flags & 2, size) + image[offset:offset + size]
    return [seed]


def jitdump():
    move = struct.pack("<II5Q", 1, 1, 0, test_jit.CODE, test_jit.CODE + 64, 16, 1)
    test_jit.write_dump(test_jit.load(1, 0, "first", 1), test_jit.entry(1, 2, move), test_jit.load(3, 8, "second", 2))
    return [Path(test_jit.DUMP).read_bytes()]


def all_seeds():
    images = [windows.clang_dll(f"{machine}.dll", machine=machine) for machine in ("x86_64", "i686", "aarch64")]
    text = b"abcabcabd" * 9 + bytes(400)
    return {
        "perf": perf(), "etl": list(traces()), "pprof": pprof(), "gperftools": gperftools(), "go": go_tables(),
        "xpress": [struct.pack("<H", len(text)) + xpress.compress(text)],
        "pdb": [image.with_suffix(".pdb").read_bytes() for image in images],
        "pe": [image.read_bytes() for image in [*images, windows.mingw_dll("mingw.dll", "-g", "-nostdlib")]],
        "jitdump": jitdump(), "perf-map": [b"0x1000 30 long name\r\n1010 10 other\njunk\n"]}


if __name__ == "__main__":
    folder = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for target, seeds in all_seeds().items():
            (folder / target / "seeds").mkdir(parents=True, exist_ok=True)
            for number, seed in enumerate(seeds):
                (folder / target / "seeds" / str(number)).write_bytes(seed)
