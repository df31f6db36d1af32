/*
 * Chooses how to unwind a frame: by Go's tables, else by call-frame information, else by the layout of a PLT stub, else
 * by the frame pointer. The same addresses recur in most stacks, so each thread caches the rules it has found.
 */
#pragma once

#include "binaries/code.h"
#include "objects/dwarf/cfi.h"

/* How to step from one address to its caller. */
struct step_rule {
	enum { BY_FRAME_POINTER, BY_NOTHING, BY_GO_TABLES, BY_STUB_LAYOUT, BY_CFI } kind;
	uint32_t frame_size;
	bool interrupts_caller; /* it was not called: its return address is the instruction to resume */
	bool switches_to_c;     /* it is where cgo leaves the goroutine's stack */
	struct cfi_rule cfi;
};

/* Zeroed when empty. For one thread. */
struct rule_cache {
	struct pair_map by_offset; /* grouped by file */
	VEC(struct step_rule) rules;
	struct arena storage;
};

/* The rule is valid until the next call. */
const struct step_rule *rule_cache_find(struct rule_cache *cache, const struct binary_code *file, uint64_t offset);
void rule_cache_deinit(struct rule_cache *cache);
