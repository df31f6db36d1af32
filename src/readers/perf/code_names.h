/* Names of JIT-compiled code that hold for a process's whole life, for want of times. */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/vec.h"

enum { MAX_CODE_NAMES = 1 << 24 };

struct named_code {
	uint64_t start, end;
	const char *name; /* NULL where several names claim the range */
};

/* Zeroed when empty. */
struct code_names {
	VEC(struct named_code) ranges;
	struct arena texts;
	bool is_past_limit; /* there were too many, and settling keeps none */
};

/* `name` need not end in a NUL. */
void code_names_add(struct code_names *names, uint64_t start, uint64_t size, const char *name, size_t length);
/* Adds the lines of a perf-PID.map file, passing over malformed ones. */
void code_names_add_map(struct code_names *names, struct cursor text);
/* After the last addition, makes the ranges sorted and disjoint. Returns whether any lost its name. */
bool code_names_settle(struct code_names *names);
void code_names_deinit(struct code_names *names);
