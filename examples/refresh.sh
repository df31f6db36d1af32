#!/usr/bin/env bash
# Usage: refresh.sh KEPT FRESH
# Keeps the profile that pgo.sh left in the folder FRESH, unless the one in KEPT is much the same. Builds then change
# only when the workload has.
set -euo pipefail

kept=${1:?usage: refresh.sh KEPT FRESH}
fresh=${2:?usage: refresh.sh KEPT FRESH}

if [[ -e $fresh/default.pgo ]]; then
	files=(default.pgo) options=(--pgo go)
else
	# Clang's counts are inferred from the code that was recorded, so that is kept too.
	files=(merged.pprof app) options=()
fi

if [[ -e $kept/${files[0]} ]]; then
	status=0
	pprof-diff "${options[@]}" --min-overlap "${MIN_OVERLAP:-75}" "$kept/${files[0]}" "$fresh/${files[0]}" || status=$?
	((status == 3)) || exit "$status"
fi
mkdir -p "$kept"
cp "${files[@]/#/"$fresh/"}" "$kept"
echo "Refreshed $kept"
