#include "readers/etl/merge.h"

#include "base/os/parallel.h"

enum { SLICE_BYTES = 256 << 10, SLICES_PER_WAVE = 8, MAX_WAVE_BYTES = 16 << 20, MAX_HELD_BYTES = 1 << 30 };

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

/* The time from one buffer's start until another's. Both are indexes into `starts`, whose count is the end of time. */
struct slice {
	size_t from, to;
	VEC(struct merged_record) records;
};

struct wave {
	struct slice slices[SLICES_PER_WAVE];
	size_t count;
};

struct merger {
	const struct decoder *decoder;
	etl_slice_taker *take;
	void *context;
	VEC(struct buffer_start) starts; /* in time order */
	size_t next_start;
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
static void sort_slice(const struct merger *m, struct slice *slice)
{
	uint64_t first_ticks = m->starts.items[slice->from].first_ticks;
	slice->records.count = 0;
	vec_each (open, &m->held) {
		size_t first = count_before(m, *open, slice->from), count = count_before(m, *open, slice->to) - first;
		vec_reserve(&slice->records, slice->records.count + count);
		struct merged_record *merged = slice->records.items + slice->records.count;
		const struct decoded_record *records = (*open)->decoded.records.items + first;
		for (size_t i = 0; i < count; i++)
			merged[i] = (struct merged_record){records[i].sort_ticks - first_ticks, &records[i]};
		slice->records.count += count;
	}
	vec_sort_by_key(&slice->records);
}

static void load_buffer(const struct merger *m, struct open_buffer *open)
{
	open->has_failed = !decode_buffer(m->decoder, open->rank, &open->decoded);
	if (open->has_failed)
		return;
	open->first_ticks = open->decoded.records.items[0].sort_ticks;
	open->last_ticks = vec_last(&open->decoded.records)->sort_ticks;
}

static void work_on_waves(void *context, size_t task, unsigned worker)
{
	struct merger *m = context;
	(void)worker;
	if (!task) {
		for (const struct slice *slice = m->taking.slices; slice < m->taking.slices + m->taking.count; slice++)
			m->take(m->context, slice->records.items, slice->records.count);
	} else if (task <= m->sorting.count) {
		sort_slice(m, &m->sorting.slices[task - 1]);
	} else {
		load_buffer(m, m->arriving.items[task - 1 - m->sorting.count]);
	}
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
	for (size_t bytes = 0;
	     m->next_start < m->starts.count && fresh.count < SLICES_PER_WAVE && bytes < MAX_WAVE_BYTES;) {
		struct slice *slice = &fresh.slices[fresh.count++];
		slice->from = m->next_start;
		for (size_t end = bytes + SLICE_BYTES; m->next_start < m->starts.count && bytes < end;)
			bytes += open_next_buffer(m);
		slice->to = m->next_start;
	}
	m->loading = fresh;
	return m->loading.count || m->sorting.count || m->taking.count;
}

static void retire_taken(struct merger *m)
{
	if (!m->taking.count)
		return;
	size_t kept = 0, end = m->taking.slices[m->taking.count - 1].to;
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
		vec_free(&m->loading.slices[i].records);
		vec_free(&m->sorting.slices[i].records);
		vec_free(&m->taking.slices[i].records);
	}
	vec_free(&m->spare);
	vec_free(&m->held);
	vec_free(&m->arriving);
	vec_free(&m->starts);
}

bool etl_merge_records(const struct decoder *decoder, const struct read_request *request, etl_slice_taker *take,
		       void *context, struct error *err)
{
	struct merger m = {.decoder = decoder, .take = take, .context = context};
	for (uint32_t rank = 0; rank < decoder->trace->buffers.count; rank++) {
		const struct etl_buffer *buffer = &decoder->trace->buffers.items[rank];
		if (buffer->has_samples_or_stacks)
			vec_push(&m.starts, (struct buffer_start){buffer->first_ticks, rank});
	}
	vec_sort_by_key(&m.starts);
	bool ok = true;
	while (ok && advance_waves(&m)) {
		parallel_for(request->jobs, 1 + m.sorting.count + m.arriving.count, work_on_waves, &m);
		retire_taken(&m);
		ok = admit_loaded(&m, err);
		if (request->progress) /* the prescan was the first quarter */
			request->progress(request->progress_context, m.starts.count + 3 * m.next_start,
					  4 * m.starts.count);
	}
	merger_deinit(&m);
	return ok;
}
