#include "readers/etl/merge.h"

#include <stdatomic.h>

#include "base/os/parallel.h"

/* A wave has several buffers to share among threads, unless they are huge. */
enum { WAVE_BYTES = 2 << 20, WAVE_BUFFERS = 4, HUGE_WAVE_BYTES = 16 << 20 };
enum { MAX_HELD_BYTES = 1 << 30, MAX_HELD_RECORDS = 1 << 24 };
enum { SLICES_PER_WAVE = 8, MAX_KEPT_SLICE_RECORDS = 1 << 15 };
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

/* The time from one buffer's start until another's. */
struct wave {
	size_t from, to; /* indexes into `starts`, whose count is the end of time */
	merged_record_vec slices[SLICES_PER_WAVE];
};

struct merger {
	const struct decoder *decoder;
	etl_slice_taker *take;
	void *context;
	VEC(struct buffer_start) starts; /* in time order */
	uint64_t last_ticks;             /* of all that has been loaded */
	unsigned jobs;
	atomic_size_t next_task;
	struct wave loading, sorting, taking;
	buffer_list arriving; /* those of the wave that is loading */
	buffer_list held;     /* by rank */
	buffer_list spare;
};

static bool is_empty(const struct wave *wave)
{
	return wave->from == wave->to;
}

static bool is_before(const struct merger *m, uint64_t ticks, size_t start)
{
	return start == m->starts.count || ticks < m->starts.items[start].first_ticks;
}

/* Slices are equally long. */
static uint64_t slice_start(const struct merger *m, size_t slice)
{
	uint64_t first = m->starts.items[m->sorting.from].first_ticks;
	uint64_t end = m->sorting.to < m->starts.count ? m->starts.items[m->sorting.to].first_ticks : m->last_ticks;
	return slice < SLICES_PER_WAVE ? first + (end - first) / SLICES_PER_WAVE * slice : end;
}

static size_t count_before(const struct open_buffer *open, uint64_t ticks)
{
	if (ticks > open->last_ticks)
		return open->decoded.records.count;
	return ticks > open->first_ticks ? vec_count_up_to(&open->decoded.records, ticks - 1) : 0;
}

/* Records are gathered by rank and the sort is stable, so equal timestamps stay in the order of their places. */
static void sort_slice(struct merger *m, size_t index)
{
	merged_record_vec *slice = &m->sorting.slices[index];
	uint64_t first_ticks = slice_start(m, index), end_ticks = slice_start(m, index + 1);
	bool is_last = index + 1 == SLICES_PER_WAVE && m->sorting.to == m->starts.count;
	vec_each (open, &m->held) {
		size_t first = count_before(*open, first_ticks);
		size_t count = (is_last ? (*open)->decoded.records.count : count_before(*open, end_ticks)) - first;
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
	for (size_t task; (task = atomic_fetch_add(&m->next_task, 1)) < m->arriving.count + SLICES_PER_WAVE;) {
		if (task < m->arriving.count)
			load_buffer(m, m->arriving.items[task]);
		else if (!is_empty(&m->sorting))
			sort_slice(m, task - m->arriving.count);
	}
}

static void run_helpers(void *context)
{
	struct merger *m = context;
	parallel_for(m->jobs, MIN(m->jobs - 1, MAX_HELPERS), take_tasks, m);
}

/* The caller's thread hands on every wave, so that the taker's tables stay in one core's cache. Then it helps. */
static void work_on_waves(struct merger *m)
{
	struct background helpers;
	m->next_task = 0;
	background_start(&helpers, m->jobs, run_helpers, m);
	m->take(m->context, m->taking.slices, SLICES_PER_WAVE);
	take_tasks(m, 0, 0);
	background_wait(&helpers);
}

static void plan_wave(struct merger *m, struct wave *wave, size_t from)
{
	wave->from = wave->to = from;
	for (size_t bytes = 0;
	     wave->to < m->starts.count && bytes < (m->arriving.count < WAVE_BUFFERS ? HUGE_WAVE_BYTES : WAVE_BYTES);) {
		struct open_buffer *open = m->spare.count ? m->spare.items[--m->spare.count] : xcalloc(1, sizeof *open);
		open->rank = m->starts.items[wave->to++].rank;
		bytes += m->decoder->trace->buffers.items[open->rank].used_size;
		vec_push(&m->arriving, open);
	}
	for (merged_record_vec *slice = wave->slices; slice < wave->slices + SLICES_PER_WAVE; slice++) {
		if (slice->capacity > MAX_KEPT_SLICE_RECORDS)
			vec_free(slice);
		slice->count = 0;
	}
}

/* Moves each wave on to its next stage. False when all three are empty. */
static bool advance_waves(struct merger *m)
{
	struct wave taken = m->taking;
	m->taking = m->sorting;
	m->sorting = m->loading;
	m->loading = taken;
	plan_wave(m, &m->loading, m->sorting.to);
	return !is_empty(&m->loading) || !is_empty(&m->sorting) || !is_empty(&m->taking);
}

static void retire_taken(struct merger *m)
{
	size_t kept = 0;
	vec_each (open, &m->held) {
		if (is_before(m, (*open)->last_ticks, m->taking.to))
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
	uint64_t bytes = 0, records = 0;
	vec_each (open, &m->held) {
		const struct etl_buffer *buffer = &trace->buffers.items[(*open)->rank];
		if ((*open)->has_failed)
			return error_set(err, ERR_IO, "%s: it changed or became unreadable while it was being read",
					 buffer->source->name);
		bytes += buffer->used_size;
		records += (*open)->decoded.records.count;
		m->last_ticks = MAX(m->last_ticks, (*open)->last_ticks);
	}
	if (records > MAX_HELD_RECORDS)
		return error_set(err, ERR_UNSUPPORTED,
				 "%s: its buffers that overlap in time have more than %d samples and stacks",
				 trace->name, MAX_HELD_RECORDS);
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
			request->progress(request->progress_context, m.starts.count + 3 * m.loading.to,
					  4 * m.starts.count);
	}
	merger_deinit(&m);
	return ok;
}
