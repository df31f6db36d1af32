"""Folded stacks as an input, and the other texts and profiles that must not be taken for them."""
import gzip
from pathlib import Path

import pytest

from support import compile_c, convert, corpus, fixup, need, tool
from support.memory import memory_cap


def refolded(data, *options):
    return fixup(data, "--format", "folded", *options).output


@pytest.mark.parametrize("name", ["quipper-callgraph-3.8", "quipper-armv7-3.4", "simpleperf-perf_g_fp.data"])
@pytest.mark.parametrize("options", [[], ["--group-by", "process,tid"]])
def test_our_output_is_unchanged(name, options):
    folded = convert(corpus("perf", name), "--format", "folded", *options).output
    assert refolded(folded, "--strict") == folded and refolded(fixup(folded).output) == folded


@pytest.mark.parametrize("text", [
    "main 12345\n", "#1 worker;f 2 3\n[libz.so.1];[unknown];é -4\n", " a;operator() (int) 1\n",
    ";".join(f"frame{n}" for n in range(20000)) + " 1\n", "x" * 5000 + " 1\n",
    "java/lang/Thread.run_[j];Foo.bar_[i];write;sys_write_[k] 7\n",  # async-profiler
    "<module> (app.py:9);work (my dir/app.py:3) 5\n",  # py-spy
    "dd;read;-;vfs_read+142 3\n",  # bcc and bpftrace
], ids=range(8))
def test_names_stay_as_they_are(text):
    assert refolded(text.encode(), "--strict").decode() == text


@pytest.mark.parametrize("text", ["\ufeffa;b 1\r\n\r\n# note\r\na 2\r\na;b 3", "a;b\t4.0 \ra   2\r"])
def test_as_people_save_them(text):
    result = fixup(text.encode(), "--strict")
    assert result.profile.stacks() == {("b", "a"): 4, ("a",): 2}
    assert (result.report["inputs"][0]["format"], result.report["samples"]["read"]) == ("folded", 6)


def test_a_line_end_across_two_reads():
    text = b"".join(b"a;f%07d 1\r\n" % n for n in range(12000))
    for padding in range(14):
        stderr = fixup(b"#" + b" " * padding + b"\r\n" + text + b"stray\r\n").stderr
        assert "left out 1 line not understood as folded stacks, first at line 12002" in stderr


def test_kernel_and_unknown_frames():
    assert refolded(b"a;sys_read_[k];[kernel.kallsyms] 2\n 3\n", "--no-kernel") == b"[unknown] 3\na 2\n"
    stderr = fixup(b"a;[unknown] 1\n", "--no-kernel", "--label", "pid").stderr
    assert "--no-kernel matched nothing" in stderr and "for --label" in stderr and "names neither" in stderr


@pytest.mark.parametrize("text, options, message", [
    ("a;b 0.5\n", "", "line 1: the count 0.5 is not a whole"), ("a;b 1 2\na 3 4\n", "", "difffolded"),
    (f"a;b {2**62}\na {2**62}\n", "", "limit of 63 bits"), ("a;b 1\n", "--pid 1", "no processes"),
    ("main.main;main.f 1\n", "--pgo go", "each function starts"), ("a;b 1\n", "--format order", "needs addresses")])
def test_refusals(text, options, message):
    assert message in fixup(text.encode(), *options.split(), status=1).report["error"]


def test_stray_texts_in_a_folder():
    strays = {
        "README.md": "# Profiles\n\nMade with release 2\nRead them so:\n\n    main;f 12\n\nThat is all.\n",
        "run.log": "12:00 started; pid 123\n12:01 requests 500\n", "counts.txt": "apples 12345\npears 7\n",
        "trace.log": "INFO 4bf92f3577b34da6 request done\n" * 9,
        "kallsyms": "ffffffff81000000 T _text\nffffffff81000010 t f\t[mod]\n",
        "nm.txt": "0000000000001000 0000000000000020 T main\n",
        "perf-1.map": "7f0000000000 20 Lfoo;.bar 1\n7f0000000020 20 stub 2\n",
        "a.h": "#define A 1\n#define B 2\n", "a.c": "int f(void)\n{\n\tadd (1);\n\n\tdead = 1;\n\treturn 0;\n}\n",
        "a.min.js": "a=1;b=2;" * 1000, "ftrace.txt": "  bash-12 [000] 123.456789: sched_wakeup: pid=1\n"}
    Path("in").mkdir()
    for name, text in {**strays, "stacks.txt": "a;b 1\n", "flat.folded": "c 2\n"}.items():
        Path("in", name).write_text(text)
    result = fixup("in")
    assert result.profile.stacks() == {("b", "a"): 1, ("c",): 2}
    assert all(f"{name}: skipped" in result.stderr for name in strays)


