"""What a task finds on its executor: the shipped files, a folder of its own, and Hadoop's file systems."""
import contextlib
import functools
import glob
import os
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .model import FleetError
from .steps import Option, Steps
from .storage import HadoopStorage

PROGRAM = "topprof-pprof-fixup"


@dataclass(frozen=True)
class ShippedFile:
    """The argument of an option such as --binary."""
    name: str  # among Spark's files
    size: int
    modified: int


@dataclass(frozen=True)
class HadoopSetup:
    configuration: str  # the driver's, as XML
    extra_class_path: str


@dataclass(frozen=True)
class Setup:
    """Travels with each task."""
    options: list[Option]
    files: dict[str, ShippedFile]
    driver_folder: str
    environment: dict[str, str]  # for the variables that the executor lacks
    is_static: bool
    attempts: int  # that Spark makes at a task
    hadoop: HadoopSetup | None  # if any input has a URL


def shipped_path(name: str) -> str:
    from pyspark import SparkFiles
    return os.path.abspath(str(SparkFiles.get(name)))


def is_last_attempt(setup: Setup) -> bool:
    from pyspark import TaskContext
    return int(TaskContext.get().attemptNumber()) + 1 >= setup.attempts


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """On a disk that Spark was given, and cleans up after an executor that dies."""
    disks = os.environ.get("SPARK_LOCAL_DIRS", "").split(",")
    with tempfile.TemporaryDirectory(prefix="topprof-", dir=disks[os.getpid() % len(disks)] or None) as folder:
        yield Path(folder).absolute()


def path_here(setup: Setup, path: str, scratch: Path) -> str:
    """The file itself if this machine has it, as debug files may lie beside it; or else the copy, under its name."""
    shipped, original = setup.files[path], os.path.join(setup.driver_folder, path)
    with contextlib.suppress(OSError):
        found = os.stat(original)
        if (found.st_size, found.st_mtime_ns) == (shipped.size, shipped.modified):
            return path if os.path.isdir(setup.driver_folder) else original
    link = scratch / shipped.name / os.path.normpath(original).lstrip("/")
    if not link.exists():
        link.parent.mkdir(parents=True)
        link.symlink_to(shipped_path(shipped.name))
    return str(link)


@functools.lru_cache(maxsize=1)  # only success is remembered
def check_program(program: str, is_static: bool) -> None:
    try:
        done = subprocess.run([program, "--version"], capture_output=True, text=True, errors="replace")
        problem = (done.stderr.strip() or f"status {done.returncode}") if done.returncode else None
    except OSError as error:
        problem = error.strerror
    if problem:
        remedy = ("the executors must run Linux on the driver's architecture" if is_static else
                  "it is not static, so install the driver's libraries there, or use topprof's static package")
        raise FleetError(f"pprof-fixup does not start on {os.uname().nodename} ({problem}); {remedy}")


def steps_here(setup: Setup, scratch: Path) -> Steps:
    from pyspark import TaskContext
    program = shipped_path(PROGRAM)
    check_program(program, setup.is_static)
    options = [option._replace(argument=path_here(setup, option.argument, scratch)) if option.kind == "FILE" else option
               for option in setup.options]
    # The user's --jobs comes later, and so wins.
    return Steps(program, [f"--jobs={TaskContext.get().cpus()}", *map(str, options)],
                 setup.driver_folder if os.path.isdir(setup.driver_folder) else str(scratch),
                 {**setup.environment, **os.environ, "TMPDIR": str(scratch)})


def class_path(extra: str) -> list[str]:
    """Spark's own jars, those that it fetched for this job, and what the cluster adds."""
    folders = [os.path.join(os.environ.get("SPARK_HOME", ""), "jars"), "__spark_libs__", shipped_path(""), "."]
    added = [extra, os.environ.get("SPARK_DIST_CLASSPATH", ""), os.environ.get("CLASSPATH", "")]
    jars = [jar for folder in folders for jar in sorted(glob.glob(os.path.join(glob.escape(folder), "*.jar")))]
    return [os.path.abspath(jar) for jar in jars] + [entry for entry in added if entry]


@functools.lru_cache(maxsize=1)
def hadoop_here(setup: HadoopSetup) -> HadoopStorage:
    """A task's Python cannot call into the executor's JVM, so it starts a small one, which ends when it does."""
    from py4j.java_gateway import GatewayParameters, JavaGateway, launch_gateway
    entries = class_path(setup.extra_class_path)
    py4j_jar = next((entry for entry in entries if os.path.basename(entry).startswith("py4j")), "")
    java = os.path.join(os.environ["JAVA_HOME"], "bin", "java") if os.environ.get("JAVA_HOME") else "java"
    port, token = launch_gateway(jarpath=py4j_jar, classpath=os.pathsep.join(entries), java_path=java,
                                 javaopts=["-Xmx256m", "-XX:+UseSerialGC"], die_on_exit=True, enable_auth=True)
    gateway = JavaGateway(gateway_parameters=GatewayParameters(port=port, auth_token=token))
    configuration = gateway.jvm.org.apache.hadoop.conf.Configuration()
    configuration.addResource(gateway.jvm.java.io.ByteArrayInputStream(setup.configuration.encode()))
    return HadoopStorage(gateway, configuration)
