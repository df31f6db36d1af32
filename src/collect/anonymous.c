#include "collect/anonymous.h"

#include "base/os/file.h"

enum { HUGE_PAGE_SIZE = 2 << 20 };

bool is_anonymous_memory(enum module_kind kind, const char *path)
{
	return kind == MODULE_MEMORY || text_starts_with(path, "/memfd:");
}

static const char *path_of(const struct dsos *dsos, const struct mapping *mapping)
{
	return profile_text(dsos->profile, dsos->list.items[mapping->backing].code.module.path);
}

static bool is_file(const struct dsos *dsos, const struct mapping *mapping)
{
	return mapping->backing != NO_ID &&
	       !is_anonymous_memory(dsos->list.items[mapping->backing].code.module.kind, path_of(dsos, mapping));
}

static bool fills_huge_pages(const struct mapping *mapping)
{
	return (mapping->start | mapping->end) % HUGE_PAGE_SIZE == 0;
}

static void map_part(struct process *process, struct mapping whole, uint64_t start, uint64_t end)
{
	whole.offset += start - whole.start;
	whole.start = start;
	whole.end = MIN(end, whole.end);
	address_space_map(&process->space, whole);
}

static bool survives(const struct process *process, const struct dsos *dsos, const struct mapping *old,
		     const struct mapping *memory)
{
	if (old->symbol)
		return true;
	if (!old->executable || !is_file(dsos, old))
		return false;
	if (text_starts_with(path_base_name(path_of(dsos, old)), "jitted-")) /* from `perf inject --jit` */
		return true;
	/* Memory over a file is either its text, copied onto huge pages, or unrelated: unmapping is not recorded, so a
	 * library may have been closed. Keep the file only where the signs point to huge pages. */
	return fills_huge_pages(memory) &&
	       (old->backing == process->program || text_starts_with(path_of(dsos, memory), "/anon_hugepage"));
}

void anonymous_map(struct process *process, const struct dsos *dsos, struct mapping memory, uint64_t start,
		   uint64_t end)
{
	uint64_t from = start, at = from;
	for (const struct mapping *old; (old = address_space_next(process->space, at)) && old->start < end;) {
		at = old->end;
		if (survives(process, dsos, old, &memory)) {
			map_part(process, memory, from, old->start);
			from = at;
		}
	}
	map_part(process, memory, from, end);
}

/* Whether a symbol may replace `old`, which is NULL where nothing is mapped. */
static bool is_within_reach(const struct dsos *dsos, const struct mapping *old, enum symbol_reach reach)
{
	if (old && is_file(dsos, old))
		return false;
	if (!old || !old->executable)
		return reach == REACH_ALL_BUT_FILES;
	return !old->symbol || reach != REACH_UNNAMED_MEMORY;
}

void anonymous_map_symbol(struct process *process, const struct dsos *dsos, struct mapping symbol,
			  enum symbol_reach reach)
{
	for (uint64_t at = symbol.start, end; at < symbol.end; at = end) {
		const struct mapping *old = address_space_next(process->space, at);
		bool is_gap = !old || old->start > at;
		end = symbol.end;
		if (old)
			end = is_gap ? old->start : old->end;
		if (is_within_reach(dsos, is_gap ? NULL : old, reach))
			map_part(process, symbol, at, end);
	}
}

void anonymous_reclaim_text(const struct process *process, const struct dsos *dsos, struct mapping_event *file)
{
	const struct mapping *below = address_space_find(process->space, file->start - 1);
	if (!below || below->end != file->start || !below->executable || below->symbol || is_file(dsos, below) ||
	    !fills_huge_pages(below))
		return;
	/* Had the file been loaded as usual, its own earlier part would lie there. */
	uint64_t size = below->end - below->start;
	if (file->offset >= size) {
		file->start -= size;
		file->offset -= size;
		file->size = add_saturating(file->size, size);
	}
}
