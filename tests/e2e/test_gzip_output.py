"""A large profile is one gzip member, which is all that browsers and speedscope read."""
import base64
import gzip
import json
import random
import zlib
from pathlib import Path

import pytest

from support import fixup, run
from support.browser import open_browser, wait_for
from support.pprof import Message
from support.pprof_writer import field, simple
from support.tools import CACHE

SPEEDSCOPE = CACHE / "speedscope-1.25.0" / "node_modules" / "speedscope" / "dist" / "release" / "index.html"
FILLERS = 100


def large_profile(stacks, depth, seed=0):
    """Every stack counts 1. The first 60% end in "early" and the rest in "late", so the tail alone misleads."""
    chance = random.Random(seed)
    names = ["early", "late", *(f"f{number}" for number in range(FILLERS))]
    tables = simple({" ".join(names): (0,)}, ("samples/count",), period_type="samples/count")
    early, late, *fillers = Message(tables).messages(2)[0].numbers(1)
    return tables + b"".join(
        field(2, field(1, bytes([early if row < stacks * 0.6 else late, *chance.choices(fillers, k=depth)])) +
              field(2, b"\1")) for row in range(stacks))


def only_member(data):
    member = zlib.decompressobj(31)
    content = member.decompress(data)
    assert member.eof and not member.unused_data
    return content


@pytest.fixture(scope="module")
def large():
    return run("--no-symbolize", command="pprof-fixup", stdin=large_profile(10000, 60)).stdout


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with open_browser(tmp_path_factory.mktemp("chromium")) as driver:
        yield driver


def test_one_member_with_the_same_bytes_for_any_jobs():
    # 20 parts take one job two waves, and end at various bits of a byte.
    data = large_profile(5000, 1000)
    first, *others = (run("--jobs", jobs, command="pprof-fixup", stdin=data).stdout for jobs in (1, 5))
    assert others == [first]

    def stacks(profile):
        return [len(sample.fields[1][0]) for sample in Message(profile).messages(2) if sample.numbers(2) == [1]]

    assert stacks(only_member(first)) == [1001] * 5000


def test_a_large_profile_in_several_members_is_read_whole(large):
    content = only_member(large)
    members = b"".join(gzip.compress(content[at:at + 200000], 1) for at in range(0, len(content), 200000))
    assert fixup(members).output == fixup(large).output
    assert fixup(members, "--format", "folded").report["samples"]["written"] == 10000


def test_decompression_stream(browser, large):
    size = browser.execute_async_script("""
        const [encoded, done] = arguments;
        const blob = new Blob([Uint8Array.from(atob(encoded), letter => letter.charCodeAt(0))]);
        new Response(blob.stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer()
            .then(buffer => done(buffer.byteLength), error => done(String(error)));
    """, base64.b64encode(large).decode())
    assert size == len(gzip.decompress(large))


def test_speedscope_shows_the_whole_profile(browser, large):
    if not SPEEDSCOPE.exists():
        pytest.skip(f"needs {SPEEDSCOPE}")
    # This is how speedscope's own command hands a file to the page.
    script = Path("profile.js").absolute()
    script.write_text(f"speedscope.loadFileFromBase64('large.pprof', {json.dumps(base64.b64encode(large).decode())})")
    browser.get(f"{SPEEDSCOPE.as_uri()}#localProfilePath={script}&view=sandwich")
    rows = wait_for(browser, lambda: browser.find_elements("css selector", "tr:has(td)"))
    assert [row.text.split("\n") for row in rows[:2]] == [["6,000 (60%)", "6,000 (60%)", "early"],
                                                          ["4,000 (40%)", "4,000 (40%)", "late"]]
