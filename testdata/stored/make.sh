#!/usr/bin/env bash
# Usage: make.sh BUILD_FOLDER RELEASE
# Stores what that release writes for the demo. Every later release must open these whole, so never remake them.
set -euo pipefail
converter=$(realpath "$1/perf2pprof")
stored=$(realpath "$(dirname "$0")")/$2
cd "$(dirname "$0")/../demo"

"$converter" -q demo.data -b demo --label pid,process -o "$stored.pprof" --report "$stored.json"
"$converter" -q demo.data -b demo --label pid,process --no-symbolize -o "$stored-unsymbolized.pprof"
