"""Samples from which no execution counts can be had are never passed over in silence."""
from dataclasses import replace

import pytest

from support import compile_c, convert, fixup, tool
from support.binaries import LOAD_BIAS, recording_of, symbol_addresses
from support.pprof import Profile
from support.pprof_writer import encode
from support.walks import disassemble, recorded_walks

SOURCE = """
static volatile int sink;
__attribute__((noinline)) static void leaf(void) { sink = 1; }
void top(void) { leaf(); sink = 2; }
void other(void) { sink = 3; }
"""


@pytest.fixture
def library():
    return compile_c("app.so", SOURCE, "-shared", "-fPIC", "-nostdlib")


def samples_in(binary, function):
    return recording_of(binary, [symbol_addresses(binary)[function]] * 7)


def test_a_stored_profile_keeps_its_lines_beside_a_stripped_binary(library):
    stored = convert(samples_in(library, "other")).output
    assert "stand for time" not in fixup(stored, "--format", "llvm", "-b", library).stderr
    tool("strip", library)
    result = fixup(stored, "--format", "llvm", "-b", library)
    assert result.output == b"other:7:7\n 0: 7\n"
    assert "without the lines of" in result.stderr and "stand for time" in result.stderr


def test_functions_of_unknown_extent(library):
    recording = samples_in(library, "leaf")
    tool("objcopy", "--strip-all", "--keep-section=.debug_*", "-R", ".eh_frame_hdr", library)
    result = convert(recording, "--format", "llvm", "-b", library)
    assert result.output == b"leaf:7:7\n 0: 7\n"
    assert "100% of the program's samples are in no function that could be decoded" in result.stderr


@pytest.mark.parametrize("format", ["llvm", "order"])
def test_plain_samples_beside_branch_records(library, format):
    records = recorded_walks(library, "top", calls=7)[0]
    assert "without branch records" not in convert(records, "--format", format, "-b", library).stderr
    result = convert(records, samples_in(library, "other"), "--format", format, "-b", library)
    assert "50% of the program's samples are in functions without branch records" in result.stderr


@pytest.mark.parametrize("format, value", [("llvm", 0), ("gcc", -3), ("bolt", 0), ("order", -3)])
def test_no_value_above_0(library, format, value):
    rows = Profile(convert(samples_in(library, "other")).output).samples
    stored = encode([replace(row, values=(value, 1)) for row in rows])
    assert "no sample has a value above 0" in fixup(stored, "--format", format, "-b", library, status=1).stderr


@pytest.mark.parametrize("format", ["bolt", "order"])
def test_a_binary_that_is_only_a_caller(library, format):
    code = disassemble(library)
    after_call = next(after for call, after in zip(code, code[1:]) if call.mnemonic.startswith("call"))
    recording = recording_of(library, [])
    recording.sample(0x1234, [LOAD_BIAS + after_call.address])
    refused = convert(recording, "--format", format, "-b", library, status=1)
    assert "only calls the code that has samples" in refused.stderr
