"""Inputs and outputs behind Hadoop's file systems: ViewFs, a connector in a jar, and a web server on loopback."""
import http.server
import json
import os
import threading
from collections import Counter
from pathlib import Path

import pytest

from spark import TWO_EXECUTORS, installed_spark, on_spark, run_on_spark
from support import convert, tool
from support.containers import compressed, tar_of
from support.fleet import Release, errors_of
from support.scenes import APP, app_recording

NAMES = ["a b", "a,b", "[ab]", "a*", "{a,b}", "büro 工具", "50%20", "a#b?c"]
STORE = "viewfs://fleet/store"
CONNECTOR = """
public class Connector extends org.apache.hadoop.fs.RawLocalFileSystem {
    public java.net.URI getUri() { return java.net.URI.create("connector:///"); }
    public org.apache.hadoop.fs.FSDataInputStream open(org.apache.hadoop.fs.Path path, int size)
            throws java.io.IOException {
        if (path.getName().equals("lost.data"))
            throw new java.io.IOException("Could not obtain block");
        return super.open(path, size);
    }
}
"""


def mount_store():
    """The options that make STORE the folder `store`, through a class that comes as a cloud's connector would."""
    Path("Connector.java").write_text(CONNECTOR)
    tool("javac", "-proc:none", "-cp", next(installed_spark().glob("jars/hadoop-client-api-*")), "Connector.java")
    tool("jar", "cf", "connector.jar", "Connector.class")
    return [f"--conf=spark.jars={Path.cwd()}/connector.jar", "--conf=spark.hadoop.fs.connector.impl=Connector",
            f"--conf=spark.hadoop.fs.viewfs.mounttable.fleet.link./store=connector://{Path.cwd()}/store"]


def test_folders_globs_lists_and_outputs():
    release = Release(".", 1)
    files = {**{f"folder/{name}/{name}.data": release.recording(name).to_bytes() for name in NAMES},
             "folder/packed.zst": compressed("zst", release.recording(1).to_bytes()),
             "folder/host.tar": tar_of([("perf.data", release.recording(2).to_bytes()),
                                        ("app1", release.binary.read_bytes())]),
             "globbed/1.data": release.recording(3).to_bytes(), "globbed/2.data": release.recording(4).to_bytes(),
             "globbed/.unfinished.data": release.recording(7).to_bytes(),
             "globbed/other": release.recording(5).to_bytes(), "listed/[1] *.data": release.recording(6).to_bytes(),
             "listed/list": b"[1] *.data\nmissing.data\nlost.data\n",
             "listed/lost.data": release.recording(8).to_bytes(), "out/all.pprof": b"older"}
    for name, content in files.items():
        Path("store", name).parent.mkdir(parents=True, exist_ok=True)
        Path("store", name).write_bytes(content)
    threads = app_recording(layout="directory")
    threads.part(0)
    threads.sample(APP)
    threads.write("store/folder/threads")
    for path in Path("store").rglob("*"):  # Hadoop knows times only to the millisecond
        os.utime(path, (1e9, 1e9))
    local = convert("store/folder", "--weight=2:store/globbed/1.data", "--weight=2:store/globbed/2.data",
                    "store/listed/[1] *.data", "-b", "app1")

    run_on_spark(f"{STORE}/folder", f"--weight=2:{STORE}/{{glob*,globbed}}/*.data", f"@{STORE}/listed/list",
                 "-b", "app1", "-o", f"{STORE}/out/all.pprof", "--report", f"{STORE}/out/report.json", *TWO_EXECUTORS,
                 *mount_store())
    assert Path("store/out/all.pprof").read_bytes() == local.output
    assert not list(Path("store/out").glob("*topprof*"))
    inputs = json.loads(Path("store/out/report.json").read_text())["inputs"]
    assert [entry["error"] for entry in inputs if entry["error"]] == [
        f"{STORE}/listed/missing.data: No such file or directory",
        f"{STORE}/listed/lost.data: java.io.IOException: Could not obtain block"]
    assert [entry["path"] for entry in inputs if not entry["error"]] == [
        f"viewfs://fleet/{entry['path']}" for entry in local.report["inputs"]]


@pytest.fixture
def server():
    """Gives its URL and the requests for each path. The path says how it is answered."""
    recording, requests = app_recording(), Counter()
    recording.sample(APP)
    content = recording.to_bytes()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests[self.path] += 1
            is_first = requests[self.path] == 1
            errors = {"/gone": 404, "/forbidden": 403, "/flaky": is_first and 503, "/corrupt": 500}
            if error := errors.get(self.path):
                return self.send_error(error)
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            breaks = self.path == "/short" or self.path == "/breaking" and is_first
            self.wfile.write(content[:-9] if breaks else content)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}", requests
        running.shutdown()


def test_a_server_that_fails_for_a_while_costs_no_input(server):
    base, requests = server
    result = on_spark(*(f"{base}/{name}" for name in ("steady", "flaky", "breaking", "gone", "forbidden")))
    assert result.profile.total() == 3 and not any(entry["damaged"] for entry in result.report["inputs"])
    assert requests["/flaky"] > 1 and requests["/breaking"] > 1
    assert errors_of(result) == {f"{base}/gone": f"{base}/gone: No such file or directory",
                                 f"{base}/forbidden": f"{base}/forbidden: Permission denied"}


def test_a_file_that_never_comes_whole_costs_only_itself(server):
    base, _ = server
    inputs = [f"{base}/{name}" for name in ("corrupt", "steady", "short")]
    result = on_spark(*inputs, "--master", "local[1,2]", "--min-inputs", 33)
    errors = errors_of(result)
    assert result.profile.total() == 1 and list(errors) == [f"{base}/corrupt", f"{base}/short"]
    assert "response code: 500" in errors[f"{base}/corrupt"] and "the transfer ends" in errors[f"{base}/short"]
