"""The size of the Go workload's flame graph, and what it costs to write."""
import sys

from .measure import Setting, measure

MAX_PAGE_MB, MAX_PEAK_MB = 5, 300


def compare(setting: Setting) -> None:
    data = setting.recording("go-compile.data")
    print(f"\n{data.name:<18} {'seconds':>8} {'peak MB':>8} {'file MB':>8}")
    for name in "pprof", "flamegraph":
        output = setting.scratch / f"out.{name}"
        cost = measure([setting.build / "perf2pprof", "-q", "--format", name, "-o", output, data], setting.scratch)
        if not cost:
            sys.exit(f"bench: --format {name} failed")
        peak, size = cost.peak_bytes / 1e6, output.stat().st_size / 1e6
        print(f"  {name:<16} {cost.seconds:8.2f} {peak:8.0f} {size:8.2f}", flush=True)
    if size > MAX_PAGE_MB or peak > MAX_PEAK_MB:
        sys.exit(f"bench: the page should have at most {MAX_PAGE_MB} MB, and take at most {MAX_PEAK_MB} MB to write")
