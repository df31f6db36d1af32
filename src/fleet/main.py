"""One run, from the command line to the exit status."""
import contextlib
import json
import os
import signal
import sqlite3
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from . import report
from .cluster import Cluster, explain, is_one_machine, require_spark
from .decisions import Decisions, take_census, weight_divisor
from .job import Job, without_symbol_archive
from .ledger import Ledger
from .listing import Lister
from .model import DONE, GATE, UNREADABLE, USAGE, WEIGHT_ONE, BadInput, FleetError
from .report import Findings, say
from .request import Request, parse
from .steps import Partial, Steps
from .storage import HadoopStorage, is_url, location_of, plain


@dataclass
class Merge:
    """What the cluster hands to the last step."""
    partials: list[Partial] = field(default_factory=list)
    symbols: Path | None = None
    failure: FleetError | None = None


def failed_gate(request: Request, findings: Findings) -> FleetError | None:
    """Those that are known before merging. The converter checks the others."""
    succeeded, total = findings.census.succeeded, findings.census.succeeded + findings.census.failed
    if 100 * succeeded < request.min_inputs * total:
        return FleetError(f"--min-inputs: {succeeded} of {total} inputs succeeded, but {request.min_inputs:g}% "
                          "required", GATE)
    for outcome in findings.outcomes() if request.has("strict") else []:
        if outcome.error or outcome.skipped:
            return FleetError(f"--strict: {outcome.error or f'{outcome.path} was skipped, as it is {outcome.skipped}'}",
                              GATE)
    return None


def outputs_of(request: Request) -> list[str]:
    return [path for path in (request.last("report"), request.output) if path and path != "-"]


def check_outputs(request: Request) -> None:
    """Now, and not after hours of work."""
    for path in map(plain, outputs_of(request)):
        if not is_url(path) and (os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or ".")):
            raise FleetError(f"cannot write {path}: {'it is a folder' if os.path.isdir(path) else 'no such folder'}")


def read_and_merge(request: Request, cluster: Cluster, findings: Findings, own_archive: Path) -> Merge:
    ledger, steps = findings.ledger, Steps(str(request.program), [])
    divisor = weight_divisor(weight for _, weight in request.inputs)
    if divisor < WEIGHT_ONE and not request.has("normalize"):
        ledger.warn(f"all values are {WEIGHT_ONE // divisor} times as large, so that every weight is a whole number")
    outputs = {cluster.storage_of(path).normalized(location_of(path)) for path in outputs_of(request)}
    Lister(ledger, steps, cluster.storage_of, outputs).add_all(request.inputs)
    job = Job(cluster, cluster.ship(own_archive, ledger.has_urls()), ledger)
    findings.decisions = job.read(Decisions(divisor), steps)
    findings.census = take_census(ledger, findings.decisions)
    failure = failed_gate(request, findings)
    if not findings.census.succeeded:
        return Merge(failure=failure or FleetError("no input holds a recording or profile that could be read"))
    return Merge(job.merge(findings.decisions, findings.census), None if failure else job.fetch_symbols(), failure)


def try_to_merge(request: Request, cluster: Cluster, findings: Findings, own_archive: Path) -> Merge:
    """A failure still gets its report."""
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException
    try:
        return read_and_merge(request, cluster, findings, own_archive)
    except (FleetError, OSError) as error:
        if isinstance(error, FleetError) and error.status == USAGE:
            raise
        return Merge(failure=FleetError(str(error)))
    except (Py4JError, PySparkException) as error:
        return Merge(failure=FleetError(explain(error)))


def publish(request: Request, cluster: Cluster, source: Path, path: str) -> None:
    storage = cluster.storage_of(path)
    try:
        if isinstance(storage, HadoopStorage):
            storage.publish(source, path)
        else:
            Steps(str(request.program), []).publish(source, plain(path))
    except BadInput as cause:
        raise FleetError(f"cannot write {path}: {cause}") from cause


def finish(request: Request, cluster: Cluster, findings: Findings, merge: Merge) -> int:
    output, last_report, whole_report = (cluster.scratch / name for name in ("output", "last.json", "report.json"))
    warnings = report.gather_warnings(findings)
    for text in [] if request.has("quiet") else warnings:
        say(f"warning: {text}")
    steps = Steps(str(request.program), [*map(str, request.step_options), f"--output={output}",
                                         f"--report={last_report}"])
    status = steps.finish(findings.census.totals, merge.partials, merge.failure, merge.symbols,
                          findings.ledger.local_folders())
    # The report goes first: if it cannot be written the run fails, and a failed run leaves no profile.
    report_path = request.last("report")
    if report_path and last_report.exists():
        last = json.loads(without_symbol_archive(last_report.read_text("utf-8"), merge.symbols))
        last["warnings"] = [*warnings, *(text for text in last["warnings"] if text not in warnings)]
        report.write(whole_report, findings, last, request.has("strict"))
        publish(request, cluster, whole_report, report_path)
    if status == DONE:
        publish(request, cluster, output, request.output)
    return status


def run(arguments: Sequence[str], own_archive: Path, scratch: Path) -> int:
    program = own_archive.with_name("pprof-fixup")
    if not os.access(program, os.X_OK):
        raise FleetError(f"{program} is missing; topprof-fleet needs the pprof-fixup of its own release beside it")
    request = parse(program, arguments, scratch)
    check_outputs(request)
    require_spark()
    if not request.is_static and not is_one_machine(request) and not request.has("quiet"):
        say("warning: pprof-fixup is not static, so every executor needs this machine's libraries, and libarchive and "
            "libcurl for archives and servers; topprof's static package needs none")
    with (contextlib.closing(Cluster(request, scratch)) as cluster,
          contextlib.closing(Ledger(scratch / "ledger")) as ledger):
        findings = Findings(ledger)
        return finish(request, cluster, findings, try_to_merge(request, cluster, findings, own_archive))


def main() -> int:
    """As the entry point of the archive that the build makes of this package."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        with tempfile.TemporaryDirectory(prefix="topprof-fleet-") as scratch:
            return run(sys.argv[1:], Path(__file__).parents[1].resolve(), Path(scratch))
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (FleetError, OSError, sqlite3.Error) as error:
        status = error.status if isinstance(error, FleetError) else UNREADABLE
        say(f"error: {error}")
        if status == USAGE:
            say("try `topprof-fleet --help`")
        return status
