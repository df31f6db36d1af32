/*
 * Follows one recording's processes and address spaces, and adds its samples up into a profile.
 *
 * A reader reports forks, mappings and samples in time order. For each sample the collector applies the user's
 * selection, looks up each address in the mappings of that moment, and adds the stack to the equal one if it has been
 * seen before. Addresses become a DSO and an offset, so one binary in many processes has one set of locations, and
 * memory follows the number of distinct stacks, not the length of the recording.
 *
 * Only the first step is the caller's: sample_queue.h does the others on all cores.
 *
 * A sample whose stack comes later, or has to be unwound, holds a ticket: a copy-on-write share of its address space.
 * Modules and columns are made last, in collector_finish, since a recording may give build ids after the mappings, and
 * only then is it known which events have samples.
 */
#pragma once

#include "base/error.h"
#include "collect/anonymous.h"
#include "collect/events.h"
#include "collect/sample_ticket.h"
#include "collect/selection.h"
#include "collect/tally.h"

struct collector;

/* All that it points to must outlive the collector. */
struct collector_setup {
	const struct selection *selection;
	struct unwinder *unwinder;     /* or NULL, for stacks as recorded */
	struct recording_facts *facts; /* the reader may add to them as it goes */
	struct tally *tally;           /* zeroed; the collector fills all but `lost` */
	unsigned jobs;
	bool keep_idle; /* the format's habit, which the user may overrule */
	bool is_windows;
};

struct collector *collector_create(struct collector_setup setup);
void collector_destroy(struct collector *collector);

/* Returns its index, counting from 0. */
uint32_t collector_add_event(struct collector *collector, const char *name, enum event_kind kind);

/* The new process has its parent's name. It replaces any earlier one with that pid. */
void collector_start_process(struct collector *collector, int32_t pid, int32_t parent_pid, bool copy_mappings);
/* The new thread has its creator's name. */
void collector_start_thread(struct collector *collector, int32_t tid, int32_t creator_tid);
bool collector_knows_process(const struct collector *collector, int32_t pid);
void collector_exec(struct collector *collector, int32_t pid);
/* Whether its samples may still be of the program before. */
bool collector_is_in_exec(const struct collector *collector, int32_t pid);
void collector_name_process(struct collector *collector, int32_t pid, const char *name);
void collector_set_command(struct collector *collector, int32_t pid, const char *command_line);
void collector_name_thread(struct collector *collector, int32_t tid, const char *name);
void collector_name_cgroup(struct collector *collector, uint64_t id, const char *path);

void collector_map(struct collector *collector, const struct mapping_event *recorded);
/* For Linux memory of which the rest is mapped already. */
void collector_map_anonymous_part(struct collector *collector, const struct mapping_event *whole, uint64_t start,
				  uint64_t end);
/* Names code from now on. It is passed over if it lies in a Windows image, which has names of its own. */
void collector_map_symbol(struct collector *collector, int32_t pid, uint64_t start, uint64_t size,
			  const struct code_symbol *symbol);
/* The same for Linux, where it never covers a file's mapping. A NULL symbol takes names away. */
void collector_name_code(struct collector *collector, int32_t pid, uint64_t start, uint64_t size,
			 const struct code_symbol *symbol, enum symbol_reach reach);
void collector_map_bpf_program(struct collector *collector, uint64_t start, uint64_t size, const char *name);
/* Removes the mapping, or else the symbol, that starts there. */
void collector_unmap(struct collector *collector, int32_t pid, bool in_kernel, uint64_t start, bool is_symbol);
/* For the mappings of that path that carry no id, earlier or later. NULL is the kernel. */
void collector_set_build_id(struct collector *collector, const char *path, const char *build_id);

/* From now on, keeps the mappings of programs that have ended, since such a sample can be of any of them. */
void collector_expect_untimed_samples(struct collector *collector);
/* Takes a sample's time ahead of the sample, for a reader that holds some back. */
void collector_note_time(struct collector *collector, uint64_t time);
void collector_add_sample(struct collector *collector, const struct sample_event *sample);
/*
 * Takes samples that differ only in time, period and stack, with no other event between them. `sum` has the first one's
 * time, and no frames. False, with nothing done, if they must be added one by one.
 */
bool collector_add_samples(struct collector *collector, const struct sample_event *sum, uint64_t last_time,
			   const struct encoded_samples *samples);

/* False if the sample is not wanted. Otherwise the ticket must be closed, before the collector finishes. */
bool collector_open_sample(struct collector *collector, const struct sample_event *sample,
			   struct sample_ticket *ticket);
void collector_close_sample(struct collector *collector, const struct sample_ticket *ticket,
			    const struct raw_frame *frames, size_t depth);

/*
 * The bytes of encoded samples and of stack dumps are not copied. A reader may let go of those that it gave before the
 * previous flush, or of all after a drain.
 */
void collector_flush(struct collector *collector);
void collector_drain(struct collector *collector);

/* After the last sample. A file that is found later can still add lines to these names. */
void collector_name_locations(struct collector *collector, const struct location_namer *namer);
/* Once, after the last sample, also if reading failed. */
void collector_tally_events(const struct collector *collector);
/* Hands over the profile, once. NULL if no selected event has samples. */
struct profile *collector_finish(struct collector *collector, struct error *err);
