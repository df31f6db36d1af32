"""Reads C files as far as the structure rules need: their includes, and their code without comments and literals."""
import os
import re
from pathlib import Path
from typing import NamedTuple, Optional

COMMENT_OR_LITERAL = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.DOTALL)
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*([<"])([^>"\n]+)[>"]', re.MULTILINE)


class Fault(NamedTuple):
    path: Path
    line: int
    text: str


class Include(NamedTuple):
    line: int
    name: str
    is_quoted: bool
    target: Optional[Path]  # None for a header of the system, of a library, or one that the build generates


class SourceFile(NamedTuple):
    path: Path
    includes: list[Include]
    code: str  # has the file's line numbers


def line_of(match: re.Match[str]) -> int:
    return match.string.count("\n", 0, match.start()) + 1


def blank(match: re.Match[str]) -> str:
    return " " + "\n" * match[0].count("\n")


def find_header(name: str, folders: list[Path]) -> Optional[Path]:
    candidates = (Path(os.path.normpath(folder / name)) for folder in folders)
    return next((path for path in candidates if path.is_file()), None)


def read_file(path: Path, root: Path) -> SourceFile:
    text = COMMENT_OR_LITERAL.sub(lambda match: blank(match) if match[0][0] == "/" else match[0], path.read_text())
    includes = []
    for match in INCLUDE.finditer(text):
        is_quoted = match[1] == '"'
        target = find_header(match[2], [path.parent, root] if is_quoted else [root])
        includes.append(Include(line_of(match), match[2], is_quoted, target))
    return SourceFile(path, includes, COMMENT_OR_LITERAL.sub(blank, INCLUDE.sub(blank, text)))


def read_tree(root: Path) -> dict[Path, SourceFile]:
    return {path: read_file(path, root) for path in sorted(root.rglob("*")) if path.suffix in (".c", ".cc", ".h")}
