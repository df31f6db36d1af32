"""The command line. pprof-fixup parses it, by the converters' own table of options."""
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from .model import USAGE, FleetError
from .steps import Option, words_file

# The steps get all other options as they were given.
OWN_OPTIONS = {"output", "report", "weight", "master", "conf", "min-inputs"}


@dataclass(frozen=True)
class Request:
    program: Path
    is_static: bool
    inputs: list[tuple[str, int]]  # with their weights, in millionths
    given: list[Option]
    min_inputs: Decimal  # exact, so that a share that just meets it passes

    def all(self, name: str) -> list[str]:
        return [option.argument for option in self.given if option.name == name]

    def last(self, name: str) -> str | None:
        return next(reversed(self.all(name)), None)

    def has(self, name: str) -> bool:
        return bool(self.all(name))

    @property
    def output(self) -> str:
        return self.last("output") or "-"

    @property
    def step_options(self) -> list[Option]:
        return [option for option in self.given if option.name not in OWN_OPTIONS]


def parse(program: Path, arguments: Sequence[str], scratch: Path) -> Request:
    """Ends the process after --help and --version, and after the converters' own errors of usage."""
    plan = scratch / "plan"
    with words_file([plan]) as given:
        status = subprocess.call([program, "--fleet-step", "plan", *arguments], stdin=given)
    if status or not plan.exists():
        raise SystemExit(status)
    words = iter(os.fsdecode(plan.read_bytes()).split("\0")[:-1])
    is_static, min_inputs = next(words) == "1", Decimal(repr(float(next(words))))
    inputs = [(next(words), int(next(words))) for _ in range(int(next(words)))]
    if any(path == "-" for path, _ in inputs):
        raise FleetError("standard input would have to pass through the driver; name a file that the executors see",
                         USAGE)
    return Request(program, is_static, inputs, [Option(*three) for three in zip(words, words, words)], min_inputs)
