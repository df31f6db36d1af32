#include "pdb/streams.h"

/* In assembly a routine may hold others, so the nearest span is not always the one that covers. */
enum { MAX_NESTED_SPANS = 16 };

static bool load_types(struct pdb *pdb, uint32_t stream, struct pdb_types *types)
{
	msf_read(&pdb->msf, stream, &types->stream);
	struct cursor header = cursor_at(types->stream.bytes, 4);
	uint32_t header_size = cursor_u32(&header);
	types->first_index = cursor_u32(&header);
	cursor_skip(&header, 4);
	struct cursor records = cursor_range(types->stream.bytes, header_size, cursor_u32(&header));
	types->stream.bytes = records;
	struct cv_record record;
	for (size_t offset = 0; cv_next_record(&records, &record); offset = records.pos)
		vec_push(&types->offsets, (uint32_t)offset);
	return !header.failed && !records.failed;
}

static bool load_part(struct pdb *pdb, enum pdb_part part)
{
	switch (part) {
	case PART_NAMES:
		return pdb_load_names(pdb);
	case PART_PUBLICS:
		return pdb_load_publics(pdb);
	case PART_IDS:
		return load_types(pdb, pdb->has_ids ? STREAM_IPI : STREAM_ABSENT, &pdb->ids);
	default:
		return load_types(pdb, STREAM_TPI, &pdb->types);
	}
}

bool pdb_load_part(struct pdb *pdb, enum pdb_part part)
{
	mutex_lock(&pdb->lock);
	if (!pdb->is_loaded[part]) {
		pdb->is_damaged[part] = !load_part(pdb, part);
		pdb->is_loaded[part] = true;
	}
	mutex_unlock(&pdb->lock);
	return !pdb->is_damaged[part];
}

static struct pdb_span *span_at(void *items, size_t index, size_t item_size)
{
	return (void *)((char *)items + index * item_size);
}

static int compare_spans(const void *left, const void *right)
{
	const struct pdb_span *a = left, *b = right;
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->order, b->order);
}

size_t pdb_spans_sort(void *items, size_t count, size_t item_size)
{
	if (count > 1)
		sort_items(items, count, item_size, compare_spans);
	size_t kept = 0;
	for (size_t i = 0; i < count; i++) {
		const struct pdb_span *span = span_at(items, i, item_size);
		if (span->size && (!kept || span->start != span_at(items, kept - 1, item_size)->start))
			memmove(span_at(items, kept++, item_size), span, item_size);
	}
	return kept;
}

void *pdb_spans_find(void *items, size_t count, size_t item_size, uint32_t rva)
{
	size_t before = count_up_to(items, count, item_size, rva);
	for (size_t back = 1; back <= MIN(before, MAX_NESTED_SPANS); back++) {
		struct pdb_span *span = span_at(items, before - back, item_size);
		if (rva - span->start < span->size)
			return span;
	}
	return NULL;
}
