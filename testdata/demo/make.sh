#!/usr/bin/env bash
# Remakes demo and demo.data. Needs x86-64, gcc, Python, and perf and Linux 5.12 or later.
set -euo pipefail
cd "$(dirname "$0")"

# -O0 leaves a frame in every function, so the stacks are whole.
gcc -O0 -g -fno-omit-frame-pointer -fno-stack-protector -ffile-prefix-map="$PWD"=. \
	-nostdlib -static -Wl,--build-id,-z,noseparate-code -o demo demo.c
perf record -q -N --no-bpf-event --buildid-mmap -e cpu-clock:u -F 499 -g -o - -- ./demo | python3 scrub.py >demo.data