def test_text_beside_a_profile_does_not_count_twice():
    Path("in").mkdir()
    Path("in/out.folded").write_text("a;b 1\n")
    Path("in/out.perf").write_text("x 1/1 5.000000: 1 cycles:\n\t10 b (/x)\n\t20 a (/x)\n\n")
    assert "count twice" in fixup("in").stderr
    assert "out.folded: skipped, as it is text, which lacks" in fixup("in", "--pgo", "go", status=1).stderr
    Path("in/z.pprof").write_bytes(fixup("in/out.perf").output)
    result = fixup("in")
    assert result.profile.stacks() == {("b", "a"): 1} and result.stderr.count("name it to merge it") == 2


@pytest.mark.parametrize("limit", ["64 MiB", "65536 frames"])
def test_limits(limit):
    rest = gzip.compress(b"x" * 2**24, 1) * 100 if limit == "64 MiB" else gzip.compress(b"f;" * 2**24 + b"f 1\n", 1)
    error = fixup(gzip.compress(b"a;b 1\n") + rest, status=1, **memory_cap(1024)).report["error"]
    assert "line 2" in error and f"limit of {limit}" in error


@pytest.mark.parametrize("data, name", [
    (b"--- contentionz 1 ---\ncycles/second = 3201000000\n 19490304 27 @ 0xbccc97\n", "a contention profile"),
    (b"\xef\xbb\xbf--- mutex:\r\ncycles/second=2000\r\n", "a contention profile"),
    (b"--- threadz 1 ---\n\n--- Thread 7f794ab90940 (name: main/14748) stack: ---\n", "a thread profile"),
    (b"goroutine profile: total 1\n1 @ 0x43 0x44\n", "a goroutine profile"),
    (b"1 main 1f 1 f/1 0 0 25\n0 [unknown] 0 1 main 0 0 1\n", "a BOLT profile"),
    (b"no_lbr cycles:u\n1 main 1f 3\n", "a BOLT profile"), (b"adcg\2\0\0\0\0\0\0\0\0\0\0\xaa", "a GCC AutoFDO"),
    (b"Attaching 1 probe...\n\n@[\n    read+20\n]: 3\n", "a map of stacks as bpftrace"),
    ("a;b 1\n".encode("utf-16"), "text in UTF-16")])
def test_other_profiles_are_refused_by_name(data, name):
    assert f"this file is {name}" in fixup(data, status=1).report["error"]


def test_the_files_of_compilers_are_refused_by_name():
    clang, profdata = need("clang-19", "clang"), need("llvm-profdata-19", "llvm-profdata")
    Path("sample.txt").write_text("main:300:1\n 1: 100\n 2.1: 200 f:7\n")
    for layout in "binary", "extbinary":
        tool(profdata, "merge", "--sample", f"--{layout}", "sample.txt", "-o", layout)
    source = "int main(void) { return 0; }"
    tool(compile_c("app", source, "-fprofile-generate", compiler=clang), env={"LLVM_PROFILE_FILE": "raw"})
    tool(compile_c("counted", source, "-fprofile-arcs"))
    tool(profdata, "merge", "raw", "-o", "indexed")
    tool(profdata, "merge", "--text", "raw", "-o", "text")
    for path, name in {"sample.txt": "sample profile in text", "binary": "sample profile in binary",
                       "extbinary": "sample profile in binary", "raw": ".profraw", "indexed": ".profdata",
                       "text": "instrumentation profile in text", next(Path().glob("*.gcda")): "(.gcda)"}.items():
        assert name in fixup(path, status=1).report["error"]


def test_a_go_preprofile_is_refused_by_name():
    text = b"GO PREPROFILE V1\nmain.main\nmain.hot\n14 293\n"
    assert "this file is a Go preprofile" in fixup(text, status=1).report["error"]
