/*
 * The second pass: all CPUs' samples and stacks in time order.
 *
 * Buffers are taken in the order of their first timestamps, in waves of a few megabytes. Once a wave is loaded, every
 * record before the next wave's first timestamp is at hand. That span of time is cut into slices, each sorted by
 * itself. So three waves are worked on at once: one's buffers are decoded, one's slices are sorted, and one's records
 * are handed on. Only the last is for a single thread.
 */
#pragma once

#include "readers/etl/decode.h"

struct merged_record {
	uint64_t sort_key;
	const struct decoded_record *record;
};

typedef VEC(struct merged_record) merged_record_vec;

/* Called on the caller's thread. The records and their frames last until it returns. */
typedef void etl_slice_taker(void *context, const merged_record_vec *slices, size_t count);

bool etl_merge_records(const struct decoder *decoder, const struct read_request *request, etl_slice_taker *take,
		       void *context, struct error *err);
