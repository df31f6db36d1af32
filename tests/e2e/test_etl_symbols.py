"""From a built trace over real Windows binaries to names, and to the decisions of Go's compiler."""
import zipfile
from pathlib import Path

import pytest

from support import compile_go, fixup, run
from support.etl import CLOSING_RUNDOWN, START, XPRESS, app_trace, etl2pprof
from support.hot_call import GO_PROGRAM
from support.loaded_images import BASE, header_fields, instructions, return_addresses
from support.windows import (C_SOURCE, CPP_SOURCE, GO_SOURCE, chain, clang_dll, go_exe, inline_chain, mark,
                             mingw_dll, pdb_id)

CPP_CHAIN = inline_chain(CPP_SOURCE, ["geo::inner", "geo::Box::middle", "geo::Box::outer"])
WINDOWS = {"GOOS": "windows", "GOARCH": "amd64"}


def trace_over(image, merged=False, what=START, bits=64, **changes):
    """A trace in which the image lies at BASE. `changes` replace what its header says."""
    pdb = (rf"D:\build\{image.stem}.pdb", pdb_id(image)) if merged else None
    trace = app_trace(bits=bits, compress=XPRESS)
    fields = {**header_fields(image), **changes}
    trace.image(rf"C:\Program Files\{image.name.upper()}", BASE, what=what, pdb=pdb, **fields)
    return trace


def sampled(image, **options):
    trace = trace_over(image, **options)
    trace.sample(BASE + mark(image, 1), [])
    return trace


def outcome(result):
    """The one sample's frames, and how its module was matched."""
    sample, = result.profile.samples
    return chain(sample.frames), result.module(sample.locations[0].path)["match"]


@pytest.fixture(scope="module")
def cpp(tmp_path_factory):
    return clang_dll(tmp_path_factory.mktemp("cpp") / "geo.dll", CPP_SOURCE, suffix=".cc")


@pytest.mark.parametrize("what", [START, CLOSING_RUNDOWN])
@pytest.mark.parametrize("bits,machine", [(32, "i686"), (64, "x86_64")])
def test_cpp_with_a_pdb(bits, machine, what):
    image = clang_dll("build/geo.dll", CPP_SOURCE, machine, suffix=".cc")
    trace = trace_over(image, merged=True, what=what, bits=bits)
    trace.sample(BASE + mark(image, 1), [BASE + mark(image, 1) + 1])
    identity, rva = pdb_id(image), mark(image, 1)
    image.unlink()
    result = etl2pprof(trace, "--symbol-path", "build")
    assert outcome(result) == (CPP_CHAIN * 2, "verified")
    leaf = result.profile.samples[0].locations[0]
    assert (leaf.address, leaf.mapping.start, leaf.mapping.build_id) == (rva, 0, identity)
    assert {frame.file for frame in leaf.frames} == {str(image.with_suffix(".cc"))}
    assert result.report["symbolized"] == {"function": 1, "line": 1, "start_line": 1}


def test_a_pdb_of_another_build_is_not_used(cpp):
    other = clang_dll("old/geo.dll", CPP_SOURCE.replace("inner", "stale"), suffix=".cc")
    assert outcome(etl2pprof(sampled(cpp, merged=True), "--symbol-path", other.parent)) == ([], "mismatched")


@pytest.mark.parametrize("folder, listed", [(r"C:\WINDOWS\system32", 5), (r"d:\Windows", 5), (r"C:\WindowsApps", 8)])
def test_only_a_few_of_windows_own_stale_modules_are_warned_of(cpp, folder, listed):
    trace, fields = app_trace(), {**header_fields(cpp), "timestamp": 12345}
    for number in range(8):
        name, base = f"part{number}.dll", BASE + (number << 20)
        Path(name).write_bytes(cpp.read_bytes())
        trace.image(rf"{folder}\{name}", base, **fields)
        trace.sample(base + mark(cpp, 1), [])
    result = etl2pprof(trace, "--symbol-path", Path.cwd())
    assert [module["match"] for module in result.report["modules"]] == ["mismatched"] * 8
    assert result.stderr.count(".dll (1 sample): ") == listed
    assert ("3 more modules" in result.stderr) == (listed == 5)


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("folder", ["symbols\\geo.pdb\\{}\\", "symbols/geo.pdb/{}/", "ngenpdbs\\geo.pdb\\{}\\"])
def test_an_etl_zip_brings_its_pdbs(cpp, folder, method):
    with zipfile.ZipFile("run.etl.zip", "w", method) as archive:
        archive.writestr("log.txt", "recorded")
        archive.writestr(folder.format(pdb_id(cpp).upper()) + "geo.pdb", cpp.with_suffix(".pdb").read_bytes())
        archive.writestr("Other Name.ETL", sampled(cpp, merged=True).to_bytes())
    assert outcome(etl2pprof("run.etl.zip")) == (CPP_CHAIN, "verified")
    assert outcome(etl2pprof("-", stdin=Path("run.etl.zip").read_bytes())) == (CPP_CHAIN, "verified")


def test_an_archive_may_hold_two_pdbs_of_one_name(cpp):
    other = clang_dll("old/geo.dll", CPP_SOURCE.replace("inner", "stale"), suffix=".cc")
    for images in ([cpp, other], [other, cpp]):
        with zipfile.ZipFile("run.etl.zip", "w") as archive:
            archive.writestr("run.etl", sampled(cpp, merged=True).to_bytes())
            for image in images:
                archive.write(image.with_suffix(".pdb"), f"symbols\\geo.pdb\\{pdb_id(image).upper()}\\geo.pdb")
        assert outcome(etl2pprof("run.etl.zip")) == (CPP_CHAIN, "verified")


