"""Programs whose true stack is known, recorded now in each of the ways people run perf."""
import re
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from support import compile_c, compile_go, convert, need, perf_record, tool
from support.binaries import LOAD_BIAS, recording_of
from support.perf_data import USUAL_FIELDS, Event, Field
from support.tools import HANG_SECONDS, environment

DWARF = ("--call-graph", "dwarf")
NO_FRAME_POINTERS = "-fomit-frame-pointer"
CHAIN = ("leaf", "middle", "outer")

# A timer of CPU time ends the work, so the number of samples does not depend on the machine's load.
PRELUDE = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#define KEEP __attribute__((noipa))
#ifndef WORK
#define WORK sink++
#endif
#ifndef ROOM
#define ROOM 64
#endif

static volatile int done, sink;
static void finish(int number) { done = number; }

static void start_timer(int milliseconds)
{
    done = 0;
    signal(SIGPROF, finish);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = milliseconds * 1000}, 0);
}

KEEP static void leaf(void)
{
#ifndef FRAMELESS
    volatile char *frame = __builtin_alloca(sink % 2 + 1);
    *frame = 0;
#endif
    while (!done) { WORK; }
}

KEEP static void middle(void) { leaf(); sink++; }

KEEP static void outer(int milliseconds)
{
    volatile char room[ROOM];
    room[0] = 1;
    start_timer(milliseconds);
    middle();
    sink += room[0];
}
"""
PLAIN = "int main(void) { outer(300); return 0; }"


def build(main=PLAIN, *flags, name="app"):
    return compile_c(name, PRELUDE + main, "-pthread", "-fno-optimize-sibling-calls", *flags)


def record(command, *options, **settings):
    # A modest rate keeps stack dumps from being lost while perf waits for a core.
    return perf_record("perf.data", command, *options, **{"frequency": 1000, **settings})


@pytest.fixture(params=["-g", "dwarf"])
def mode(request):
    """(compiler flags, perf's options)"""
    return ((), ("-g",)) if request.param == "-g" else ((NO_FRAME_POINTERS, "-DFRAMELESS"), DWARF)


def in_kernel(location):
    return location.address >> 63 == 1


def user_stack(sample):
    """One name for each physical frame outside the kernel, so that an extra or unnamed frame shows."""
    return tuple(location.frames[-1].function if location.frames else "?"
                 for location in sample.locations if not in_kernel(location))


def assert_mostly(result, pattern, column=0):
    """At least 90% of samples begin with this pattern of names, leaf first and separated by spaces."""
    stacks = result.profile.tally(lambda sample: " ".join(user_stack(sample)), column)
    matching = sum(count for stack, count in stacks.items() if re.match(f"(?:{pattern})(?: |$)", stack))
    assert result.profile.total() >= 20
    assert matching >= 0.9 * sum(stacks.values()), sorted(stacks.items(), key=lambda item: -item[1])[:8]


def assert_whole(result, *callers):
    assert_mostly(result, " ".join(CHAIN + (callers or ("main",))))


def count_with(result, *functions):
    return sum(count for stack, count in result.profile.stacks().items() if set(functions) <= set(stack))


def frame_pointer_warnings(result):
    return [warning for warning in result.report["warnings"] if "frame pointers" in warning]


def test_frame_pointers():
    result = convert(record(build(), "-g"))
    assert_whole(result)
    assert not frame_pointer_warnings(result)


def test_caller_of_a_frameless_leaf_is_recovered():
    app = build(PLAIN, "-DFRAMELESS", "-momit-leaf-frame-pointer")
    assert "%rbp" not in tool("objdump", "--disassemble=leaf", app)
    result = convert(record(app, "-g"))
    assert_whole(result)
    assert result.report["callers"]["recovered"] >= 0.9 * result.profile.total()
    assert not frame_pointer_warnings(result)


def test_program_without_frame_pointers_is_warned_of():
    result = convert(record(build(PLAIN, NO_FRAME_POINTERS, "-DFRAMELESS"), "-g"))
    (warning,) = frame_pointer_warnings(result)
    assert "--call-graph dwarf" in warning


@pytest.mark.parametrize("flags", ["", "-static", "-no-pie", "-fuse-ld=lld", "-m32", "-m32 -static",
                                   "-fno-asynchronous-unwind-tables", "-fno-asynchronous-unwind-tables -gz"])
def test_dumps_are_unwound_to_the_entry_point(flags):
    app = build(PLAIN, NO_FRAME_POINTERS, "-DFRAMELESS", *flags.split())
    assert (".debug_frame" in tool("readelf", "-SW", app)) == ("unwind-tables" in flags)
    result = convert(record(app, *DWARF))
    assert_mostly(result, r"leaf middle outer main \S+ __libc_start_main\S* _start$")
    assert result.report["unwinding"]["complete"] >= 0.9 * result.profile.total()
    assert not frame_pointer_warnings(result)


def test_frame_pointers_stand_in_for_missing_rules():
    app = build(PLAIN, "-g0", "-fno-asynchronous-unwind-tables")
    assert_whole(convert(record(app, *DWARF)))


def test_i386_frame_pointers():
    assert_whole(convert(record(build(PLAIN, "-m32"), "-g")))


@pytest.mark.parametrize("option", ["-z", "--threads", "--buildid-mmap"])
def test_recorder_options(mode, option):
    assert_whole(convert(record(build(PLAIN, *mode[0]), *mode[1], option)))


def start_recorder(app, output, *options):
    record("true")  # skips the test where perf may not record
    return subprocess.Popen([need("perf"), "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock", "-F", "1000",
                             "-o", output, *options, app], env=environment(), stdin=subprocess.DEVNULL,
                            stdout=subprocess.PIPE)


def test_through_a_pipe(mode):
    with start_recorder(build(PLAIN, *mode[0]), "-", *mode[1]) as recorder:
        result = convert(f"/dev/fd/{recorder.stdout.fileno()}", stdin=None, pass_fds=[recorder.stdout.fileno()])
    assert recorder.returncode == 0
    assert_whole(result)


@pytest.mark.parametrize("events", ["cpu-clock,task-clock", "{cpu-clock,task-clock}:S"])
def test_two_events(mode, events):
    data = record(build(PLAIN, *mode[0]), *mode[1], event=events)
    for event in ("cpu-clock", "task-clock"):
        assert_whole(convert(data, "--event", event))


def test_fork_without_exec(mode):
    app = build("""
        KEEP static void child(void) { outer(300); _exit(0); }
        int main(void) { if (fork() == 0) child(); return wait(0) < 0; }""", *mode[0])
    assert_whole(convert(record(app, *mode[1])), "child", "main")


def test_many_short_execs(mode):
    """The two programs take turns in one process, with different functions at the same addresses."""
    source = """
        KEEP static void NAME(void) { outer(25); sink++; }
        int main(int count, char **words) { NAME(); return count > 1 ? execv(words[1], words + 1) : 0; }"""
    apps = [build(source, *mode[0], "-static", f"-DNAME={name}", f"-DROOM={room}", name=name)
            for name, room in (("first", 256), ("second", 512))]
    result = convert(record(apps * 12, *mode[1]))
    assert_whole(result, "(first|second)", "main")
    for name in ("first", "second"):
        assert count_with(result, "leaf", name) >= 0.25 * result.profile.total()


def test_unwinding_does_not_depend_on_jobs(mode):
    recording = record(build(PLAIN, *mode[0]), *mode[1])
    one, many = (convert(recording, "--jobs", jobs) for jobs in (1, 6))
    assert_whole(many, "main")
    assert one.output == many.output


def test_main_thread_exits_first(mode):
    app = build("""
        static pthread_t first;
        KEEP static void *worker(void *unused) { pthread_join(first, 0); outer(300); return unused; }
        int main(void)
        {
            pthread_t thread;
            first = pthread_self();
            pthread_create(&thread, 0, worker, 0);
            pthread_exit(0);
        }""", *mode[0])
    assert_whole(convert(record(app, *mode[1])), "worker")


def test_two_libraries_in_turn_at_one_address(mode):
    # The frames differ in size, so a rule remembered from the other library would lose the stack.
    for name, room in (("one", 256), ("two", 512)):
        build(f"void {name}(void) {{ outer(200); sink++; }}", *mode[0], "-shared", "-fPIC", f"-DROOM={room}",
              name=f"lib{name}.so")
    app = build("""
        KEEP static void *visit(const char *path, const char *name)
        {
            void *library = dlopen(path, RTLD_NOW), *function = dlsym(library, name);
            ((void (*)(void))function)();
            dlclose(library);
            return function;
        }
        int main(void) { return visit("./libone.so", "one") != visit("./libtwo.so", "two"); }""", *mode[0], "-ldl")
    result = convert(record(app, *mode[1]))
    assert_whole(result, "(one|two)", "visit", "main")
    for name in ("one", "two"):
        assert count_with(result, "leaf", name) >= 0.25 * result.profile.total()


@pytest.mark.parametrize("width", ["-m64", "-m32"])
def test_signal_handler(width):
    app = build("""
        KEEP static void handler(int number) { outer(300); _exit(number != SIGILL); }
        KEEP static void interrupted(void) { __builtin_trap(); }
        int main(void) { signal(SIGILL, handler); interrupted(); return 1; }""", width, NO_FRAME_POINTERS,
                "-DFRAMELESS", "-fno-reorder-blocks-and-partition")
    # The trap is its function's first instruction, so treating its address as a return address would misname it.
    assert_whole(convert(record(app, "--call-graph", "dwarf,32768")), "handler", r"\S+", "interrupted", "main")


def test_plt_stubs():
    """Built, since some processors hardly ever take an interrupt at a stub's one jump."""
    compile_c("libnothing.so", "void nothing(void) {}", "-shared", "-fPIC")
    app = compile_c("app", """
        void nothing(void);
        volatile int sink;
        __attribute__((noipa)) void leaf(void) { nothing(); sink++; }
        int main(void) { leaf(); return sink; }""", "-O2", NO_FRAME_POINTERS, "-fcf-protection=none", "-Wl,-z,lazy",
                    Path("libnothing.so").absolute())
    code = tool("objdump", "-d", "--no-show-raw-insn", app)
    stub, into_leaf, into_main = (LOAD_BIAS + int(re.search(pattern, code)[1], 16) for pattern in (
        r"(\w+) <nothing@plt>:", r"call.*<nothing@plt>\n *(\w+):", r"call.*<leaf>\n *(\w+):"))
    bp, sp, ip = 6, 7, 8
    recording = recording_of(app, [])
    recording.events = (Event(fields=USUAL_FIELDS | Field.REGS_USER | Field.STACK_USER,
                              register_mask=1 << bp | 1 << sp | 1 << ip),)
    # leaf's frame is one word of alignment. A lazy stub jumps, pushes a word and jumps again.
    frames = struct.pack("<Q8xQ", into_leaf, into_main)
    for offset, stack in ((0, frames), (6, frames), (11, bytes(8) + frames)):
        recording.sample(stub + offset, chain=[], registers=(0, 0x7ffd00000000, stub + offset), stack=stack)
    assert convert(recording).profile.stacks() == {("nothing@plt", "leaf", "main"): 3}


def test_vdso():
    app = build(PLAIN, NO_FRAME_POINTERS, "-DFRAMELESS",
                "-DWORK=struct timespec now; clock_gettime(CLOCK_MONOTONIC, &now)")
    result = convert(record(app, *DWARF))
    assert_mostly(result, r"(\S+ ){0,4}leaf middle outer main")
    assert any(location.path == "[vdso]" for location in result.profile.locations)


def test_kernel_half_joins_the_user_half():
    app = build('int main(void) { dup2(open("/dev/zero", O_RDONLY), 0); outer(300); return 0; }', NO_FRAME_POINTERS,
                "-DFRAMELESS", "-DWORK=static char bytes[1 << 20]; sink += read(0, bytes, sizeof bytes)")
    data = record(app, *DWARF)
    if "ffffffff" not in tool("perf", "script", "-i", data, "-G", "-F", "ip"):
        pytest.skip("perf may not sample the kernel here")
    result = convert(data)
    # From glibc 2.41, a call that can be cancelled goes through helpers.
    assert_mostly(result, r"(\S*syscall_cancel )*\S*read leaf middle outer main")
    halves = result.profile.tally(lambda sample: "".join("uk"[in_kernel(frame)] for frame in sample.locations))
    assert sum(count for kinds, count in halves.items() if re.fullmatch("kk+u+", kinds)) >= 0.8 * sum(halves.values())


GO_BRIDGE = """package main

// void innerC(void);
// void outerC(void);
import "C"
import "os"

var sink int

//go:noinline
func work() {
    for i := 0; i < 1e9; i++ {
        sink += i
    }
}

//export backInGo
func backInGo() {
    if os.Args[1] == "c" {
        C.innerC()
    } else {
        work()
    }
}

func main() { C.outerC() }
"""


# A dump holds one stack: the thread's own under a C leaf, and the goroutine's under a Go leaf.
@pytest.mark.parametrize("language,stack", [
    ("c", r"leaf middle outer innerC (_cgo\S+ )?runtime\.cgocall main\._Cfunc_innerC\S*"),
    ("go", r"main\.work (main\.backInGo )?_cgoexp\S+ (runtime\.\S+ )+main\._Cfunc_outerC\S* main\.main")])
def test_cgo(language, stack):
    Path("bridge.c").write_text(PRELUDE + """
        void backInGo(void);
        void innerC(void) { outer(600); sink++; }
        void outerC(void) { backInGo(); sink++; }""")
    app = compile_go("app", GO_BRIDGE, env={"CGO_ENABLED": 1, "CC": need("gcc")})
    result = convert(record([app, language], *DWARF))
    assert_mostly(result, stack)
    known = re.compile(r"leaf|middle|outer|(inner|outer)C|backInGo|_cgo.*|crosscall.*|runtime\..*|main\..*")
    at_work = [found for found in map(user_stack, result.profile.samples) if found[:1] in (("leaf",), ("main.work",))]
    assert at_work
    for found in at_work:
        assert all(map(known.fullmatch, found)), found


def test_lost_samples(mode):
    app = build("""
        int main(void)
        {
            outer(100);
            kill(getppid(), SIGSTOP);
            outer(600);
            kill(getppid(), SIGCONT);
            outer(300);
            return 0;
        }""", *mode[0])
    result = convert(record(app, *mode[1], "-m", "64" if mode[0] else "4", frequency=2000))
    assert_whole(result)
    assert re.search(r"\blost\b", result.stderr)


def test_killed_recorder(mode):
    app = build("int main(void) { outer(600); return kill(getppid(), SIGKILL); }", *mode[0])
    with start_recorder(app, "killed.data", *mode[1], "-m", "64" if mode[0] else "4") as recorder:
        assert recorder.wait(HANG_SECONDS) == -signal.SIGKILL
    result = convert("killed.data")
    assert_whole(result)
    assert result.report["inputs"][0]["damaged"]


def test_dump_too_small_keeps_its_frames_and_names_a_larger_size():
    app = build(PLAIN, NO_FRAME_POINTERS, "-DFRAMELESS", "-DROOM=1500")
    result = convert(record(app, "--call-graph", "dwarf,1024"))
    assert_mostly(result, "leaf middle outer$")
    assert result.report["unwinding"]["dump_ended"] >= 0.9 * result.profile.total()
    advice = re.search(r"--call-graph dwarf,(\d+)", result.stderr)
    assert advice and int(advice[1]) > 1024, result.stderr
    assert_whole(convert(record(app, "--call-graph", f"dwarf,{advice[1]}")))
