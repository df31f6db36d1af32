#include "readers/etl/merge.h"

#include <stdatomic.h>

#include "base/os/parallel.h"

enum { SLICE_BYTES = 256 << 10, SLICES_PER_WAVE = 8, MAX_WAVE_BYTES = 16 << 20, MAX_HELD_BYTES = 1 << 30 };
/* More would only wait for the thread that hands the records on. */
enum { MAX_HELPERS = 16 };

struct buffer_start {
	uint64_t first_ticks;
	uint32_t rank;
};

struct open_buffer {
	uint32_t rank;
	bool has_failed;
	uint64_t first_ticks, last_ticks; /* of its records' sort_ticks */
	struct decoded_buffer decoded;
};

typedef VEC(struct open_buffer *) buffer_list;

/* A slice is the time from one buffer's start until another's. */
struct wave {
	size_t bounds[SLICES_PER_WAVE + 1]; /* indexes into `starts`, whose count is the end of time */
	merged_record_vec slices[SLICES_PER_WAVE];
	size_t count;
};

struct merger {
	const struct decoder *decoder;
	etl_slice_taker *take;
	void *context;
	VEC(struct buffer_start) starts; /* in time order */
	size_t next_start;
	unsigned jobs;
	atomic_size_t next_task;
	struct wave loading, sorting, taking;
	buffer_list arriving; /* those of the wave that is loading */
	buffer_list held;     /* by rank */
	buffer_list spare;
};

static bool is_before(const struct merger *m, uint64_t ticks, size_t start)
{
	return start == m->starts.count || ticks < m->starts.items[start].first_ticks;
}

static size_t count_before(const struct merger *m, const struct open_buffer *open, size_t start)
{
	if (is_before(m, open->last_ticks, start))
		return open->decoded.records.count;
	if (!is_before(m, open->first_ticks, start))
		return 0;
	return vec_count_up_to(&open->decoded.records, m->starts.items[start].first_ticks - 1);
}

/* Records are gathered by rank and the sort is stable, so equal timestamps stay in the order of their places. */
static void sort_slice(const struct merger *m, size_t from, size_t to, merged_record_vec *slice)
{
	uint64_t first_ticks = m->starts.items[from].first_ticks;
	slice->count = 0;
	vec_each (open, &m->held) {
		size_t first = count_before(m, *open, from), count = count_before(m, *open, to) - first;
		vec_reserve(slice, slice->count + count);
		struct merged_record *merged = slice->items + slice->count;
		const struct decoded_record *records = (*open)->decoded.records.items + first;
		for (size_t i = 0; i < count; i++)
			merged[i] = (struct merged_record){records[i].sort_ticks - first_ticks, &records[i]};
		slice->count += count;
	}
	vec_sort_by_key(slice);
}

static void load_buffer(const struct merger *m, struct open_buffer *open)
{
	open->has_failed = !decode_buffer(m->decoder, open->rank, &open->decoded);
	if (open->has_failed)
		return;
	open->first_ticks = open->decoded.records.items[0].sort_ticks;
	open->last_ticks = vec_last(&open->decoded.records)->sort_ticks;
}

static void take_tasks(void *context, size_t index, unsigned worker)
{
	struct merger *m = context;
	(void)index;
	(void)worker;
	for (size_t task; (task = atomic_fetch_add(&m->next_task, 1)) < m->sorting.count + m->arriving.count;) {
		if (task < m->sorting.count)
			sort_slice(m, m->sorting.bounds[task], m->sorting.bounds[task + 1], &m->sorting.slices[task]);
		else
			load_buffer(m, m->arriving.items[task - m->sorting.count]);
	}
}

static void run_helpers(void *context)
{
	struct merger *m = context;
	size_t tasks = m->sorting.count + m->arriving.count;
	parallel_for(m->jobs, MIN(MIN(m->jobs - 1, MAX_HELPERS), tasks), take_tasks, m);
}

/* The caller's thread hands on every wave, so that the taker's tables stay in one core's cache. Then it helps. */
static void work_on_waves(struct merger *m)
{
	struct background helpers;
	m->next_task = 0;
	background_start(&helpers, m->jobs, run_helpers, m);
	m->take(m->context, m->taking.slices, m->taking.count);
	take_tasks(m, 0, 0);
	background_wait(&helpers);
}

