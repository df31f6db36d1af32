/* Lists the records of one file a chunk at a time, each with its event and its time. */
#pragma once

#include "readers/perf/attrs.h"
#include "readers/perf/stream.h"

/* One record, or a run of samples. */
struct timed_record {
	uint64_t time;         /* of a run, the first */
	uint64_t number;       /* for the taker's use */
	struct sample_run run; /* with a count of 0, its bytes are the body of the one record */
	uint32_t attr;         /* or NO_ID */
	uint16_t type, misc;
};

typedef VEC(struct timed_record) timed_record_vec;

/* What was found in one chunk. */
struct scan {
	timed_record_vec records;
	uint64_t latest_time;
	bool has_header_record; /* it stopped at this one */
	struct perf_record header_record;
	enum stream_step last_step;
};

/* Set `stream`, and zero the rest. */
struct scanned_input {
	struct record_stream stream;
	struct scan scan;
	struct error error;                  /* if the scan failed */
	uint64_t latest_at_round, safe_time; /* as order.h explains */
	bool has_rounds;

	/* For the taker's use. */
	bool is_scanned, ended;
	uint64_t taken_time;
};

/* Replaces `scan`. Reads until a chunk is used up, or a header record comes. Only reads the attrs. */
void scan_chunk(struct scanned_input *input, const struct attrs *attrs);
