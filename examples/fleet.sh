#!/usr/bin/env bash
# Usage: fleet.sh HOSTS SYMBOLS OUTPUT RECORDING...
# Makes one symbolized profile from the RECORDINGs, which are paths on every host. HOSTS is a file with one of GNU
# parallel's sshlogins on each line, where ":" is this machine. SYMBOLS is a --symbol-path with files by build id.
#
# An input is one recording on one host. The first that fails stops the run, because a profile of part of the fleet
# looks like one of all of it. With MIN_INPUTS the run goes on, and that percentage of the inputs must succeed.
set -euo pipefail

fan_in=${FAN_IN:-16} min_inputs=${MIN_INPUTS-}
timeout=${TIMEOUT:-${min_inputs:+600}}
if (($# < 4)) || [[ ! $fan_in =~ ^([2-9]|[1-9][0-9]+)$ || ! $timeout =~ ^([1-9][0-9]*)?$ ||
	! $min_inputs =~ ^(100(\.0+)?|[0-9]{1,2}(\.[0-9]+)?)?$ ]]; then
	echo "usage: [FAN_IN=2 or more] [MIN_INPUTS=PERCENT] [TIMEOUT=SECONDS] fleet.sh HOSTS SYMBOLS OUTPUT RECORDING..." >&2
	exit 2
fi
if ! hosts=$(grep -vE '^\s*(#|$)' "$1" | tr -d '\r'); then
	echo "fleet.sh: $1 names no host" >&2
	exit 1
fi
symbols=$2 output=$3
shift 3
inputs=$(($(wc -l <<<"$hosts") * $#))

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# convert_on HOST RECORDING PROFILE: only the small profile crosses the network. A failed input leaves no PROFILE.
convert_on() {
	# With more than one job, parallel would first log in to count the cores, where the timeout does not apply.
	if parallel --jobs 1 ${timeout:+--timeout "$timeout"} --sshlogin "$1" perf2pprof -q --no-symbolize ::: "$2" >"$3" &&
		gzip --test <"$3"; then
		return
	fi
	rm "$3"
	echo "Failed: $2 on $1" >&2
	[[ -n $min_inputs ]]
}
export -f convert_on
export PARALLEL_SHELL=bash min_inputs timeout

each() { parallel --halt soon,fail=1 --quote "$@"; }

level=0
mkdir "$work/0"
each convert_on '{1}' '{2}' "$work/0/{#}.pprof" :::: - ::: "$@" <<<"$hosts"

converted=$(find "$work/0" -type f | wc -l)
echo "Converted $converted of $inputs inputs" >&2
if awk "BEGIN { exit !(100 * $converted / $inputs < ${min_inputs:-0}) }"; then
	echo "fleet.sh: that is less than MIN_INPUTS, $min_inputs%; nothing is written" >&2
	exit 3
fi
((converted)) || exit 1

while profiles=("$work/$level"/*.pprof) && ((${#profiles[@]} > 1)); do
	level=$((level + 1))
	mkdir "$work/$level"
	echo "Level $level: merging ${#profiles[@]} profiles" >&2
	printf '%s\0' "${profiles[@]}" |
		each --null --max-args "$fan_in" pprof-fixup -q --no-symbolize -o "$work/$level/{#}.pprof" '{}'
done

pprof-fixup --symbol-path "$symbols" --min-symbolized "${MIN_SYMBOLIZED:-50}" -o "$output" "${profiles[0]}"
