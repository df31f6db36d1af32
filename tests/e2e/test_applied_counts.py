"""The share of a profile's counts that each compiler really applies, by its own account."""
import functools
import re
from pathlib import Path

import pytest

from support import compile_c, convert, need, perf_record, tool
from support.afdo import Afdo, applied_counts
from support.tools import CACHE
from test_compiler_profiles import CLANG_FLAGS, CLANG_SUFFIXES, parse_llvm
from test_gcc_profiles import gcc

# Before GCC 16 the dump hides the counts of a function's first block, so each function leaves that block at once.
COMMON = """
volatile unsigned sink, three = 3;
#define LEAVE_IF_ZERO(x) if (x == 0) return sink
"""

C_PROGRAM = COMMON + """
static unsigned table[256];
static inline unsigned mix(unsigned x)
{
    x ^= x >> 13;
    if (x & 64)
        sink = x / three;
    return x * 0x9e3779b1u + 1;
}
static unsigned often(unsigned x)
{
    LEAVE_IF_ZERO(x);
    table[x & 255] += x / three;
    return mix(x + table[x >> 24]);
}
static __attribute__((noinline)) unsigned seldom(unsigned x)
{
    return x / three + 5;
}
unsigned (*volatile steps[])(unsigned) = {often, seldom};
__attribute__((noinline)) unsigned work(unsigned x)
{
    for (int i = 0; i < 4000000; i++) {
        x = steps[i % 64 == 0](x);
        for (unsigned j = 0; j < three; j++)
            x += mix(x + j);
    }
    return x;
}
int main(void)
{
    sink = work(sink + 1);
    return 0;
}
"""

CPP_PROGRAM = COMMON + """
template <class T> struct Mixer {
    T state;
    Mixer(T seed) : state(seed / three)
    {
        sink = seed;
    }
    template <int shift> T mix(T x)
    {
        x ^= x >> shift;
        if (x & 64)
            sink = x / three;
        return x * 0x9e3779b1u + state;
    }
};
struct Shape {
    virtual unsigned area(unsigned x) const = 0;
};
namespace {
template <class T> struct Box {
    T step(T x)
    {
        sink = x / three;
        return x + 7;
    }
};
struct Square : Shape {
    unsigned area(unsigned x) const override
    {
        LEAVE_IF_ZERO(x);
        return Box<unsigned>().step(x) * 5;
    }
};
}
template <unsigned n> struct Other : Shape {
    unsigned area(unsigned x) const override { return x + n; }
};
template <class F> __attribute__((noinline)) unsigned repeat(unsigned x, F f)
{
    for (unsigned i = 0; i < three; i++)
        x += f(x + i);
    return x;
}
Shape *volatile shapes[] = {new Square, new Other<1>, new Other<2>, new Other<3>, new Other<4>};
__attribute__((noinline)) unsigned work(unsigned x)
{
    auto inlined =
        [](unsigned y)
        {
            LEAVE_IF_ZERO(y);
            Mixer<unsigned> mixer(y);
            return mixer.mix<13>(y);
        };
    auto generic = [&x]
        (auto y) __attribute__((noinline))
        {
            LEAVE_IF_ZERO(y);
            sink = y / three;
            return y ^ x;
        };
    auto first = [](unsigned y) __attribute__((noinline)) {
        LEAVE_IF_ZERO(y);
        sink = y;
        return y / three + 1;
    };
    auto second = [](unsigned y) __attribute__((noinline)) {
        LEAVE_IF_ZERO(y);
        sink = y;
        sink = y / three;
        return y * 3;
    };
    for (int i = 0; i < 1500000; i++) {
        x = shapes[i % 64 == 0]->area(x);
        x = repeat(x, inlined);
        x = repeat(x, generic);
        x += first(x);
        x += second(x);
    }
    return x;
}
int main()
{
    sink = work(sink + 1);
}
"""

OPENMP_PROGRAM = COMMON + """
static inline unsigned mix(unsigned x)
{
    sink = x / three;
    return x * 0x9e3779b1u;
}
int main(void)
{
#pragma omp parallel for num_threads(1)
    for (unsigned i = 0; i < 10000000; i++) {
        sink = mix(i);
        sink = i % three;
    }
#pragma omp parallel num_threads(1)
    {
        sink = 1;
        for (unsigned i = 0; i < three * 3000000; i++)
            sink = mix(i + 1);
    }
    return 0;
}
"""

RUST_PROGRAM = """
use std::hint::black_box;
trait Step {
    fn step(&self, x: u32) -> u32;
}
struct Mixer<T>(T);
impl Step for Mixer<u32> {
    #[inline(always)]
    fn step(&self, mut x: u32) -> u32 {
        x ^= x >> 13;
        if x & 64 != 0 {
            black_box(x / self.0);
        }
        x.wrapping_mul(0x9e3779b1) | 1
    }
}
struct Divider(u32);
impl Step for Divider {
    #[inline(never)]
    fn step(&self, x: u32) -> u32 {
        x.wrapping_add(x / self.0)
    }
}
#[inline(never)]
fn work(mixer: &Mixer<u32>, other: &dyn Step, values: &[u32]) -> u32 {
    let mut x = 1;
    for _ in 0..black_box(500000) {
        x = values.iter().map(|value| mixer.step(*value ^ x)).fold(x, |sum, value| sum ^ other.step(value));
    }
    x
}
fn main() {
    let values: Vec<u32> = (0..black_box(16)).collect();
    black_box(work(black_box(&Mixer(3)), black_box(&Divider(3)), &values));
}
"""

