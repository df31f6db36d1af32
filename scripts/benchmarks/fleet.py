"""A fleet on two cores: how topprof-fleet grows with the number of inputs, and what a gigabyte costs."""
import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Optional, Sequence

from .measure import Command, Setting

CORES = 2
DEMO = Path(__file__).parents[2] / "testdata/demo/demo.c"
SSH_EXAMPLE = Path(__file__).parents[2] / "examples/fleet.sh"
COUNTS = 1000, 10_000, 100_000
COPIES = {"go-compile.data": 8, "cxx.data": 24, "python-dwarf.data": 64}
GIGABYTES_A_DAY, DAY_SECONDS = 10_000, 86_400


@dataclass
class FleetRun:
    seconds: float = 0
    python_bytes: int = 0  # the driver's peaks
    java_bytes: int = 0
    heap_bytes: int = 0  # the most that a collection left
    samples: int = 0


def spark_environment(scratch: Path) -> Optional[dict[str, str]]:
    """With the pyspark that scripts/bench has installed, and a SPARK_HOME for the workers to leave their files in."""
    path = os.pathsep.join([*map(str, Path(os.environ["TOPPROF_CACHE"]).glob("pyspark-*/bin")), os.environ["PATH"]])
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("DEBUGINFOD_", "_NT_"))}
    environment.update(PATH=path, SPARK_SCALA_VERSION="2.13", SPARK_LOCAL_IP="127.0.0.1")
    found = subprocess.run(["python3", "-c", "import pyspark; print(pyspark.__path__[0])"], env=environment,
                           capture_output=True, text=True)
    if found.returncode:
        print("\nThe fleet is left out, as pyspark is missing")
        return None
    home = scratch / "spark-home"
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(found.stdout.strip(), name))
    return {**environment, "SPARK_HOME": str(home)}


def peak_bytes(pid: object) -> int:
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 if found else 0


def run_fleet(setting: Setting, environment: dict[str, str], inputs: Path) -> FleetRun:
    report, log = setting.scratch / "fleet.json", setting.scratch / "gc.log"
    command: Command = [setting.build / "topprof-fleet", "-q", "--master", f"local-cluster[{CORES},1,1024]",
                        f"--conf=spark.driver.extraJavaOptions=-Xlog:gc:file={log}", "--min-inputs=100", "-o",
                        "fleet.pprof", "--report", report, inputs]
    result, start = FleetRun(), time.perf_counter()
    with subprocess.Popen(command, cwd=setting.scratch, env=environment) as driver:
        while driver.poll() is None:
            with contextlib.suppress(OSError):
                result.python_bytes = max(result.python_bytes, peak_bytes(driver.pid))
                for child in Path(f"/proc/{driver.pid}/task/{driver.pid}/children").read_text().split():
                    if Path(f"/proc/{child}/comm").read_text() == "java\n":
                        result.java_bytes = max(result.java_bytes, peak_bytes(child))
            time.sleep(0.05)
    result.seconds = time.perf_counter() - start
    if driver.returncode:
        sys.exit("bench: topprof-fleet failed")
    result.heap_bytes = max(int(size) << 20 for size in re.findall(r"->(\d+)M", log.read_text()))
    result.samples = json.loads(report.read_text())["samples"]["written"]
    return result


def linked_folder(folder: Path, recordings: Sequence[Path], count: int) -> Path:
    """Ten to a host, and all in memory, as they are links to a few files."""
    shutil.rmtree(folder, ignore_errors=True)
    for number in range(count):
        path = folder / f"host{number // 10}" / f"{number}.data"
        path.parent.mkdir(parents=True, exist_ok=True)
        os.link(recordings[number % len(recordings)], path)
    return folder


def record_builds(scratch: Path) -> list[Path]:
    recordings = []
    for level in "12s3":
        program, data = scratch / f"demo-O{level}", scratch / f"demo-O{level}.data"
        subprocess.run(["gcc", f"-O{level}", "-g", "-fno-omit-frame-pointer", "-static", "-nostdlib", "-Wl,--build-id",
                        "-o", program, DEMO], check=True)
        subprocess.run(["perf", "record", "-q", "-N", "-g", "-e", "cpu-clock:u", "-F", "5000", "-o", data, program],
                       check=True)
        recordings.append(data)
    return recordings


