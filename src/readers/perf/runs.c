#include "readers/perf/runs.h"

#include "readers/perf/chain.h"

/* A longer run would make it dearer to split one. No sum of that many periods below the bound overflows. */
enum { MAX_RUN_SAMPLES = 64, PERIOD_BITS = 48 };

static uint8_t offset_of(uint64_t sample_type, enum sample_field field)
{
	static const enum sample_field order[] = {SAMPLE_IDENTIFIER, SAMPLE_IP,       SAMPLE_TID,       SAMPLE_TIME,
						  SAMPLE_ADDR,       SAMPLE_ID,       SAMPLE_STREAM_ID, SAMPLE_CPU,
						  SAMPLE_PERIOD,     SAMPLE_CALLCHAIN};
	size_t offset = RECORD_HEADER_SIZE;
	for (size_t i = 0; order[i] != field; i++)
		offset += fields_size(sample_type, order[i]);
	return sample_type & field ? (uint8_t)offset : 0;
}

bool run_layout_init(struct run_layout *layout, uint64_t type)
{
	static const enum sample_field shared[] = {SAMPLE_IDENTIFIER, SAMPLE_TID, SAMPLE_ID, SAMPLE_CPU};
	const uint64_t needed = SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME;
	const uint64_t allowed = needed | SAMPLE_IDENTIFIER | SAMPLE_ADDR | SAMPLE_ID | SAMPLE_STREAM_ID | SAMPLE_CPU |
				 SAMPLE_PERIOD | SAMPLE_CALLCHAIN;
	*layout = (struct run_layout){.ip = offset_of(type, SAMPLE_IP),
				      .task = offset_of(type, SAMPLE_TID),
				      .time = offset_of(type, SAMPLE_TIME),
				      .period = offset_of(type, SAMPLE_PERIOD),
				      .chain = offset_of(type, SAMPLE_CALLCHAIN),
				      .fixed_size = (uint8_t)(RECORD_HEADER_SIZE + fields_size(type, allowed))};
	for (size_t i = 0; i < ARRAY_SIZE(shared); i++)
		layout->shared[i] = offset_of(type, type & shared[i] ? shared[i] : SAMPLE_TID);
	return (type & needed) == needed && !(type & ~allowed);
}

/* The next record with its header, in little-endian order. */
static inline struct cursor take_record(struct cursor *records)
{
	struct cursor size = cursor_range(*records, records->pos + RECORD_HEADER_SIZE - 2, 2);
	return cursor_split(records, cursor_u16(&size));
}

static inline uint64_t word_at(const struct cursor *record, size_t offset)
{
	struct cursor word = cursor_range(*record, offset, sizeof(uint64_t));
	return cursor_u64(&word);
}

static inline uint64_t period_of(const struct run_layout *layout, const struct cursor *record)
{
	return layout->period ? word_at(record, layout->period) : layout->fixed_period;
}

/* Any other sample is left to the reader's general code: one that is damaged, cut by the kernel, or half of a stack. */
static inline bool is_ordinary(const struct run_layout *layout, const struct cursor *record)
{
	if (record->size < layout->fixed_size || (uint32_t)word_at(record, 0) != RECORD_SAMPLE ||
	    period_of(layout, record) >> PERIOD_BITS)
		return false;
	if (!layout->chain)
		return record->size == layout->fixed_size;
	/* The kernel ends a deferred chain with that marker and its cookie. */
	uint64_t entries = word_at(record, layout->chain);
	return entries && entries < layout->max_stack && record->size == layout->fixed_size + 8 * entries &&
	       word_at(record, record->size - 16) != (uint64_t)MARKER_USER_DEFERRED;
}

struct sample_run run_find(const struct run_layout *layout, struct cursor records)
{
	struct sample_run run = {.bytes = records.data + records.pos};
	const struct cursor first = cursor_over(run.bytes, records.big_endian ? 0 : cursor_left(&records));
	uint64_t shared[ARRAY_SIZE(layout->shared)];
	for (size_t i = 0; i < ARRAY_SIZE(shared); i++)
		shared[i] = word_at(&first, layout->shared[i]);
	for (struct cursor rest = first; run.count < MAX_RUN_SAMPLES; run.count++) {
		struct cursor record = take_record(&rest);
		uint64_t time = word_at(&record, layout->time), differences = 0;
		for (size_t i = 0; i < ARRAY_SIZE(shared); i++)
			differences |= word_at(&record, layout->shared[i]) ^ shared[i];
		if (differences || time <= run.last_time || time == UINT64_MAX || !is_ordinary(layout, &record))
			break;
		run.size += (uint32_t)record.size;
		run.period += period_of(layout, &record);
		run.last_time = time;
	}
	return run;
}

int32_t run_pid(const struct run_layout *layout, const struct sample_run *run)
{
	struct cursor first = cursor_over(run->bytes, run->size);
	return (int32_t)(uint32_t)word_at(&first, layout->task);
}

uint64_t run_first_time(const struct run_layout *layout, const struct sample_run *run)
{
	struct cursor records = cursor_over(run->bytes, run->size);
	return word_at(&records, layout->time);
}

struct sample_run run_take(const struct run_layout *layout, struct sample_run *run, uint64_t time, uint32_t most)
{
	struct sample_run taken =
		run->last_time <= time && run->count <= most ? *run : (struct sample_run){.bytes = run->bytes};
	for (struct cursor rest = cursor_over(run->bytes, run->size); taken.count < MIN(run->count, most);
	     taken.count++) {
		struct cursor record = take_record(&rest);
		if (word_at(&record, layout->time) > time)
			break;
		taken.size += (uint32_t)record.size;
		taken.period += period_of(layout, &record);
		taken.last_time = word_at(&record, layout->time);
	}
	*run = (struct sample_run){run->bytes + taken.size, run->size - taken.size, run->count - taken.count,
				   run->period - taken.period, run->last_time};
	return taken;
}

static uint64_t decode_sample(const void *context, struct cursor *rest, raw_frame_vec *frames)
{
	const struct run_layout *layout = context;
	struct cursor record = take_record(rest);
	struct cursor chain = cursor_range(record, layout->fixed_size, record.size - layout->fixed_size);
	struct raw_frame leaf = {word_at(&record, layout->ip), space_of_mode((uint16_t)(word_at(&record, 0) >> 32))};
	uint64_t cookie;
	frames->count = 0;
	chain_append(&chain, leaf.space, frames, &cookie);
	chain_put_leaf_first(frames, leaf, layout->precise);
	return period_of(layout, &record);
}

struct encoded_samples run_encode(const struct run_layout *layout, const struct sample_run *run)
{
	return (struct encoded_samples){decode_sample, layout, run->bytes, run->size};
}
