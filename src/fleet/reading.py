"""The task that reads inputs into partial profiles, on an executor."""
import contextlib
import os
import pickle
import re
import shutil
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from . import chunks
from .executor import Setup, hadoop_here, is_last_attempt, scratch_folder, shipped_path, steps_here
from .model import Answer, BadInput, Entry, FleetError, Outcome, Row, SymbolFile, Unit
from .steps import Crash, Steps
from .storage import HadoopStorage, LocalStorage, Storage, is_url, local_errors

# One process reads this much, with its binaries open all the while. Copies from other file systems take that much disk.
BATCH_UNITS, BATCH_BYTES = 256, 1 << 30
# As against those that someone else sends, such as the kernel when memory runs out.
OWN_SIGNALS = {signal.SIGSEGV, signal.SIGABRT, signal.SIGFPE, signal.SIGILL}


class Task(NamedTuple):
    """A run of pickled units in a shipped file."""
    manifest: str
    offset: int
    units: int


def batches_of(task: Task) -> Iterator[list[Unit]]:
    batch: list[Unit] = []
    size = 0
    with open(shipped_path(task.manifest), "rb") as manifest:
        manifest.seek(task.offset)
        for _ in range(task.units):
            batch.append(pickle.load(manifest))
            size += sum(entry.size for entry in batch[-1].entries)
            if len(batch) == BATCH_UNITS or size >= BATCH_BYTES:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


def check_in_place(location: str) -> None:
    """The driver saw the file. If its whole folder is gone or empty here, this machine lacks a mount."""
    parent = os.path.dirname(location.rstrip("/"))
    if not os.path.lexists(location) and not (os.path.isdir(parent) and os.listdir(parent)):
        raise FleetError(f"{os.uname().nodename} does not see {location}; a plain path must be the same on every "
                         "machine, so mount it there or give a URL")
    with local_errors():
        names = os.listdir(location) if os.path.isdir(location) else []
        parts = [os.path.join(location, name) for name in names if re.fullmatch(r"data(\..*)?", name)]
        for path in [location, *filter(os.path.isfile, parts)]:
            os.close(os.open(path, os.O_RDONLY))


def fetch(storage: HadoopStorage, location: str, target: Path) -> None:
    if not storage.status(location).is_folder:
        storage.fetch(location, target)
        return
    target.mkdir()
    for child in storage.children(location):
        fetch(storage, child.location, target / os.path.basename(child.location))


def bring_here(setup: Setup, entry: Entry, folder: Path) -> Entry:
    if not is_url(entry.location):
        check_in_place(entry.location)
        return entry
    assert setup.hadoop
    folder.mkdir(parents=True)
    target = folder / os.path.basename(entry.location.rstrip("/"))
    try:
        fetch(hadoop_here(setup.hadoop), entry.location, target)
    except (BadInput, FleetError):
        raise
    except Exception:
        hadoop_here.cache_clear()  # its JVM may have died, and Spark keeps this process for the next attempt
        raise
    return entry._replace(location=str(target))


def renamer(entries: Sequence[Entry]) -> Callable[[str], str]:
    """Puts the user's names into a message, in place of those that the converter was given."""
    names = sorted(((os.fsencode(entry.location).decode(errors="replace"), entry.shown) for entry in entries),
                   key=lambda pair: -len(pair[0]))

    def rename(text: str) -> str:
        for location, shown in names:
            text = text.replace(location, shown)
        return text
    return rename


def answer_of(unit: Unit, printed: dict[str, Any], folder: Path) -> Answer:
    rename = renamer(unit.entries)

    def warnings_of(item: dict[str, Any]) -> dict[str, int]:
        return {rename(warning["text"]): warning["count"] for warning in item.get("warnings", [])}

    outcomes = []
    for item in printed["inputs"]:
        item.update(path=rename(item["path"]), warnings=warnings_of(item), error=rename(item.get("error", "")) or None,
                    companions=[*map(rename, item.get("companions", []))], columns=tuple(item.get("columns", [])))
        outcomes.append(Outcome(**item, folder=unit.entries[0].folder))
    symbols = [SymbolFile(rename(item["name"]), item["identity"], item["file"],
                          (folder / str(item["file"])).stat().st_size) for item in printed["symbols"]]
    return Answer(unit.number, outcomes, warnings_of(printed), symbols)


