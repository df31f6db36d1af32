"""Windows walks 32-bit stacks by EBP, which skips the caller of a leaf whose frame is not up."""
import re
import struct
from pathlib import Path

import pytest

from support.etl import APP, LIB, app_trace, etl2pprof
from support.tools import need, tool
from support.windows import clang_dll, code_section, link_dll, pdb_id

# A label that opens with "at_" marks a place. Exporting those would make them functions, so a table lists them.
SOURCE = """
.intel_syntax noprefix
.macro function name
    .p2align 4, 0xcc
    .globl _\\name
    .def _\\name; .scl 2; .type 32; .endef
    _\\name:
.endm
.macro framed name
    function \\name
    push ebp
    mov ebp, esp
.endm
.macro done
    pop ebp
    ret
.endm
.text
framed root
    call _parent
at_root_parent:
    call _twice
at_root_twice:
    call _mixed
at_root_mixed:
    call _virtual
at_root_virtual:
    call _guarded
at_root_guarded:
    call _importer
at_root_importer:
    call unnamed
at_root_unnamed:
    done
framed parent
    call _patchable
at_parent_patchable:
    call _frameless
at_parent_frameless:
    call _scratch
at_parent_scratch:
    call _guarded
at_parent_guarded:
    call _thunks
at_parent_thunk:
    jmp [4 * eax + cases]
case:
    call _switched
at_parent_switched:
    done
    .p2align 2
cases:
    .long case, 0
function patchable
at_mov_edi: .byte 0x8b, 0xff
at_push: push ebp
at_set: .byte 0x8b, 0xec
at_body: inc eax
at_pop: pop ebp
at_ret: ret 4
function frameless
    push esi
at_loop: dec eax
    jnz at_loop
    pop esi
    ret
at_unreached: dec eax
    ret
function switched
at_switched: ret
function scratch
    push ebp
    xor ebp, ebp
at_scratch: inc ebp
    pop ebp
    ret
function guarded
    push 8
    call _seh_prolog
at_guarded: inc eax
    call _seh_epilog
at_guarded_ret: ret
function seh_prolog
    mov [esp + 4], ebp
    lea ebp, [esp + 4]
    ret
function seh_epilog
    pop ecx
    mov esp, ebp
    pop ebp
at_epilog: push ecx
    ret
function thunks
    .byte 0xe9
    .long _behind_thunk - . - 4
function behind_thunk
at_behind_thunk: ret
framed twice
    call _frameless
    call _frameless
    done
framed mixed
    call _frameless
    call _without_frame
    done
function without_frame
    call _frameless
    ret
framed virtual
    call eax
    done
framed importer
    call [__imp__imported]
at_importer: done
unnamed:
    push ebp
    mov ebp, esp
    call _frameless
    call _frameless
    done
"""
PLACES = re.findall(r"^at_(\w+):", SOURCE, re.M)
EXPORTS = ["/export:root", "/export:twice"]


class Scene:
    def __init__(self, *link):
        self.library = clang_dll("lib.dll", "__declspec(dllexport) int imported(int x) { return x + 1; }", "i686")
        table = '.data\n.ascii "PLACES"\n' + "".join(f".rva at_{name}\n" for name in PLACES)
        Path("app.s").write_text(SOURCE + table)
        tool("clang", "--target=i686-pc-windows-msvc", "-c", "app.s", "-o", "app.obj")
        self.image = link_dll(Path("app.dll").absolute(), "/safeseh:no", "lib.lib", *EXPORTS, *link)
        data = self.image.read_bytes()
        self.at = dict(zip(PLACES, struct.unpack_from(f"<{len(PLACES)}I", data, data.index(b"PLACES") + 6)))

    def trace(self, bits=64):
        return trace_with({APP: self.image, LIB: self.library}, bits)

    def convert(self, *stack, options=(), bits=64):
        """The result, and its one stack with the places' names."""
        trace = self.trace(bits)
        trace.sample(APP + self.at[stack[0]], [APP + self.at[name] for name in stack[1:]])
        result = etl2pprof(trace, "--symbol-path", Path.cwd(), *options)
        names = {rva: name for name, rva in self.at.items()}
        leaf, *callers = result.profile.samples[0].locations
        return result, [names[leaf.address], *(names.get(c.address + 1) or c.frames[0].function for c in callers)]


def trace_with(images, bits):
    trace = app_trace(bits=bits)
    for base, image in images.items():
        data = image.read_bytes()
        header, = struct.unpack_from("<I", data, 0x3c)
        timestamp, size = (struct.unpack_from("<I", data, header + offset)[0] for offset in (8, 80))
        pdb = (image.stem + ".pdb", pdb_id(image)) if b"RSDS" in data else None
        trace.image("C:\\bin\\" + image.name, base, size, timestamp=timestamp, pdb=pdb)
    return trace


