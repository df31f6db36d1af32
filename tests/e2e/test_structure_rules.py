"""Each of the linter's rules on the structure of src rejects a planted fault, and accepts its lawful twin."""
import subprocess
import sys
from pathlib import Path

import pytest

CHECKER = Path(__file__).resolve().parents[2] / "scripts/lib/check_structure.py"
TABLE = """
| `src/base` | the bottom | nothing of ours |
| `src/objects` | parsers | base |
| `src/session` | one run | base, objects |
| `src/cli` | commands | base, objects, session |
"""


def faults(files, only=None):
    """Lints a tree of these files, or only one file of it."""
    tree = {"docs/architecture.md": TABLE, **{f"src/{name}": text for name, text in files.items()}}
    for name, text in tree.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    chosen = [f"src/{name}" for name in ([only] if only else files)]
    done = subprocess.run([sys.executable, CHECKER, *chosen], capture_output=True, text=True)
    assert done.returncode == bool(done.stderr) and "Traceback" not in done.stderr
    return done.stderr.splitlines()


@pytest.mark.parametrize("name", ['"objects/a.h"', '"../objects/a.h"', "<objects/a.h>", '"objects/generated.h"'])
def test_includes_follow_the_table(name):
    [fault] = faults({"objects/a.h": "", "base/b.c": f"\n#include {name}", "session/c.c": f"#include {name}"})
    assert fault.startswith("src/base/b.c:2: src/base may not include from objects")


def test_a_folder_needs_a_row():
    [fault] = faults({"extra/a.c": ""})
    assert "src/extra has no row" in fault


@pytest.mark.parametrize("length", [2, 5])
def test_cycles_between_pairs_of_source_and_header(length):
    files = {f"base/u{index}.h": "" for index in range(length)}
    for index in range(length - 1):
        files[f"base/u{index}.c"] = f'#include "base/u{index}.h"\n#include "base/u{index + 1}.h"'
    assert not faults(files)
    files[f"base/u{length - 1}.c"] = '#include "base/u0.h"'
    [fault] = faults(files, only="base/u0.c")
    assert fault.endswith("cycle: " + " -> ".join(f"src/base/u{index}" for index in [*range(length), 0]))


@pytest.mark.parametrize("code, name, forbidden, allowed", [
    ("#include <unistd.h>", "<unistd.h>", "cli", "base/os"),
    ("# include <sys/mman.h>", "<sys/mman.h>", "base", "base/os"),
    ("#include <getopt.h>", "<getopt.h>", "session", "cli"),
    ('char *home = getenv("HOME");', "getenv", "cli", "base/os"),
    ('FILE *file = fopen("//", "r");', "fopen", "objects", "base/os"),
    ("if (c == '\"') rename(a, \"b\");", "rename", "base", "base/os"),
    ("return 0>system (command);", "system", "cli", "base/os"),
    ("pthread_mutex_t lock;", "pthread_mutex_t", "objects", "base/os"),
    ("Dwarf_Die die;", "Dwarf_Die", "objects/pe", "objects/dwarf"),
    ("Dwarf *handle;", "Dwarf", "session", "objects/dwarf"),
    ('printf("done");', "printf", "session", "cli"),
    ("report(stderr);", "stderr", "session", "cli"),
    ('process_environment("HOME");', "process_environment", "session", "cli"),
])
def test_names_stay_in_their_folders(code, name, forbidden, allowed):
    text = "/* Two\n lines. */\n" + code
    [fault] = faults({f"{forbidden}/a.c": text, f"{allowed}/b.c": text})
    assert fault.startswith(f"src/{forbidden}/a.c:3: {name} ")


def test_what_only_looks_like_a_fault():
    assert not faults({"session/a.c": """
        #include <stdio.h>
        /* getenv("HOME") gives no Dwarf_Die.
        #include <unistd.h> */
        ops->read(a), stream.close(b), file_remove(c), snprintf(d, 9, "system(\\"stderr\\")");
    """})
