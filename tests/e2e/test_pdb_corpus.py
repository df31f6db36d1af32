"""Real PDB files through pprof-fixup, against tables from an independent reader."""
import re
import struct
import uuid
import zipfile
from collections import defaultdict
from pathlib import Path

import pytest

from support import corpus, fixup, need, tool
from support.pprof import Location, Mapping
from support.pprof_writer import Row, encode
from support.tools import CACHE

NAMES = ["dump_syms_regtest64", "omap_reorder_bbs", "test_dll_iltcg.dll", "basic32-min", "softokn3", "python314"]


def pdb_named(name):
    if name != "python314":
        return corpus("pdb", f"{name}.pdb")
    path = CACHE / "python314" / "python314.pdb"
    if not path.exists():
        pytest.skip(f"needs {path}, which scripts/test fetches")
    return path


def table(name):
    """The rows of each RVA."""
    rows = defaultdict(list)
    for line in corpus("pdb", name).read_text().splitlines()[1:]:
        rva, *cells = line.split("\t")
        rows[int(rva, 16)].append(cells)
    return rows


def pdbutil(*args):
    return tool(need("llvm-pdbutil-19", "llvm-pdbutil"), *args)


def identity_of(pdb):
    """The GUID from the info stream, and the age from the DBI stream."""
    for stream in "1", "3":
        pdbutil("export", f"--stream={stream}", f"--out=stream{stream}", pdb)
    guid = uuid.UUID(bytes_le=Path("stream1").read_bytes()[12:28])
    return f"{guid.hex}{struct.unpack_from('<I', Path('stream3').read_bytes(), 8)[0]:x}"


def resolve(pdb, rvas, size=0x1000000):
    mapping = Mapping(rf"C:\app\{pdb.stem}.dll", identity_of(pdb), 0, size, 0, False, False, False, False)
    profile = encode([Row((Location(mapping, rva, ()),), (1,)) for rva in rvas], columns=("samples/count",))
    samples = fixup("--no-demangle", "--binary", pdb, profile).profile.samples
    return {sample.locations[0].address: sample.locations[0].frames for sample in samples}


@pytest.mark.parametrize("name", NAMES)
def test_every_frame_matches(name):
    expected = {rva: [(function, file, int(line or 0), int(start or 0)) for _, function, file, line, start, _ in rows]
                for rva, rows in table(f"{name}.tsv").items()}
    assert expected
    found = resolve(pdb_named(name), expected)
    assert {rva: [(frame.function, frame.file, frame.line, frame.start_line) for frame in frames]
            for rva, frames in found.items()} == expected


@pytest.mark.parametrize("name", ["test_dll_iltcg.dll", "basic32-min", "softokn3"])
def test_folded_code_gets_one_of_its_names(name):
    acceptable = table(f"{name}.folded.tsv")
    found = resolve(pdb_named(name), acceptable)
    assert acceptable
    for rva, names in acceptable.items():
        assert [found[rva][-1].function] in names


def test_ngen_publics_are_placed_without_section_headers():
    with zipfile.ZipFile(corpus("etl", "net.4.5.x86.etl.zip")) as archive:
        member = next(name for name in archive.namelist() if name.endswith("System.Xml.ni.pdb"))
        pdb = Path("System.Xml.ni.pdb").resolve()
        pdb.write_bytes(archive.read(member))
    starts = [0x1000]
    for length in re.findall(r"size = (\d+)", pdbutil("dump", "--section-map", pdb)):
        starts.append(starts[-1] + (int(length) + 0xfff & ~0xfff))
    acceptable = defaultdict(list)
    for name, section, offset in re.findall(r"`(.*)`\n.*addr = (\d+):(\d+)", pdbutil("dump", "--publics", pdb)):
        acceptable[starts[int(section) - 1] + int(offset)].append(name)
    assert len(acceptable) > 1000
    found = resolve(pdb, acceptable, size=starts[-1])
    assert [rva for rva, names in acceptable.items() if not found[rva] or found[rva][0].function not in names] == []
