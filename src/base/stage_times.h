/* The wall and CPU time that each stage of a run took. A zeroed list is empty. For one thread. */
#pragma once

#include "base/vec.h"

struct stage_time {
	const char *name;
	double wall_seconds, cpu_seconds; /* the CPU time is that of all threads */
};

struct stage_times {
	VEC(struct stage_time) list; /* in the order of first entry */
	struct stage_time entered;   /* the current stage, and the clocks at its start */
};

/*
 * Ends the current stage, and starts the one with that static name, unless it is NULL. A stage that is entered again
 * adds to its times. Does nothing without `times`.
 */
void stage_times_enter(struct stage_times *times, const char *name);
void stage_times_deinit(struct stage_times *times);
