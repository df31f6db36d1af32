#include "collect/anonymous.h"

#include "base/os/file.h"

enum { HUGE_PAGE_SIZE = 2 << 20 };

bool is_anonymous_memory(enum module_kind kind, const char *path)
{
	return kind == MODULE_MEMORY || text_starts_with(path, "/memfd:");
}

static const char *path_of(const struct images *images, const struct mapping *mapping)
{
	return profile_text(images->profile, images->list.items[mapping->image].code.module.path);
}

static bool is_file(const struct images *images, const struct mapping *mapping)
{
	return mapping->image != NO_ID &&
	       !is_anonymous_memory(images->list.items[mapping->image].code.module.kind, path_of(images, mapping));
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

static bool survives(const struct process *process, const struct images *images, const struct mapping *old,
		     const struct mapping *memory)
{
	if (old->symbol)
		return true;
	if (!old->executable || !is_file(images, old))
		return false;
	if (text_starts_with(path_base_name(path_of(images, old)), "jitted-")) /* from `perf inject --jit` */
		return true;
	/* Unmapping is not recorded, so memory over a library may just as well have followed its dlclose. */
	return fills_huge_pages(memory) &&
	       (old->image == process->program || text_starts_with(path_of(images, memory), "/anon_hugepage"));
}

void anonymous_map(struct process *process, const struct images *images, struct mapping memory, uint64_t start,
		   uint64_t end)
{
	uint64_t from = start, at = from;
	for (const struct mapping *old; (old = address_space_next(process->space, at)) && old->start < end;) {
		at = old->end;
		if (survives(process, images, old, &memory)) {
			map_part(process, memory, from, old->start);
			from = at;
		}
	}
	map_part(process, memory, from, end);
}

void anonymous_map_symbol(struct process *process, const struct images *images, struct mapping symbol,
			  enum symbol_reach reach)
{
	for (uint64_t at = symbol.start, end; at < symbol.end; at = end) {
		const struct mapping *old = address_space_next(process->space, at);
		bool is_gap = !old || old->start > at;
		end = !old ? symbol.end : is_gap ? old->start : old->end;
		bool takes = reach == REACH_ALL_BUT_FILES;
		if (!is_gap && is_file(images, old))
			takes = false;
		else if (!is_gap && old->executable)
			takes = !old->symbol || reach != REACH_UNNAMED_MEMORY;
		if (takes)
			map_part(process, symbol, at, end);
	}
}

void anonymous_reclaim_text(const struct process *process, const struct images *images, struct mapping_event *file)
{
	const struct mapping *below = address_space_find(process->space, file->start - 1);
	if (!below || below->end != file->start || !below->executable || below->symbol || is_file(images, below) ||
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
