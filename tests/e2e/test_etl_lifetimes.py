"""Which process, thread, image and JIT method an ETW sample belongs to, as ids and addresses are reused."""
import pytest

from support.etl import (APP, APP_PATH, CLOSING_RUNDOWN, END, LIB, LIB_PATH, OPENING_RUNDOWN, PID, START, Trace,
                         app_trace, etl2pprof, in_app)

JIT = 0x20000000


def owners(trace, keys):
    """The leaf's place, and then these labels."""
    profile = etl2pprof(trace, "--label", keys).profile
    return set(profile.tally(lambda sample: (sample.places[0], *map(sample.labels.get, keys.split(",")))))


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("version,sid,image_version", [(1, True, 1), (2, False, 2), (3, True, 2), (4, False, 3)])
def test_event_versions(bits, version, sid, image_version):
    trace = Trace(bits=bits)
    trace.process("old.exe", version=version, sid=sid)
    trace.thread(name="wörker")
    trace.image(APP_PATH, APP, version=image_version)
    trace.sample(APP + 1)
    assert owners(trace, "process,thread") == {((APP_PATH, 1), "old.exe", "wörker")}


@pytest.mark.parametrize("what", [OPENING_RUNDOWN, CLOSING_RUNDOWN, END])
def test_what_is_only_named_later_is_dated_back(what):
    trace = Trace()
    trace.sample(APP + 1)
    trace.sample(trace.kernel_base + 2)
    trace.time += 5 * 10**6
    trace.image(APP_PATH, APP, what=what)
    trace.image(r"C:\driver.sys", trace.kernel_base, pid=0, what=what)
    trace.thread(name="main", what=what)
    trace.process("app.exe", what=what)
    assert owners(trace, "process,pid,thread") == {
        (place, "app.exe", PID, "main") for place in [(APP_PATH, 1), (r"C:\driver.sys", 2)]}


def test_without_thread_events_the_stack_names_the_process():
    trace = app_trace()
    trace.sample(APP + 1, [], tid=555)
    assert owners(trace, "pid,tid") == {((APP_PATH, 1), PID, 555)}


def test_a_reused_thread_id():
    trace = app_trace()
    trace.thread(8, name="first")
    trace.sample(APP + 1, tid=8)
    trace.thread(8, what=END)
    trace.sample(APP + 2, tid=8)
    trace.process("other.exe", 200)
    trace.image(r"C:\other.exe", APP, pid=200)
    trace.thread(8, 200)
    trace.thread_name("second 🧵", 8, 200)
    trace.sample(APP + 3, tid=8)
    assert owners(trace, "pid,thread") == {
        ((APP_PATH, 1), PID, "first"), ((APP_PATH, 2), PID, "first"), ((r"C:\other.exe", 3), 200, "second 🧵")}


@pytest.mark.parametrize("known_by", [START, CLOSING_RUNDOWN])
def test_a_reused_process_id_inherits_nothing(known_by):
    trace = app_trace()
    trace.clr_method("Old", "Method", JIT, 0x100)
    trace.sample(LIB + 1)
    trace.thread(what=END)
    trace.process("app.exe", what=END)
    trace.time += 5 * 10**6
    trace.process("next.exe")
    trace.thread()
    trace.image(r"C:\next.exe", APP, what=known_by, time=trace.time + (1 if known_by == START else 1000))
    for step, address in enumerate((APP + 2, LIB + 3, JIT + 4)):
        trace.sample(address, time=5 * 10**6 + 100 + step)
    assert owners(trace, "process") == {((LIB_PATH, 1), "app.exe"), ((r"C:\next.exe", 2), "next.exe"),
                                        ((None, LIB + 3), "next.exe"), ((None, JIT + 4), "next.exe")}


def test_an_image_is_mapped_only_between_load_and_unload():
    trace = app_trace()
    trace.sample(JIT + 1)
    trace.image(r"C:\plugin.dll", JIT)
    trace.sample(JIT + 2)
    trace.image(r"\Device\HarddiskVolume2\plugin.dll", JIT, what=END)
    trace.sample(JIT + 3)
    trace.process("app.exe", what=END, time=3 * 10**6)
    assert set(etl2pprof(trace).profile.leaf_places()) == {(None, JIT + 1), (r"C:\plugin.dll", 2), (None, JIT + 3)}


def test_an_ending_process_keeps_its_images():
    trace = app_trace()
    trace.image(APP_PATH, APP, what=END)
    trace.sample(APP + 1)
    trace.process("app.exe", what=END, time=500000)
    assert etl2pprof(trace).profile.places() == {in_app(1): 1}


def test_a_rundown_is_dated_back_only_to_the_previous_image():
    trace = app_trace()
    trace.sample(LIB + 1)
    trace.image(LIB_PATH, LIB, what=END)
    trace.sample(LIB + 2)
    trace.image(r"C:\later.dll", LIB, what=CLOSING_RUNDOWN)
    assert set(etl2pprof(trace).profile.leaf_places()) == {(LIB_PATH, 1), (r"C:\later.dll", 2)}