def outcome(result):
    return [key for key, count in result.report["callers"].items() if count]


@pytest.fixture(params=["/debug", "/debug:symtab", "/opt:noref"])
def scene(request):
    """With a PDB, with COFF symbols, and with nothing but two exports."""
    return Scene(request.param)


@pytest.mark.parametrize("bits", [32, 64])
def test_caller_is_recovered(scene, bits):
    calls = {"mov_edi": "patchable", "push": "patchable", "set": "patchable", "ret": "patchable", "loop": "frameless",
             "guarded_ret": "guarded", "behind_thunk": "thunk"}
    for leaf, call in calls.items():
        result, stack = scene.convert(leaf, "root_parent", bits=bits)
        assert (stack, outcome(result)) == ([leaf, "parent_" + call, "root_parent"], ["recovered"])


def test_call_behind_a_jump_table():
    assert Scene("/debug").convert("switched", "root_parent")[1] == ["switched", "parent_switched", "root_parent"]


def test_sound_and_unproved_stacks_stay(scene):
    for recorded in (["body", "parent_patchable", "root_parent"], ["pop", "parent_patchable", "root_parent"],
                     ["guarded", "root_guarded"], ["unreached", "root_parent"], ["epilog", "root_parent"]):
        result, stack = scene.convert(*recorded)
        assert (stack, outcome(result), result.profile.samples[0].labels) == (recorded, [], {})


def test_no_edge_is_invented(scene):
    for recorded in (["scratch", "root_parent"], ["loop", "root_mixed"], ["loop", "root_virtual"]):
        result, stack = scene.convert(*recorded)
        assert (stack, outcome(result)) == (recorded, ["not_recovered"])
        assert result.profile.samples[0].labels == {"stack": "skips-caller"}
        assert "/Oy-" in result.stderr and "--call-graph" not in result.stderr


def test_one_of_two_calls_gives_only_the_function(scene):
    result, stack = scene.convert("loop", "root_twice")
    assert (stack, outcome(result)) == (["loop", "twice", "root_twice"], ["function_only"])


def test_a_caller_without_a_symbol_does_not_get_the_name_of_the_public_before_it():
    result, stack = Scene("/debug").convert("loop", "root_unnamed")
    assert (stack, outcome(result)) == (["loop", "root_unnamed"], ["not_recovered"])


def test_leaf_in_another_image(scene):
    trace, entry = scene.trace(), code_section(scene.library)[0]
    trace.sample(LIB + entry, [APP + scene.at["root_importer"]])
    sample, = etl2pprof(trace, "--symbol-path", Path.cwd()).profile.samples
    assert [location.address for location in sample.locations] == [
        entry, scene.at["importer"] - 1, scene.at["root_importer"] - 1]


def test_raw_stacks_and_a_missing_image_leave_the_stack():
    scene = Scene("/debug")
    assert scene.convert("ret", "root_parent", options=["--raw-stacks"])[1] == ["ret", "root_parent"]
    trace = scene.trace()
    trace.sample(APP + scene.at["ret"], [APP + scene.at["root_parent"]])
    assert outcome(etl2pprof(trace, "-b", "app.pdb")) == ["recovered"]
    scene.image.unlink()
    assert outcome(etl2pprof(trace, "-b", "app.pdb")) == []


C_SOURCE = """
#define FUNCTION __declspec(dllexport) __attribute__((noinline))
FUNCTION int leaf(int x) { return x * x; }
FUNCTION int middle(int x) { return leaf(x) + 1; }
FUNCTION int top(int x) { return middle(x) + 1; }
"""


@pytest.mark.parametrize("machine, wanted", [("i686", ("leaf", "middle", "top")), ("x86_64", ("leaf", "top"))])
def test_compiled_code_changes_only_if_it_is_32_bit(machine, wanted):
    image = clang_dll("app.dll", C_SOURCE, machine, flags=("-g", "-gcodeview", "-fno-omit-frame-pointer"))
    listing = tool(need("llvm-objdump-19", "llvm-objdump"), "-d", image)
    after_call = int(re.findall(r"\tcall.*\n *([0-9a-f]+):", listing)[-1], 16) & 0xffff
    trace = trace_with({APP: image}, 64)
    trace.sample(APP + code_section(image)[0], [APP + after_call])
    sample, = etl2pprof(trace, "-b", image).profile.samples
    assert tuple(sample.functions) == wanted and all(frame.line for frame in sample.frames)
