#include "readers/perf/order.h"

#include "base/os/parallel.h"

/* In chunks of 256 KiB. Without round markers nothing says how long to wait, so the wait is bounded. */
enum { BATCH_CHUNKS = 4, UNMARKED_CHUNKS = 256, UNMARKED_CHUNKS_PER_CPU = 8, MOST_CHUNKS = 4096 };

static size_t sorted_end(const struct timed_record *records, size_t start, size_t count)
{
	size_t end = MIN(start + 1, count);
	while (end < count && records[end - 1].time <= records[end].time)
		end++;
	return end;
}

/* Stable, and quick on what it gets: a few long stretches that are in order already. */
static void sort_queue(struct record_order *order)
{
	size_t count = order->queue.count;
	while (sorted_end(order->queue.items, 0, count) < count) {
		vec_reserve(&order->scratch, count);
		const struct timed_record *from = order->queue.items;
		struct timed_record *to = order->scratch.items;
		for (size_t start = 0, end; start < count; start = end) {
			size_t middle = sorted_end(from, start, count), left = start, right = middle;
			end = sorted_end(from, middle, count);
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
	batch->released_time = time;
	order->released_time = MAX(order->released_time, MIN(time, order->latest_time));
	size_t ready = vec_count_up_to(&order->queue, time);
	if (ready) {
		vec_append(&batch->records, order->queue.items, ready);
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

/* Of a directory's files, the one that is furthest behind. */
static struct scanned_input *next_input(const struct record_order *order)
{
	struct scanned_input *next = NULL;
	vec_each (input, &order->inputs)
		if (!input->ended && (!next || input->taken_time < next->taken_time))
			next = input;
	return next;
}

static void scan_input(void *context, size_t index, unsigned worker)
{
	const struct record_order *order = context;
	(void)worker;
	scan_chunk(order->unscanned.items[index], order->attrs);
}

static void scan_inputs(struct record_order *order)
{
	order->unscanned.count = 0;
	vec_each (input, &order->inputs) {
		if (input->is_scanned || input->ended)
			continue;
		input->is_scanned = true;
		vec_push(&order->unscanned, input);
		while (input->stream.reader.spare.count < MAX(input->stream.jobs / 2, 2U) && order->spare.count)
			vec_push(&input->stream.reader.spare, order->spare.items[--order->spare.count]);
	}
	parallel_for(order->jobs, order->unscanned.count, scan_input, order);
}

static bool take_scan(struct record_order *order, struct scanned_input *input, struct record_batch *batch,
		      struct error *err)
{
	const struct scan *scan = &input->scan;
	if (!input->is_scanned)
		scan_inputs(order);
	input->is_scanned = false;
	input->ended = scan->last_step != STREAM_RECORD;
	input->taken_time = scan->latest_time;
	vec_each (record, &scan->records) {
		bool is_change = record->type != RECORD_SAMPLE && record->type != RECORD_LOST &&
				 record->type != RECORD_LOST_SAMPLES;
		record->number = order->record_count++;
		order->late_records += is_change && record->time && record->time < order->released_time;
	}
	vec_append(&order->queue, scan->records.items, scan->records.count);
	vec_append(&order->held, input->stream.retired.items, input->stream.retired.count);
	input->stream.retired.count = 0;
	order->latest_time = MAX(order->latest_time, scan->latest_time);
	if (order->inputs.count == 1) { /* a part's rounds say nothing of the other parts */
		order->safe_time = input->safe_time;
		order->has_rounds = input->has_rounds;
	}
	batch->has_header_record = scan->has_header_record;
	batch->header_record = scan->header_record;
	if (scan->last_step == STREAM_FAILED)
		*err = input->error;
	return scan->last_step != STREAM_FAILED;
}

bool record_order_next(struct record_order *order, struct record_batch *batch, struct error *err)
{
	vec_append(&order->spare, batch->spent.items, batch->spent.count);
	batch->records.count = batch->spent.count = 0;
	batch->has_header_record = false;
	batch->released_time = 0;
	uint64_t unmarked_limit = UNMARKED_CHUNKS + (uint64_t)UNMARKED_CHUNKS_PER_CPU * order->cpu_count;
	uint64_t safe_at_start = order->safe_time;
	for (struct scanned_input *input; (input = next_input(order));) {
		if (!take_scan(order, input, batch, err))
			return false;
		if (batch->has_header_record)
			return true;
		bool is_worth_it = order->held.count >= order->chunks_after_release + BATCH_CHUNKS;
		if (is_worth_it && (order->safe_time > safe_at_start || !order->latest_time)) {
			release_up_to(order, order->safe_time, batch);
			return true;
		}
		if (order->held.count > (order->has_rounds ? MOST_CHUNKS : MIN(unmarked_limit, MOST_CHUNKS))) {
			release_up_to(order, halfway_time(order), batch);
			return true;
		}
	}
	release_up_to(order, UINT64_MAX, batch);
	batch->is_last = true;
	return true;
}

void record_order_free_spare(struct record_order *order)
{
	chunks_free(&order->spare);
	vec_free(&order->scratch);
}

void record_order_deinit(struct record_order *order)
{
	vec_each (input, &order->inputs) {
		record_stream_deinit(&input->stream);
		vec_free(&input->scan.records);
	}
	vec_free(&order->unscanned);
	vec_free(&order->inputs);
	chunks_free(&order->held);
	vec_free(&order->queue);
	record_order_free_spare(order);
}

void record_batch_deinit(struct record_batch *batch)
{
	vec_free(&batch->records);
	chunks_free(&batch->spent);
}
