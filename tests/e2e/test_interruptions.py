"""A run that is stopped or starved leaves the old output whole, and no file of its own."""
import gzip
import json
import os
import random
import resource
import signal
import subprocess
import zipfile
from pathlib import Path

import pytest

from support import BUILD, TESTDATA, Recording, compile_c, convert, corpus, run
from support.etl import APP, app_trace
from support.memory import asan_options
from support.perf_data import COMPRESSED
from support.pprof_writer import simple
from support.scenes import app_recording
from support.tools import HANG_SECONDS, environment

DEMO = TESTDATA / "demo/demo.data"
TRIES = int(os.environ.get("TOPPROF_ALLOCATION_TRIES", "30"))

# Stands between the command and the C library, to make things go wrong at a chosen moment.
FAULTS = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NEXT(name) static __typeof__(name) *next; if (!next) next = dlsym(RTLD_NEXT, #name)
static long allocations, failing, reads, shrinking;

static long setting(const char *name) { return getenv(name) ? atol(getenv(name)) : 0; }
__attribute__((constructor)) static void begin(void) {
    allocations = 0;
    failing = setting("FAILING_ALLOCATION");
    shrinking = setting("SHRINKING_READ");
}
__attribute__((destructor)) static void end(void) { dprintf(2, "\ncalls: %ld %ld\n", allocations, reads); }

/* The loader, and ASan as it starts a thread, end the process in their own ways. */
static __thread int is_exempt __attribute__((tls_model("initial-exec")));
void *dlopen(const char *name, int flags) {
    NEXT(dlopen);
    is_exempt = 1;
    void *library = next(name, flags);
    is_exempt = 0;
    return library;
}
int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes) {
    is_exempt = 1;
    NEXT(pthread_getattr_np);
    int status = next(thread, attributes);
    is_exempt = 0;
    return status;
}

static int fails(void) {
    if (is_exempt || __atomic_add_fetch(&allocations, 1, __ATOMIC_RELAXED) != failing)
        return 0;
    errno = ENOMEM;
    return 1;
}
void *malloc(size_t size) { NEXT(malloc); return fails() ? NULL : next(size); }
/* libarchive 3.6 does not check one of its own. */
void *calloc(size_t count, size_t size) {
    NEXT(calloc);
    Dl_info caller;
    if (fails() && !(dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "libarchive")))
        return NULL;
    return next(count, size);
}
void *realloc(void *old, size_t size) { NEXT(realloc); return fails() ? NULL : next(old, size); }

