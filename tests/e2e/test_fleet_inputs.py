"""What topprof-fleet reads, and what it does about bad inputs and failing machines. Spark is a stand-in here."""
import gzip
import os
import random
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from support import BUILD, Event, compile_c, convert, need, tool
from support.binaries import LOAD_BIAS, recording_of
from support.containers import compressed, pack, tar_of
from support.damage import damaged
from support.fleet import Release, assert_same, beside_a_faulty_converter, errors_of, fleet, fleet_run, write_fleet
from support.perf_data import PID
from support.pprof_writer import simple
from support.scenes import APP, app_recording
from support.walks import disassemble
from support.windows import CPP_SOURCE, clang_dll, pdb_id
from test_etl_container import split_recording
from test_etl_symbols import sampled

NAMES = ["a b", "a,b", "[ab]", "a*", "{a,b}", "büro 工具", "50%20", "a#b?c", "@a", "new\nline", os.fsdecode(b"\xff")]
# A regular file whose first page gives an I/O error, as a bad sector does.
UNREADABLE_FILE = "/proc/self/mem"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return Release(tmp_path_factory.mktemp("release"), 1)


def small(offset=1, count=1, *events, **options):
    recording = app_recording(*events, **options)
    for _ in range(count):
        recording.sample(APP + offset)
    return recording


def put(path, data):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(data if isinstance(data, bytes) else data.to_bytes())
    return path


def listed(result):
    return sorted((entry["path"], entry["skipped"] or "", entry["damaged"]) for entry in result.report["inputs"])


def same_as_one_run(*words):
    ours, local = fleet(*words), convert(*words)
    assert_same(ours, local)
    assert listed(ours) == listed(local)
    return ours


def test_names_of_all_kinds():
    paths = [put(f"in/{name}/{name}.data", small(number)) for number, name in enumerate(NAMES)]
    assert len(same_as_one_run("in").profile.samples) == len(NAMES)
    same_as_one_run(*paths)
    assert fleet(*(f"file://{Path.cwd()}/{path}" for path in paths)).output == convert("in").output


def test_globs_and_lists():
    paths = [put(f"in/host{number}/a b.data", small(number)) for number in range(3)]
    put("in/host0/other", small(9))
    put("in/list", '# hosts\r\n"host0/a b.data"\r\nin/host1/a b.data\r\n@more\r\n'.encode("utf-16"))
    put("more", b"in/host2\n")
    expected = convert(*paths).output
    assert same_as_one_run("@in/list").output == expected
    assert fleet("in/*/*.data").output == fleet("**/a?b.data").output == expected
    reader, writer = os.pipe()
    os.write(writer, b"in/host2\n"), os.close(writer)
    piped = fleet("@-", f"@/dev/fd/{reader}", stdin=f"{paths[0]}\n{paths[1]}".encode(), pass_fds=[reader])
    assert piped.output == expected
    os.close(reader)
    assert fleet("--weight", "3:in/*/*.data").profile.total() == 9


def test_a_glob_reaches_each_recording_once():
    paths = [put(f"in/day/host{number}/perf.data", small(number)) for number in range(2)]
    Path("in/latest").symlink_to("day")
    for pattern in "in/**", "in/**/*", "in/**/**/*.data", "in/*", "in/*/*/perf.data":
        assert fleet(pattern).output == convert(*paths).output, pattern


def test_a_listed_glob_is_from_the_lists_folder_if_it_matches_nothing_here():
    put("[in]/list", b"*.data\n"), put("[in]/a.data", small(1, 2))
    assert fleet("@[in]/list").profile.total() == 2
    put("b.data", small(1, 3))
    assert fleet("@[in]/list").profile.total() == 3


def test_a_folder_follows_the_converters_rules():
    put("in/day/1.data", small(1))
    put("in/day/1.data.zst", compressed("zst", small(1).to_bytes()))
    put("in/elsewhere/1.data.xz", compressed("xz", small(2).to_bytes()))
    put("in/day.tar", tar_of([("1.data", small(1).to_bytes()), ("2.data", small(3).to_bytes()), ("notes", b"\1")]))
    put("in/.hidden/1.data", small(4))
    put("in/stacks.txt", b"main;f 3\n")
    put("in/README", b"")
    threads = small(5, layout="directory")
    threads.part(0)
    threads.sample(APP + 6)
    threads.write("in/threads")
    Path("in/latest").symlink_to("day")
    Path("in/day/up").symlink_to("..")
    Path("in/dangling").symlink_to("nowhere")
    Path("in/outside").symlink_to(Path(put("outside.data", small(7))).absolute())
    os.mkfifo("in/pipe")
    ours, local = fleet("in", "--normalize"), convert("in", "--normalize")
    assert_same(ours, local)
    assert set(listed(ours)) >= set(listed(local)) and len(ours.profile.samples) == 6


