/* What the collector's files share. */
#pragma once

#include "collect/dsos.h"
#include "collect/event_columns.h"
#include "collect/sample_queue.h"
#include "collect/tally.h"
#include "collect/tasks.h"
#include "collect/unwind_queue.h"
#include "profile/labels.h"

struct collector {
	const struct selection *selection;
	struct unwinder *unwinder;
	struct recording_facts *facts;
	struct tally *tally;
	bool keep_idle, is_windows, has_huge_period;
	struct profile *profile;
	recorded_event_vec events;
	struct tasks tasks;
	struct dsos dsos;
	struct address_space *kernel_proper, *kernel_modules;
	uint32_t unknown_kernel_dso;
	uint32_t jit_dso;
	struct intern_table tallied_processes, tallied_threads; /* in step with the tally's */
	string_id label_keys[LABEL_KEY_COUNT];
	struct pair_map cgroup_paths; /* by id */
	struct branch_counts branches, ranges;
	struct unwind_queue unwinding;
	struct sample_queue queue;
	uint64_t first_time, last_time;
};
