"""Usage: make_zipapp.py OUTPUT PACKAGE MODULE... Makes one command of a package, whose main.main() it calls."""
import os
import sys
import zipfile
from pathlib import Path

OLDEST_PYTHON = (3, 10)


def start_of(command: str, package: str) -> str:
    return f"""import sys
if sys.version_info < {OLDEST_PYTHON}:
    sys.exit("{command}: error: needs Python {".".join(map(str, OLDEST_PYTHON))} or later")
from {package}.main import main
sys.exit(main())
"""


def make(output: Path, package: str, modules: list[Path]) -> None:
    """Unlike the zipapp module, stores no times, so the same source gives the same bytes."""
    with output.open("wb") as file:
        file.write(b"#!/usr/bin/env python3\n")
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(zipfile.ZipInfo("__main__.py"), start_of(output.name, package))
            for module in modules:
                archive.writestr(zipfile.ZipInfo(f"{package}/{module.name}"), module.read_bytes())
    os.chmod(output, 0o755)


if __name__ == "__main__":
    make(Path(sys.argv[1]), sys.argv[2], [*map(Path, sys.argv[3:])])