def failure_of(unit: Unit, cause: object, is_read_error: bool = False) -> Answer:
    return Answer(unit.number, [Outcome(entry.shown, error=f"{entry.shown}: {cause}", is_read_error=is_read_error,
                                        folder=entry.folder) for entry in unit.entries], {}, [])


def read_error_of(setup: Setup, entry: Entry) -> BadInput | None:
    """Why a file that is still listed cannot be read by itself, as with a lost block."""
    storage: Storage = hadoop_here(setup.hadoop) if setup.hadoop and is_url(entry.location) else LocalStorage()
    try:
        found = storage.status(entry.location)
        parts = list(storage.children(entry.location)) if found.is_folder else [found]
    except BadInput:  # its mount may be gone
        return None
    try:
        for part in parts:
            if part.is_file:
                storage.check_content(part.location)
    except BadInput as cause:
        return cause
    return None


def blame(setup: Setup, unit: Unit, error: Exception, scratch: Path) -> Answer:
    """
    An error may pass or be this machine's, so it fails the attempt. Only after the last is the input tried by itself.
    That is not done for a copy on this machine's disk, or for inputs that were read well before they were regrouped.
    """
    entry = unit.entries[0]
    if is_last_attempt(setup) and len(unit.entries) == 1 and not Path(entry.location).is_relative_to(scratch):
        if cause := read_error_of(setup, entry):
            return failure_of(unit, cause, is_read_error=True)
    raise FleetError(f"while reading {entry.shown}: {renamer(unit.entries)(str(error))}") from None


def rows_of(answer: Answer, folder: Path, sent_symbols: set[tuple[str, str]]) -> Iterator[Row]:
    """Many archives bring the same binary, which is kept once for each task."""
    symbols = []
    for file in answer.symbols:
        identity = file.identity, os.path.basename(file.name)
        if identity in sent_symbols:
            (folder / str(file.file)).unlink()
        else:
            sent_symbols.add(identity)
            symbols.append(file)
    yield answer._replace(symbols=symbols)
    for number in [*(outcome.file for outcome in answer.outcomes), *(file.file for file in symbols)]:
        if number is not None:
            yield from chunks.take_file(folder / str(number), (answer.unit, number))


def read_units(setup: Setup, steps: Steps, units: Sequence[Unit], folder: Path) -> Iterator[Answer]:
    """An input that crashes the converter is bad if it does so again, as the first of a new process."""
    done, suspect = 0, None
    while done < len(units):
        try:
            for printed in steps.read(folder, (unit.entries for unit in units[done:])):
                yield answer_of(units[done], printed, folder)
                done += 1
        except FleetError as error:
            unit = units[min(done, len(units) - 1)]
            if not isinstance(error, Crash) or error.signal not in OWN_SIGNALS:
                yield blame(setup, unit, error, folder)
                done += 1
            elif suspect == done:
                yield failure_of(unit, f"{error} twice while reading it")
                done += 1
            else:
                suspect = done


def read_batch(setup: Setup, steps: Steps, batch: Sequence[Unit], scratch: Path) -> Iterator[Answer]:
    units = []
    for unit in batch:
        try:
            units.append(Unit(unit.number, tuple(bring_here(setup, entry, scratch / "in" / f"{unit.number}-{index}")
                                                 for index, entry in enumerate(unit.entries))))
        except BadInput as cause:
            yield failure_of(unit, cause)
        except (FleetError, OSError) as error:
            yield blame(setup, unit, error, scratch)
    for unit, answer in zip(units, read_units(setup, steps, units, scratch), strict=True):
        if any(outcome.error for outcome in answer.outcomes):
            with contextlib.suppress(BadInput):  # raises if the cause was a mount that went away meanwhile
                check_in_place(unit.entries[0].location)
        yield answer
    shutil.rmtree(scratch / "in", ignore_errors=True)


def read_tasks(setup: Setup, tasks: Iterable[Task]) -> Iterator[Row]:
    sent_symbols: set[tuple[str, str]] = set()
    with scratch_folder() as scratch:
        steps = steps_here(setup, scratch)
        for task in tasks:
            for batch in batches_of(task):
                for answer in read_batch(setup, steps, batch, scratch):
                    yield from rows_of(answer, scratch, sent_symbols)