def test_a_folder_of_text_is_read_and_an_older_output_is_not():
    put("in/a.folded", b"main;f 3\n")
    put("in/b.folded", b"main;g 1\n")
    expected = same_as_one_run("in").output
    for _ in range(2):
        fleet_run("in", "-o", "in/all.pprof", "--report", "in/report.json", "--min-inputs", 100)
    assert Path("in/all.pprof").read_bytes() == expected


def test_text_that_may_count_twice_gets_its_warning():
    put("a.folded", b"main;f 3\n"), put("a.txt", b"app 1 1.0: 1 cycles:\n\t10 f (/app)\n\t20 main (/app)\n\n")
    assert "if a.folded was folded from a.txt" in same_as_one_run("a.folded", "a.txt").stderr


def test_the_files_of_a_split_trace_are_read_together():
    paths = [put(f"in/{number}.etl", part) for number, part in enumerate(split_recording())]
    assert same_as_one_run(*paths).profile.samples[0].functions == ("Space.Type.Run",)


@pytest.mark.parametrize("options", [[], ["--format", "llvm"]])
def test_binaries_in_archives_serve_the_driver(release, options):
    for host in "ab":
        Path(host).mkdir()
        release.recording(host).write(f"{host}/perf.data")
        shutil.copy(release.binary, host)
    words = [pack("tar.gz", "a", stem="a"), pack("zip", "b", stem="b"), *options]
    shutil.rmtree("a"), shutil.rmtree("b")
    ours = fleet(*words)
    assert ours.output == convert(*words).output and ours.report["callers"]["recovered"]
    assert ours.module("app1")["symbols"] == "dwarf" and ours.module("app1")["symbol_file"] == "a.tar.gz/a/app1"


def test_a_binary_without_a_build_id_keeps_each_of_its_paths():
    def built(function):
        return compile_c("app", f"int {function}(void) {{ return 1; }}", "-shared", "-nostdlib", "-Wl,--build-id=none")

    old, new = built("old").read_bytes(), built("new").read_bytes()
    recording = recording_of(Path("app").absolute(), [], path="/srv/stable/app", identity=False)
    recording.sample(LOAD_BIAS + disassemble(Path("app"))[0].address)
    Path("app").unlink()
    put("host.tar", tar_of([("perf.data", recording.to_bytes()), ("canary/app", new), ("old/app", old),
                            ("stable/app", new)]))
    assert convert("host.tar").profile.leaves() == fleet("host.tar").profile.leaves() == {"new": 1}


def test_pdbs_in_a_zipped_trace_serve_the_driver():
    dll = clang_dll("build/geo.dll", CPP_SOURCE, suffix=".cc")
    with zipfile.ZipFile("run.etl.zip", "w") as archive:
        archive.write(dll.with_suffix(".pdb"), f"symbols/geo.pdb/{pdb_id(dll).upper()}/Geo.pdb")
        archive.writestr("run.etl", sampled(dll, merged=True).to_bytes())
    ours = fleet("run.etl.zip")
    assert ours.output == convert("run.etl.zip").output and "geo::inner" in ours.profile.samples[0].functions[0]
    for path in Path("run.etl.zip").absolute(), f"../{Path.cwd().name}/run.etl.zip":
        assert fleet(path).report["modules"] == convert(path).report["modules"]


def test_a_binary_beside_the_recordings_is_found_and_is_no_failure(release):
    write_fleet("in", [release], 2)
    shutil.copy(release.binary, "in/host000")
    assert same_as_one_run("in").report["fleet"] == {"succeeded": 2, "failed": 0}


def test_a_named_binary_is_shipped_to_executors_that_lack_it(release):
    write_fleet("in", [release], 2)
    shutil.copy(release.binary, ".")
    away = "test.command=if [ $JOB = 1 ]; then mv app1 away; elif [ $JOB = 2 ]; then mv away app1; fi"
    assert_same(fleet("in", "-b", "app1", "--conf", away), convert("in", "-b", "app1"))


def test_executors_that_lacked_a_binary_are_noticed(release):
    write_fleet("in", [release], 2)
    late = f"test.command=rm -rf symbols; [ $JOB = 1 ] || cp -r '{release.binary.parent}' symbols"
    words = ["in", "--symbol-path", "symbols", "--no-kernel", "--conf", late]
    assert "/srv/app1 was found here, but not where some of its stacks were unwound" in fleet(*words).stderr
    assert "/srv/app1 was missing" in fleet(*words, "--strict", status=3).report["error"]


