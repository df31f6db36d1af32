"""Runs topprof-fleet on real Spark, with every address on loopback. scripts/test-fleet puts pyspark on PATH."""
import functools
import subprocess
from pathlib import Path

import pytest

from support import convert, need, run

TWO_EXECUTORS = "--master", "local-cluster[2,1,1024]"


@functools.lru_cache(maxsize=None)
def installed_spark():
    need("java")
    found = subprocess.run([need("python3"), "-c", "import pyspark; print(pyspark.__path__[0])"], capture_output=True,
                           text=True)
    if found.returncode:
        pytest.skip("needs a python3 with pyspark, which scripts/test-fleet installs")
    return Path(found.stdout.strip())


def _environment():
    """The workers of a local cluster leave their files in SPARK_HOME, so each test has its own."""
    home = Path("spark-home").absolute()
    if not home.exists():
        home.mkdir()
        for name in ("bin", "jars", "python"):
            (home / name).symlink_to(installed_spark() / name)
    return {"SPARK_HOME": home, "SPARK_SCALA_VERSION": "2.13", "SPARK_LOCAL_IP": "127.0.0.1",
            # Short runs gain more from starting quickly than from the second compiler.
            "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}


def on_spark(*args, command="topprof-fleet", **options):
    """As convert()."""
    return convert(*args, command=command, env=_environment(), **options)


def run_on_spark(*args, **options):
    """As run()."""
    return run(*args, command="topprof-fleet", env=_environment(), **options)
