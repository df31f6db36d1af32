/*
 * The first pass. A trace often says what a thread, an image or a stack key is only after the samples that need it, so
 * all but samples and stacks is gathered beforehand.
 */
#pragma once

#include "readers/etl/trace.h"

struct key_definition {
	uint64_t key;
	struct etl_moment moment;
	uint32_t frames; /* index into prescan.stacks, which holds them as uint64_t */
};

/* A thread as its stacks show it, for when the trace has no events about it. */
struct thread_sighting {
	uint64_t ticks; /* the first */
	uint32_t tid, pid;
};

/* Zeroed when empty. */
struct prescan {
	VEC(struct etl_record) metadata;       /* in time order */
	VEC(struct thread_sighting) sightings; /* likewise */
	VEC(struct key_definition) definitions;
	struct intern_table stacks;
	uint64_t samples, losses;
	struct arena payloads;
	struct pair_map sighting_by_thread;
};

/* Also fills in what the trace's buffers say is set by it. */
bool prescan_trace(struct prescan *prescan, struct etl_trace *trace, const struct read_request *request,
		   struct error *err);
void prescan_deinit(struct prescan *prescan);

/* Keys are reused, and mean the frames that are defined for them next. NULL if none are. */
const uint64_t *prescan_find_key(const struct prescan *prescan, uint64_t key, struct etl_moment moment, size_t *count);
