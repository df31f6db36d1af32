"""Usage: seeds.py FOLDER. Writes FOLDER/TARGET/seeds for each fuzz target, from the end-to-end tests' builders."""
import gzip
import os
import shutil
import sys
import tempfile
from pathlib import Path

from binary_seeds import binary_seeds, library
from container_seeds import container_seeds
from recording_seeds import recording_seeds
from support import run

SERVER_SEEDS = {
    "headers-file": [b"# ours\r\n[https://example.test:443/team/]\r\nAuthorization: Bearer a\r\n", b"A: b\n\nC:\n"],
    "url-list": [b"https://a:b@example.test/x?k=%41&l ima:enforcing HTTP://[::1]:80/?k=A#f ima:ignore file:///a%20b"],
    "retry-after": [b"120", b"Sun, 06 Nov 2094 08:49:37 GMT"],
}


def partial_seeds(inputs):
    """Only the product writes this format. TOPPROF_BUILD names the build."""
    os.mkdir("partials")
    words = ["partials"]
    for number, data in enumerate(inputs):
        Path(f"input{number}").write_bytes(data)
        words += [1, f"input{number}", 1, 0]
    run("--fleet-step", "read", "--format=llvm", "--label=pid", command="pprof-fixup",
        stdin="".join(f"{word}\0" for word in words).encode())
    return [gzip.decompress(path.read_bytes()) for path in sorted(Path("partials").iterdir())]


if __name__ == "__main__":
    folder = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        # A fixed id lets the inputs of earlier runs match it too.
        recorded = library("app", "-Wl,--build-id=0x" + "ef" * 20)
        everything = {**SERVER_SEEDS, **binary_seeds(), **container_seeds(), **recording_seeds(recorded)}
        everything["partial"] = partial_seeds([*everything["perf"], *everything["pprof"]])
        for target, seeds in everything.items():
            shutil.rmtree(folder / target / "seeds", ignore_errors=True)
            (folder / target / "seeds").mkdir(parents=True)
            for number, seed in enumerate(seeds):
                (folder / target / "seeds" / str(number)).write_bytes(seed)
        shutil.copy(recorded, folder / "perf")
