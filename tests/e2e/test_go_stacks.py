"""Caller recovery, wrappers and the rules of --pgo go, on built recordings of a real Go binary."""
import copy
import random
import re
import struct
from pathlib import Path
from typing import NamedTuple

import pytest

from support import Event, compile_c, compile_go, convert, fixup, go, tool
from support.binaries import recording_of, symbol_addresses
from support.perf_data import CONTEXT_KERNEL, CONTEXT_USER, KERNEL_TEXT, USUAL_FIELDS, Field
from support.pprof import Frame, Location
from support.pprof_writer import Row, encode
from support.scenes import APP, APP_PATH, SIZE, app_recording

PROGRAM = """package main

type shape interface{ area() int }
type square struct{ side int }
type circle struct{ radius, unused int }

func (s *square) area() int { return s.side * s.side }

//go:noinline
func (c circle) area() int { return leaf(c.radius) + 3 }

//go:noinline
func leaf(x int) int { return x*x + 1 }

//go:noinline
func once(x int) int {
    return leaf(x) + 1 // only site
}

//go:noinline
func twice(x int) int {
    x = leaf(x)
    return leaf(x) + 2
}

//go:noinline
func dynamic(s shape) int {
    return s.area() + 1 // indirect site
}

func jump()
func target()

//go:noinline
func viaJump() {
    jump() // jump site
}

var shapes = []shape{&square{2}, circle{3, 4}}
var hook = once
var sink int

func main() {
    sink += once(sink)
    sink += twice(sink)
    sink += dynamic(shapes[sink&1])
    sink += hook(sink)
    viaJump()
}
"""
ASSEMBLY = """#include "textflag.h"
TEXT ·jump(SB),NOSPLIT,$0-0
    JMP ·target(SB)
TEXT ·target(SB),NOSPLIT,$0-0
    RET
"""
INDIRECT = r"\(?R?\w+\)?$"
BP, SP, IP, LINK_REGISTER = 6, 7, 8, 30
OTHER_PID = 200


class Instruction(NamedTuple):
    address: int
    end: int
    text: str


