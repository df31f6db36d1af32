/* Turns what a sample says about its stack into frames. */
#pragma once

#include "readers/perf/attrs.h"

struct stack_fields {
	const struct attr *attr;
	uint16_t misc;
	uint64_t ip;
	struct cursor chain;    /* u64 entries */
	struct cursor branches; /* {from, to, flags} entries */
};

/* Replaces `frames`. Returns true, and sets `cookie`, if the user part is to come in a later record. */
bool callchain_build(const struct stack_fields *fields, raw_frame_vec *frames, uint64_t *cookie);
/* Appends the user part that came later. */
void callchain_append_deferred(struct cursor chain, raw_frame_vec *frames);
