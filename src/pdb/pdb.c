#include "base/os/thread.h"
#include "pdb/streams.h"

#define PORTABLE_MAGIC "BSJB"
#define OLD_MAGIC "Microsoft C/C++ program database 2.00"

enum {
	MACHINE_MANAGED = 0xc0ee,
	/* In assembly a routine may hold others, so the nearest span is not always the one that covers. */
	MAX_NESTED_SPANS = 16,
};

static bool opens_with(struct cursor head, const char *magic)
{
	return cursor_starts_with(head, magic, strlen(magic));
}

bool pdb_probe(struct cursor head)
{
	return opens_with(head, MSF_MAGIC) || opens_with(head, MSFZ_MAGIC) || opens_with(head, PORTABLE_MAGIC) ||
	       opens_with(head, OLD_MAGIC);
}

static bool is_native(const struct pdb *pdb, struct error *err)
{
	return pdb->facts.machine != MACHINE_MANAGED ||
	       error_set(err, ERR_UNSUPPORTED, "a PDB of managed (.NET) code, which has no native symbols");
}

struct pdb *pdb_open(struct cursor bytes, struct error *err)
{
	if (opens_with(bytes, PORTABLE_MAGIC)) {
		error_set(err, ERR_UNSUPPORTED, "a portable PDB (.NET), which has no native symbols");
		return NULL;
	}
	if (opens_with(bytes, OLD_MAGIC)) {
		error_set(err, ERR_UNSUPPORTED, "a PDB in the obsolete 2.00 format");
		return NULL;
	}
	struct pdb *pdb = xcalloc(1, sizeof *pdb);
	mutex_init(&pdb->lock);
	if (msf_open(&pdb->msf, bytes, err) && pdb_read_info(pdb, err) && pdb_read_dbi(pdb, err) && is_native(pdb, err))
		return pdb;
	pdb_close(pdb);
	return NULL;
}

void pdb_close(struct pdb *pdb)
{
	if (!pdb)
		return;
	struct msf_stream *streams[] = {&pdb->dbi,         &pdb->omap_to_source, &pdb->omap_from_source,
					&pdb->names,       &pdb->publics.stream, &pdb->ids.stream,
					&pdb->types.stream};
	for (size_t i = 0; i < sizeof streams / sizeof(struct msf_stream *); i++)
		msf_stream_deinit(streams[i]);
	vec_free(&pdb->sections);
	vec_free(&pdb->modules);
	vec_free(&pdb->contributions);
	vec_free(&pdb->publics.sorted);
	vec_free(&pdb->ids.offsets);
	vec_free(&pdb->types.offsets);
	msf_close(&pdb->msf);
	mutex_deinit(&pdb->lock);
	free(pdb);
}

const struct pdb_facts *pdb_facts_of(const struct pdb *pdb)
{
	return &pdb->facts;
}

static bool load_part(struct pdb *pdb, enum pdb_part part)
{
	switch (part) {
	case PART_NAMES:
		return pdb_load_names(pdb);
	case PART_PUBLICS:
		return pdb_load_publics(pdb);
	case PART_IDS:
		return pdb_load_types(pdb, pdb->has_ids ? STREAM_IPI : STREAM_ABSENT, &pdb->ids);
	default:
		return pdb_load_types(pdb, STREAM_TPI, &pdb->types);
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
		qsort(items, count, item_size, compare_spans);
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
