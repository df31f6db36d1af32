"""The static commands in a root folder that holds only them and their inputs."""
import shutil
import zipfile
from pathlib import Path

import pytest

from support import TESTDATA, compile_c, corpus, perf_record, run, tool
from support.windows import MARK, clang_dll
from tarballs import each_tarball
from windows_profile import named_leaves, write_profile

pytestmark = each_tarball


def test_every_sample_of_the_demo_gets_a_line(tarball):
    for name in ("demo", "demo.data"):
        shutil.copy(TESTDATA / "demo" / name, name)
    profile = tarball.run_alone("perf2pprof", "demo.data", "--binary", "demo").profile
    assert {"strike_multiples", "collatz_step", "insert_sorted"} <= set(profile.leaves())
    assert all(sample.locations[0].frames[0].line for sample in profile.samples)
    assert profile.stacks() == run("demo.data", "--binary", "demo").profile.stacks()


@pytest.mark.parametrize("tables", ["-fasynchronous-unwind-tables", "-fno-asynchronous-unwind-tables"])
def test_stack_dumps_are_unwound_with_compressed_dwarf(tarball, tables):
    program = compile_c("demo", TESTDATA / "demo/demo.c", "-fomit-frame-pointer", "-gz", "-nostdlib", "-static", tables)
    perf_record("perf.data", program, "--call-graph", "dwarf,512", event="cpu-clock:u")
    stacks = tarball.run_alone("perf2pprof", "perf.data", "--binary", "demo").profile.stacks()
    assert ("collatz_step", "walk_collatz", "run_demo", "_start") in stacks


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_zip_with_a_name_beyond_ascii(tarball, method):
    trace = corpus("etl", "filtrace-etw.etl")
    with zipfile.ZipFile("run.zip", "w", method) as archive:
        archive.write(trace, "Messläufe/記録.etl")
    expected = run(trace, "-o", "-", command="etl2pprof").profile.places()
    assert expected and tarball.run_alone("etl2pprof", "run.zip", "-o", "-").profile.places() == expected


def test_a_cabinet_in_a_symbol_store(tarball):
    entry, pdb = write_profile("in.pprof")
    Path("app.pdb").write_bytes(pdb)
    Path("store", entry).parent.mkdir(parents=True)
    tool("gcab", "--create", "--zip", f"store/{entry[:-1]}_", "app.pdb")
    Path("app.pdb").unlink()
    assert named_leaves(tarball.run_alone("pprof-fixup", "in.pprof", "--symbol-path", "srv*cache*store")) == {"wanted"}


def test_msvc_names_are_demangled(tarball):
    clang_dll("bare.dll", MARK + "namespace geo { EXPORT void area(int) { MARK(1); } }", suffix=".cc", link=[])
    assert tarball.run_alone("nm-pdb", "-C", "bare.dll").stdout.split()[-1] == b"geo::area"
