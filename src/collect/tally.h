/* Accounts for every sample that was read. */
#pragma once

#include "profile/unwinder.h"

struct event_tally {
	char *name;
	uint64_t samples, period;
};

struct process_tally {
	int32_t pid;
	char *name, *command;
	uint64_t samples;
};

struct thread_tally {
	int32_t pid, tid;
	char *process, *name;
	uint64_t samples;
};

/* How stacks were recorded, so that advice can be new. */
struct stack_facts {
	bool were_omitted;       /* the recorder was not asked for those of some samples */
	bool has_explained_loss; /* a warning has said why callers are missing */
	size_t dump_size;        /* the largest that it was asked for, or 0 */
	size_t longest_cut_dump; /* of those that ended early */
};

/* A zeroed tally is empty. A new field must also be listed in session/partial_state.c. */
struct tally {
	VEC(struct event_tally) events;      /* as recorded, before any selection */
	VEC(struct process_tally) processes; /* of the selected samples, if the selection asks for them */
	VEC(struct thread_tally) threads;    /* likewise */
	uint64_t read, idle, filtered, trimmed;
	uint64_t lost;                      /* by the recorder's own account */
	uint64_t untimed;                   /* samples of the selected events that have no time */
	uint64_t without_stack;             /* selected samples of which only the address was recorded */
	uint64_t cut_by_recorder, too_deep; /* selected samples whose stacks met its depth limit, and ours */
	struct stack_facts stacks;
	struct caller_counts callers;
	uint64_t unwound[UNWIND_RESULT_COUNT];
};

/* Events of one name are summed. */
void tally_add(struct tally *total, const struct tally *part);
void tally_deinit(struct tally *tally);