every_gcc = pytest.mark.parametrize("release", [12, 13, 14, 15, 16])
both_languages = pytest.mark.parametrize("is_cpp", [False, True], ids=["c", "c++"])


def profile_of(binary, kind):
    result = convert("--format", kind, perf_record("perf.data", binary, "-g", event="cpu-clock:u", frequency=20000))
    assert result.report["samples"]["dropped"]["no_start_line"] == 0
    Path("profile").write_bytes(result.output)
    return result.output


def check_share(applied, total, least):
    print(f"applied: {applied / total:.3f}")
    assert applied / total >= least


def check_remarks(profile, remarks, least):
    """LLVM remarks on each count once, however many instructions it is applied to."""
    check_share(sum(map(int, remarks)), sum(parse_llvm(profile)[1].values()), least)


@both_languages
@pytest.mark.parametrize("suffix", CLANG_SUFFIXES, ids=lambda suffix: suffix[1:] or "default")
def test_clang(suffix, is_cpp):
    source, driver = (CPP_PROGRAM, "clang++") if is_cpp else (C_PROGRAM, "clang")
    build = functools.partial(compile_c, "app", source, *CLANG_FLAGS, compiler=driver + suffix)
    profile = profile_of(build(), "llvm")
    build("-fprofile-sample-use=profile", "-foptimization-record-file=remarks")
    check_remarks(profile, re.findall(r"NumSamples: +'(\d+)'", Path("remarks").read_text()), 0.7)


@pytest.mark.parametrize("mangling", ["legacy", "v0"])
def test_rust_through_cargo(mangling):
    cargo = Path(need(*map(str, sorted(CACHE.glob("rust-*/bin/cargo"), reverse=True)), "cargo"))
    Path("src").mkdir()
    Path("src/main.rs").write_text(RUST_PROGRAM)
    Path("Cargo.toml").write_text('[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n'
                                  "[profile.release]\ndebug = 1\n")

    def build(more=""):
        flags = f"-Zdebug-info-for-profiling -Zunstable-options -Csymbol-mangling-version={mangling} {more}"
        return tool(cargo, "build", "--release", "--offline", "--message-format=json",
                    env={"RUSTC": cargo.with_name("rustc"), "RUSTC_BOOTSTRAP": 1, "RUSTFLAGS": flags})

    build()
    profile = profile_of(Path("target/release/app").absolute(), "llvm")
    messages = build(f"-Zprofile-sample-use={Path('profile').absolute()} -Cremark=sample-profile-impl")
    check_remarks(profile, re.findall(r'"message":"[^"]*Applied (\d+) samples', messages), 0.7)


def check_gcc(compiler, source, least, *flags):
    profile = Afdo(profile_of(compile_c("app", source, *flags, compiler=compiler), "gcc"))
    applied = {entry.path for entry in applied_counts(profile, compiler, source, *flags)}
    # An inlined function may be repeated at the top level. Its counts are one weight, and either place will do.
    repeated = {name for entry in profile.counts for name in entry.path[2::2] if not name.startswith("_Z")}
    counts = {entry.path: entry.count for entry in profile.counts if entry.count > 1 and entry.path[0] not in repeated}
    lost = {path: count for path, count in counts.items() if path not in applied
            and not any(path[start:] in applied for start, name in enumerate(path) if name in repeated)}
    print("not applied:", *lost.items(), sep="\n")
    total = sum(counts.values())
    check_share(total - sum(lost.values()), total, least)
    # GCC 16 checks an inlined constructor against one name and then looks it up by another, so no profile reaches it.
    hot = {path[:-1] for path, count in counts.items() if count > total / 25 and "MixerIjEC" not in path[-2]}
    assert hot <= {path[:-1] for path in counts.keys() - lost.keys()}, "a whole function is lost"


@every_gcc
@both_languages
def test_gcc(release, is_cpp):
    source, compiler = (CPP_PROGRAM, gcc(release, "g++")) if is_cpp else (C_PROGRAM, gcc(release))
    check_gcc(compiler, source, 0.7)


@every_gcc
def test_gcc_with_openmp(release):
    check_gcc(gcc(release), OPENMP_PROGRAM, 0.7, "-fopenmp")


@every_gcc
@both_languages
def test_gcc_makes_an_indirect_call_direct(release, is_cpp):
    source, compiler = (CPP_PROGRAM, gcc(release, "g++")) if is_cpp else (C_PROGRAM, gcc(release))
    # GCC's hot threshold is the lowest count that matters. Without a lukewarm target, that is the call's own.
    source = source.replace("steps[i % 64 == 0]", "steps[i % 10 == 0]")
    profile_of(compile_c("app", source, compiler=compiler), "gcc")

    def compares_with_target(*flags):
        compile_c("app.o", source, "-c", "-fdump-tree-optimized=dump", *flags, compiler=compiler)
        return re.search(r"if \(\S+ [=!]= (often|area)\)", Path("dump").read_text())

    assert not compares_with_target() and compares_with_target("-fauto-profile=profile")
