"""
Every test runs in a scratch folder of its own, and under CI=true a skip is a failure. Tests that cannot apply to the
build under test are left out rather than skipped.
"""
import os

import pytest

pytest.register_assert_rewrite("support")

IS_WINDOWS = bool(os.environ.get("TOPPROF_WINDOWS"))
collect_ignore = [] if IS_WINDOWS else ["windows"]


def pytest_configure(config):
    config.addinivalue_line("markers", "linux_only(reason): does not apply to the Windows commands")


def pytest_collection_modifyitems(config, items):
    if IS_WINDOWS:
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("linux_only")])
        items[:] = [item for item in items if not item.get_closest_marker("linux_only")]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def forbid_skip(report):
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"nothing may be skipped when CI=true: {report.longrepr}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    forbid_skip((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    forbid_skip((yield).get_result())
