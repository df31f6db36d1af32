"""A read that fails once, as on a network's file system, ends the run or changes nothing."""
import gzip
import io
import itertools
import re
import zipfile
from pathlib import Path

import pytest

from support import compile_c, convert
from support.containers import compressed, tar_of
from support.memory import asan_options
from support.pprof_writer import simple
from support.scenes import APP, app_recording
from test_etl_container import split_recording

FAULT = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

ssize_t pread64(int file, void *buffer, size_t size, off64_t offset) {
    static long reads;
    char link[40], path[4096] = "";
    sprintf(link, "/proc/self/fd/%d", file);
    int is_input = readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/unsteady/");
    if (is_input && __atomic_add_fetch(&reads, 1, __ATOMIC_RELAXED) == atol(getenv("FAILING_READ"))) {
        dprintf(2, "a read failed\n");
        errno = EIO;
        return -1;
    }
    return ((__typeof__(pread64) *)dlsym(RTLD_NEXT, "pread64"))(file, buffer, size, offset);
}
"""


def recording(offset=0, **options):
    made = app_recording(**options)
    made.sample(APP + offset)
    return made


def zip_of(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files:
            archive.writestr(name, content)
    return packed.getvalue()


def threads_folder():
    made = recording(layout="directory")
    made.part(0)
    made.sample(APP + 1)
    made.write("unsteady/threads")
    return {}


WHOLE = recording().to_bytes()
MEMBERS = [("1.data", recording(1).to_bytes()), ("2.data", recording(2).to_bytes())]
FOLDERS = {
    "copies": lambda: {"a.data": WHOLE, "a.data.gz": gzip.compress(WHOLE), "a.data.zst": compressed("zst", WHOLE)},
    "tar": lambda: {"a.data": WHOLE, "b.tar": tar_of(MEMBERS)},
    "zip": lambda: {"a.data": WHOLE, "b.zip": zip_of(MEMBERS)},
    "text beside its recording": lambda: {"a.data": WHOLE, "a.folded": b"main;f 3\n"},
    "split trace": lambda: {f"{number}.etl": part.to_bytes() for number, part in enumerate(split_recording())},
    "zipped trace": lambda: {"a.etl.zip": zip_of((f"{number}.etl", part.to_bytes())
                                                 for number, part in enumerate(split_recording()))},
    "profiles": lambda: {"a.pprof": gzip.compress(simple({"f": 1})), "b.pprof": simple({"g": 1})},
    "threads": threads_folder,
}


@pytest.fixture(scope="module")
def fault(tmp_path_factory):
    library = compile_c(tmp_path_factory.mktemp("fault") / "fault.so", FAULT, "-shared", "-fPIC")
    return {"LD_PRELOAD": library, **asan_options(verify_asan_link_order=0)}


@pytest.mark.parametrize("folder", FOLDERS)
def test_each_read_fails_in_turn(fault, folder):
    Path("unsteady").mkdir()
    for name, content in FOLDERS[folder]().items():
        Path("unsteady", name).write_bytes(content)
    expected = convert("unsteady").output
    for number in itertools.count(1):
        result = convert("unsteady", env={**fault, "FAILING_READ": number}, status=(0, 1))
        if result.status:
            assert re.match("unsteady/.*(Input/output error|became unreadable)", result.report["error"]), number
        else:
            assert result.output == expected, (number, result.stderr)
        if "a read failed" not in result.stderr:
            break
    assert number > 2


def test_the_report_lists_the_input_that_could_not_be_read():
    result = convert(recording().write("a.data"), "/proc/self/mem", status=1)
    assert [(entry["path"], entry["format"]) for entry in result.report["inputs"]] == [
        ("a.data", "perf"), ("/proc/self/mem", None)]
