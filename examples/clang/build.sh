#!/usr/bin/env bash
# Usage: build.sh KEPT FOLDER
# Builds today's source into FOLDER with the older profile that refresh.sh keeps in KEPT, refitted to it.
set -euo pipefail

source_folder=$(dirname "$(realpath "$0")")
kept=$(realpath "${1:?usage: build.sh KEPT FOLDER}")
mkdir -p "${2:?usage: build.sh KEPT FOLDER}"
out=$(realpath "$2")
cd "$source_folder"

# The same flags as in pgo.sh.
compile=(clang -O2 -gline-tables-only -fdebug-info-for-profiling -fno-omit-frame-pointer "-Wl,--build-id" -Rpass=inline)

"${compile[@]}" -o "$out/app" main.c
pprof-fixup --format llvm --binary "$kept/app" --against "$out/app" --refit --min-fit "${MIN_FIT:-80}" \
	--report "$out/fit.json" -o "$out/app.prof" "$kept/merged.pprof"
"${compile[@]}" -fprofile-sample-use="$out/app.prof" -o "$out/app-pgo" main.c 2>&1 | tee "$out/decisions.txt"
