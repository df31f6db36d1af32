"""Usage: count_results.py FAILED_STEPS JUNIT_FILE...   Prints the last line of scripts/test."""
import sys
from pathlib import Path
from xml.etree import ElementTree


def summary(failed_steps: int, files: list[Path]) -> str:
    passed = failed = skipped = 0
    for file in filter(Path.exists, files):
        outcomes = [{child.tag for child in case} for case in ElementTree.parse(file).iter("testcase")]
        failures = sum(1 for tags in outcomes if tags & {"failure", "error"})
        failed += failures
        skipped += sum(1 for tags in outcomes if "skipped" in tags)
        passed += sum(1 for tags in outcomes if not tags & {"failure", "error", "skipped"})
        failed_steps -= failures > 0
    # A step that failed without a failing test, as lint and the build do, counts once.
    failed += max(failed_steps, 0)
    return f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else "")


if __name__ == "__main__":
    print(summary(int(sys.argv[1]), [Path(name) for name in sys.argv[2:]]))