def test_a_diagsession_brings_its_pdbs(cpp):
    folder = "0A1B2C3D-0000-4000-8000-00000000000"
    with zipfile.ZipFile("run.diagsession", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("metadata.xml", '<Package><Content><Resource Type="DiagnosticsHub.Resource.EtlFile" '
                         f'Name="sc.user_aux.etl" ResourcePackageUriPrefix="{folder}1"/></Content></Package>')
        archive.writestr(f"{folder}1/sc.user_aux.etl", sampled(cpp, merged=True).to_bytes())
        archive.write(cpp.with_suffix(".pdb"), f"{folder}2/pdbcache/geo.pdb/{pdb_id(cpp).upper()}/geo.pdb")
    assert outcome(etl2pprof("run.diagsession")) == (CPP_CHAIN, "verified")


@pytest.mark.parametrize("option", ["--binary", "--symbol-path"])
def test_an_unmerged_trace_is_matched_by_the_images_header(cpp, option):
    place = cpp if option == "--binary" else cpp.parent
    assert outcome(etl2pprof(sampled(cpp), option, place)) == (CPP_CHAIN, "verified")
    for change in ({"timestamp": 12345}, {"size": 0x77000}):
        assert outcome(etl2pprof(sampled(cpp, **change), option, place)) == ([], "mismatched")


def test_a_rundown_of_a_mingw_image_is_matched_by_its_checksum():
    image = mingw_dll("bin/gnu.dll", "-g")
    assert outcome(etl2pprof(sampled(image, what=CLOSING_RUNDOWN), "--symbol-path", "bin")) == (
        inline_chain(C_SOURCE), "verified")
    assert outcome(etl2pprof(sampled(image, what=CLOSING_RUNDOWN, checksum=1), "--symbol-path", "bin")) == (
        [], "mismatched")


def test_two_builds_at_one_path_stay_apart(cpp):
    trace = sampled(cpp)
    trace.image(r"C:\Program Files\GEO.DLL", BASE, size=0x77000, timestamp=12345)
    trace.sample(BASE + mark(cpp, 1), count=2)
    assert etl2pprof(trace, "--binary", cpp).profile.leaves() == {"geo::inner": 1, None: 2}


def test_a_go_image_is_taken_only_from_binary_and_is_unverified():
    Path("bin").mkdir()
    image = go_exe("bin/tool.exe")
    trace = sampled(image)
    assert outcome(etl2pprof(trace, "--binary", image)) == (
        inline_chain(GO_SOURCE, ["main.inner", "main.middle", "main.outer"]), "unverified")
    assert outcome(etl2pprof(trace, "--symbol-path", "bin"))[0] == []
    etl2pprof(trace, "--binary", image, "--strict", status=3)


@pytest.mark.parametrize("merged", [True, False])
@pytest.mark.parametrize("first_step", [[], ["--no-symbolize"]])
def test_fixup_finishes_a_profile_with_the_same_result(cpp, merged, first_step):
    trace = sampled(cpp, merged=merged)
    trace.clr_method("Space", "Run", 0x20000000, 0x100)
    trace.sample(trace.kernel_base + 1, [BASE + mark(cpp, 1), 0x20000010])
    bare = etl2pprof(trace, *first_step)
    assert set(bare.profile.stacks()) == {(), ("Space.Run",)}
    one, two = etl2pprof(trace, "--symbol-path", cpp.parent), fixup(bare.output, "--symbol-path", cpp.parent)
    assert one.profile.leaves() == {"geo::inner": 1, None: 1}
    assert two.profile.tally(lambda s: tuple(s.locations), 1) == one.profile.tally(lambda s: tuple(s.locations), 1)


def test_the_module_list_says_where_symbols_were_found(cpp):
    listed = run(sampled(cpp, merged=True).write("t.etl"), "--list", "modules", "--symbol-path", cpp.parent,
                 command="etl2pprof").stdout.decode().splitlines()
    assert listed[1].split("\t") == ["1", r"C:\Program Files\GEO.DLL", pdb_id(cpp), "pdb", str(cpp.with_suffix(".pdb"))]


@pytest.mark.parametrize("flags", ["", "-s -w"])
def test_go_build_inlines_the_planted_call(flags):
    image = compile_go("plain.exe", GO_PROGRAM, env=WINDOWS)
    in_work, = return_addresses(image, "main.work", "main.mix")
    in_main, = return_addresses(image, "main.main", "main.work")
    body = instructions(image, "main.mix")[20:60]
    recorded = compile_go("hot.exe", GO_PROGRAM, f"-ldflags={flags}", env=WINDOWS)
    trace = trace_over(recorded)
    for rva, _ in body:
        trace.sample(BASE + rva, [in_work, in_main])
    result = etl2pprof(trace, "--pgo", "go", "--binary", recorded)
    assert {stack[:2] for stack in result.profile.stacks()} == {("main.mix", "main.work")}
    Path("default.pgo").write_bytes(result.output)
    optimized = compile_go("optimized.exe", GO_PROGRAM, "-pgo=default.pgo", env=WINDOWS)
    assert return_addresses(optimized, "main.work", "main.mix") == []
