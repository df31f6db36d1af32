"""All that the driver knows of each input. It lies in a database on the disk, so that memory does not grow with it."""
import os
import pickle
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from .model import Answer, Columns, Entry, FileKey, Outcome, SymbolFile, Unit
from .storage import is_url, plain

SCHEMA = """
    PRAGMA journal_mode = OFF;
    PRAGMA synchronous = OFF;
    CREATE TABLE entries (unit INTEGER PRIMARY KEY, real, is_linked, parent, size, entry);
    CREATE TABLE outcomes (unit, folder, is_text, is_other, columns, copy_key, packing, clock, start, end, outcome);
    CREATE INDEX outcomes_of_unit ON outcomes (unit);
    CREATE TABLE warnings (unit, text, count);
    CREATE INDEX warnings_of_unit ON warnings (unit);
    CREATE TABLE symbols (identity, base_name, unit, symbols, UNIQUE (identity, base_name));
"""
NO_UNIT = 0


class Ledger:
    def __init__(self, path: Path) -> None:
        self.db = sqlite3.connect(path)
        self.db.executescript(SCHEMA)
        self.entry_count = 0

    def close(self) -> None:
        self.db.close()

    def warn(self, text: str, count: int = 1, unit: int = NO_UNIT) -> None:
        self.db.execute("INSERT INTO warnings VALUES (?, ?, ?)", (unit, os.fsencode(text), count))

    def warnings(self) -> Iterator[tuple[str, int]]:
        """In order of their first time."""
        for text, count in self.db.execute("SELECT text, sum(count) FROM warnings GROUP BY text ORDER BY min(rowid)"):
            yield os.fsdecode(text), count

    def add_entry(self, entry: Entry, real: str, is_linked: bool) -> None:
        """`real` is its location with no link in it; `is_linked` says that a link in a folder led to it."""
        self.entry_count += 1
        parent = None if is_url(entry.location) else os.fsencode(os.path.dirname(plain(entry.shown)) or ".")
        self.db.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?)",
                        (self.entry_count, os.fsencode(real), is_linked, parent, entry.size, pickle.dumps(entry)))

    def drop_repeating_links(self) -> None:
        """A link such as `latest` usually leads to a recording that is an input anyway."""
        self.db.execute("CREATE INDEX entries_of_file ON entries (real)")
        repeating = """FROM entries AS link WHERE is_linked AND EXISTS
            (SELECT 1 FROM entries WHERE real = link.real AND (NOT is_linked OR unit < link.unit))"""
        for entry, in self.db.execute(f"SELECT entry {repeating}"):
            self.warn(f"{pickle.loads(entry).shown}: skipped, as it is a link to another input")
        self.db.execute(f"DELETE {repeating}")

    def units(self) -> Iterator[Unit]:
        for number, entry in self.db.execute("SELECT unit, entry FROM entries ORDER BY unit"):
            yield Unit(number, (pickle.loads(entry),))

    def entry(self, unit: int) -> Entry:
        found: Entry = pickle.loads(self.db.execute("SELECT entry FROM entries WHERE unit = ?", (unit,)).fetchone()[0])
        return found

    def local_folders(self) -> Iterator[str]:
        for parent, in self.db.execute("SELECT parent FROM entries WHERE parent NOT NULL GROUP BY parent "
                                       "ORDER BY min(unit)"):
            yield os.fsdecode(parent)

    def has_urls(self) -> bool:
        return bool(self.db.execute("SELECT 1 FROM entries WHERE parent IS NULL").fetchone())

    def add_outcome(self, unit: int, outcome: Outcome) -> None:
        may_be_copy = outcome.folder and outcome.fingerprint
        # Times are unsigned, so they may not fit SQLite's integers.
        self.db.execute("INSERT INTO outcomes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (
            unit, outcome.folder, outcome.is_text, outcome.is_known and not outcome.is_text,
            os.fsencode("\0".join(outcome.columns)) if outcome.is_used else None,
            f"{outcome.folder} {outcome.fingerprint} {outcome.plain_name}" if may_be_copy else None, outcome.packing,
            outcome.clock, f"{outcome.start:020}", f"{outcome.end:020}", pickle.dumps(outcome)))

    def add_unread(self, outcome: Outcome) -> None:
        if outcome.skipped:
            self.warn(f"{outcome.path}: skipped, as it is {outcome.skipped}")
        self.add_outcome(NO_UNIT, outcome)

    def add_answer(self, answer: Answer) -> None:
        for text, count in answer.warnings.items():
            self.warn(text, count, answer.unit)
        for outcome in answer.outcomes:
            self.add_outcome(answer.unit, outcome)
        self.db.executemany("INSERT OR IGNORE INTO symbols VALUES (?, ?, ?, ?)", (
            (file.identity, os.path.basename(file.name), answer.unit, pickle.dumps(file)) for file in answer.symbols))

    def forget(self, unit: int) -> None:
        """Its symbol files stay, since they are still where they were."""
        self.db.execute("DELETE FROM outcomes WHERE unit = ?", (unit,))
        self.db.execute("DELETE FROM warnings WHERE unit = ?", (unit,))

    def outcomes(self) -> Iterator[tuple[int, Outcome]]:
        """In the order in which they are merged."""
        for unit, outcome in self.db.execute("SELECT unit, outcome FROM outcomes ORDER BY unit, rowid"):
            yield unit, pickle.loads(outcome)

    def symbol_files(self) -> dict[FileKey, SymbolFile]:
        """One of each."""
        rows = self.db.execute("SELECT unit, symbols FROM symbols ORDER BY rowid")
        return {(unit, file.file): file for unit, file in ((unit, pickle.loads(file)) for unit, file in rows)}

    def folders_with_text_and_more(self) -> frozenset[int]:
        return frozenset(folder for folder, in self.db.execute(
            "SELECT folder FROM outcomes WHERE folder GROUP BY folder HAVING max(is_text) AND max(is_other)"))

    def count_columns(self) -> dict[Columns, int]:
        """The commonest first, not counting text that a folder's other files displace."""
        return {tuple(os.fsdecode(columns).split("\0")): count for columns, count in self.db.execute("""
            SELECT columns, count(*) FROM outcomes WHERE columns NOT NULL
            AND NOT (is_text AND folder IN (SELECT folder FROM outcomes WHERE folder AND is_other))
            GROUP BY columns ORDER BY count(*) DESC, min(unit)""")}

    def related_units(self) -> Iterator[tuple[int, int]]:
        """Pairs that may hold copies of one input, or parts of one recording."""
        yield from self.db.execute("""
            SELECT first, unit FROM outcomes JOIN
            (SELECT copy_key, min(unit) AS first FROM outcomes GROUP BY copy_key HAVING count(DISTINCT packing) > 1)
            USING (copy_key)""")
        first, first_clock, last_end = NO_UNIT, None, ""
        for unit, clock, start, end in self.db.execute(
                "SELECT unit, clock, start, end FROM outcomes WHERE clock NOT NULL ORDER BY clock, start, unit"):
            if clock == first_clock and start <= last_end:
                yield first, unit
                last_end = max(last_end, end)
            else:
                first, first_clock, last_end = unit, clock, end
