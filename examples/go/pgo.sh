#!/usr/bin/env bash
# Usage: pgo.sh FOLDER
# Builds the Go program beside this script, profiles it, and builds it again with the profile. All goes into FOLDER.
set -euo pipefail

source_folder=$(dirname "$(realpath "$0")")
mkdir -p "${1:?usage: pgo.sh FOLDER}"
out=$(realpath "$1")
cd "$source_folder"

go build -o "$out/app" .

profiles=()
for run in 1 2; do
	perf record -q -e cpu-clock -F 4000 -g -o "$out/$run.data" -- "$out/app"
	perf2pprof --pgo go --binary "$out/app" --min-samples "${MIN_SAMPLES:-100}" --min-symbolized 80 \
		--report "$out/$run.json" -o "$out/$run.pprof" "$out/$run.data"
	profiles+=("$out/$run.pprof")
done

pprof-fixup --pgo go -o "$out/default.pgo" "${profiles[@]}"

go build -pgo="$out/default.pgo" -gcflags=-m -o "$out/app-pgo" . 2>&1 | tee "$out/decisions.txt"
