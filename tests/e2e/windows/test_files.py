"""Arguments, file names and standard streams, as Windows has them."""
import gzip
import json
import os
import subprocess
import zipfile
from pathlib import Path

import pytest

from support import Profile, fixup, run
from support.etl import APP, app_trace, etl2pprof, in_app
from support.pprof_writer import Row, encode, named, simple
from support.tools import HANG_SECONDS
from support.wine import WINDOWS_BUILD, windows_path, wine_command, wine_environment

# No one code page has them all, and the last is a surrogate pair in UTF-16.
UNICODE = "äł Ж 记录 😀"
LONG = "/".join(["a folder with a long name ä"] * 12)


def put(path, data):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(data)


def one_sample():
    trace = app_trace()
    trace.sample(APP + 1)
    return trace


def assert_converts(folder, name):
    """`name` is how the command is to spell the folder, with the last slash."""
    put(Path(folder, "in.etl"), one_sample().to_bytes())
    run(f"{name}in.etl", "-o", f"{name}out.pprof", "--report", f"{name}report.json", command="etl2pprof")
    assert Profile.load(Path(folder, "out.pprof")).places() == {in_app(1): 1}
    assert json.loads(Path(folder, "report.json").read_bytes())["inputs"][0]["path"] == f"{name}in.etl"
    assert sorted(os.listdir(folder)) == ["in.etl", "out.pprof", "report.json"]


def paths_read(*args, **options):
    return [entry["path"].replace("\\", "/") for entry in fixup(*args, **options).report["inputs"]]


def test_unicode_file_names():
    assert_converts(UNICODE, UNICODE + "\\")
    assert f"{UNICODE}.etl" in etl2pprof(f"{UNICODE}.etl", status=1).stderr


@pytest.mark.parametrize("process", [UNICODE, 'say "a b"', "ends with \\", "a*"])
def test_arguments_arrive_whole(process):
    put("a1", b"")
    rows = [Row(named(name), (1, 10), (("process", name, ""),)) for name in (process, "other")]
    assert fixup(encode(rows), "--process", process).profile.leaves() == {process: 1}


@pytest.mark.parametrize("slash", ["\\", "/"])
def test_drives_and_shares_with_either_slash(place, slash):
    assert_converts(place.folder / "sub", f"{place.name}\\sub\\".replace("\\", slash))


@pytest.mark.parametrize("spell", [str, windows_path, lambda path: "\\\\?\\" + windows_path(path)],
                         ids=["relative", "absolute", "verbatim"])
def test_paths_over_260_characters(spell):
    assert_converts(LONG, spell(LONG) + "\\")


def test_a_long_path_on_a_share(share):
    assert_converts(share.folder / LONG, f"{share.name}\\{LONG}/")


def test_dots_and_mixed_slashes():
    Path("a/b").mkdir(parents=True)
    assert_converts("a/c", ".\\a/b\\..\\c/")


def test_the_default_output_is_in_the_current_folder(place):
    one_sample().write(place.folder / f"{UNICODE}.ETL")
    run(rf"{place.name}\{UNICODE}.ETL", command="etl2pprof")
    assert Profile.load(f"{UNICODE}.pprof").places() == {in_app(1): 1}


def test_a_folder_as_input(place):
    put(place.folder / "a.pprof", simple({"a": 1}))
    put(place.folder / UNICODE / "b.pprof", simple({"b": 2}))
    assert fixup(place.name + "\\").profile.leaves() == {"a": 1, "b": 2}


@pytest.mark.parametrize("pattern, found", [
    ("*.pprof", ["a1.pprof", "a2.PPROF", "b1.pprof"]), ("A?.Pprof", ["a1.pprof", "a2.PPROF"]),
    ("sub\\*", ["sub/c.pprof", "sub/ä.pprof"]), ("sub/Ä*", ["sub/ä.pprof"])])
def test_wildcards(pattern, found):
    for name in ["b1.pprof", "a2.PPROF", "sub/ä.pprof", "a1.pprof", "a1.pprof.old", "sub/c.pprof"]:
        put(name, simple({"f": 1}))
    assert paths_read(pattern) == found


def test_wildcards_on_drives_and_shares(place):
    for name in "ab":
        put(place.folder / f"{name}.pprof", simple({name: 1}))
    assert fixup(place.name + r"\*.pprof").profile.leaves() == {"a": 1, "b": 1}


def test_a_wildcard_that_matches_nothing_is_named():
    assert "*.pprof" in fixup("*.pprof", status=1).stderr


