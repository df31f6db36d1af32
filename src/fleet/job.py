"""The stages that run on Spark, from the list of inputs to one partial profile."""
import operator
import pickle
import re
import tarfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from . import chunks
from .cluster import Cluster
from .decisions import Census, Decisions, refuse_odd_columns, regroup
from .executor import Setup
from .ledger import Ledger
from .merging import FAN_IN, gather, merge_inputs, merge_merged
from .model import Answer, Chunk, FileKey, FleetError, Row, Unit
from .reading import Task, read_tasks
from .steps import Partial, Steps

# Work is reckoned in bytes of input. A task should outlast Spark's overhead, and be cheap to repeat.
COST_OF_AN_INPUT, TASK_COST, TASKS_PER_CORE, MAX_TASKS = 1 << 20, 1 << 30, 2, 20_000
# The driver holds this much at a time.
ANSWERS_AT_ONCE, SYMBOL_BYTES_AT_ONCE = 1000, 64 << 20


def cost_of(unit: Unit) -> int:
    return sum(COST_OF_AN_INPUT + entry.size for entry in unit.entries)


def write_manifest(path: Path, units: Iterable[Unit], total_cost: int, cores: int) -> list[Task]:
    """The list goes to the executors as a file, as Spark's driver would keep a parallelized one in memory."""
    target = max(min(TASK_COST, total_cost / (TASKS_PER_CORE * cores)), total_cost / MAX_TASKS)
    tasks: list[Task] = []
    cost = 0
    with path.open("wb") as manifest:
        for unit in units:
            if not tasks or cost >= target:
                tasks.append(Task(path.name, manifest.tell(), 0))
                cost = 0
            pickle.dump(unit, manifest)
            tasks[-1] = tasks[-1]._replace(units=tasks[-1].units + 1)
            cost += cost_of(unit)
    return tasks


def waves_of(tasks: list[Task]) -> Iterator[list[int]]:
    wave: list[int] = []
    units = 0
    for index, task in enumerate(tasks):
        wave.append(index)
        units += task.units
        if units >= ANSWERS_AT_ONCE or index == len(tasks) - 1:
            yield wave
            wave, units = [], 0


def answers_in(rows: Iterable[Row]) -> Iterator[Answer]:
    return (row for row in rows if isinstance(row, Answer))


def chunks_of(keys: frozenset[FileKey], rows: Iterable[Row]) -> Iterator[tuple[int, Chunk]]:
    """With numbers that spread them evenly."""
    return ((sum(row.key) + row.offset // chunks.CHUNK_SIZE, row) for row in rows
            if isinstance(row, Chunk) and row.key in keys)


class SymbolArchive(NamedTuple):
    """One copy of each symbol file that came inside an input."""
    path: Path
    names: list[str]  # that they had there

    def member(self, number: int) -> str:
        parts = (part for part in re.split(r"[/\\]", self.names[number]) if part not in ("", ".", ".."))
        return "/".join([str(number), *parts])

    def restore_names(self, text: str) -> str:
        for number in map(int, set(re.findall(rf"{re.escape(str(self.path))}/([0-9]+)/", text))):
            text = text.replace(f"{self.path}/{self.member(number)}", self.names[number])
        return text


class Job:
    def __init__(self, cluster: Cluster, setup: Setup, ledger: Ledger) -> None:
        self.spark, self.scratch, self.setup, self.ledger = cluster.spark, cluster.scratch, setup, ledger
        self.rows: Any = None  # what reading gave, as an RDD

    def read_units(self, name: str, units: Iterable[Unit], total_cost: int) -> Any:
        from pyspark import StorageLevel
        tasks = write_manifest(self.scratch / name, units, total_cost, self.spark.defaultParallelism)
        self.spark.addFile(str(self.scratch / name))
        rows = self.spark.parallelize(tasks, len(tasks)).mapPartitions(partial(read_tasks, self.setup))
        rows.persist(StorageLevel.DISK_ONLY)
        waves = list(waves_of(tasks))
        if len(waves) > 1:  # one wave at a time would leave most of the cluster idle
            rows.count()
        for wave in waves:
            for answer in self.spark.runJob(rows, answers_in, wave):
                self.ledger.add_answer(answer)
        return rows

    def read(self, decisions: Decisions, steps: Steps) -> Decisions:
        total_cost = sum(map(cost_of, self.ledger.units()))
        if not total_cost:
            return decisions
        self.rows = self.read_units("topprof-inputs", self.ledger.units(), total_cost)
        units, regrouped = regroup(self.ledger)
        if units:
            for number in regrouped:
                self.ledger.forget(number)
            self.rows = self.rows.union(self.read_units("topprof-regrouped", units, sum(map(cost_of, units))))
        return replace(decisions, regrouped=regrouped, folders_without_text=self.ledger.folders_with_text_and_more(),
                       refusals=refuse_odd_columns(self.ledger, steps))

    def merge(self, decisions: Decisions, census: Census) -> list[Partial]:
        level = self.rows.mapPartitionsWithIndex(partial(merge_inputs, self.setup, decisions, census.totals))
        while (tasks := level.getNumPartitions()) > 1:
            level = level.partitionBy(-(-tasks // FAN_IN), operator.index)
            level = level.mapPartitionsWithIndex(partial(merge_merged, self.setup, census.totals))
        partials, receipt = gather(level.toLocalIterator(), self.scratch)
        if receipt != census.receipt:
            raise FleetError("an input changed while the run went on, so the report would not match the profile")
        return partials

    def fetch_symbols(self) -> SymbolArchive | None:
        files = self.ledger.symbol_files()
        if not files:
            return None
        folder = self.scratch / "symbols"
        archive = SymbolArchive(self.scratch / "symbols-from-inputs", [file.name for file in files.values()])
        folder.mkdir()
        parts = 1 + sum(file.size for file in files.values()) // SYMBOL_BYTES_AT_ONCE
        wanted = self.rows.mapPartitions(partial(chunks_of, frozenset(files)))
        for _, chunk in wanted.partitionBy(parts, operator.index).toLocalIterator():
            chunks.store(folder, chunk)
        with tarfile.open(archive.path, "w") as tar:
            for number, key in enumerate(files):
                path = chunks.path_of(folder, key)
                tar.add(path, archive.member(number))
                path.unlink()
        return archive
