"""
Scores a profile against Go's own, as the compiler sees both.

`go tool preprofile` reduces each to weighted edges: caller, callee and the call's line offset. With each side scaled to
a sum of 1:

  overlap  the sum over edges of the smaller weight
  pairs    the same, ignoring the offset; high pairs and low overlap mean wrong lines
  recall   the reference's weight on call sites that are hot in the candidate
  unseen   the candidate's weight on edges that the reference lacks: false ones, and rare true ones

Overlap depends on the number of samples, so compare it only with that of two native profiles of the same size.
"""
import argparse
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Iterable, Mapping, NamedTuple

HEADER = b"GO PREPROFILE V1\n"
HOT_SHARE = 0.99  # the compiler's own cut


class Edge(NamedTuple):
    caller: str
    callee: str
    offset: int


Shares = Mapping[Edge, float]


def load(paths: Iterable[Path]) -> Shares:
    """Sums the edges of pprof files, or of preprofile's text files."""
    weights: Counter[Edge] = Counter()
    for path in paths:
        text = path.read_bytes()
        if not text.startswith(HEADER):
            text = subprocess.check_output(["go", "tool", "preprofile", "-i", path])
        lines = text[len(HEADER):].decode(errors="replace").split("\n")
        for caller, callee, numbers in zip(lines[0::3], lines[1::3], lines[2::3]):
            offset, weight = map(int, numbers.split())
            weights[Edge(caller, callee, offset)] += weight
    total = sum(weights.values()) or 1
    return {edge: weight / total for edge, weight in weights.items()}


def overlap(reference: Shares, candidate: Shares) -> float:
    return sum(min(share, candidate.get(edge, 0)) for edge, share in reference.items())


def without_offsets(shares: Shares) -> Shares:
    pairs: defaultdict[Edge, float] = defaultdict(float)
    for edge, share in shares.items():
        pairs[edge._replace(offset=0)] += share
    return pairs


def hot_sites(shares: Shares) -> set[tuple[str, int]]:
    sites, seen = set(), 0.0
    for edge in sorted(shares, key=lambda edge: (-shares[edge], edge)):
        sites.add((edge.caller, edge.offset))
        seen += shares[edge]
        if seen > HOT_SHARE:
            break
    return sites


def print_scores(reference: Shares, candidate: Shares) -> None:
    hot = hot_sites(candidate)
    pairs = overlap(without_offsets(reference), without_offsets(candidate))
    recall = sum(share for edge, share in reference.items() if (edge.caller, edge.offset) in hot)
    unseen = sum(share for edge, share in candidate.items() if edge not in reference)
    print(f"overlap {overlap(reference, candidate):.3f}  pairs {pairs:.3f}  recall {recall:.3f}  unseen {unseen:.3f}  "
          f"edges {len(reference)}/{len(candidate)}")


def print_differences(reference: Shares, candidate: Shares, count: int) -> None:
    rows = [(reference.get(edge, 0), candidate.get(edge, 0), edge) for edge in sorted({*reference, *candidate})]
    for first, second, edge in sorted(rows, key=lambda row: -abs(row[0] - row[1]))[:count]:
        print(f"  {first:6.2%} {second:6.2%}  {edge.caller or '<unnamed>'}{edge.offset:+} -> "
              f"{edge.callee or '<unnamed>'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("reference", help="Go's own profiles, separated by commas; they are summed")
    parser.add_argument("candidate", help="the profiles to score, likewise")
    parser.add_argument("--diff", type=int, default=0, metavar="N", help="list the N edges that differ most")
    parser.add_argument("--min", type=float, default=0, metavar="OVERLAP", help="fail below this overlap")
    options = parser.parse_args()
    reference, candidate = (load(map(Path, side.split(","))) for side in (options.reference, options.candidate))
    print_scores(reference, candidate)
    print_differences(reference, candidate, options.diff)
    sys.exit(overlap(reference, candidate) < options.min)


if __name__ == "__main__":
    main()
