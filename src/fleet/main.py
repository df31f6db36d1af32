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
from typing import Any

from . import report
from .cluster import Cluster, check_locale, explain, is_one_machine, require_spark
from .decisions import Decisions, take_census, weight_divisor
from .job import Job, SymbolArchive
from .ledger import Ledger
from .listing import Lister
from .model import DONE, GATE, UNREADABLE, USAGE, WEIGHT_ONE, BadInput, FleetError
from .report import Findings, say
from .request import Request, parse
from .steps import Crash, Partial, Steps
from .storage import is_url, location_of, plain

READ_ERROR_PERCENT = 1


@dataclass
class Merge:
    """What the cluster hands to the last step."""
    partials: list[Partial] = field(default_factory=list)
    symbols: SymbolArchive | None = None
    failure: FleetError | None = None


def failed_gate(request: Request, findings: Findings) -> FleetError | None:
    """Those that are known before merging. The converter checks the others."""
    succeeded, total = findings.census.succeeded, findings.census.succeeded + findings.census.failed
    if 100 * succeeded < request.min_inputs * total:
        return FleetError(f"--min-inputs: {succeeded} of {total} inputs succeeded, but "
                          f"{request.min_inputs.normalize():f}% required", GATE)
    for outcome in findings.outcomes() if request.has("strict") else []:
        if outcome.error or outcome.skipped:
            return FleetError(f"--strict: {outcome.error or f'{outcome.path} was skipped, as it is {outcome.skipped}'}",
                              GATE)
    return None


def outage(request: Request, findings: Findings) -> FleetError | None:
    """To one task, a store that is down looks like a file that is lost. Only their number tells them apart."""
    census = findings.census
    total = census.succeeded + census.failed
    if request.has("min-inputs") or census.read_errors <= max(1, total * READ_ERROR_PERCENT // 100):
        return None
    return FleetError(f"{census.read_errors} of {total} inputs could not be read, so their storage may be down; "
                      "--min-inputs sets how many may be left out")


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
    failure = outage(request, findings) or failed_gate(request, findings)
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


def publish(request: Request, cluster: Cluster | None, source: Path, path: str) -> None:
    """Without Spark, nothing can be written to a URL."""
    try:
        if not is_url(plain(path)):
            Steps(str(request.program), []).publish(source, plain(path))
        elif cluster:
            cluster.hadoop.publish(source, path)
    except BadInput as cause:
        raise FleetError(f"cannot write {path}: {cause}") from cause


def run_last_step(request: Request, findings: Findings, merge: Merge, scratch: Path) -> tuple[int, dict[str, Any]]:
    """Gives its status and its report, and leaves the profile in `scratch`."""
    report_path = scratch / "last.json"
    steps = Steps(str(request.program), [*map(str, request.step_options), f"--output={scratch / 'output'}",
                                         f"--report={report_path}"])
    try:
        status = steps.finish(findings.census.totals, merge.partials, merge.failure,
                              merge.symbols.path if merge.symbols else None, findings.ledger.local_folders())
    except Crash as crash:  # as when the driver's memory runs out
        status = steps.finish(findings.census.totals, [], crash, None, [])
    last: dict[str, Any] = json.loads(report_path.read_bytes()) if report_path.exists() else {}
    return status, report.with_texts(last, merge.symbols.restore_names) if merge.symbols else last


def finish(request: Request, cluster: Cluster | None, findings: Findings, merge: Merge, scratch: Path) -> int:
    warnings = report.gather_warnings(findings)
    for text in [] if request.has("quiet") else warnings:
        say(f"warning: {text}")
    status, last = run_last_step(request, findings, merge, scratch)

    def publish_report(**changes: object) -> None:
        if (path := request.last("report")) and last:
            texts = [*warnings, *(text for text in last["warnings"] if text not in warnings)]
            report.write(scratch / "report.json", findings, {**last, "warnings": texts, **changes},
                         request.has("strict"))
            publish(request, cluster, scratch / "report.json", path)

    # The report goes first: if it cannot be written the run fails, and a failed run leaves no profile.
    publish_report()
    if status == DONE:
        try:
            publish(request, cluster, scratch / "output", request.output)
        except FleetError as error:
            publish_report(error=report.valid(str(error)))
            raise
    return status


def start_spark(request: Request, scratch: Path) -> Cluster:
    require_spark()
    check_locale()
    if not request.is_static and not is_one_machine(request) and not request.has("quiet"):
        say("warning: pprof-fixup is not static, so every executor needs this machine's libraries, and libarchive and "
            "libcurl for archives and servers; topprof's static package needs none")
    return Cluster(request, scratch)


def run(arguments: Sequence[str], own_archive: Path, scratch: Path) -> int:
    program = own_archive.with_name("pprof-fixup")
    if not os.access(program, os.X_OK):
        raise FleetError(f"{program} is missing; topprof-fleet needs the pprof-fixup of its own release beside it")
    request = parse(program, arguments, scratch)
    check_outputs(request)
    with contextlib.closing(Ledger(scratch / "ledger")) as ledger:
        findings = Findings(ledger)
        try:
            cluster = start_spark(request, scratch)
        except FleetError as error:  # an older report must not stay
            return finish(request, None, findings, Merge(failure=error), scratch)
        with contextlib.closing(cluster):
            return finish(request, cluster, findings, try_to_merge(request, cluster, findings, own_archive), scratch)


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
