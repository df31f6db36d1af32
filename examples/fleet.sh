#!/usr/bin/env bash
# Usage: fleet.sh HOSTS SYMBOLS OUTPUT RECORDING...
# Makes one symbolized profile from the RECORDINGs, which are paths on every host. HOSTS is a file with one of GNU
# parallel's sshlogins on each line, where ":" is this machine. SYMBOLS is a --symbol-path with files by build id.
set -euo pipefail

fan_in=${FAN_IN:-16}
if (($# < 4)) || [[ ! $fan_in =~ ^([2-9]|[1-9][0-9]+)$ ]]; then
	echo "usage: [FAN_IN=2 or more] fleet.sh HOSTS SYMBOLS OUTPUT RECORDING..." >&2
	exit 2
fi
hosts=$1 symbols=$2 output=$3
shift 3

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# convert_on HOST RECORDING PROFILE: only the small profile crosses the network.
convert_on() { parallel --sshlogin "$1" perf2pprof -q --no-symbolize ::: "$2" >"$3"; }
export -f convert_on
export PARALLEL_SHELL=bash

# A host that fails stops the run, because a profile of part of the fleet looks like one of all of it.
each() { parallel --halt soon,fail=1 --quote "$@"; }

level=0
mkdir "$work/0"
grep -vE '^\s*(#|$)' "$hosts" | tr -d '\r' | each convert_on '{1}' '{2}' "$work/0/{#}.pprof" :::: - ::: "$@"

while profiles=("$work/$level"/*.pprof) && ((${#profiles[@]} > 1)); do
	level=$((level + 1))
	mkdir "$work/$level"
	echo "Level $level: merging ${#profiles[@]} profiles" >&2
	printf '%s\0' "${profiles[@]}" |
		each --null --max-args "$fan_in" pprof-fixup -q --no-symbolize -o "$work/$level/{#}.pprof" '{}'
done

pprof-fixup --symbol-path "$symbols" --min-symbolized "${MIN_SYMBOLIZED:-50}" -o "$output" "${profiles[0]}"
