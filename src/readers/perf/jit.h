/* Finds the files in which runtimes name their JIT-compiled code, and applies them as the recording goes by. */
#pragma once

#include "base/hash.h"
#include "collect/events.h"

struct recording;

/* Zeroed when empty. */
struct jit {
	VEC(struct jit_process) processes;
	struct pair_map process_by_pid;
	VEC(struct jit_turn) turns; /* a heap of the processes whose jitdump has records left */
	uint64_t now;
	bool has_cycle_rate;
	uint64_t cycle_shift, cycle_multiplier, cycle_zero;
};

/* Before each record, with its time. */
void jit_advance(struct recording *recording, uint64_t time);
/* Hands a mapping to the collector, with the names of the code in it. */
void jit_map(struct recording *recording, const struct mapping_event *mapping);
/* These follow the collector's own handling of the event. */
void jit_note_fork(struct recording *recording, int32_t pid, int32_t parent_pid, bool was_running);
void jit_note_exec(struct recording *recording, int32_t pid);
/* Takes the body of a TIME_CONV record. */
void jit_set_cycle_rate(struct jit *jit, struct cursor body);
void jit_deinit(struct jit *jit);