def test_the_question_mark_of_a_verbatim_path_is_no_wildcard():
    put("a.pprof", simple({"a": 1}))
    assert fixup("\\\\?\\" + windows_path("*.pprof")).profile.leaves() == {"a": 1}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_list_with_crlf(place, encoding):
    """Windows PowerShell's `>` writes UTF-16."""
    put(place.folder / "far.pprof", simple({"far": 1}))
    put(f"lists/sub/{UNICODE}.pprof", simple({"beside": 2}))
    put("lists/all.txt", f"{place.name}\\far.pprof\r\n\r\n# none\r\nsub\\{UNICODE}.pprof\r\n".encode(encoding))
    assert fixup(r"@lists\all.txt").profile.leaves() == {"far": 1, "beside": 2}


def test_standard_streams_are_binary():
    """Text mode would stop reading at Ctrl-Z, and add or drop carriage returns."""
    rows = [Row(named(f"f{n}"), (n, 0x0a0d)) for n in range(1, 300)]
    data = encode(rows, comments=["\r\n\x1a\n"])
    result = run("-", "-o", "-", command="pprof-fixup", stdin=data)
    assert result.profile.leaves() == {f"f{n}": n for n in range(1, 300)} and "\r\n\x1a\n" in result.profile.comments
    assert b"\n" in result.stdout and result.stdout == fixup(data).output


def test_a_pipeline_in_cmd():
    one_sample().write("in.etl")
    Path("go.cmd").write_text("etl2pprof - -o - <in.etl | pprof-fixup - -o out.pprof\r\n")
    subprocess.run(wine_command("cmd", "/c", "go.cmd"), env=wine_environment({"WINEPATH": windows_path(WINDOWS_BUILD)}),
                   stdin=subprocess.DEVNULL, capture_output=True, timeout=HANG_SECONDS, check=True)
    assert Profile.load("out.pprof").places() == {in_app(1): 1}


def test_text_is_utf8_with_line_feeds():
    put(f"{UNICODE}.pprof", encode([Row(named(UNICODE), (1, 10))]))
    result = run(f"{UNICODE}.pprof", "--format", "folded", "-o", "-", command="pprof-fixup")
    assert result.stdout.startswith(UNICODE.encode()) and result.stdout.endswith(b"\n")
    text = result.stdout.decode() + result.stderr + run("--help").stdout.decode() + run("--no-such", status=2).stderr
    assert "\r" not in text


def test_nul_takes_an_output():
    run(one_sample().write("in.etl"), "-o", "NUL", command="etl2pprof")
    assert os.listdir() == ["in.etl"]


def test_an_output_is_replaced_in_one_step():
    """A file that was written in place would change under its other name too."""
    put("out.pprof", b"old")
    os.link("out.pprof", "other name")
    run(one_sample().write("in.etl"), "-o", "out.pprof", command="etl2pprof")
    assert Profile.load("out.pprof").total() == 1 and Path("other name").read_bytes() == b"old"
    assert sorted(os.listdir()) == ["in.etl", "other name", "out.pprof"]


def test_a_failed_run_keeps_the_old_output():
    put("out.pprof", b"old")
    run(one_sample().write("in.etl"), "-o", "out.pprof", "--min-samples", 2, command="etl2pprof", status=3)
    assert Path("out.pprof").read_bytes() == b"old" and sorted(os.listdir()) == ["in.etl", "out.pprof"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_fixup_onto_its_own_input(pack):
    """Windows does not replace a file that is still open or mapped."""
    put("a.pprof", pack(simple({"heavy": 99, "light": 1})))
    run("a.pprof", "--trim", 5, "-o", "a.pprof", command="pprof-fixup")
    assert Profile.load("a.pprof").leaves() == {"heavy": 99} and os.listdir() == ["a.pprof"]


def test_a_recording_is_not_overwritten_under_another_spelling():
    before = one_sample().write("in.etl").read_bytes()
    run("in.etl", "-o", windows_path("IN.ETL"), command="etl2pprof", status=2)
    assert Path("in.etl").read_bytes() == before


def test_temporary_copies_go_to_temp_and_are_removed():
    with zipfile.ZipFile("in.etl.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"{UNICODE}.etl", one_sample().to_bytes())
    temp = {"TMPDIR": UNICODE}  # becomes TMP and TEMP
    assert UNICODE in etl2pprof("in.etl.zip", env=temp, status=1).stderr
    Path(UNICODE).mkdir()
    assert etl2pprof("in.etl.zip", env=temp).profile.total() == 1
    assert not os.listdir(UNICODE)
