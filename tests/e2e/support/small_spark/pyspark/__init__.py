"""
The few calls of PySpark that topprof-fleet makes, in one process, so that its logic is tested in seconds. tests/fleet
runs it on the real one. This one takes the liberties that Spark may: it tries a failed task four times, and reverses
the rows of a shuffle. Properties add more:

    test.abandon   each task is first started and given up after two rows, as when its executor dies
    test.forget    nothing is kept of a persisted RDD, as when its executors are lost
    test.command   a shell command to run before each job, with its number in $JOB
"""
import contextlib
import itertools
import os
import pickle
import shutil
import subprocess
import tempfile
import traceback
from types import SimpleNamespace

from py4j.protocol import Py4JError

_FILES = tempfile.TemporaryDirectory(prefix="small-spark-")
StorageLevel = SimpleNamespace(DISK_ONLY="disk")
SparkFiles = SimpleNamespace(get=lambda name: os.path.join(_FILES.name, name))
_TASK = SimpleNamespace(attempt=0, cpus=lambda: 1, attemptNumber=lambda: _TASK.attempt)
TaskContext = SimpleNamespace(get=lambda: _TASK)


def _sent(value):
    return pickle.loads(pickle.dumps(value))


class SparkConf(dict):
    def setAll(self, pairs):
        return SparkConf(pairs)


class RDD:
    def __init__(self, context, count, compute):
        self.context, self.count_of_parts, self.compute, self.kept = context, count, compute, None

    def part(self, index):
        if self.kept is None:
            return self.compute(index)
        if index not in self.kept:
            self.kept[index] = _sent(list(self.compute(index)))
        return iter(self.kept[index])

    def getNumPartitions(self):
        return self.count_of_parts

    def persist(self, level):
        self.kept = None if "test.forget" in self.context.conf else {}

    def mapPartitions(self, function):
        return RDD(self.context, self.count_of_parts, lambda index: _sent(function)(self.part(index)))

    def mapPartitionsWithIndex(self, function):
        return RDD(self.context, self.count_of_parts, lambda index: _sent(function)(index, self.part(index)))

    def union(self, other):
        first = self.count_of_parts
        return RDD(self.context, first + other.count_of_parts,
                   lambda index: self.part(index) if index < first else other.part(index - first))

    def partitionBy(self, count, function):
        rows = list(self.toLocalIterator())[::-1]
        return RDD(self.context, count, lambda index: (row for row in rows if function(row[0]) % count == index))

    def count(self):
        return len(list(self.toLocalIterator()))

    def toLocalIterator(self):
        return iter(self.context.runJob(self, iter, range(self.count_of_parts)))


class SparkContext:
    def __init__(self, conf, batchSize=0):
        self.conf, self.jobs = conf, 0
        self.defaultParallelism = int(conf.get("spark.default.parallelism", 1))

    def getConf(self):
        return self.conf

    def addFile(self, path):
        shutil.copy(path, _FILES.name)

    addPyFile = addFile

    def parallelize(self, items, count):
        assert count == len(items)
        return RDD(self, count, lambda index: iter([_sent(items[index])]))

    def run_task(self, rdd, function, index):
        _TASK.attempt = 0
        if "test.abandon" in self.conf:
            with contextlib.suppress(Exception):
                list(itertools.islice(rdd.compute(index), 2))
        for _TASK.attempt in range(4):
            try:
                return _sent(list(function(rdd.part(index))))
            except Exception:
                trace = traceback.format_exc()
        raise Py4JError(f"Job aborted due to stage failure: {trace}")

    def runJob(self, rdd, function, partitions):
        self.jobs += 1
        if "test.command" in self.conf:
            subprocess.run(self.conf["test.command"], shell=True, env={**os.environ, "JOB": str(self.jobs)})
        return [row for index in partitions for row in self.run_task(rdd, function, index)]

    def stop(self):
        pass
