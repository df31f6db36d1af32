"""What the driver and the executors tell each other."""
from dataclasses import dataclass, field
from typing import NamedTuple

DONE, UNREADABLE, USAGE, GATE = range(4)
WEIGHT_ONE = 1_000_000

# A unit's number, and that of a file that reading it gave.
FileKey = tuple[int, int]
# The event of a profile's period, then the type and the unit of each column.
Columns = tuple[str, ...]


class FleetError(Exception):
    """Ends the run, or in a task the attempt. It is no one input's fault."""

    def __init__(self, message: str, status: int = UNREADABLE) -> None:
        super().__init__(message)
        self.status = status


class BadInput(Exception):
    """Trying again would not help. The text is the cause, without the path."""


class Entry(NamedTuple):
    """A file, or a folder that is one recording."""
    shown: str  # as the user would spell it
    location: str  # an absolute path or a URL
    weight: int  # in millionths
    size: int
    folder: int  # tells apart the folders that the user named; 0 if it is from none


class Unit(NamedTuple):
    """Entries that one process must see together. Nearly all units have just one."""
    number: int
    entries: tuple[Entry, ...]


@dataclass
class Outcome:
    """What became of one input. An archive has one for each member."""
    path: str
    warnings: dict[str, int] = field(default_factory=dict)
    error: str | None = None
    is_read_error: bool = False  # the storage did not give its bytes
    skipped: str | None = None
    is_lost: bool = False  # it was skipped, but may have been meant as a recording
    format: str | None = None
    damaged: bool = False
    companions: list[str] = field(default_factory=list)  # the other files of a split recording
    weight: int = 0  # in millionths; 0 if it never came to be read
    folder: int = 0
    is_known: bool = False  # its first bytes are those of a format that is read
    is_text: bool = False

    file: int | None = None  # its partial profile
    samples_read: int = 0
    samples: int = 0  # that were selected
    columns: Columns = ()

    # Inputs with one name and fingerprint may be copies, if they are packed differently.
    plain_name: str = ""
    fingerprint: str | None = None
    packing: int = 0
    # Inputs with one clock are parts of one recording, if their times overlap.
    clock: str | None = None
    start: int = 0
    end: int = 0

    @property
    def is_used(self) -> bool:
        return self.file is not None and not self.error and not self.skipped

    @property
    def has_failed(self) -> bool:
        return bool(self.error) or self.is_lost


class SymbolFile(NamedTuple):
    """One that came inside an input."""
    name: str
    identity: str
    file: int
    size: int


class Answer(NamedTuple):
    """What reading a unit gave. The chunks of its files follow it."""
    unit: int
    outcomes: list[Outcome]
    warnings: dict[str, int]
    symbols: list[SymbolFile]


class Chunk(NamedTuple):
    key: FileKey
    offset: int
    data: bytes


Row = Answer | Chunk