def test_an_archive_of_symbols_serves_the_executors_only_on_the_symbol_path(release):
    write_fleet("in", [release], 2)
    put("symbols.tar", tar_of([("app1", release.binary.read_bytes())]))
    assert "/srv/app1 was found here, but not where" in fleet("in", "symbols.tar").stderr
    assert same_as_one_run("in", "--symbol-path", "symbols.tar").report["callers"]["recovered"]


def test_each_recording_takes_the_perf_map_beside_it():
    for host in "ab":
        recording = app_recording()
        recording.mmap("//anon", 0x70000000, 0x1000)
        recording.sample(0x70000010)
        put(f"in/{host}/perf.data", recording), put(f"in/{host}/perf-{PID}.map", f"70000000 100 on_{host}\n".encode())
    assert same_as_one_run("in").profile.leaves() == {"on_a": 1, "on_b": 1}


def test_a_bad_input_costs_only_itself():
    good = [put(f"{number}.data", small(number, number)) for number in (1, 2, 3)]
    put("cut.data", small(4, 50, layout="pipe").to_bytes()[:-9])
    put("no header.data", small().to_bytes()[:50])
    put("empty.data", b"")
    put("faults.data", small(5, 1, Event("page-faults")))
    put("bad.zip", b"PK\3\4" + bytes(40))
    put("wide.zst", tool("zstd", "-q", "--long=31", input=small().to_bytes(), text=False))
    Path("folder").mkdir()
    Path("loop").symlink_to("loop")
    huge = small()
    huge.sample(APP, period=1 << 62), huge.sample(APP, period=1 << 62)
    bad = ["faults.data", "no header.data", "empty.data", "bad.zip", "wide.zst", "missing.data", "folder", "*.none",
           "@no-list", "loop", "long" * 99, put("huge.data", huge)]
    words = [*bad[:4], *good, *bad[4:], "cut.data", "--normalize"]
    result = fleet(*words)
    assert_same(result, convert(*good, "cut.data", "--normalize"))
    errors = errors_of(result)
    assert sorted(errors) == sorted(bad) and all(errors[path].startswith(path) for path in bad)
    assert all(f"left out: {error}" in result.stderr for error in errors.values())
    assert "cannot be added to samples of CPU time" in errors["faults.data"] and "64 bits" in errors["huge.data"]
    assert "which is not CPU time" not in result.stderr
    assert [entry["path"] for entry in result.report["inputs"] if entry["damaged"]] == ["cut.data"]
    assert result.report["fleet"] == {"succeeded": 4, "failed": 12}
    fleet(*words, "--min-inputs", 25)
    assert "4 of 16 inputs succeeded, but 25.1% required" in fleet(*words, "--min-inputs", 25.1, status=3).stderr
    assert sorted(errors_of(fleet("empty.data", "missing.data", status=1))) == ["empty.data", "missing.data"]


def test_a_forbidden_input_costs_only_itself():
    # In a user namespace of its own, even root is bound by a file's mode.
    unshare = [need("unshare"), "--user"] if os.geteuid() == 0 else []
    if unshare and subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("root needs a user namespace to be denied a file")
    Path("denied").write_text(f"#!/bin/sh\nexec {' '.join(unshare)} '{BUILD}/topprof-fleet' \"$@\"\n")
    Path("denied").chmod(0o755)
    put("in/good", small()), put("in/file", small()), put("in/folder/file", small())
    threads = small(layout="directory")
    threads.part(0)
    threads.sample(APP)
    threads.write("in/threads")
    for name in "file", "folder", "threads/data.0":
        Path("in", name).chmod(0)
    assert errors_of(fleet("in", command=Path("denied").absolute())) == {
        f"in/{name}": f"in/{name}: Permission denied" for name in ("file", "folder", "threads")}


def test_an_input_that_its_disk_cannot_read_costs_only_itself():
    good = [put(f"in/{name}", small(number)) for number, name in enumerate("az")]
    threads = small(layout="directory")
    threads.part(0)
    threads.sample(APP)
    threads.write("in/threads")
    Path("in/threads/data.0").unlink()
    for name in "in/file", "in/threads/data.0":
        Path(name).symlink_to(UNREADABLE_FILE)
    result = fleet("in", "--min-inputs", 50)
    assert_same(result, convert(*good))
    assert errors_of(result) == {name: f"{name}: Input/output error" for name in ("in/file", "in/threads")}
    assert list(errors_of(fleet(good[0], "in/file"))) == ["in/file"]


