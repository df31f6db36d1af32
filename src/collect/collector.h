/* Follows one recording's processes and address spaces, and adds its samples up into a profile. */
#pragma once

#include "base/error.h"
#include "collect/events.h"
#include "collect/selection.h"
#include "collect/tally.h"

struct collector;

/* All that it points to must outlive the collector. */
struct collector_setup {
	const struct selection *selection;
	struct stack_finisher *finisher; /* or NULL, for stacks as recorded */
	struct recording_facts *facts;   /* the reader may add to them as it goes */
	struct tally *tally;             /* zeroed; the collector fills all but `lost` */
	bool keep_idle;                  /* the format's habit, which the user may overrule */
};

struct collector *collector_create(struct collector_setup setup);
void collector_destroy(struct collector *collector);

/* Returns its index, counting from 0. */
uint32_t collector_add_event(struct collector *collector, const char *name, enum event_kind kind);

/* The new process has its parent's name. It replaces any earlier one with that pid. */
void collector_start_process(struct collector *collector, int32_t pid, int32_t parent_pid, bool copy_mappings);
/* The new thread has its creator's name. */
void collector_start_thread(struct collector *collector, int32_t tid, int32_t creator_tid);
void collector_exec(struct collector *collector, int32_t pid);
void collector_name_process(struct collector *collector, int32_t pid, const char *name);
void collector_name_thread(struct collector *collector, int32_t tid, const char *name);

void collector_map(struct collector *collector, const struct mapping_event *event);
/* For the mappings of that path that carry no id, earlier or later. NULL is the kernel. */
void collector_set_build_id(struct collector *collector, const char *path, const char *build_id);

/* Takes a sample's time ahead of the sample, for a reader that holds some back. */
void collector_note_time(struct collector *collector, uint64_t time);
void collector_add_sample(struct collector *collector, const struct sample_event *sample);
/* Finishes the samples that have stack copies, after which the reader may let go of those. */
void collector_flush(struct collector *collector);

/* Once, after the last sample, also if reading failed. */
void collector_tally_events(const struct collector *collector);
/* Hands over the profile, once. NULL if no selected event has samples. */
struct profile *collector_finish(struct collector *collector, struct error *err);
