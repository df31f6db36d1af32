"""A profile that only a PDB from somewhere else can name."""
import tempfile
from pathlib import Path

from support.pprof import Location, Mapping
from support.pprof_writer import Row, encode
from support.windows import MARK, clang_dll, mark, pdb_id


def write_profile(path):
    """Its one sample is in `wanted`. Returns the PDB's path in a symbol store, and its bytes."""
    with tempfile.TemporaryDirectory() as folder:
        image = clang_dll(Path(folder, "app.dll"), MARK + "EXPORT void wanted(void) { MARK(1); }")
        key = pdb_id(image)
        mapping = Mapping("C:\\bin\\app.dll", key.lower(), 0, 0x4000, 0, *[False] * 4)
        Path(path).write_bytes(encode([Row((Location(mapping, mark(image, 1), ()),), (1, 10))]))
        return f"app.pdb/{key.upper()}/app.pdb", image.with_suffix(".pdb").read_bytes()


def named_leaves(result):
    return set(result.profile.leaves()) - {None}
