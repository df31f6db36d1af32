/* Sample records, with what they need from other records: the previous counter values, and deferred call chains. */
#pragma once

#include "readers/perf/recording.h"
#include "readers/perf/runs.h"

struct waiting_sample {
	struct sample_event sample; /* owns its frames */
	uint64_t cookie;
};

typedef VEC(struct waiting_sample) waiting_list;

/* Set `recording`, and zero the rest. */
struct sample_reader {
	struct perf_recording *recording;
	struct stack_facts *stacks;
	struct user_state user_state;
	raw_frame_vec frames, joined_frames, branches;
	struct pair_map counter_by_id;
	u64_vec counter_values;
	struct pair_map waiting_by_tid;
	VEC(waiting_list) waiting;
};

void sample_reader_take_sample(struct sample_reader *reader, uint32_t attr, const struct perf_record *record);
void sample_reader_take_run(struct sample_reader *reader, uint32_t attr, struct sample_run run);
void sample_reader_take_deferred_chain(struct sample_reader *reader, uint32_t attr, struct perf_record record);
/* Hands on the samples whose user part never came, and frees the reader. */
void sample_reader_finish(struct sample_reader *reader);
