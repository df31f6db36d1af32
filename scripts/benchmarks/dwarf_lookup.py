"""Resolves random code addresses of a large C++ program, Ceph's storage daemon, with inlined calls."""
import gzip
import os
import random
import shutil
import struct
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Iterator

from . import protobuf
from .measure import Command, Setting, print_comparison
from .protobuf import FUNCTION, LOCATION, MAPPING, SAMPLE, SAMPLE_TYPE, STRING, encode

ADDRESS_COUNT = 100_000
PACKAGES = ("ceph-osd", "ceph-osd-dbg")
Chain = list[tuple[str, int]]  # the base name of a file and a line, innermost first


def fetch(folder: Path) -> bool:
    """Unpacks the distribution's packages without installing them."""
    if folder.exists():
        return True
    print(f"\nFetching {' and '.join(PACKAGES)} (0.5 GB) into {folder}", flush=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as download:
        if not shutil.which("apt-get") or subprocess.run(["apt-get", "-qq", "download", *PACKAGES],
                                                         cwd=download, stderr=subprocess.DEVNULL).returncode:
            return False
        for package in list(Path(download).iterdir()):
            subprocess.run(["dpkg-deb", "-x", package, "unpacked"], cwd=download, check=True)
        Path(download, "unpacked").rename(folder)
    return True


def code_range(image: bytes) -> range:
    """The file offsets of the executable segment, which in this program are its addresses too."""
    table, count = struct.unpack_from("<Q16xH", image, 32)
    segments = struct.iter_unpack("<IIQQ8xQ16x", image[table:table + 56 * count])
    return next(range(offset, offset + size) for kind, flags, offset, address, size in segments
                if kind == 1 and flags & 1 and offset == address)


def bare_profile(program: Path, code: range, addresses: list[int]) -> bytes:
    parts = [encode(STRING, text) for text in (b"", b"samples", b"count", bytes(program))]
    parts += [encode(SAMPLE_TYPE, [1, 2]), encode(MAPPING, [1, code.start, code.stop, code.start, 3])]
    for key, address in enumerate(addresses, 1):
        parts += [encode(LOCATION, [key, 1, address]), encode(SAMPLE, [key, 1])]
    return b"".join(parts)


def our_chains(profile: Path) -> dict[int, Chain]:
    parts = defaultdict(list)
    for field in protobuf.fields(gzip.decompress(profile.read_bytes())):
        parts[field.number].append(field)
    files = {function.numbers(1)[0]: os.path.basename(parts[STRING][sum(function.numbers(4))].body).decode()
             for function in parts[FUNCTION]}
    return {location.numbers(3)[0]: [(files[line.numbers(1)[0]], sum(line.numbers(2)))
                                     for line in protobuf.fields(location.body) if line.number == 4]
            for location in parts[LOCATION]}


def their_chains(listing: Path) -> Iterator[Chain]:
    """Empty outside functions, where LLVM gives the padding the line before it."""
    for answer in listing.read_text().split("\n\n"):
        places = [] if answer.startswith("??") else [row.rsplit(":", 2) for row in answer.splitlines()[1::2]]
        yield [(os.path.basename(file), int(line)) for file, line, _ in places]


def compare(setting: Setting) -> None:
    folder = Path(os.environ["TOPPROF_CACHE"], "ceph")
    program, debug_folder = folder / "usr/bin/ceph-osd", folder / "usr/lib/debug"
    peer = shutil.which("llvm-symbolizer-19") or shutil.which("llvm-symbolizer")
    if not peer or not fetch(folder):
        print(f"\ndwarf: left out, as {program if peer else 'llvm-symbolizer'} is missing")
        return
    build_id = subprocess.run(["readelf", "-n", program], check=True, capture_output=True,
                              text=True).stdout.split("Build ID:")[1].split()[0]
    size = len((debug_folder / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug").read_bytes())
    code = code_range(program.read_bytes())
    addresses = random.Random(1).sample(code, ADDRESS_COUNT)
    (setting.scratch / "addresses").write_text("".join(f"{address:#x}\n" for address in addresses))
    (setting.scratch / "bare.pprof").write_bytes(bare_profile(program, code, addresses))

    commands: dict[str, Command] = {
        "pprof-fixup": [setting.build / "pprof-fixup", "-q", "--symbol-path", debug_folder, "-o", "named.pprof",
                        "bare.pprof"],
        Path(peer).name: ["sh", "-c", 'exec "$@" <addresses >answers', "-", peer, "--inlines", f"--obj={program}",
                          f"--debug-file-directory={debug_folder}"],
    }
    print_comparison(f"{ADDRESS_COUNT:,} addresses of {program.name} ({size / 1e6:.0f} MB of debug file)", commands,
                     setting.scratch)
    ours = our_chains(setting.scratch / "named.pprof")
    same = [ours[address] == chain for address, chain in zip(addresses, their_chains(setting.scratch / "answers"))
            if chain and chain[0][1]]
    print(f"  Of the {len(same)} to which it gives a function and line, we agree on every frame of {sum(same)}.")
    if sum(same) <= 0.99 * len(same):
        sys.exit("bench: the two symbolizers disagree")
