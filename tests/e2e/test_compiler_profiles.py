"""--format llvm and --format gcc: exact counts from built recordings, and what Clang does with real ones."""
import re
import struct
from pathlib import Path

import pytest

from support import Event, compile_c, convert, fixup, need, perf_record, run, tool
from support.binaries import recording_of, symbol_addresses
from support.etl import app_trace, etl2pprof
from support.perf_data import BRANCH_ANY, BRANCH_CALL_STACK, USUAL_FIELDS, Field
from support.windows import C_SOURCE, CPP_SOURCE, MARK, clang_dll, code_section, line, mark, pdb_id

CLANG_FLAGS = ("-fdebug-info-for-profiling",)
# Each system has other releases, and scripts/test installs the oldest and newest that we claim for it.
CLANG_SUFFIXES = sorted(path.name[len("clang"):] for path in Path("/usr/bin").glob("clang-[0-9]*")) or [""]

MARKED = MARK + """
#define OUTLINE __attribute__((noinline))
volatile int sink;
INLINE void inner(void) { // @inner
    MARK(1); // @mark1
}
OUTLINE void first(void) { // @first
    __asm__ volatile("testl $0x5eed0002, %eax; testl $0x5eed0003, %eax"); // @mark2
}
OUTLINE void second(void) { // @second
    MARK(4); // @mark4
}
OUTLINE void outer(void) { // @outer
    first(); // @call_first
    inner(); // @call_inner
    second(); // @call_second
    MARK(5); // @mark5
}
int main(void) { // @main
    if (sink) MARK(6); else MARK(7); // @choice
    outer();
    return 0;
}
"""

# `step` is too large to be inlined without a profile, `often` is reached only through a pointer, and a
# division makes the hot line the busiest.
PLANTED = """
#define ROUND(n) x = (x ^ x >> 13) * (2 * n + 0x9e3779b1u);
#define FOUR(n) ROUND(n) ROUND(n + 1) ROUND(n + 2) ROUND(n + 3)
volatile unsigned sink, never, three = 3;
unsigned step(unsigned x) {
    FOUR(0) FOUR(4) FOUR(8) FOUR(12) FOUR(16) FOUR(20) FOUR(24) FOUR(28)
    return x;
}
__attribute__((noinline)) unsigned often(unsigned x) {
    sink = x;
    FOUR(32) FOUR(36)
    return x;
}
unsigned (*volatile pointer)(unsigned) = often;
static inline __attribute__((always_inline)) unsigned stir(unsigned x) {
    FOUR(40) FOUR(44) FOUR(48) FOUR(52)
    return x;
}
__attribute__((noinline)) unsigned work(unsigned x) { // @work
    for (int i = 0; i < 3000000; i++) {
        if (never) {
            sink = step(x + 1) / never; // @cold
        } else {
            sink = x += x / three; // @hot
        }
        x = step(x); // @call_step
        x = pointer(x); // @call_pointer
        x = stir(x);
    }
    return x;
}
int main(void) {
    sink = work(sink + 1);
    return 0;
}
"""

BRACES_BELOW = MARK + """
volatile int sink;
void framed(int, int);
int framed(char) { return 1; }
EXPORT void
framed(int first, /* framed(); */ // @framed
       int second)
{
    USE_STACK;
    MARK(1); // @mark1
}
struct Box {
    int size;
    EXPORT Box(int);
    EXPORT int operator()(int);
};
Box::Box(int n) // @Box
    : size{n}
{
    MARK(2); // @mark2
}
int Box::operator()(int n) // @operator
{
    const char *unused = "}";
    MARK(3); // @mark3
    return n;
}
"""

INLINED_TOO = MARK + """
volatile int sink;
__declspec(dllexport) __attribute__((always_inline)) void both(void) // @both
{
    sink = 1;
    MARK(1); // @mark1
}
EXPORT void caller(void) { // @caller
    USE_STACK;
    both(); // @call
}
"""