class Program:
    """Finds addresses in Go's own disassembly."""

    def __init__(self, folder, architecture, source=PROGRAM):
        (folder / "jump.s").write_text(ASSEMBLY)
        self.path = compile_go(folder / f"app-{architecture}", source, "-trimpath", env={"GOARCH": architecture})
        self.code = {}
        for body in go("tool", "objdump", "-s", r"^main\.", self.path).split("TEXT main.")[1:]:
            rows = re.findall(r"\t(0x\w+)\t+(\w+)\t+([^\t\n]+)", body)
            self.code[body[:body.index("(SB)")].removesuffix(".abi0")] = [
                Instruction(int(pc, 16), int(pc, 16) + len(code) // 2, text.strip()) for pc, code, text in rows]

    def find(self, function, pattern=""):
        return next(entry for entry in self.code[function] if re.match(pattern, entry.text))

    def entry(self, function):
        return self.find(function).address

    def after(self, function, callee):
        """The return address of the first call to `callee`."""
        pattern = callee if callee == INDIRECT else re.escape(f"main.{callee}")
        return self.find(function, f"CALL {pattern}").end

    def recording(self, *stacks, **options):
        recording = recording_of(self.path, [], **options)
        for leaf, *callers in stacks:
            recording.sample(leaf, callers)
        return recording

    def without_tables(self):
        """A copy in the current folder whose tables have an unknown magic, so that DWARF must serve."""
        other = copy.copy(self)
        other.path = Path("future").absolute()
        other.path.write_bytes(re.sub(rb"\xf1(\xff\xff\xff\0\0[\1\4]\x08)", b"\xf2\\1", self.path.read_bytes()))
        return other

    def skipping(self, leaf, caller):
        """What a frame-pointer walk finds when main calls `caller`, which calls the frameless `leaf`."""
        return self.entry(leaf), self.after("main", caller)

    def whole(self):
        """A stack that needs no repair: leaf's return address is where once has its frame."""
        return self.after("once", "leaf"), self.after("main", "once")


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("amd64"), "amd64")


@pytest.fixture(scope="module")
def arm_app(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("arm64"), "arm64")


@pytest.fixture(params=["perf2pprof", "pprof-fixup"])
def for_pgo(request):
    if request.param == "perf2pprof":
        return lambda recording, *args, **options: convert("--pgo", "go", *args, recording, **options)
    return lambda recording, *args, **options: fixup("--pgo", "go", *args, convert(recording).output, **options)


def line_of(text):
    return PROGRAM[:PROGRAM.index(text)].count("\n") + 1


def only_sample(result):
    (sample,) = result.profile.samples
    return sample


def names(*functions):
    return tuple(f"main.{function}" for function in functions)


def callers(recovered=0, function_only=0, not_recovered=0):
    return {"recovered": recovered, "function_only": function_only, "not_recovered": not_recovered}


@pytest.mark.parametrize("leaf, caller, site", [("leaf", "once", "only site"), ("target", "viaJump", "jump site"),
                                                ("(*square).area", "dynamic", "indirect site")])
def test_a_skipped_caller_is_recovered_at_its_site(app, leaf, caller, site):
    result = convert(app.recording(*[app.skipping(leaf, caller)] * 3))
    sample = only_sample(result)
    assert sample.functions == names(leaf, caller, "main")
    assert (sample.frames[1].line, sample.frames[1].start_line) == (line_of(site), line_of(f"func {caller}"))
    assert sample.labels == {}
    assert result.report["callers"] == callers(recovered=3)


def test_every_instruction_of_a_framed_function_gets_one_caller(app):
    code = app.code["circle.area"]
    framed = range(app.find("circle.area", "MOVQ SP, BP").end, app.find("circle.area", "POPQ BP").end)
    outer = app.after("dynamic", INDIRECT), app.after("main", "dynamic")
    stacks = [(entry.address, *([app.after("(*circle).area", "circle.area")] if entry.address in framed else []),
               *outer) for entry in code]
    assert convert(app.recording(*stacks)).profile.stacks() == {names("circle.area", "dynamic", "main"): len(code)}


def test_only_prologue_and_epilogue_skip_a_caller(app):
    framed = range(app.find("once", "MOVQ SP, BP").end, app.find("once", "POPQ BP").end)
    code = app.code["once"]
    inside = [(entry.address, app.after("main", "once")) for entry in code if entry.address in framed]
    outside = [(entry.address, app.after("main", INDIRECT)) for entry in code if entry.address not in framed]
    assert convert(app.recording(*inside)).report["callers"] == callers()
    assert sum(convert(app.recording(*outside)).report["callers"].values()) == len(outside)


def test_among_several_sites_no_line_is_guessed(app):
    result = convert(app.recording(app.skipping("leaf", "twice")))
    sample = only_sample(result)
    assert sample.functions == names("leaf", "twice", "main")
    assert (sample.locations[1].address, sample.frames[1].line) == (0, 0)
    assert result.report["callers"] == callers(function_only=1)


def test_an_unknown_caller_is_labelled(app):
    result = convert(app.recording((app.entry("leaf"), app.after("main", INDIRECT))))
    sample = only_sample(result)
    assert (sample.functions, sample.labels) == (names("leaf", "main"), {"stack": "skips-caller"})
    assert result.report["callers"] == callers(not_recovered=1)


def test_other_stacks_name_the_target_of_an_indirect_call(app):
    through_hook = app.after("main", INDIRECT)
    evidence = [(app.after("once", "leaf"), through_hook)] * 20
    result = convert(app.recording((app.entry("leaf"), through_hook), *evidence))
    assert result.profile.stacks() == {names("leaf", "once", "main"): 1, names("once", "main"): 20}


def test_without_tables_a_whole_stack_gains_no_self_call(app, for_pgo):
    recording = app.without_tables().recording((app.after("dynamic", INDIRECT), app.after("main", "dynamic")))
    result = convert(recording)
    assert (result.module("future")["symbols"], result.report["callers"]) == ("dwarf", callers())
    assert (only_sample(result).functions, only_sample(result).labels) == (names("dynamic", "main"), {})
    assert for_pgo(recording).profile.stacks() == {names("dynamic", "main"): 1}


def test_without_tables_a_skipped_caller_is_labelled_and_not_guessed(app):
    result = convert(app.without_tables().recording(*[app.skipping("leaf", "once")] * 20))
    sample = only_sample(result)
    assert (sample.functions, sample.labels) == (names("leaf", "main"), {"stack": "skips-caller"})
    assert result.report["callers"] == callers(not_recovered=20)
    assert "frame pointers" not in result.stderr


@pytest.mark.parametrize("program", ["app", "arm_app"])
def test_dwarf_and_tables_agree_on_where_a_walk_skips(request, program):
    def skipping(app):
        # Nothing is known of this caller, so neither side recovers anything.
        stacks = [(entry.address, 0x1000) for code in app.code.values() for entry in code if entry.text != "?"]
        result = convert("--no-symbolize", app.recording(*stacks, arch="x86_64" if program == "app" else "aarch64"))
        return {sample.locations[0].address: bool(sample.labels) for sample in result.profile.samples}

    app = request.getfixturevalue(program)
    expected = skipping(app)
    assert set(expected.values()) == {False, True}
    assert skipping(app.without_tables()) == expected


@pytest.mark.parametrize("removal", [["-R", ".debug_frame"], ["--strip-all", "--keep-section=.debug_*"]])
def test_without_tables_or_frame_sizes_no_caller_is_trusted(app, removal):
    future = app.without_tables()
    tool("objcopy", *removal, future.path)
    recording = future.recording(app.skipping("leaf", "once"), app.whole())
    result = convert(recording)
    assert result.profile.stacks() == {names("leaf", "main"): 1, names("once", "main"): 1}
    assert result.report["callers"] == callers(not_recovered=2)
    convert("--pgo", "go", recording, status=1)


# As in Go's DWARF, the rules count from the stack pointer throughout. `unframed` only uses the register for a buffer.
UNDESCRIBED_FRAME = r"""
#define FUNCTION(name, setup) ".type " name ", @function; " name ": .cfi_startproc;" \
    "push %rbp; .cfi_adjust_cfa_offset 8; .cfi_offset %rbp, -16;" setup \
    "call *%rdi; in_" name ": add $16, %rsp; .cfi_adjust_cfa_offset -16; pop %rbp; .cfi_adjust_cfa_offset -8;" \
    "ret; .cfi_endproc; .size " name ", . - " name ";"
#define GROW "sub $16, %rsp; .cfi_adjust_cfa_offset 16;"
__asm__(".text;" FUNCTION("framed", "mov %rsp, %rbp;" GROW) FUNCTION("unframed", GROW "mov %rsp, %rbp;")
        ".globl main; .type main, @function; main: call framed; after_call: ret; .size main, . - main");
"""


@pytest.mark.parametrize("function, missing", [("framed", 0), ("unframed", 1)])
def test_assembly_with_a_frame_that_its_rules_omit_gains_no_self_call(function, missing):
    binary = compile_c("app", UNDESCRIBED_FRAME, "-no-pie", "-g0")
    address = symbol_addresses(binary)
    tool("objcopy", "-N", "in_framed", "-N", "in_unframed", "-N", "after_call", binary)
    recording = recording_of(binary, [])
    recording.sample(address[f"in_{function}"], [address["after_call"]])
    result = convert(recording)
    assert sum(result.report["callers"].values()) == missing
    assert only_sample(result).functions.count(function) == 1


def test_raw_stacks_are_as_walked(app):
    sample = only_sample(convert("--raw-stacks", app.recording(app.skipping("leaf", "once"))))
    assert sample.functions == names("leaf", "main")


def test_wrappers_are_elided_unless_stacks_are_raw(app):
    recording = app.recording((app.after("circle.area", "leaf"), app.after("(*circle).area", "circle.area"),
                               app.after("dynamic", INDIRECT)))
    assert only_sample(convert(recording)).functions == names("circle.area", "dynamic")
    assert only_sample(fixup(convert("--no-symbolize", recording).output)).functions == names("circle.area", "dynamic")
    raw = only_sample(convert("--raw-stacks", recording))
    assert raw.functions == names("circle.area", "(*circle).area", "dynamic")


def test_many_stacks_give_the_same_bytes_on_any_number_of_threads(app):
    """Each comes with and without a wrapper, and the two become one."""
    leaf, wrapper = app.after("circle.area", "leaf"), app.after("(*circle).area", "circle.area")
    outer = [[app.after("dynamic", INDIRECT), 0x1000 + index] for index in range(10000)]
    recording = app.recording(*([leaf, *between, *rest] for between in ([], [wrapper]) for rest in outer),
                              *[app.skipping("leaf", "once")] * 3).write("perf.data")
    one, many = (convert(recording, "--jobs", jobs) for jobs in (1, 5))
    assert one.output == many.output
    assert sorted(sample.values[0] for sample in many.profile.samples) == [2] * 10000 + [3]


def test_of_recordings_read_at_once_the_first_decides_which_file_is_a_binary(app):
    """The second is read long before the first, and by itself would refuse the file as of another machine."""
    padding = [[app.after("once", "leaf"), 0x1000 + index] for index in range(30000)]
    first = app.recording(*padding, app.skipping("leaf", "once"), identity=False).write("first.data")
    second = app.recording(app.skipping("leaf", "once"), identity=False, arch="aarch64").write("second.data")
    assert convert(second).report["callers"] == callers()
    one, many = (convert(first, second, "--jobs", jobs) for jobs in (1, 4))
    assert one.output == many.output and many.report["callers"] == callers(recovered=2)


def test_stacks_with_far_more_calls_than_real_code_are_no_evidence(app):
    table = [int(line.split()[0], 16) for line in tool("nm", app.path).splitlines() if " T runtime." in line]
    chance = random.Random(1)
    sites = [entry + offset for entry in table for offset in (1, 5, 9, 13, 17, 21, 25, 29)]
    junk = [[app.after("once", "leaf"), *chance.choices(sites, k=100)] for _ in range(3500)]
    telling = [(app.after("once", "leaf"), app.after("main", INDIRECT))] * 20
    skipping = (app.entry("leaf"), app.after("main", INDIRECT))
    assert convert(app.recording(*telling, skipping, *junk[:100])).report["callers"] == callers(recovered=1)
    assert convert(app.recording(*telling, skipping, *junk)).report["callers"] == callers(not_recovered=1)


def test_symbolizing_later_gives_the_same_stacks(app):
    recording = app.recording(app.skipping("leaf", "once"), app.skipping("leaf", "twice"), app.whole(),
                              app.skipping("target", "viaJump"), (app.entry("leaf"), app.after("main", INDIRECT)))
    one, two = (result.profile.tally(lambda sample: (*sample.frames, *sample.labels.items()))
                for result in (convert(recording), fixup(convert("--no-symbolize", recording).output)))
    assert two == one


def test_a_stack_dump_tells_several_sites_apart(app):
    event = Event(fields=USUAL_FIELDS | Field.REGS_USER | Field.STACK_USER, register_mask=1 << BP | 1 << SP | 1 << IP)
    recording = recording_of(app.path, [])
    recording.events = (event,)
    frame = int(re.search(r"\$(\w+)", app.find("twice", "SUBQ").text).group(1), 0) + 8
    sites = [entry.end for entry in app.code["twice"] if entry.text.startswith("CALL main.leaf")]
    for site in sites:
        stack = struct.pack(f"<Q{frame}xQ", site, app.after("main", "twice"))
        recording.sample(app.entry("leaf"), chain=[], registers=(0, 0xc000100000, app.entry("leaf")), stack=stack)
    assert convert(recording).profile.tally(lambda sample: (sample.functions, sample.frames[1].line)) == {
        (names("leaf", "twice", "main"), line_of(text)): 1 for text in ("x = leaf(x)", "leaf(x) + 2")}


def arm_recording(arm_app, stack, link):
    recording = arm_app.recording(arch="aarch64")
    recording.events = (Event(fields=USUAL_FIELDS | Field.REGS_USER, register_mask=1 << LINK_REGISTER),)
    recording.sample(stack[0], stack[1:], registers=(link,))
    return recording


def test_arm64_takes_the_caller_from_the_link_register(arm_app):
    result = convert(arm_recording(arm_app, arm_app.skipping("leaf", "twice"), arm_app.after("twice", "leaf")))
    sample = only_sample(result)
    assert (sample.functions, sample.frames[1].line) == (names("leaf", "twice", "main"), line_of("x = leaf(x)"))
    assert result.report["callers"] == callers(recovered=1)


def test_arm64_ignores_a_stale_link_register(arm_app):
    result = convert(arm_recording(arm_app, arm_app.whole(), arm_app.after("once", "leaf")))
    assert only_sample(result).functions == names("once", "main")


def test_arm64_without_the_link_register_gives_no_false_edge(arm_app, for_pgo):
    result = for_pgo(arm_app.recording(arm_app.skipping("leaf", "once"), arm_app.whole(), arch="aarch64"))
    assert set(result.profile.stacks()) - {names("once", "main")} in ({names("leaf")}, {names("leaf", "once")})


def test_pgo_keeps_two_frames_and_no_doubtful_edge(app, for_pgo):
    profile = for_pgo(app.recording(app.skipping("leaf", "once"), app.skipping("leaf", "twice"),
                                    (app.entry("(*square).area"), app.after("main", INDIRECT)))).profile
    assert profile.stacks() == {names("leaf", "once"): 1, names("leaf"): 1, names("(*square).area"): 1}
    assert profile.columns == ["samples/count", "cpu/nanoseconds"]
    assert not any(sample.labels for sample in profile.samples)


def test_pgo_charges_kernel_time_to_the_user_frame(app, for_pgo):
    recording = app.recording()
    recording.kernel()
    recording.sample(KERNEL_TEXT + 16, chain=[CONTEXT_KERNEL, KERNEL_TEXT + 16, KERNEL_TEXT + 64, CONTEXT_USER,
                                              *app.skipping("leaf", "once")])
    assert for_pgo(recording).profile.stacks() == {names("leaf", "once"): 1}


def test_pgo_leaves_out_a_busier_program_that_is_not_go(app, for_pgo):
    recording = app.recording(app.whole())
    recording.comm("other", pid=OTHER_PID, exec=True)
    recording.mmap(APP_PATH, APP, SIZE, pid=OTHER_PID)
    for _ in range(5):
        recording.sample(APP + 16, [APP + 64], pid=OTHER_PID)
    result = for_pgo(recording)
    assert result.profile.stacks() == {names("once", "main"): 1}
    assert result.report["samples"]["dropped"]["filtered"] == 5
    assert app.path.name in result.stderr


def test_pgo_is_for_the_first_binary_or_else_the_busiest(app, for_pgo, tmp_path):
    busy = Program(tmp_path, "amd64", PROGRAM.replace("twice", "again"))
    built = busy.path
    busy.path = tmp_path / "busy"  # with one main package they would be two builds of one program
    busy.path.write_bytes(built.read_bytes().replace(b"path\texample\n", b"path\tanother\n"))
    recording = app.recording(app.whole())
    recording.comm("busy", pid=OTHER_PID, exec=True)
    recording.mmap(str(busy.path), 0x400000, busy.path.stat().st_size, pid=OTHER_PID)
    for _ in range(5):
        recording.sample(busy.after("again", "leaf"), [busy.after("main", "again")], pid=OTHER_PID)
    assert for_pgo(recording).profile.stacks() == {names("again", "main"): 5}
    assert for_pgo(recording, "-b", app.path, "-b", busy.path).profile.stacks() == {names("once", "main"): 1}


def test_pgo_fails_without_call_chains(app, for_pgo):
    assert "perf record" in for_pgo(app.recording(app.whole()[:1]), status=1).stderr


def test_pgo_fails_without_go_samples(for_pgo):
    recording = app_recording()
    recording.sample(APP + 16, [APP + 64])
    assert "Go" in for_pgo(recording, status=1).report["error"]


def test_pgo_fails_when_the_named_program_did_not_run(app, arm_app, for_pgo):
    for_pgo(app.recording(app.whole()), "-b", arm_app.path, status=1)


def test_pgo_fails_without_start_lines():
    def profile(start_line):
        return encode([Row(tuple(Location(None, 0, (Frame(name, name, "main.go", start_line, 9, 0),))
                                 for name in ("main.leaf", "main.main", "runtime.main")), (1, 10))])

    assert fixup("--pgo", "go", profile(3)).profile.stacks() == {names("leaf", "main"): 1}
    assert "start line" in fixup("--pgo", "go", profile(0), status=1).report["error"]


@pytest.mark.parametrize("option", ["--label", "--group-by"])
def test_pgo_refuses_labels_and_groups(app, option):
    assert option in convert("--pgo", "go", option, "pid", app.recording(app.whole()), status=2).stderr
