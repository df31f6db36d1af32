"""
Usage: check_structure.py FILE...
Holds these C files to the structure that docs/architecture.md describes. Run it from the project's root.
"""
import sys
from pathlib import Path

from c_source import read_tree
from include_rules import check_cycles, check_layers, read_layers
from name_rules import check_headers, check_names

TABLE = Path("docs/architecture.md")


def main(arguments: list[str]) -> int:
    tree = read_tree(Path("src"))
    files = [tree[Path(argument)] for argument in arguments]
    layers = read_layers(TABLE.read_text())
    faults = list(check_cycles(files, list(tree.values())))
    for file in files:
        faults += [*check_layers(file, layers), *check_headers(file), *check_names(file)]
    for fault in sorted(faults):
        print(f"{fault.path}:{fault.line}: {fault.text}", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