def parse_llvm(text):
    """Heads by function, and counts and call targets by (function, call place, inlined function, ..., place)."""
    heads, counts, targets, path = {}, {}, {}, []
    for row in text.decode().splitlines():
        depth = len(row) - len(row.lstrip(" "))
        if depth == 0:
            name, _, head = row.rsplit(":", 2)
            heads[name], path = int(head), [name]
            continue
        place, first, *calls = row.split()
        path = [*path[:2 * depth - 1], place.rstrip(":")]
        if not first.isdigit():
            path.append(first.rsplit(":", 1)[0])
            continue
        counts[tuple(path)] = int(first)
        if calls:
            targets[tuple(path)] = {name: int(count) for name, count in (call.rsplit(":", 1) for call in calls)}
    return heads, counts, targets


def offset(function, name, source=MARKED):
    return str(line(source, name) - line(source, function))


class Program:
    """MARKED, built at a fixed address, with its instructions as objdump sees them."""

    def __init__(self, path, compiler, *flags):
        self.path = compile_c(path, MARKED, "-no-pie", *flags, compiler=compiler)
        self.symbols = symbol_addresses(self.path)
        listing = tool("objdump", "-d", "--no-show-raw-insn", self.path)
        self.code = [(int(address, 16), text) for address, text in re.findall(r"^ +(\w+):\t(.*)", listing, re.M)]

    def find(self, pattern, start=0):
        return next(address for address, text in self.code if address >= start and re.search(pattern, text))

    def mark(self, number):
        return self.find(f"0x5eed000{number}")

    def call(self, name):
        return self.find(f"call.*<{name}>")

    def after_call(self, name):
        return self.find("", self.call(name) + 1)

    def recording(self, marks, event=None):
        recording = recording_of(self.path, [self.mark(number) for number in marks])
        if event:
            recording.events = [event]
        return recording


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("marked") / "app", "clang", *CLANG_FLAGS)


def llvm_profile(*args, **options):
    return parse_llvm(convert("--format", "llvm", *args, **options).output)


def without_code(binary):
    """Leaves only a debug file, from which no counts can be inferred, and returns the options that name it."""
    debug = binary.with_suffix(".debug")
    tool("objcopy", "--only-keep-debug", binary, debug)
    binary.unlink()
    return "--binary", debug


@pytest.fixture
def own_program():
    return Program(Path("app").absolute(), "clang", *CLANG_FLAGS)


def test_without_code_a_line_counts_its_busiest_instruction_and_a_target_the_samples_through_its_call(own_program):
    program = own_program
    recording = program.recording([1] * 4 + [5] * 2)
    for number in [2] * 3 + [3] * 7:
        recording.sample(program.mark(number), [program.after_call("first")])
    heads, counts, targets = llvm_profile(*without_code(program.path), recording)
    assert counts["first", offset("first", "mark2")] == 7
    assert counts["outer", offset("outer", "call_inner"), "inner", offset("inner", "mark1")] == 4
    assert counts["outer", offset("outer", "mark5")] == 2
    assert targets == {("outer", offset("outer", "call_first")): {"first": 10}}
    assert heads["first"] == 7


def branch_recording(program, branch_type):
    """Five times the whole way through outer's two calls, and twice just the first call."""
    taken = []
    for name in ("first", "second"):
        entry = program.symbols[name]
        taken += [(program.call(name), entry), (program.find("ret", entry), program.after_call(name))]
    event = Event("cycles", USUAL_FIELDS | Field.BRANCH_STACK, branch_type=branch_type)
    recording = program.recording([], event)
    for branches in [taken] * 5 + [taken[:2]] * 2:
        recording.sample(branches[-1][1], branches=branches[::-1])
    return recording


