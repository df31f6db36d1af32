"""A thousand recordings of several releases, a few of them damaged, on two executors."""
from pathlib import Path

import pytest

from spark import TWO_EXECUTORS, on_spark, run_on_spark
from support import BUILD, convert, run
from support.fleet import Release, assert_same, beside_a_faulty_converter, errors_of, write_fleet


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The folder of all recordings, the options for their symbols, and those that can be read and those that cannot."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "symbols").mkdir()
    releases = [Release(folder / "symbols", number) for number in (1, 2, 3, 4)]
    paths = write_fleet(folder / "in", releases, 1000)
    bad = paths[7::250]
    for path in bad:
        path.write_bytes(path.read_bytes()[:60])
    for path in paths[100::300]:  # as when the recorder is killed; what is there counts
        path.write_bytes(releases[0].recording(path.name).to_bytes(killed=True)[:-13])
    options = ["--symbol-path", folder / "symbols", "--binary", releases[0].binary.rename(folder / "app1")]
    return folder / "in", options, [path for path in paths if path not in bad], bad


def check(result, site, *options):
    _, symbols, good, bad = site
    local = convert(*good, *symbols, *options)
    assert_same(result, local)
    assert local.report["callers"]["recovered"] > 10000
    assert [module["symbols"] for module in local.report["modules"]].count("dwarf") == 4
    assert list(errors_of(result)) == [*map(str, bad)]
    assert [(entry["path"], entry["damaged"]) for entry in result.report["inputs"] if not entry["error"]] == [
        (entry["path"], entry["damaged"]) for entry in local.report["inputs"]]
    assert sum(entry["damaged"] for entry in local.report["inputs"]) == 3


def test_the_same_as_one_run(site):
    """Enough tasks for two levels of merging."""
    tasks = "--conf=spark.default.parallelism=10"
    check(on_spark(site[0], *site[1], *TWO_EXECUTORS, tasks, "--min-inputs", 99.6), site)


def test_executors_that_are_killed_midway(site):
    """
    One dies with 100 of a task's 250 inputs read. The next dies while merging, and takes what it had read with it. The
    converter itself reports no failure, so only the executors' deaths can make Spark read again.
    """
    log = Path("log").absolute()
    command = beside_a_faulty_converter(f"""
        if [[ $2 == read || $2 == merge ]]; then
            executor=$$
            until grep -qa CoarseGrainedExecutor[B]ackend /proc/$executor/cmdline; do
                executor=$(awk '/^PPid:/ {{ print $2 }}' /proc/$executor/status)
                ((executor > 1)) || exit 1
            done
            first=$(grep -ao '[0-9]*[.]data' $words | head -n 1)
            echo $2 $executor $first >>'{log}'
        fi
        if [[ $2 == read ]] && grep -q host150 $words && mkdir '{log}.reading' 2>/dev/null; then
            '{BUILD}/pprof-fixup' "$@" <$words | head -n 100
            echo killed $executor $first >>'{log}'
            kill -KILL $executor
            exit
        elif [[ $2 == merge ]] && grep -q "^read $executor " '{log}' && (($(grep -c ^merge '{log}') > 1)) &&
            mkdir '{log}.merging' 2>/dev/null; then
            echo killed $executor $first >>'{log}'
            kill -KILL $executor
        fi""")
    options = ["--normalize", "--trim", 2, "--label", "pid"]
    check(on_spark(site[0], *site[1], *options, *TWO_EXECUTORS, command=command), site, *options)

    events = [(line.split() + [""])[:3] for line in log.read_text().splitlines()]
    reading, merging = (index for index, (step, _, _) in enumerate(events) if step == "killed")

    def read_again(death):
        """The tasks, by their first input, that the dead executor had and that another then took."""
        dead = events[death][1]
        return ({first for step, executor, first in events[:death] if step == "read" and executor == dead}
                & {first for step, executor, first in events[death:] if step == "read" and executor != dead})

    assert events[reading][2] in read_again(reading) and read_again(merging)


def test_a_task_that_always_fails_ends_the_run_with_its_cause(site):
    command = beside_a_faulty_converter("[[ $2 != read ]] || { echo No space left on device >&2; exit 1; }")
    result = on_spark(site[2][0], command=command, status=1)
    assert result.stderr == (f"topprof-fleet: error: Spark gave up on a task: while reading {site[2][0]}: "
                             "No space left on device\n")


def test_spark_keeps_off_both_streams(site):
    words = [*site[2][:5], *site[1], "--format", "folded", "-q"]
    assert run_on_spark(*words) == run(*words)


def test_a_wrong_master_is_explained(site):
    stderr = run_on_spark(site[0], "--master", "nowhere", "-q", "-o", "out", status=1).stderr
    assert "Master must either be" in stderr and len(stderr.splitlines()) == 1
