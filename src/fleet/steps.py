"""Runs the steps of src/cli/fleet_steps.c. Each takes the user's options, and further words on standard input."""
import json
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

from .model import BadInput, Columns, Entry, FleetError

Word = str | int | Path
ERROR_PREFIX = "topprof-fleet: error: "


class Option(NamedTuple):
    name: str
    kind: str  # the argument's name in the help, such as FILE; "" for a flag
    argument: str

    def __str__(self) -> str:
        return f"--{self.name}={self.argument}" if self.kind else f"--{self.name}"


class Partial(NamedTuple):
    path: Path
    input_name: str = ""  # if it is one input, which is not weighed yet
    weight: int = 0


class Totals(NamedTuple):
    """Of the whole run."""
    inputs: int = 0
    sum_of_weights: int = 0


class Crash(FleetError):
    def __init__(self, number: int) -> None:
        super().__init__(f"pprof-fixup was ended by signal {number}")
        self.signal = number


def words_file(*parts: Iterable[Word]) -> IO[bytes]:
    file = tempfile.TemporaryFile()
    for part in parts:
        file.writelines(os.fsencode(str(word)) + b"\0" for word in part)
    file.seek(0)
    return file


def split_words(output: IO[bytes]) -> Iterator[str]:
    rest = b""
    while block := output.read(1 << 16):
        *words, rest = (rest + block).split(b"\0")
        yield from map(os.fsdecode, words)


def merge_words(totals: Totals, partials: Sequence[Partial]) -> Iterator[Word]:
    yield from (totals.inputs, totals.sum_of_weights, len(partials))
    for partial in partials:
        yield from (str(partial.path), partial.input_name, str(partial.weight))


def check_status(status: int, errors: IO[bytes]) -> None:
    if status < 0:
        raise Crash(-status)
    if status:
        errors.seek(0)
        raise FleetError(errors.read().decode(errors="replace").strip().removeprefix(ERROR_PREFIX), status)


@dataclass(frozen=True)
class Steps:
    """The user's descriptors stay open where a path such as /dev/fd/63 may name one."""
    program: str
    options: Sequence[str]
    folder: str | None = None
    environment: Mapping[str, str] | None = None

    def command(self, step: str) -> list[str]:
        return [self.program, "--fleet-step", step, *self.options]

    def run(self, step: str, *words: Iterable[Word]) -> Iterator[str]:
        """Gives the words that the step printed."""
        with words_file(*words) as given, tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            check_status(subprocess.call(self.command(step), stdin=given, stdout=output, stderr=errors,
                                         cwd=self.folder, env=self.environment, close_fds=False), errors)
            output.seek(0)
            yield from split_words(output)

    def list_paths(self, path: str) -> Iterator[str]:
        try:
            yield from self.run("list", [path])
        except Crash:
            raise
        except FleetError as error:
            raise BadInput(str(error).removeprefix(f"{path}: ")) from error

    def read(self, folder: Path, units: Iterable[Sequence[Entry]]) -> Iterator[dict[str, Any]]:
        """Gives an answer for each unit as soon as its files are in `folder`."""
        words: list[Word] = [folder]
        for entries in units:
            words.append(len(entries))
            for entry in entries:
                words += [entry.location, entry.weight, int(entry.folder > 0)]
        with words_file(words) as given, tempfile.TemporaryFile() as errors:
            with subprocess.Popen(self.command("read"), stdin=given, stdout=subprocess.PIPE, stderr=errors,
                                  cwd=self.folder, env=self.environment) as process:
                assert process.stdout
                yield from (json.loads(line) for line in process.stdout if line.endswith(b"\n"))
            check_status(process.returncode, errors)

    def match(self, kinds: Iterable[Columns]) -> list[str]:
        """For each, why it cannot be merged with those before it that can; or ""."""
        return list(self.run("match", *([str(len(columns) // 2), *columns] for columns in kinds)))

    def merge(self, totals: Totals, partials: Sequence[Partial], output: Path) -> None:
        list(self.run("merge", [output], merge_words(totals, partials)))

    def finish(self, totals: Totals, partials: Sequence[Partial], failure: FleetError | None,
               symbol_archive: Path | None, input_folders: Iterable[str]) -> int:
        """Prints the summary or the error, as a converter does, and returns its status."""
        verdict: list[Word] = [failure.status, str(failure)] if failure else [0, ""]
        with words_file(merge_words(totals, partials), verdict, [symbol_archive or ""], input_folders) as given:
            status = subprocess.call(self.command("finish"), stdin=given)
        if status < 0:
            raise Crash(-status)
        return status

    def publish(self, source: Path, path: str) -> None:
        """As the converters write their output, so "-" is standard output."""
        with words_file([source, path]) as given, tempfile.TemporaryFile() as errors:
            check_status(subprocess.call(self.command("publish"), stdin=given, stderr=errors, close_fds=False), errors)
