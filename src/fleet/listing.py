"""Turns the user's files, folders, globs and lists into entries, by the converters' rules. No input is opened."""
import glob
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .ledger import Ledger
from .model import USAGE, BadInput, Entry, FleetError, Outcome
from .steps import Steps
from .storage import HadoopStorage, LocalStorage, Status, Storage, is_url, location_of, plain

MAX_NESTING = 32
# The files of a folder from `perf record --threads` or `--kcore`.
RECORDING_HEADER = re.compile(r"data(\.(gz|zst|xz|bz2))?")
RECORDING_PART = re.compile(r"data\.[0-9]+(\.(gz|zst|xz|bz2))?|kcore_dir")


def may_be_glob(path: str) -> bool:
    return bool(re.search(r"[*?[{]", path))


def resolve_listed(list_path: str, line: str) -> str:
    """A relative path or glob is from the current folder or, if nothing is there, from the list's."""
    if is_url(line) or line.startswith(("/", "@")) or os.path.exists(line):
        return line
    folder = os.path.dirname(list_path)
    beside = os.path.join(folder, line)
    if is_url(plain(list_path)) or os.path.exists(plain(beside)):
        return beside
    pattern = os.path.join(glob.escape(folder), line)
    matches = LocalStorage().matches
    return pattern if may_be_glob(line) and not matches(line) and matches(plain(pattern)) else line


def name_of(status: Status) -> str:
    return os.path.basename(status.location)


def size_as_recording(children: Iterable[Status]) -> int | None:
    """None unless the folder looks like one recording. The converter then decides, and may still walk it."""
    size, has_header, has_part = 0, False, False
    for child in children:
        size += child.size
        has_header |= child.is_file and bool(RECORDING_HEADER.fullmatch(name_of(child)))
        has_part |= bool(RECORDING_PART.fullmatch(name_of(child)))
    return size if has_header and has_part else None


@dataclass
class Lister:
    ledger: Ledger
    steps: Steps
    storage_of: Callable[[str], Storage]
    outputs: set[str]  # normalized
    weight: int = 0
    folder: int = 0
    linked_folders: set[str] = field(default_factory=set)
    last_listing: tuple[str, Iterable[Status]] = "", ()

    def add_all(self, inputs: Iterable[tuple[str, int]]) -> None:
        for path, self.weight in inputs:
            self.add_named(path, 0)
        self.ledger.drop_repeating_links()

    def fail(self, path: str, cause: object) -> None:
        self.ledger.add_unread(Outcome(path, error=f"{path}: {cause}"))

    def exists(self, path: str) -> bool:
        try:
            return bool(self.storage_of(path).status(location_of(path)))
        except BadInput:
            return False

    def children(self, location: str) -> Iterable[Status]:
        """A folder is looked at twice in a row, which costs too much over a network."""
        storage = self.storage_of(location)
        if not isinstance(storage, HadoopStorage):
            return storage.children(location)
        if self.last_listing[0] != location:
            self.last_listing = location, storage.children(location)
        return self.last_listing[1]

    def add_named(self, path: str, nesting: int) -> None:
        """A name that exists is taken as it is, whatever characters it has."""
        try:
            if nesting > MAX_NESTING:
                raise FleetError(f"{path}: folders or lists are nested more than {MAX_NESTING} deep")
            if path.startswith("@") and not os.path.exists(path):
                self.add_list(path[1:], nesting + 1)
            elif may_be_glob(path) and not self.exists(path):
                self.add_matches(path, nesting)
            else:
                self.add_existing(path, nesting)
        except BadInput as cause:
            self.fail(path, cause)

    def add_matches(self, pattern: str, nesting: int) -> None:
        matches = self.storage_of(pattern).matches(plain(pattern))
        if not matches:
            raise BadInput("no file has this name, or matches it as a glob")
        for path in matches:
            try:
                self.add_existing(path, nesting)
            except BadInput as cause:
                self.fail(path, cause)

    def listed_paths(self, path: str) -> Iterator[str]:
        storage = self.storage_of(path)
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "list")
            if isinstance(storage, HadoopStorage):
                storage.fetch(path, copy)
            elif path in ("-", "/dev/stdin"):  # a step has another standard input
                with copy.open("wb") as file:
                    shutil.copyfileobj(sys.stdin.buffer, file)
            yield from self.steps.list_paths(str(copy) if copy.exists() else plain(path))

    def add_list(self, path: str, nesting: int) -> None:
        is_empty = True
        for line in self.listed_paths(path):
            is_empty = False
            self.add_named(resolve_listed(path, line), nesting)
        if is_empty:
            raise BadInput("this list names no files")

    def add_existing(self, path: str, nesting: int) -> None:
        storage = self.storage_of(path)
        status = storage.status(location_of(path))
        real = storage.normalized(status.location)
        if real in self.outputs:
            raise FleetError(f"{path} is an input, and would be overwritten", USAGE)
        size = size_as_recording(self.children(status.location)) if status.is_folder else status.size
        if not status.is_folder and not status.is_file:
            raise BadInput("not a regular file, so no executor could read it")
        if size is not None:
            self.ledger.add_entry(Entry(path, status.location, self.weight, size, 0), real, False)
            return
        self.folder += 1
        self.linked_folders = {real}
        known = self.ledger.entry_count
        self.add_children(path, status, real, False, nesting + 1)
        if self.ledger.entry_count == known:
            raise BadInput("this folder holds no recording or profile")

    def add_children(self, shown: str, folder: Status, real: str, is_linked: bool, nesting: int) -> None:
        if nesting > MAX_NESTING:
            raise FleetError(f"{shown}: folders or lists are nested more than {MAX_NESTING} deep")
        for child in self.children(folder.location):
            name = name_of(child)
            if name.startswith("."):
                continue
            path = os.path.join(shown, name)
            try:
                self.add_child(path, child, child.link_target or os.path.join(real, name),
                               is_linked or bool(child.link_target), nesting)
            except BadInput as cause:
                self.fail(path, cause)

    def add_child(self, path: str, child: Status, real: str, is_linked: bool, nesting: int) -> None:
        size = size_as_recording(self.children(child.location)) if child.is_folder else child.size
        if size is None:
            if child.link_target not in self.linked_folders:
                self.linked_folders.update(filter(None, [child.link_target]))
                self.add_children(path, child, real, is_linked, nesting + 1)
        elif not child.is_file and not child.is_folder:
            self.ledger.add_unread(Outcome(path, skipped="not a regular file", is_lost=child.is_broken_link))
        elif real in self.outputs:
            self.ledger.warn(f"{path}: skipped, as it is this run's own output")
        else:
            self.ledger.add_entry(Entry(path, child.location, self.weight, size, self.folder), real, is_linked)