@pytest.mark.parametrize("recorded,shown", [
    (r"\Device\HarddiskVolume2\Büro 🧵\a.dll", r"C:\Büro 🧵\a.dll"), (r"\DEVICE\harddiskvolume2\a.dll", r"C:\a.dll"),
    (r"\Device\HarddiskVolume2\mounted\a.dll", r"M:\a.dll"), (r"\SystemRoot\a.sys", r"C:\Windows\a.sys"),
    (r"\??\D:\a.dll", r"D:\a.dll"), (r"\Device\HarddiskVolume22\a.dll", r"\Device\HarddiskVolume22\a.dll"),
    ("C:\\lone\ud800.dll", "C:\\lone\ufffd.dll")], ids=ascii)
def test_paths_are_as_the_user_knows_them(recorded, shown):
    trace = app_trace()
    trace.image(recorded, JIT)
    trace.sample(JIT + 1)
    for prefix, replacement in [("\\Device\\HarddiskVolume2\\", "C:\\"), ("\\SystemRoot\\", "C:\\Windows\\"),
                                ("\\Device\\HarddiskVolume2\\mounted\\", "M:\\"), ("\\??\\", "")]:
        trace.volume(prefix, replacement)
    assert etl2pprof(trace).profile.leaf_places() == {(shown, 1): 1}


@pytest.mark.parametrize("name", ["app", "APP", "App.EXE", "app.exe"])
def test_process_ignores_case_and_exe(name):
    trace = app_trace()
    trace.process("apple.exe", 200)
    trace.thread(204, 200)
    trace.sample(APP + 1)
    trace.sample(APP + 2, tid=204)
    result = etl2pprof(trace, "--process", name)
    assert (result.profile.places(), result.report["samples"]["dropped"]["filtered"]) == ({in_app(1): 1}, 1)


@pytest.mark.parametrize("options", [[], ["--no-symbolize"]])
@pytest.mark.parametrize("bits,extended", [(32, 0), (64, 2)])
def test_clr_methods(bits, extended, options):
    trace = app_trace()
    trace.clr_method("Shop.Cart", "Add", JIT, 0x100, bits=bits, extended=extended)
    trace.clr_method("Shop.Cart", "Sum", JIT + 0x100, 0x100, bits=bits)
    trace.clr_method("Other.Process", "Run", JIT + 0x200, 0x100, pid=200)
    trace.sample(JIT + 0x100, [JIT + 0x100])
    trace.sample(JIT + 0x200)
    profile = etl2pprof(trace, *options).profile
    assert profile.tally(lambda sample: (sample.locations[0].path, sample.functions)) == {
        ("[jit]", ("Shop.Cart.Sum", "Shop.Cart.Add")): 1, (None, ()): 1}


@pytest.mark.parametrize("what", [END, OPENING_RUNDOWN, CLOSING_RUNDOWN])
@pytest.mark.parametrize("runtime", ["clr", "v8"])
def test_a_method_compiled_before_the_trace(runtime, what):
    trace = app_trace()
    trace.sample(JIT + 1)
    if runtime == "clr":
        trace.clr_method("Early", "Bird", JIT, 0x100, what=what)
    else:
        trace.v8_method("Early.Bird", JIT, 0x100, what=what)
    assert etl2pprof(trace).profile.leaves() == {"Early.Bird": 1}


@pytest.mark.parametrize("unloaded", [False, True])
def test_a_reused_jit_address(unloaded):
    trace = app_trace()
    for count, name in enumerate(["First", "Second"], 1):
        trace.clr_method("Space", name, JIT, 0x100)
        trace.sample(JIT + 1, count=count)
        if unloaded:
            trace.clr_method("Space", name, JIT, 0x100, what=END)
    assert etl2pprof(trace).profile.leaves() == {"Space.First": 1, "Space.Second": 2}


@pytest.mark.parametrize("bits", [32, 64])
def test_v8_methods_have_their_script_and_line(bits):
    trace = app_trace()
    trace.v8_source(7, "file:///C:/site/äpp.js", bits=bits)
    trace.v8_source(7, "file:///C:/elsewhere.js", bits=bits, pid=200)
    trace.v8_method("render", JIT, 0x100, source=7, line=42, bits=bits)
    trace.v8_method("builtin", JIT + 0x100, 0x100, bits=bits)
    trace.sample(JIT + 0x101, [JIT + 0x11])
    sample, = etl2pprof(trace).profile.samples
    assert [(frame.function, frame.file, frame.start_line) for frame in sample.frames] == [
        ("builtin", "", 0), ("render", "file:///C:/site/äpp.js", 42)]
    assert {location.path for location in sample.locations} == {"[jit]"}
