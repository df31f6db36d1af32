"""Usage: check_includes.py FILE... Holds these files' includes to the table of folders in docs/architecture.md."""
import re
import sys
from pathlib import Path

TABLE = Path(__file__).parents[2] / "docs/architecture.md"


def main(paths: list[str]) -> int:
    rows = re.findall(r"^\| `src/(\w+)` \|.*\|(.*)\|$", TABLE.read_text(), re.MULTILINE)
    allowed = {folder: {folder, *re.findall(r"\w+", others)} for folder, others in rows}
    status = 0
    for path in map(Path, paths):
        folder = path.parts[1]
        for included in re.findall(r'^\s*#\s*include "([^"/]+)/', path.read_text(), re.MULTILINE):
            if included not in allowed.get(folder, ()):
                print(f"{path}: src/{folder} may not include from {included}; see {TABLE.name}", file=sys.stderr)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
