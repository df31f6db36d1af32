#!/usr/bin/env bash
# Usage: build.sh KEPT FOLDER
# Builds today's source into FOLDER with the older profile that refresh.sh keeps in KEPT, refitted to it.
set -euo pipefail

source_folder=$(dirname "$(realpath "$0")")
kept=$(realpath "${1:?usage: build.sh KEPT FOLDER}")
mkdir -p "${2:?usage: build.sh KEPT FOLDER}"
out=$(realpath "$2")
cd "$source_folder"

go build -pgo=off -o "$out/app" .
pprof-fixup --against "$out/app" --refit --min-fit "${MIN_FIT:-80}" --report "$out/fit.json" \
	-o "$out/default.pgo" "$kept/default.pgo"
go build -pgo="$out/default.pgo" -gcflags=-m -o "$out/app-pgo" . 2>&1 | tee "$out/decisions.txt"