@pytest.mark.parametrize("unreadable, others, status", [(2, 197, 1), (2, 198, 0), (3, 198, 1)])
def test_many_unreadable_inputs_are_an_outage_unless_the_gate_allows_them(unreadable, others, status):
    words = others * [put("good", simple({"f": 1}))] + unreadable * [UNREADABLE_FILE]
    result = fleet(*words, status=status)
    assert ("their storage may be down" in result.stderr) == bool(status)
    assert fleet(*words, "--min-inputs", 98).report["fleet"] == {"succeeded": others, "failed": unreadable}


def test_an_input_that_becomes_unreadable_is_not_blamed_on_its_copy():
    put("in/a.data", small()), put("in/a.data.gz", gzip.compress(small().to_bytes())), put("in/b", small(2))
    change = f"test.command=[ $JOB = 1 ] || ln -sf {UNREADABLE_FILE} in/a.data.gz"
    result = fleet("in", "--conf", change, "--min-inputs", 1, status=1)
    assert "in/a.data.gz: Input/output error" in result.report["error"] and not errors_of(result)


@pytest.mark.parametrize("options, attempts", [([], 4), (["--master=local"], 1), (["--master=local[2, 3]"], 3),
                                               (["--master=yarn", "--conf=spark.task.maxFailures=2"], 2)])
def test_an_io_error_counts_only_at_the_last_attempt(options, attempts):
    command = beside_a_faulty_converter(f"[[ $2 != read ]] || ! grep -q {UNREADABLE_FILE} $words || echo >>attempts")
    assert list(errors_of(fleet(put("good", small()), UNREADABLE_FILE, *options, command=command))) == [UNREADABLE_FILE]
    assert len(Path("attempts").read_text()) == attempts


def test_an_io_error_that_passes_before_the_last_attempt_costs_nothing():
    Path("input").symlink_to(UNREADABLE_FILE)
    command = beside_a_faulty_converter(f"""
        [[ $2 != read ]] || echo >>'{Path.cwd()}/attempts'
        [[ $2 != read || $(wc -l <attempts) != 4 ]] || ln -sf {put("mended", small())} input""")
    assert_same(fleet("input", command=command), convert("mended"))


def test_an_input_without_the_chosen_event_costs_only_itself():
    put("a", small(1, 1, Event("cycles"))), put("b", small(2))
    assert list(errors_of(fleet("a", "b", "--event", "cycles"))) == ["b"]


def test_the_largest_group_of_inputs_stays_whatever_it_calls_cpu_time():
    for number, event in enumerate(3 * ["page-faults"] + 2 * ["cycles", "cpu-clock"]):
        put(f"in/{number}", small(number, 1, Event(event)))
    assert list(errors_of(fleet("in"))) == ["in/0", "in/1", "in/2"]


def test_damage_anywhere_fails_no_task():
    chance, whole = random.Random(1), small(1, 20, compress=81).to_bytes()
    for number in range(60):
        packed = [whole, gzip.compress(whole), tar_of([("perf.data", whole)])][number % 3]
        put(f"in/{number}", damaged(packed, chance))
    counts = fleet("in").report["fleet"]
    assert counts["succeeded"] > 5 and counts["failed"] > 5


@pytest.mark.parametrize("content, error", [(b"", "was skipped"), (small().to_bytes()[:50], "in/bad")])
def test_strict_and_the_gate_count_what_a_folder_holds(content, error):
    put("in/bad", content), put("in/good", small())
    assert error in fleet("in", "--strict", status=3).report["error"]
    fleet("in", "--min-inputs", 51, status=3)


def test_the_gate_counts_each_skipped_file_that_may_have_been_a_recording(release):
    whole, binary = small().to_bytes(), ("app1", release.binary.read_bytes())
    put("in/notes.tar", tar_of([("perf.data", whole), ("probes", b""), ("._perf.data", b"\0\5\26\7")]))
    put("in/symbols.tar", tar_of([binary, ("probes", b""), ("._perf.data", b"\0\5\26\7")]))
    put("in/perf-1.map", b"10 10 f\n"), put("in/a.folded", b"main;f 3\n"), os.mkfifo("in/pipe")
    assert fleet("in").report["fleet"] == {"succeeded": 1, "failed": 0}

    put("in/empty.tar", tar_of([("recording", b"")]))
    put("in/empty beside symbols.tar", tar_of([("perf.data", b""), binary]))
    put("in/empty beside good.tar", tar_of([("1.data", b""), ("2.data", whole)]))
    put("in/no header.tar", tar_of([("threads/data.0", b"\1" * 64), ("3.data", whole)]))
    put("in/redirected", whole.decode("cp437").encode("utf-16"))
    tool("zip", "-qP", "secret", "in/locked.zip", put("locked.data", whole))
    Path("in/link").symlink_to("unmounted/perf.data")
    assert fleet("in").report["fleet"] == {"succeeded": 3, "failed": 7}


