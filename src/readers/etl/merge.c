#include "readers/etl/merge.h"

#include "base/os/parallel.h"

enum { WAVE_BYTES = 2 << 20, MAX_HELD_BYTES = 1 << 30 };

struct open_buffer {
	const struct etl_buffer *buffer;
	struct etl_buffer_space space;
	struct cursor records;
	struct etl_record next;
	bool has_failed;
};

struct buffer_start {
	uint64_t first_ticks;
	uint32_t rank;
};

typedef VEC(struct open_buffer *) buffer_list;

struct merger {
	const struct etl_trace *trace;
	etl_record_taker *take;
	void *context;
	buffer_list heap; /* by their next records */
	buffer_list loading, spare;
	uint64_t horizon; /* no buffer outside the heap has an earlier record */
	bool has_horizon;
};

static bool advance(const struct merger *m, struct open_buffer *open)
{
	while (etl_record_next(&open->records, &open->next)) {
		open->next.moment.place = (uint64_t)(open->buffer - m->trace->buffers.items) << 32 | open->records.pos;
		if (etl_is_sample_or_stack(open->next.event)) {
			/* Another core loaded the buffer, and other buffers' records come before this one's next. */
			for (size_t ahead = 64; ahead <= MIN(cursor_left(&open->records), 384); ahead += 64)
				__builtin_prefetch(open->records.data + open->records.pos + ahead);
			return true;
		}
	}
	return false;
}

static bool comes_first(const struct open_buffer *a, const struct open_buffer *b)
{
	return etl_moment_compare(a->next.moment, b->next.moment) < 0;
}

static void heap_push(buffer_list *heap, struct open_buffer *open)
{
	vec_push(heap, open);
	size_t position = heap->count - 1;
	for (; position && comes_first(open, heap->items[(position - 1) / 2]); position = (position - 1) / 2)
		heap->items[position] = heap->items[(position - 1) / 2];
	heap->items[position] = open;
}

static void heap_replace_first(buffer_list *heap, struct open_buffer *open)
{
	size_t position = 0;
	for (size_t child; (child = 2 * position + 1) < heap->count; position = child) {
		child += child + 1 < heap->count && comes_first(heap->items[child + 1], heap->items[child]);
		if (!comes_first(heap->items[child], open))
			break;
		heap->items[position] = heap->items[child];
	}
	heap->items[position] = open;
}

static void take_up_to_horizon(struct merger *m)
{
	while (m->heap.count && (!m->has_horizon || m->heap.items[0]->next.moment.ticks < m->horizon)) {
		struct open_buffer *first = m->heap.items[0];
		m->take(m->context, &first->next, first->buffer->cpu);
		if (!advance(m, first)) {
			vec_push(&m->spare, first);
			first = m->heap.items[--m->heap.count];
		}
		heap_replace_first(&m->heap, first);
	}
}

static void work_on_wave(void *context, size_t task, unsigned worker)
{
	struct merger *m = context;
	(void)worker;
	if (!task) {
		take_up_to_horizon(m);
		return;
	}
	struct open_buffer *open = m->loading.items[task - 1];
	struct error ignored;
	open->has_failed = !etl_buffer_load(open->buffer, &open->space, &open->records, &ignored);
}

static int compare_starts(const void *a, const void *b)
{
	const struct buffer_start *left = a, *right = b;
	return left->first_ticks != right->first_ticks ? COMPARE(left->first_ticks, right->first_ticks)
						       : COMPARE(left->rank, right->rank);
}

static bool admit_loaded(struct merger *m, struct error *err)
{
	bool ok = true;
	vec_each (open, &m->loading) {
		if ((*open)->has_failed)
			ok = error_set(err, ERR_IO, "%s: it changed or became unreadable while it was being read",
				       (*open)->buffer->source->name);
		if (!(*open)->has_failed && advance(m, *open))
			heap_push(&m->heap, *open);
		else
			vec_push(&m->spare, *open);
	}
	m->loading.count = 0;
	uint64_t held = 0;
	vec_each (open, &m->heap)
		held += (*open)->buffer->used_size;
	return ok &&
	       (held <= MAX_HELD_BYTES ||
		error_set(err, ERR_UNSUPPORTED, "%s: more than 1 GiB of its buffers overlap in time", m->trace->name));
}

bool etl_merge_records(const struct etl_trace *trace, const struct read_request *request, etl_record_taker *take,
		       void *context, struct error *err)
{
	VEC(struct buffer_start) starts = {0};
	vec_each (buffer, &trace->buffers)
		if (buffer->has_samples_or_stacks)
			vec_push(&starts,
				 (struct buffer_start){buffer->first_ticks, (uint32_t)(buffer - trace->buffers.items)});
	vec_sort(&starts, compare_starts);
	struct merger m = {.trace = trace, .take = take, .context = context, .has_horizon = true};
	bool ok = true;
	for (size_t next = 0; ok && m.has_horizon;) {
		m.has_horizon = next < starts.count;
		m.horizon = m.has_horizon ? starts.items[next].first_ticks : 0;
		for (size_t bytes = 0; next < starts.count && bytes < WAVE_BYTES; next++) {
			struct open_buffer *open =
				m.spare.count ? m.spare.items[--m.spare.count] : xcalloc(1, sizeof *open);
			open->buffer = &trace->buffers.items[starts.items[next].rank];
			bytes += open->buffer->used_size;
			vec_push(&m.loading, open);
		}
		parallel_for(request->jobs, 1 + m.loading.count, work_on_wave, &m);
		ok = admit_loaded(&m, err);
		if (request->progress) /* the prescan was the first quarter */
			request->progress(request->progress_context, starts.count + 3 * next, 4 * starts.count);
	}
	vec_append(&m.spare, m.heap.items, m.heap.count);
	vec_each (open, &m.spare) {
		etl_buffer_space_deinit(&(*open)->space);
		free(*open);
	}
	vec_free(&m.spare);
	vec_free(&m.heap);
	vec_free(&m.loading);
	vec_free(&starts);
	return ok;
}
