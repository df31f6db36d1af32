#include "readers/perf/order.h"

/* In chunks of 256 KiB. Without round markers nothing says how long to wait, so the wait is bounded. */
enum { BATCH_CHUNKS = 4, UNMARKED_CHUNKS = 256, UNMARKED_CHUNKS_PER_CPU = 8, MOST_CHUNKS = 4096 };

static size_t run_end(const struct timed_record *records, size_t start, size_t count)
{
	size_t end = MIN(start + 1, count);
	while (end < count && records[end - 1].time <= records[end].time)
		end++;
	return end;
}

/* Stable, and quick on what it gets: a few long runs that are in order already. */
static void sort_queue(struct record_order *order)
{
	size_t count = order->queue.count;
	while (run_end(order->queue.items, 0, count) < count) {
		vec_reserve(&order->scratch, count);
		const struct timed_record *from = order->queue.items;
		struct timed_record *to = order->scratch.items;
		for (size_t start = 0, end; start < count; start = end) {
			size_t middle = run_end(from, start, count), left = start, right = middle;
			end = run_end(from, middle, count);
			for (size_t i = start; i < end; i++) {
				bool take_left = right == end || (left < middle && from[left].time <= from[right].time);
				to[i] = from[take_left ? left++ : right++];
			}
		}
		timed_record_vec sorted = order->scratch;
		sorted.count = count;
		order->scratch = order->queue;
		order->queue = sorted;
	}
}

static void release_up_to(struct record_order *order, uint64_t time, struct record_batch *batch)
{
	sort_queue(order);
	size_t ready = vec_count_up_to(&order->queue, time);
	if (ready) {
		vec_append(&batch->records, order->queue.items, ready);
		order->released_time = MAX(order->released_time, vec_last(&batch->records)->time);
		order->queue.count -= ready;
		memmove(order->queue.items, order->queue.items + ready,
			order->queue.count * sizeof *order->queue.items);
	}
	size_t kept = 0;
	vec_each (chunk, &order->held) {
		if ((*chunk)->latest_time <= time)
			vec_push(&batch->spent, *chunk);
		else
			order->held.items[kept++] = *chunk;
	}
	order->held.count = order->chunks_after_release = kept;
}

/* The time up to which half of the held chunks can be let go. */
static uint64_t halfway_time(const struct record_order *order)
{
	u64_vec times = {0};
	vec_each (chunk, &order->held)
		vec_push(&times, (*chunk)->latest_time);
	vec_sort_by_key(&times);
	uint64_t time = times.count ? times.items[times.count / 2] : 0;
	vec_free(&times);
	return time;
}

static bool is_queued(uint32_t type)
{
	return type == RECORD_SAMPLE || type == RECORD_MMAP || type == RECORD_MMAP2 || type == RECORD_COMM ||
	       type == RECORD_FORK || type == RECORD_LOST || type == RECORD_LOST_SAMPLES || type == RECORD_KSYMBOL ||
	       type == RECORD_CGROUP || type == RECORD_CALLCHAIN_DEFERRED;
}

static void enqueue(struct record_order *order, struct ordered_input *input, const struct perf_record *record,
		    struct record_chunk *chunk)
{
	const struct attrs *attrs = order->attrs;
	uint32_t attr = attrs_find_for_record(attrs, record);
	uint64_t time =
		attr == NO_ID || attrs->some_lack_times ? 0 : attr_record_time(&attrs->list.items[attr], record);
	bool is_change =
		record->type != RECORD_SAMPLE && record->type != RECORD_LOST && record->type != RECORD_LOST_SAMPLES;
	order->late_records += is_change && time && time < order->released_time;
	order->latest_time = MAX(order->latest_time, time);
	input->latest_time = MAX(input->latest_time, time);
	chunk->latest_time = MAX(chunk->latest_time, time);
	vec_push(&order->queue, (struct timed_record){time, record->body.data, attr, (uint16_t)record->type,
						      record->misc, (uint16_t)record->body.size});
}

/* Of a directory's files, the one that is furthest behind. */
static struct ordered_input *next_input(const struct record_order *order)
{
	struct ordered_input *next = NULL;
	vec_each (input, &order->inputs)
		if (!input->ended && (!next || input->latest_time < next->latest_time))
			next = input;
	return next;
}

/* Reads until a chunk is used up, or a header record comes. */
static bool read_chunk(struct record_order *order, struct ordered_input *input, struct record_batch *batch,
		       struct error *err)
{
	for (size_t held = order->held.count; order->held.count == held;) {
		input->stream.lacks_times = order->attrs->some_lack_times;
		struct perf_record record;
		struct record_chunk *chunk;
		enum stream_step step = record_stream_next(&input->stream, &record, &chunk, err);
		if (step != STREAM_RECORD) {
			input->ended = true;
			return step == STREAM_END;
		}
		if (is_queued(record.type)) {
			enqueue(order, input, &record, chunk);
		} else if (record.type == RECORD_FINISHED_ROUND && order->inputs.count == 1) {
			/* A round is no barrier: only what was seen before the previous one can no longer be preceded.
			 */
			order->safe_time = order->latest_at_round;
			order->latest_at_round = order->latest_time;
			order->rounds++;
		} else if (record_is_header(record.type)) {
			batch->has_header_record = true;
			batch->header_record = record;
			break;
		}
	}
	return true;
}

bool record_order_next(struct record_order *order, struct record_batch *batch, struct error *err)
{
	vec_append(&order->spare, batch->spent.items, batch->spent.count);
	batch->records.count = batch->spent.count = 0;
	batch->has_header_record = false;
	uint64_t unmarked_limit = UNMARKED_CHUNKS + (uint64_t)UNMARKED_CHUNKS_PER_CPU * order->cpu_count;
	uint64_t safe_at_start = order->safe_time;
	for (struct ordered_input *input; (input = next_input(order));) {
		if (!read_chunk(order, input, batch, err))
			return false;
		if (batch->has_header_record)
			return true;
		bool is_worth_it = order->held.count >= order->chunks_after_release + BATCH_CHUNKS;
		if (is_worth_it && (order->safe_time > safe_at_start || !order->latest_time)) {
			release_up_to(order, order->safe_time, batch);
			return true;
		}
		if (order->held.count > (order->rounds ? MOST_CHUNKS : MIN(unmarked_limit, MOST_CHUNKS))) {
			release_up_to(order, halfway_time(order), batch);
			return true;
		}
	}
	release_up_to(order, UINT64_MAX, batch);
	batch->is_last = true;
	return true;
}

static void free_chunks(chunk_vec *chunks)
{
	vec_each (chunk, chunks)
		free(*chunk);
	vec_free(chunks);
}

void record_order_free_spare(struct record_order *order)
{
	free_chunks(&order->spare);
	vec_free(&order->scratch);
}

void record_order_deinit(struct record_order *order)
{
	vec_each (input, &order->inputs)
		record_stream_deinit(&input->stream);
	vec_free(&order->inputs);
	free_chunks(&order->held);
	vec_free(&order->queue);
	record_order_free_spare(order);
}

void record_batch_deinit(struct record_batch *batch)
{
	vec_free(&batch->records);
	free_chunks(&batch->spent);
}