def test_branch_records_give_exact_counts(program):
    heads, counts, targets = llvm_profile(branch_recording(program, BRANCH_ANY))
    assert counts["first", offset("first", "mark2")] == 7
    assert counts["second", offset("second", "mark4")] == 5
    assert counts["outer", offset("outer", "call_inner"), "inner", offset("inner", "mark1")] == 5
    assert counts["outer", offset("outer", "call_second")] == 5
    assert not counts.get(("outer", offset("outer", "mark5"))), "no range covers it"
    assert targets == {("outer", offset("outer", "call_first")): {"first": 7},
                       ("outer", offset("outer", "call_second")): {"second": 5}}
    assert (heads["first"], heads["second"], heads["outer"]) == (7, 5, 0)


def test_filtered_branch_records_are_not_ranges(own_program):
    recording = branch_recording(own_program, BRANCH_CALL_STACK)
    _, counts, _ = llvm_profile(*without_code(own_program.path), recording)
    assert counts["outer", offset("outer", "mark5")] == 5
    assert not counts.get(("second", offset("second", "mark4")))


def test_discriminators_split_a_line(own_program):
    program = own_program
    recording = program.recording([6] * 3 + [7] * 8)
    expected = {}
    for number, count in [(6, 3), (7, 8)]:
        text = tool(need("llvm-symbolizer-19", "llvm-symbolizer"), "--verbose", "-e", program.path,
                    hex(program.mark(number)))
        base = int(re.search(r"Discriminator: (\d+)", text).group(1)) // 2
        expected["main", f"{offset('main', 'choice')}.{base}"] = count
    _, counts, _ = llvm_profile(*without_code(program.path), recording)
    assert len(expected) == 2 and {place: count for place, count in counts.items() if count} == expected


@pytest.mark.parametrize("kind", ["llvm", "gcc"])
@pytest.mark.parametrize("options", [(), ("--no-symbolize",)])
def test_a_merged_pprof_gives_what_its_recordings_give(program, kind, options):
    recordings = [program.recording([1, 1, 6, 7, 7]), program.recording([6, 6, 6, 5, 1])]
    for recording in recordings:
        recording.sample(program.mark(2), [program.after_call("first")])
    merged = fixup(*(convert(*options, recording).output for recording in recordings)).output
    wanted = ("--format", kind, "--binary", program.path)
    assert fixup(*wanted, merged).output == convert(*wanted, *recordings).output


def test_a_pprof_without_its_binary_is_said_to_lack_discriminators():
    program = Program(Path("app").absolute(), "clang", *CLANG_FLAGS)
    stored = convert(program.recording([6, 7])).output
    assert "discriminators" not in fixup("--format", "llvm", stored).stderr
    program.path.unlink()
    assert "discriminators" in fixup("--format", "llvm", stored).stderr


def test_the_program_is_the_named_or_else_the_busiest_executable(program, tmp_path):
    other = Program(tmp_path / "other", "gcc")
    library = compile_c("lib.so", "int shared(int x) { return x * 3; }", "-shared", "-fPIC")
    recordings = [program.recording([2] * 2), other.recording([4] * 3),
                  recording_of(library, [symbol_addresses(library)["shared"]] * 9)]
    assert set(llvm_profile(*recordings)[0]) == {"second"}
    assert set(llvm_profile("--binary", program.path, *recordings)[0]) == {"first"}
    assert set(llvm_profile("--binary", library, *recordings)[0]) == {"shared"}


@pytest.mark.parametrize("kind", ["llvm", "gcc"])
def test_a_program_without_lines_is_refused(tmp_path, kind):
    bare = Program(tmp_path / "bare", "gcc", "-g0")
    assert "bare" in convert("--format", kind, bare.recording([2]), status=1).stderr


def traced(image, marks, warns=False, rvas=()):
    data, base = image.read_bytes(), 0x10000000
    header, = struct.unpack_from("<I", data, 0x3c)
    timestamp, size = (struct.unpack_from("<I", data, header + field)[0] for field in (8, 80))
    trace = app_trace()
    trace.image(rf"C:\{image.name}", base, size, timestamp=timestamp, pdb=(f"{image.stem}.pdb", pdb_id(image)))
    for rva in [*rvas, *(mark(image, number) for number in marks)]:
        trace.sample(base + rva, [])
    result = etl2pprof("--format", "llvm", "--binary", image, trace)
    assert ("lacks the line of a function's name" in result.stderr) == warns
    return parse_llvm(result.output)


