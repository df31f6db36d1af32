#!/usr/bin/env bash
# Usage: pgo.sh FOLDER
# Builds the C program beside this script, profiles it, and builds it again with the profile. All goes into FOLDER.
set -euo pipefail

source_folder=$(dirname "$(realpath "$0")")
mkdir -p "${1:?usage: pgo.sh FOLDER}"
out=$(realpath "$1")
cd "$source_folder"

# The profile is keyed by lines and discriminators, so both builds need the same debug flags.
compile=(clang -O2 -gline-tables-only -fdebug-info-for-profiling -fno-omit-frame-pointer "-Wl,--build-id" -Rpass=inline)

"${compile[@]}" -o "$out/app" main.c

profiles=()
for run in 1 2; do
	perf record -q -e cpu-clock -F 4000 -g -o "$out/$run.data" -- "$out/app"
	perf2pprof --no-kernel --binary "$out/app" --min-samples "${MIN_SAMPLES:-100}" --min-symbolized 80 \
		--report "$out/$run.json" -o "$out/$run.pprof" "$out/$run.data"
	profiles+=("$out/$run.pprof")
done

pprof-fixup -o "$out/merged.pprof" "${profiles[@]}"
pprof-fixup --format llvm --binary "$out/app" -o "$out/app.prof" "$out/merged.pprof"

"${compile[@]}" -fprofile-sample-use="$out/app.prof" -o "$out/app-pgo" main.c 2>&1 | tee "$out/decisions.txt"
