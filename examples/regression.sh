#!/usr/bin/env bash
# Usage: regression.sh BASE NEW COMMENT
# Compares the runs that pgo.sh left in two folders. Writes the file COMMENT only if a function's share has grown.
set -euo pipefail

comment=${3:?usage: regression.sh BASE NEW COMMENT}
profile=merged.pprof
[[ -e $2/$profile ]] || profile=default.pgo

rm -f "$comment"
status=0
table=$(pprof-diff --format markdown --max-growth "${MAX_GROWTH:-2}" "$1/$profile" "$2/$profile") || status=$?
((status == 3)) || exit "$status"
printf 'A function takes a larger share of the CPU time than before.\n\n%s\n' "$table" >"$comment"