/* Returns the buffer's size. */
static size_t open_next_buffer(struct merger *m)
{
	struct open_buffer *open = m->spare.count ? m->spare.items[--m->spare.count] : xcalloc(1, sizeof *open);
	open->rank = m->starts.items[m->next_start++].rank;
	vec_push(&m->arriving, open);
	return m->decoder->trace->buffers.items[open->rank].used_size;
}

/* Moves each wave on to its next stage, and plans a new one. False when all three are empty. */
static bool advance_waves(struct merger *m)
{
	struct wave fresh = m->taking;
	m->taking = m->sorting;
	m->sorting = m->loading;
	fresh.count = 0;
	fresh.bounds[0] = m->next_start;
	for (size_t bytes = 0;
	     m->next_start < m->starts.count && fresh.count < SLICES_PER_WAVE && bytes < MAX_WAVE_BYTES;) {
		for (size_t end = bytes + SLICE_BYTES; m->next_start < m->starts.count && bytes < end;)
			bytes += open_next_buffer(m);
		fresh.bounds[++fresh.count] = m->next_start;
	}
	m->loading = fresh;
	return m->loading.count || m->sorting.count || m->taking.count;
}

static void retire_taken(struct merger *m)
{
	if (!m->taking.count)
		return;
	size_t kept = 0, end = m->taking.bounds[m->taking.count];
	vec_each (open, &m->held) {
		if (is_before(m, (*open)->last_ticks, end))
			vec_push(&m->spare, *open);
		else
			m->held.items[kept++] = *open;
	}
	m->held.count = kept;
}

static int compare_ranks(const void *a, const void *b)
{
	const struct open_buffer *const *left = a, *const *right = b;
	return COMPARE((*left)->rank, (*right)->rank);
}

static bool admit_loaded(struct merger *m, struct error *err)
{
	const struct etl_trace *trace = m->decoder->trace;
	vec_append(&m->held, m->arriving.items, m->arriving.count);
	m->arriving.count = 0;
	vec_sort(&m->held, compare_ranks);
	uint64_t bytes = 0;
	vec_each (open, &m->held) {
		const struct etl_buffer *buffer = &trace->buffers.items[(*open)->rank];
		if ((*open)->has_failed)
			return error_set(err, ERR_IO, "%s: it changed or became unreadable while it was being read",
					 buffer->source->name);
		bytes += buffer->used_size;
	}
	return bytes <= MAX_HELD_BYTES ||
	       error_set(err, ERR_UNSUPPORTED, "%s: more than 1 GiB of its buffers overlap in time", trace->name);
}

static void merger_deinit(struct merger *m)
{
	vec_append(&m->spare, m->held.items, m->held.count);
	vec_each (open, &m->spare) {
		decoded_buffer_deinit(&(*open)->decoded);
		free(*open);
	}
	for (size_t i = 0; i < SLICES_PER_WAVE; i++) {
		vec_free(&m->loading.slices[i]);
		vec_free(&m->sorting.slices[i]);
		vec_free(&m->taking.slices[i]);
	}
	vec_free(&m->spare);
	vec_free(&m->held);
	vec_free(&m->arriving);
	vec_free(&m->starts);
}

bool etl_merge_records(const struct decoder *decoder, const struct read_request *request, etl_slice_taker *take,
		       void *context, struct error *err)
{
	struct merger m = {.decoder = decoder, .take = take, .context = context, .jobs = request->jobs};
	for (uint32_t rank = 0; rank < decoder->trace->buffers.count; rank++) {
		const struct etl_buffer *buffer = &decoder->trace->buffers.items[rank];
		if (buffer->has_samples_or_stacks)
			vec_push(&m.starts, (struct buffer_start){buffer->first_ticks, rank});
	}
	vec_sort_by_key(&m.starts);
	bool ok = true;
	while (ok && advance_waves(&m)) {
		work_on_waves(&m);
		retire_taken(&m);
		ok = admit_loaded(&m, err);
		if (request->progress) /* the prescan was the first quarter */
			request->progress(request->progress_context, m.starts.count + 3 * m.next_start,
					  4 * m.starts.count);
	}
	merger_deinit(&m);
	return ok;
}
