"""Starts Spark, and ships to its executors what the tasks need."""
import contextlib
import functools
import glob
import importlib.util
import locale
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .executor import PROGRAM, HadoopSetup, Setup, ShippedFile
from .model import FleetError
from .request import Request
from .storage import HadoopStorage, LocalStorage, Storage, is_url, plain

# Spark's plain `local[*]` would not retry a task.
DEFAULT_MASTER = "local[*,4]"
# Those that say where binaries are. Tokens and the like stay on the driver.
FORWARDED_VARIABLES = ["DEBUGINFOD_URLS", "PPROF_BINARY_PATH", "_NT_SYMBOL_PATH", "_NT_ALT_SYMBOL_PATH"]
# Left to itself, PySpark takes hundreds of rows at once after a run of small ones, and they may all be whole chunks.
BATCH_ROWS = 8
CONDA_ADVICE = "`micromamba create -n spark -c conda-forge pyspark=4.1 openjdk=21`"


def require_spark() -> None:
    """Takes the pyspark of this Python, or else that of SPARK_HOME."""
    home = os.environ.get("SPARK_HOME")
    if home and not importlib.util.find_spec("pyspark"):
        sys.path += [os.path.join(home, "python"), *glob.glob(os.path.join(glob.escape(home), "python/lib/py4j*.zip"))]
    if not importlib.util.find_spec("pyspark"):
        raise FleetError(f"{sys.executable} has no pyspark; get it with `pip install pyspark` in a virtual environment "
                         f"or with {CONDA_ADVICE}, and activate that; or set SPARK_HOME to your cluster's Spark")
    java_home = os.environ.get("JAVA_HOME")
    if not shutil.which(os.path.join(java_home, "bin", "java") if java_home else "java"):
        raise FleetError(f"Spark needs Java, and there is none {'in JAVA_HOME' if java_home else 'on PATH'}; install "
                         f"it with `apt install default-jre-headless`, or get both with {CONDA_ADVICE}")


def check_locale() -> None:
    """A JVM that cannot spell one of these fails obscurely, or leaves PySpark waiting forever."""
    for folder in tempfile.gettempdir(), os.getcwd():
        if not folder.isascii() and locale.nl_langinfo(locale.CODESET) != "UTF-8":
            raise FleetError(f"Java cannot name {folder} in this locale; set LC_ALL=C.UTF-8")


def master_of(request: Request) -> str:
    return request.last("master") or properties_of(request).get("spark.master") or DEFAULT_MASTER


def is_one_machine(request: Request) -> bool:
    return master_of(request).startswith("local")


def properties_of(request: Request) -> dict[str, str]:
    return {key: value for key, _, value in (given.partition("=") for given in request.all("conf"))}


@contextlib.contextmanager
def output_diverted(log: Path | None) -> Iterator[None]:
    """A process that starts meanwhile keeps off standard output, and with `log` off standard error too."""
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    if log:
        with log.open("wb") as file:
            os.dup2(file.fileno(), 2)
    os.dup2(2, 1)
    try:
        yield
    finally:
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)


def explain(error: Exception) -> str:
    """The one line of Spark's traces that a user needs."""
    text = str(error)
    ours = re.findall(r"topprof_fleet\.\w+\.\w+: (.*)", text)
    if ours:
        return f"Spark gave up on a task: {ours[-1]}"
    causes = re.findall(r"^(?:: )?([\w.]+(?:Error|Exception): .*)", text, re.M)
    return f"Spark failed: {'; '.join(dict.fromkeys(causes[:2])) or text.strip()}; -v shows its log"


class Cluster:
    def __init__(self, request: Request, scratch: Path) -> None:
        from pyspark import SparkConf, SparkContext
        self.request, self.scratch = request, scratch
        properties = {"spark.app.name": "topprof-fleet", "spark.driver.maxResultSize": "0"}
        if is_one_machine(request):
            os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
            properties["spark.ui.enabled"] = "false"
        properties |= {**properties_of(request), "spark.master": master_of(request)}
        log = None if request.has("verbose") else scratch / "spark.log"
        try:
            with output_diverted(log):
                self.spark: Any = SparkContext(conf=SparkConf().setAll([*properties.items()]), batchSize=BATCH_ROWS)
        except Exception as error:
            logged = log.read_text(errors="replace").splitlines() if log else []
            cause = next((line for line in logged if re.search("Error|Exception", line)), None)
            raise FleetError(f"Spark did not start: {cause}; -v shows its log" if cause else explain(error)) from error

    @functools.cached_property
    def hadoop(self) -> HadoopStorage:
        """PySpark has no public way to the file systems as Spark has configured them."""
        return HadoopStorage(self.spark._gateway, self.spark._jsc.hadoopConfiguration())

    def close(self) -> None:
        self.spark.stop()

    def storage_of(self, path: str) -> Storage:
        return self.hadoop if is_url(plain(path)) else LocalStorage()

    def ship_copy(self, source: str | Path, name: str) -> None:
        """A copy has a name that is safe in a URL, and Spark may change its mode."""
        self.spark.addFile(str(shutil.copy(source, self.scratch / name)))

    def hadoop_setup(self) -> HadoopSetup:
        text = self.hadoop.jvm.java.io.StringWriter()
        self.hadoop.configuration.writeXml(text)
        return HadoopSetup(text.toString(), self.spark.getConf().get("spark.executor.extraClassPath", ""))

    def task_attempts(self) -> int:
        """A local master ignores the property."""
        if local := re.fullmatch(r"local(?:\[[^,]+(?:,\s*([0-9]+))?\])?", master_of(self.request)):
            return int(local[1] or 1)
        return int(self.spark.getConf().get("spark.task.maxFailures", "4"))

    def ship(self, own_archive: Path, has_urls: bool) -> Setup:
        self.spark.addPyFile(str(shutil.copy(own_archive, self.scratch / "topprof_fleet.zip")))
        self.ship_copy(self.request.program, PROGRAM)
        options = self.request.step_options
        files = {}
        for number, path in enumerate(dict.fromkeys(option.argument for option in options if option.kind == "FILE")):
            found = os.stat(path)
            files[path] = ShippedFile(f"topprof-file-{number}", found.st_size, found.st_mtime_ns)
            self.ship_copy(path, files[path].name)
        environment = {name: os.environ[name] for name in FORWARDED_VARIABLES if name in os.environ}
        return Setup(options, files, os.getcwd(), environment, self.request.is_static, self.task_attempts(),
                     self.hadoop_setup() if has_urls else None)
