/*
 * Puts records into time order while holding as few as it can. perf drains one CPU's buffer after another, so in the
 * file a sample can come before the mapping that it needs.
 *
 * After each pass over the buffers perf writes a round marker. No later record can be older than the newest one seen
 * before the previous marker, so the queue is sorted and released up to that time. A file without markers gives no such
 * promise: records are held up to a bound on memory, and then the older half is released. Records are not copied, so a
 * chunk of the file is freed only when its newest record has been released.
 *
 * The parts of a recording made with --threads are each scanned one chunk ahead, side by side.
 */
#pragma once

#include "readers/perf/scan.h"

/* Records that are ready to be applied. A zeroed batch is empty. */
struct record_batch {
	timed_record_vec records;
	uint64_t released_time; /* a run may go on beyond it */
	chunk_vec spent;        /* to be used again once the records have been applied */
	/* If set, the batch stopped at this record, which may change the attrs; apply it before reading on. */
	bool has_header_record;
	struct perf_record header_record;
	bool is_last;
};

/* Set `attrs`, `cpu_count`, `jobs` and `inputs`, and zero the rest. */
struct record_order {
	const struct attrs *attrs;
	uint32_t cpu_count;
	unsigned jobs;
	VEC(struct scanned_input) inputs;
	chunk_vec held, spare;
	uint64_t late_records; /* changes to processes that came after later samples had been let go */

	VEC(struct scanned_input *) unscanned;
	timed_record_vec queue, scratch;
	uint64_t latest_time, safe_time, released_time;
	uint64_t record_count;
	bool has_rounds;
	size_t chunks_after_release;
};

/* Replaces the content of `batch`, which may come back empty. Touches nothing but `order`, and only reads the attrs. */
bool record_order_next(struct record_order *order, struct record_batch *batch, struct error *err);
/* When no more is to be read. */
void record_order_free_spare(struct record_order *order);
void record_order_deinit(struct record_order *order);
void record_batch_deinit(struct record_batch *batch);
