"""Usage: seeds.py FOLDER. Writes FOLDER/TARGET/seeds for each fuzz target, from the end-to-end tests' builders."""
import os
import shutil
import sys
import tempfile
from pathlib import Path

from binary_seeds import binary_seeds, library
from recording_seeds import recording_seeds

if __name__ == "__main__":
    folder = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        # A fixed id lets the inputs of earlier runs match it too.
        recorded = library("app", "-Wl,--build-id=0x" + "ef" * 20)
        for target, seeds in {**binary_seeds(), **recording_seeds(recorded)}.items():
            shutil.rmtree(folder / target / "seeds", ignore_errors=True)
            (folder / target / "seeds").mkdir(parents=True)
            for number, seed in enumerate(seeds):
                (folder / target / "seeds" / str(number)).write_bytes(seed)
        shutil.copy(recorded, folder / "perf")
