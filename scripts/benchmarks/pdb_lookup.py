"""Resolves random code addresses of a large MSVC-built DLL, with inlined calls."""
import os
import random
import shutil
import struct
from pathlib import Path

from .measure import Command, Setting, print_comparison

ADDRESS_COUNT = 100_000


def code_range(image: bytes) -> range:
    """The RVAs of the first section, which is .text."""
    header = struct.unpack_from("<I", image, 60)[0]
    optional_size = struct.unpack_from("<H", image, header + 20)[0]
    size, start = struct.unpack_from("<II", image, header + 24 + optional_size + 8)
    return range(start, start + size)


def compare(setting: Setting) -> None:
    folder = Path(os.environ["TOPPROF_CACHE"], "python314")
    image, pdb = folder / "python314.dll", folder / "python314.pdb"
    if not pdb.exists():
        print(f"\npdb: left out, as {pdb} is missing")
        return
    pdb.read_bytes()  # so that no tool pays for the disk
    addresses = random.Random(1).sample(code_range(image.read_bytes()), ADDRESS_COUNT)
    listing = setting.scratch / "addresses"
    listing.write_text("".join(f"{address:#x}\n" for address in addresses))

    commands: dict[str, Command] = {"addr2line-pdb": [setting.build / "addr2line-pdb", "-f", "-i", "-e", pdb]}
    peer = shutil.which("llvm-symbolizer-19") or shutil.which("llvm-symbolizer")
    if peer:
        commands[Path(peer).name] = [peer, "--relative-address", "--inlines", f"--obj={image}"]
    from_listing: Command = ["sh", "-c", 'exec "$@" <"$0"', listing]
    print_comparison(f"{ADDRESS_COUNT:,} addresses of {pdb.name}",
                     {name: [*from_listing, *command] for name, command in commands.items()}, setting.scratch)