def compare(setting: Setting) -> None:
    environment = spark_environment(setting.scratch)
    if not environment:
        return
    recordings = record_builds(setting.scratch)
    print(f"\n{'Recordings of four builds':<26} {'GB':>6} {'seconds':>8}   driver's peak MB: Python, JVM, live heap")
    runs = []
    for count in COUNTS:
        folder = linked_folder(setting.scratch / "fleet", recordings, count)
        runs.append(run := run_fleet(setting, environment, folder))
        size = sum(path.stat().st_size for path in recordings) * count / len(recordings)
        print(f"  {count:<24} {size / 1e9:6.2f} {run.seconds:8.1f} {run.python_bytes / 1e6:26.0f} "
              f"{run.java_bytes / 1e6:4.0f} {run.heap_bytes / 1e6:10.0f}", flush=True)
    for count, fewer, more in zip(COUNTS, runs, runs[1:]):
        if more.samples != 10 * fewer.samples:
            sys.exit("bench: the fleet's samples did not grow with its inputs")
        print(f"  Ten times {count} inputs take {more.seconds / fewer.seconds:.1f} times as long; each further input "
              f"takes {1e3 * (more.seconds - fewer.seconds) / (9 * count):.1f} ms.")


def cpu_seconds(setting: Setting, environment: dict[str, str], command: Command) -> float:
    """Of all processes. Spark's Python workers are not waited for, so only perf sees their time."""
    counted = setting.scratch / "task-clock"
    subprocess.run(["perf", "stat", "-x", ";", "-e", "task-clock", "-o", counted, "--", *command], check=True,
                   cwd=setting.scratch, env={**environment, "LC_ALL": "C.UTF-8"}, stderr=subprocess.DEVNULL)
    value, unit = counted.read_text().strip().splitlines()[-1].split(";")[:2]
    return float(value) / (1e3 if unit == "msec" else 1e9)


def costs_both_ways(setting: Setting, environment: dict[str, str], inputs: Path) -> list[float]:
    """On Spark, and with the ssh example, whose only host is this machine."""
    (setting.scratch / "hosts").write_text(":\n")
    commands: list[Command] = [
        [setting.build / "topprof-fleet", f"--master=local[{CORES}]", "--min-inputs=100", "-o", "fleet.pprof", inputs],
        [SSH_EXAMPLE, "hosts", setting.scratch, "fleet.pprof", *sorted(inputs.rglob("*.data"))]]
    environment = {**environment, "PATH": f"{setting.build}{os.pathsep}{environment['PATH']}"}
    return [cpu_seconds(setting, environment, command) for command in commands]


def cost_per_gigabyte(setting: Setting) -> None:
    """A run's fixed cost, as four tiny inputs give it, is taken off."""
    environment = spark_environment(setting.scratch)
    if not environment:
        return
    folder = setting.scratch / "fleet"
    tiny = record_builds(setting.scratch)
    fixed = costs_both_ways(setting, environment, linked_folder(folder, tiny, 4))
    print(f"\nA run has a fixed cost of {fixed[0]:.0f} CPU seconds on Spark, and {fixed[1]:.0f} with the ssh example.")
    print(f"{'Copies of':<22} {'GB':>6}   CPU seconds a GB beyond that, and cores for 10 TB a day: Spark, ssh")
    for name, count in COPIES.items():
        recording = Path(shutil.copy(setting.recording(name), setting.scratch))  # a link cannot cross file systems
        gigabytes = recording.stat().st_size * count / 1e9
        totals = costs_both_ways(setting, environment, linked_folder(folder, [recording], count))
        costs = [(total - part) / gigabytes for total, part in zip(totals, fixed)]
        print(f"  {name:<20} {gigabytes:6.1f}",
              *(f"{cost:12.1f} {cost * GIGABYTES_A_DAY / DAY_SECONDS:6.1f}" for cost in costs), flush=True)
        recording.unlink()
