"""Recordings that perf makes now, compared with perf's own reading of them and handed to Go's tools."""
import re
from collections import Counter
from pathlib import Path

import pytest

from support import compile_c, compile_go, convert, go, go_pprof, perf_record, tool
from support.hot_call import GO_PROGRAM, calls_mix

C_PROGRAM = """
#include <pthread.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

void spin(void)
{
    while (cpu_seconds() < 0.1)
        for (volatile int i = 0; i < 1000000; i++) {}
}

void *in_thread(void *unused) { spin(); return unused; }
void in_child(void) { spin(); _exit(0); }

int main(void)
{
    pthread_t thread;
    if (fork() == 0)
        in_child();
    pthread_create(&thread, 0, in_thread, 0);
    pthread_join(thread, 0);
    return wait(0) < 0;
}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_c(tmp_path_factory.mktemp("program") / "spinner", C_PROGRAM, "-O0", "-pthread")


def perf_samples(data):
    """(thread id, period, function) of each sample, according to perf."""
    text = tool("perf", "script", "-i", data, "-G", "-F", "tid,period,ip,sym")
    return [(int(tid), int(period), name) for tid, period, name in re.findall(r"(?m)^ *(\d+) +(\d+) +\w+ (.*)$", text)]


@pytest.mark.parametrize("options,pipe", [("-g", False), ("-g -z", False), ("-g", True), ("-g -z", True),
                                          ("-g --threads", False), ("-g --threads -z", False),
                                          ("-g --buildid-mmap", False), ("--call-graph dwarf,512", False), ("", False)])
def test_agrees_with_perf(program, options, pipe):
    data = perf_record("perf.data", program, *options.split(), pipe=pipe)
    expected = perf_samples(data)
    result = convert(data, "--label", "tid")
    profile = result.profile
    assert not result.report["inputs"][0]["damaged"]
    assert profile.tally(lambda sample: sample.labels["tid"]) == Counter(tid for tid, _, _ in expected)
    assert profile.total("cpu/nanoseconds") == sum(period for _, period, _ in expected)
    assert profile.leaves()["spin"] == sum(name == "spin" for _, _, name in expected)
    assert profile.mappings[0].path == str(program)
    if "-g" in options.split():
        assert {("spin", "in_thread"), ("spin", "in_child")} <= {stack[:2] for stack in profile.stacks()}


def test_go_tool_pprof_opens_the_output(program):
    result = convert(perf_record("perf.data", program, "-g"), "--label", "cpu,thread")
    Path("out.pprof").write_bytes(result.output)
    top = go_pprof("out.pprof", "-top", "-sample_index=samples")
    assert re.search(rf"(?m)^ *{result.profile.leaves()['spin']} .* spin$", top), top
    assert "File: spinner" in top


def test_go_build_inlines_the_hot_call():
    data = perf_record("perf.data", compile_go("app", GO_PROGRAM), "-g")
    Path("out.pprof").write_bytes(convert(data).output)
    go("build", "-pgo=out.pprof", "-o", "tuned", ".")
    assert calls_mix("app") and not calls_mix("tuned")


def test_rebuilt_binary_is_refused_even_without_build_ids():
    data = perf_record("perf.data", compile_c("spinner", C_PROGRAM, "-O0", "-pthread"), "-g", "-z", "--no-buildid-mmap")
    assert convert(data).module("spinner")["match"] == "unverified"
    compile_c("rebuilt", C_PROGRAM.replace("spin", "never_ran"), "-O0", "-pthread").replace("spinner")
    result = convert(data)
    assert "never_ran" not in result.profile.strings
    assert "replaced after the recording" in result.module("spinner")["problem"]
    assert "never_ran" in convert(data, "--binary", Path("spinner").absolute()).profile.leaves()


def test_strict_accepts_a_recording_with_build_ids(program):
    result = convert(perf_record("perf.data", program, "-g", "--buildid-mmap"), "--strict")
    assert result.module("spinner")["match"] == "verified"


def test_symbols_that_are_read_ahead_give_the_same_bytes():
    """With one job nothing is read ahead. libc's debug file is compressed, and `ls` spends its time in the kernel."""
    data = perf_record("perf.data", ["ls", "-lR", "/usr/include"], "-g", frequency=10000)
    one, many = (convert(data, "--jobs", jobs) for jobs in (1, 4))
    assert one.output == many.output and many.module("libc.so.6")["symbols"] == "dwarf"