ssize_t pread64(int file, void *buffer, size_t size, off64_t offset) {
    NEXT(pread64);
    struct stat status;
    int has_name = fstat(file, &status) == 0 && status.st_nlink;
    if (has_name && __atomic_add_fetch(&reads, 1, __ATOMIC_RELAXED) == shrinking && truncate("input", 0))
        abort();
    return next(file, buffer, size, offset);
}
"""


def perf_input(**options):
    recording = app_recording(**options)
    for index in range(3000):
        recording.sample(APP + index, [APP + 0x8000 + index % 7] * 60)
    return recording.to_bytes()


def etl_input():
    trace = app_trace()
    for index in range(600):
        trace.sample(APP + index, [APP + 0x8000 + index % 7])
    return trace.to_bytes()


def zipped_etl_input():
    with zipfile.ZipFile("input", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("trace.etl", etl_input())
    return Path("input").read_bytes()


INPUTS = {
    "perf": ("perf2pprof", perf_input),
    "perf-zstd": ("perf2pprof", lambda: perf_input(compress=COMPRESSED, slice_size=50000)),
    "etl": ("etl2pprof", etl_input),
    "etl-zip": ("etl2pprof", zipped_etl_input),
    "pprof": ("pprof-fixup", lambda: gzip.compress(simple({f"f{index} main": 1 for index in range(50)}))),
}


@pytest.fixture(params=INPUTS)
def command(request):
    """The command for the file "input", which this writes."""
    name, make = INPUTS[request.param]
    Path("input").write_bytes(make())
    return name


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    library = compile_c(tmp_path_factory.mktemp("faults") / "faults.so", FAULTS, "-shared", "-fPIC", "-fno-builtin")
    return {"LD_PRELOAD": library, **asan_options(verify_asan_link_order=0)}


@pytest.fixture(params=["pipe", "full"])
def dead_end(request):
    """A descriptor that takes no bytes."""
    if request.param == "pipe":
        reader, descriptor = os.pipe()
        os.close(reader)
    else:
        descriptor = os.open("/dev/full", os.O_WRONLY)
    yield descriptor
    os.close(descriptor)


def start(*args, **options):
    Path("out.pprof").write_text("old")
    return subprocess.Popen([BUILD / "perf2pprof", "-o", "out.pprof", *args], stderr=subprocess.PIPE,
                            env=environment(), **options)


def assert_only_the_old_output(*others):
    assert sorted(os.listdir()) == sorted(["out.pprof", *others])
    assert Path("out.pprof").read_text() == "old"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT])
def test_a_signal_while_the_output_is_unfinished(number):
    # The report is written after the profile and before its commit, and a pipe without a reader holds the run there.
    os.mkfifo("report")

    def prepare():
        signal.signal(number, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    with start("--report", "report", DEMO, preexec_fn=prepare) as process:
        for _ in range(HANG_SECONDS * 20):
            if any(path.stat().st_size > len("old") for path in Path().iterdir()):
                break
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.05)
        files_meanwhile = len(os.listdir())
        process.send_signal(number)
        assert process.wait(HANG_SECONDS) == -number
    assert files_meanwhile == 3
    assert_only_the_old_output("report")


def test_no_room_for_the_output():
    process = start(DEMO, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    _, message = process.communicate(timeout=HANG_SECONDS)
    assert process.returncode == 1
    assert b"out.pprof" in message and b"File too large" in message
    assert_only_the_old_output()


def test_no_room_for_the_temporary_copy():
    limit = (10000, 10000)
    Path("out.pprof").write_text("old")
    result = run("-", "-o", "out.pprof", stdin=perf_input(), env={"TMPDIR": "."}, status=1,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))
    assert "TMPDIR" in result.stderr
    assert_only_the_old_output()


def test_a_killed_run_leaves_no_temporary_copy(monkeypatch):
    monkeypatch.setenv("TMPDIR", ".")
    with start("-", stdin=subprocess.PIPE) as process:
        process.stdin.write(perf_input())  # more than a pipe holds, so the copying has begun
        process.stdin.flush()
        process.kill()
    assert_only_the_old_output()


def test_nobody_takes_the_output(command, dead_end):
    for options in (["--format", "pprof"], ["--format", "folded"], ["--format", "flamegraph"], ["--list", "modules"]):
        result = run("input", "-o", "-", *options, command=command, stdout=dead_end, status=1)
        assert "cannot write standard output" in result.stderr


@pytest.mark.parametrize("name, flags", [("nm-pdb", []), ("addr2line-pdb", ["-e"])])
def test_nobody_takes_the_symbols(name, flags, dead_end):
    pdb = max(sorted(corpus("pdb").glob("*.pdb")), key=lambda path: path.stat().st_size)
    for args in ([*flags, pdb], ["--help"]):
        result = run(*args, command=name, stdin=b"1000\n", stdout=dead_end, status=1)
        assert "cannot write standard output" in result.stderr


@pytest.mark.parametrize("flag", ["--help", "--version"])
def test_nobody_takes_the_help(flag, dead_end):
    assert "cannot write standard output" in run(flag, status=1, stdout=dead_end).stderr


def test_nobody_takes_the_messages(dead_end):
    assert run(DEMO, stderr=dead_end).profile.leaves()


def test_a_closed_standard_output_is_not_taken_over_by_a_file():
    Path("out.pprof").write_text("old")
    result = run(DEMO, "-o", "out.pprof", "--report", "-", status=1, preexec_fn=lambda: os.close(1))
    assert "cannot write standard output" in result.stderr
    assert_only_the_old_output()


def test_pipes_that_do_not_block():
    data = perf_input(layout="pipe")
    with subprocess.Popen([BUILD / "perf2pprof", "-", "--format", "folded"], env=environment(),
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          preexec_fn=lambda: [os.set_blocking(descriptor, False) for descriptor in (0, 1)]) as process:
        output, _ = process.communicate(data, timeout=HANG_SECONDS)
    assert process.returncode == 0 and output.endswith(b" 3000\n")


def calls_of(result):
    """The allocations and reads that a run with `faults` made."""
    return [int(word) for word in result.stderr.rsplit("calls:", 1)[1].split()]


def test_any_allocation_may_fail(command, faults):
    def attempt(**setting):
        Path("out.pprof").write_text("old")
        Path("report").write_text("old")
        result = run("input", "-o", "out.pprof", "--report", "report", "--jobs", 2, "-q", command=command,
                     env={**faults, **setting, "TMPDIR": "."}, status=(0, 1))
        if result.status:
            assert "error: " in result.stderr or "Error in libarchive" in result.stderr
            assert_only_the_old_output("input", "report")
            return result, None
        return result, (Path("out.pprof").read_bytes(), json.loads(Path("report").read_text()))

    result, expected = attempt()
    allocations, _ = calls_of(result)
    outcomes = [attempt(FAILING_ALLOCATION=number)[1]
                for number in random.Random(1).sample(range(1, allocations), min(allocations - 1, TRIES))]
    assert expected and None in outcomes and all(outcome in (None, expected) for outcome in outcomes)


def test_the_input_shrinks_before_any_read(command, faults):
    whole = Path("input").read_bytes()
    _, reads = calls_of(run("input", "-o", "-", command=command, env=faults))
    assert reads > 1
    for number in sorted({1, *range(reads, 0, -1 - reads // 8)}):
        Path("input").write_bytes(whole)
        Path("out.pprof").write_text("old")
        result = run("input", "-o", "out.pprof", command=command, status=1,
                     env={**faults, "SHRINKING_READ": number, "TMPDIR": "."})
        assert "shrank" in result.stderr or "it changed" in result.stderr
        assert_only_the_old_output("input")


def test_a_recorded_path_that_is_a_pipe_is_not_opened():
    os.mkfifo("app")
    recording = Recording()
    recording.mmap(str(Path("app").absolute()), 0x10000, 0x1000)
    recording.sample(0x10010)
    assert convert(recording).profile.leaves() == {None: 1}
