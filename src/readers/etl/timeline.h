/*
 * When each process, thread, image and JIT method began and ended. Windows reuses ids and addresses, so one id can have
 * several lifetimes. A lifetime that is known only from a rundown or from its end event is taken to begin where the
 * previous one ended, or before the trace.
 */
#pragma once

#include "collect/address_space.h"
#include "readers/etl/prescan.h"

/* At one moment they are applied in this order. */
enum change_kind {
	CHANGE_THREAD_END,
	CHANGE_UNMAP,
	CHANGE_PROCESS_START,
	CHANGE_THREAD_START,
	CHANGE_THREAD_NAME,
	CHANGE_MAP,
	CHANGE_INTERVAL,
};

struct timeline_change {
	struct etl_moment moment;
	enum change_kind kind;
	uint32_t subject; /* index of its process, thread, region or counter */
	uint32_t value;   /* an interval, or a name's index in `texts` */
	uint32_t number;  /* keeps the sort stable */
};

/* Text fields are indexes into timeline.texts, where 0 is "". */
struct lifetime {
	uint32_t id, pid;
	uint32_t name, command;
	struct etl_moment begin, end;
	bool has_ended;
	struct address_space *images, *methods; /* of a process, while the timeline is built */
};

/* An image or a JIT method. */
struct code_region {
	uint32_t process;
	uint64_t base, size;
	uint32_t name; /* an image's path, as the kernel has it */
	uint32_t build_id, pdb_name, timestamp, checksum;
	uint32_t file, line; /* of a method */
	bool is_method, has_ended;
	struct etl_moment last_seen;
};

/* What triggers samples: source 0 is the timer. */
struct profile_source {
	uint32_t source, name;
	uint32_t first_interval; /* or 0 */
};

/* The groups of timeline.latest. */
enum { LATEST_PROCESS, LATEST_THREAD, LATEST_COUNTER, ANNOUNCED_THREAD };

/* Zeroed when empty. */
struct timeline {
	VEC(struct timeline_change) changes; /* in order */
	VEC(struct lifetime) processes, threads;
	VEC(struct code_region) regions;
	VEC(struct profile_source) counters;
	struct intern_table texts;
	struct pair_map latest; /* by kind and id */
};

void timeline_deinit(struct timeline *timeline);

static inline const char *timeline_text(const struct timeline *timeline, uint32_t text)
{
	return interned_text(&timeline->texts, text);
}

/* For building it. */
struct lifetime *timeline_begin_process(struct timeline *timeline, uint32_t pid, struct etl_moment begin);
void timeline_add_change(struct timeline *timeline, struct etl_moment moment, enum change_kind kind, size_t subject,
			 uint32_t value);
/* The pid's latest life, which is made up if there is none. */
uint32_t timeline_process(struct timeline *timeline, uint32_t pid);
uint32_t timeline_take_text(struct timeline *timeline, struct cursor *payload);
