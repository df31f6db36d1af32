"""Callers beyond cgo's switch of stacks and behind indirect calls, on real recordings."""
import platform
from pathlib import Path

import pytest

from support import compile_go, convert, need, perf_record
from support.chance import with_stacks

PROGRAM = """package main

// int valued(void);
// void plain(void), first(void), second(void), callBack(void);
// #ifdef POINTER
// void target(void), viaPointer(void);
// #else
// static void target(void) {}
// static void viaPointer(void) {}
// #endif
import "C"
import "os"

var sink int
%s
//export exported
func exported() { sink += underExport() }

//go:noinline
func other() { sink += underMain() + underExport() + shared() }

//go:noinline
func apply(f func() int) int { return f() + 1 }

var hooks = []func() int{
    func() int { return underHook() + 1 },
    func() int { return shared() + 1 },
    func() int { return held() + 1 },
    func() int { return pointer() + 1 },
}
var pointer = held

func main() {
    switch os.Args[1] {
    case "c":
        C.valued()
        C.plain()
        C.first()
        C.second()
    case "pointer":
        C.valued()
        C.target()
        C.viaPointer()
    case "go":
        sink += underMain()
        C.callBack()
        for _, hook := range hooks {
            sink += apply(hook)
        }
    default:
        other()
    }
}
""" % "".join(f"""
//go:noinline
func {name}() (x int) {{
    for i := 0; i < 4e7; i++ {{
        x = x*31 + i
    }}
    return
}}
""" for name in ("underMain", "underExport", "underHook", "shared", "held"))

C_SIDE = """
#define KEEP __attribute__((noipa))
#define SPIN for (int i = 0; i < 40000000; i++) sink++
static volatile int sink;
void exported(void);
KEEP int valued(void) { SPIN; return 1; }
KEEP void plain(void) { SPIN; }
KEEP void common(void) { SPIN; }
KEEP void first(void) { common(); }
KEEP void second(void) { common(); }
KEEP void callBack(void) { exported(); sink++; }
#ifdef POINTER
KEEP void target(void) { SPIN; }
void (*volatile pointer)(void) = target;
KEEP void viaPointer(void) { pointer(); }
#endif
"""
DWARF = ("--call-graph", "dwarf,2048")


def record(mode, options, *flags, define=""):
    Path("side.c").write_text(C_SIDE)
    source = PROGRAM.replace('import "C"', f'// #cgo CFLAGS: -O2 {define}\nimport "C"')
    app = compile_go("app", source, *flags, env={"CGO_ENABLED": 1, "CC": need("gcc")})
    return perf_record("perf.data", [app, mode], *options, frequency=1000, env={"GODEBUG": "asyncpreemptoff=1"})


def samples_in(profile, leaf):
    return with_stacks(sample for sample in profile.samples if sample.functions[:1] == (leaf,))


def stacks_of(profile, leaf):
    return {tuple(name.removesuffix(".abi0") for name in sample.functions)
            for sample in samples_in(profile, leaf)}


def ends(profile, leaf, count):
    return {stack[-count:] for stack in stacks_of(profile, leaf)}


@pytest.mark.parametrize("flags", [(), ("-buildmode=pie",)])
def test_a_dump_of_c_gains_its_go_caller_if_only_one_is_possible(flags):
    data = record("c", DWARF, *flags)
    profile = convert(data).profile
    for name in ("valued", "plain"):
        assert ends(profile, name, 2) == {("runtime.cgocall", f"main._Cfunc_{name}")}
    assert ends(profile, "common", 1) == {("runtime.asmcgocall",)}
    assert ("runtime.cgocall", "main._Cfunc_valued") in stacks_of(convert("--pgo", "go", data).profile,
                                                                  "runtime.cgocall")
    assert ends(convert("--raw-stacks", data).profile, "valued", 1) == {("runtime.asmcgocall",)}


def test_a_tail_call_through_a_pointer_leaves_the_go_caller_unknown():
    profile = convert(record("pointer", DWARF, define="-DPOINTER")).profile
    assert ends(profile, "target", 1) == {("runtime.asmcgocall",)}
    assert ends(profile, "valued", 1) == {("main._Cfunc_valued",)}


@pytest.mark.skipif(platform.machine() != "x86_64", reason="arm64 has the caller in its link register")
@pytest.mark.parametrize("flags", [(), ("-buildmode=pie", "-ldflags=-s -w")])
def test_a_walk_regains_a_caller_that_was_called_indirectly(flags):
    profile = convert(record("go", ["-g"], *flags)).profile

    def callers(leaf):
        return {(sample.functions[1], sample.labels.get("stack")) for sample in samples_in(profile, f"main.{leaf}")}

    assert callers("underMain") == {("main.main", None)}
    assert callers("underExport") == {("main.exported", None)}
    ((closure, label),) = callers("underHook")
    assert closure.endswith("func1") and label is None
    # One has another caller, and the other's address is taken.
    assert callers("shared") == callers("held") == {("main.apply", "skips-caller")}