def test_a_share_that_just_meets_the_gate_passes():
    assert 64.4 * 250 > 100 * 161, "floating point would fail it"
    fleet(*161 * [put("a", simple({"f": 1}))], *89 * ["missing"], "--min-inputs", 64.4)


def test_warnings_and_failures_are_cut_short_but_all_are_in_the_report():
    put("good.data", small())
    result = fleet("good.data", *(f"missing\x1b{number}" for number in range(100)))
    assert len(errors_of(result)) == 100 and result.stderr.count("left out") == 20 and "\x1b" not in result.stderr


def test_a_missing_mount_fails_the_run_and_a_deleted_file_does_not():
    put("mount/1.data", small(1)), put("mount/2.data", small(2))
    assert list(errors_of(fleet("mount", "--conf", "test.command=rm -f mount/1.data"))) == ["mount/1.data"]
    result = fleet("mount", "--conf", "test.command=rm -f mount/*", status=1)
    assert "does not see" in result.report["error"] and not errors_of(result)


def test_a_symfs_that_an_executor_lacks_fails_the_run():
    Path("root").mkdir()
    away = "test.command=rm -rf root"
    result = fleet_run(put("a", small()), "--symfs", "root", "--conf", away, status=1)
    assert "Spark gave up" in result.stderr and "--symfs" in result.stderr


def test_an_input_that_changes_between_two_attempts_fails_the_run():
    put("1.data", small(1)), put("2.data", small(2)), put("longer", small(2, 5))
    change = "test.command=[ $JOB = 1 ] || cp longer 2.data"
    assert "changed" in fleet("1.data", "2.data", "--conf", "test.forget=1", "--conf", change, status=1).stderr


@pytest.mark.parametrize("step, fault", [("read", "kill -KILL $$"), ("read", "echo No space left >&2; exit 1"),
                                         ("merge", "kill -KILL $$")])
def test_a_machines_fault_is_retried_and_never_blamed_on_an_input(step, fault):
    paths = [put(f"{number}.data", small(number)) for number in range(3)]
    command = beside_a_faulty_converter(f"if [[ $2 == {step} ]] && ! mkdir passing 2>/dev/null; then "
                                        f"rmdir passing 2>/dev/null; {fault}; fi")
    assert_same(fleet(*paths, command=command), convert(*paths))
    put("passing/lasting", b"")
    result = fleet(*paths, command=command, status=1)
    assert "Spark gave up" in result.report["error"] and not errors_of(result)


def test_an_input_that_crashes_the_converter_costs_only_itself():
    paths = [put(f"{name}.data", small(number)) for number, name in enumerate(["a", "b", "poison", "c", "d", "e"])]
    # The words before the poison's own: the folder, and four for each input.
    command = beside_a_faulty_converter(f"""
        line=$(grep -zn poison.data $words | cut -z -d: -f1 | tr -d '\\0')
        if [[ $2 == read && $line ]]; then
            head -z -n $((line - 2)) $words | '{BUILD}/pprof-fixup' "$@"
            ulimit -c 0; kill -SEGV $$
        fi""")
    result = fleet(*paths, command=command)
    assert list(errors_of(result)) == ["poison.data"] and "signal 11 twice" in errors_of(result)["poison.data"]
    assert_same(result, convert(*paths[:2], *paths[3:]))


def test_a_driver_that_is_killed_while_symbolizing_still_reports():
    command = beside_a_faulty_converter("[[ $2 != finish ]] || ! mkdir killed 2>/dev/null || kill -KILL $$")
    assert "signal 9" in fleet(put("a", small()), command=command, status=1).report["error"]


def test_commands_that_do_not_start_on_an_executor_are_explained():
    command = beside_a_faulty_converter("[[ $1 != --version ]] || { echo libdw.so.1: not found >&2; exit 127; }")
    stderr = fleet(put("a", simple({"f": 1})), "--master", "yarn", command=command, status=1).stderr
    assert "warning: pprof-fixup is not static" in stderr and "(libdw.so.1: not found); it is not static" in stderr
