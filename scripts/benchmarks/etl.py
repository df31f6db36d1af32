"""Converting made-up ETW traces of 100 MB and ten times that, beside the time that reading them takes."""
import json
import math
import sys

from .etl_trace import TraceMaker
from .measure import Setting, measure

SMALL_BYTES = 100e6


def compare(setting: Setting) -> None:
    maker, report, seconds = TraceMaker(), setting.scratch / "report.json", []
    small_rounds = math.ceil(SMALL_BYTES / maker.round_size)
    setting.inputs.mkdir(parents=True, exist_ok=True)
    print(f"\n{'etl2pprof':<16} {'MB':>6} {'samples':>9} {'seconds':>8} {'MB/s':>6} {'x cat':>6} {'peak MB':>8}")
    for name, rounds in (("busy-tenth.etl", small_rounds), ("busy.etl", 10 * small_rounds)):
        if not (setting.inputs / name).exists():
            maker.write(setting.inputs / name, rounds)
        path, samples = setting.recording(name), rounds * maker.samples_each_round
        cat = measure(["cat", path], setting.scratch)
        ours = measure([setting.build / "etl2pprof", "-q", "--report", report, "-o", "out.pprof", path],
                       setting.scratch)
        if not cat or not ours:
            sys.exit(f"bench: {name} could not be converted")
        found = json.loads(report.read_bytes())
        if found["samples"]["written"] != samples or found["inputs"][0]["damaged"]:
            sys.exit(f"bench: {name} should give {samples} sound samples: {found['samples']} {found['warnings']}")
        megabytes = path.stat().st_size / 1e6
        print(f"  {name:<14} {megabytes:6.0f} {samples:9} {ours.seconds:8.2f} {megabytes / ours.seconds:6.0f} "
              f"{ours.seconds / cat.seconds:6.1f} {ours.peak_bytes / 1e6:8.0f}", flush=True)
        seconds.append(ours.seconds)
    print(f"  Ten times the trace takes {seconds[1] / seconds[0]:.1f} times as long.")