def test_an_etw_trace_with_a_pdb():
    _, counts, _ = traced(clang_dll("app.dll"), [1] * 4 + [2] * 3)
    inlined = ("outer", offset("outer", "call_middle", C_SOURCE), "middle", offset("middle", "call_inner", C_SOURCE),
               "inner", offset("inner", "mark1", C_SOURCE))
    # Each runs once for each call of `outer`.
    assert counts[inlined] == pytest.approx(counts["hidden", offset("hidden", "mark2", C_SOURCE)], rel=0.1)
    assert counts[inlined] > 0


def test_offsets_from_a_pdb_count_from_the_name():
    """A procedure's first line there is its brace, or without a prologue its first statement."""
    image = clang_dll("braces.dll", BRACES_BELOW, suffix=".cc")
    names = {"?framed@@YAXHH@Z": "framed", "??0Box@@QEAA@H@Z": "Box", "??RBox@@QEAAHH@Z": "operator"}
    _, counts, _ = traced(image, [1, 2, 3])
    for number, (symbol, name) in enumerate(names.items(), 1):
        assert counts[symbol, offset(name, f"mark{number}", BRACES_BELOW)]
    image.with_suffix(".cc").unlink()
    traced(image, [1], warns=True)


def test_an_inlined_copy_gives_the_line_of_the_name_without_the_source():
    image = clang_dll("both.dll", INLINED_TOO)
    image.with_suffix(".c").unlink()
    rva, code = code_section(image)
    copies = [rva + found.start() for found in re.finditer(re.escape(struct.pack("<I", 0x5eed0001)), code)]
    _, counts, _ = traced(image, [], warns=True, rvas=copies)  # of `caller`
    place = ("both", offset("both", "mark1", INLINED_TOO))
    assert counts[place] and counts[("caller", offset("caller", "call", INLINED_TOO), *place)]


def test_a_pdb_gives_the_linkage_name():
    heads, _, _ = traced(clang_dll("geo.dll", CPP_SOURCE, suffix=".cc"), [1])
    assert set(heads) == {"?outer@Box@geo@@QEAAXH@Z"}


@pytest.mark.parametrize("suffix", CLANG_SUFFIXES, ids=lambda suffix: suffix[1:] or "default")
def test_clang_applies_the_profile(suffix):
    clang, flags, profile = f"clang{suffix}", (*CLANG_FLAGS, "-mno-omit-leaf-frame-pointer"), "profile"
    binary = compile_c("planted", PLANTED, *flags, compiler=clang)
    run("--format", "llvm", "-o", profile, perf_record("perf.data", binary, "-g", frequency=20000))
    shown = tool(f"llvm-profdata{suffix}", "show", "--sample", profile)
    assert {"work", "step", "often"} <= set(re.findall(r"^Function: (\w+):", shown, re.M))

    def rebuild(*more):
        tool(clang, "-O2", "-g", *flags, *more, "-S", "-o", "out.s", "-foptimization-record-file=remarks",
             "planted.c")
        body = re.search(r"^work:.*?\.cfi_endproc", Path("out.s").read_text(), re.M | re.S).group()
        return re.findall(r"callq\s+(\w+)", body), Path("remarks").read_text().split("--- !")

    assert rebuild()[0] == ["step", "step"]
    calls, remarks = rebuild(f"-fprofile-sample-use={profile}")

    def remarked(name, at):
        return [text for text in remarks if re.search(rf"Name: +{name}\nDebugLoc:.*Line: {line(PLANTED, at)},", text)]

    def applied(at):
        return max(int(re.search(r"NumSamples: +'(\d+)'", text).group(1)) for text in remarked("AppliedSamples", at))

    assert applied("cold") < applied("hot") / 20
    assert remarked("Inlined", "call_step")
    assert remarked("Promoted", "call_pointer")
    assert "often" in calls and calls.count("step") < 2
