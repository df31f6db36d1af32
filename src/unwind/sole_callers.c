#include "unwind/sole_callers.h"

#include <elf.h>

#include "base/os/parallel.h"

#define SEVERAL_CALLERS UINT64_MAX

enum { PART_SIZE = 1 << 20, FILTER_SIZE = 1 << 15 };

struct section_part {
	const struct elf_section *section;
	size_t start;
};

struct reference_search {
	struct sole_callers *sole;
	const struct go_table *go;
	uint64_t lowest, highest;      /* of the leaves' entries */
	bool may_be_leaf[FILTER_SIZE]; /* by an address's hash */
	VEC(struct section_part) parts;
};

/* Type descriptors hold methods as offsets, which no search would find. The runtime also enters its own by signals. */
static bool is_plain_function(const struct go_table *go, uint64_t entry)
{
	struct go_function function;
	if (!go_table_function(go, entry, &function) || text_starts_with(function.name, "runtime.") ||
	    strpbrk(function.name, "[("))
		return false;
	const char *slash = strrchr(function.name, '/'), *dot = strchr(slash ? slash : function.name, '.');
	return dot && !strchr(dot + 1, '.');
}

static size_t filter_place(uint64_t address)
{
	return (address * 0x9e3779b97f4a7c15U >> 32) % FILTER_SIZE;
}

static void add_leaves(struct reference_search *s, uint32_t module)
{
	const struct evidence *e = s->sole->evidence;
	struct pair_map *by_leaf = &s->sole->by_leaf, seen = {0};
	for (size_t i = 0; i < e->location_count; i++) {
		uint64_t entry = e->locations[i].entry;
		if (e->faults[i] != WALK_SKIPS_CALLER || e->locations[i].module != module ||
		    pair_map_get(&seen, 0, entry) != NO_ID)
			continue;
		pair_map_put(&seen, 0, entry, true);
		if (!is_plain_function(s->go, entry))
			continue;
		pair_map_put(by_leaf, 0, entry, by_leaf->count);
		s->may_be_leaf[filter_place(entry)] = true;
		s->lowest = MIN(s->lowest, entry);
		s->highest = MAX(s->highest, entry);
	}
	pair_map_deinit(&seen);
	s->sole->callers = xcalloc(by_leaf->count, sizeof *s->sole->callers);
}

/* NULL unless `target` is one of the leaves, and may still have only one caller. */
static inline _Atomic uint64_t *caller_of(const struct reference_search *s, uint64_t target)
{
	if (!s->may_be_leaf[filter_place(target)] || target < s->lowest || target > s->highest)
		return NULL;
	uint32_t index = pair_map_get(&s->sole->by_leaf, 0, target);
	return index == NO_ID || s->sole->callers[index] == SEVERAL_CALLERS ? NULL : &s->sole->callers[index];
}

/* Function values, and in a position-independent binary their relocations. */
static void search_words(const struct reference_search *s, const struct section_part *part)
{
	struct cursor data = cursor_at(part->section->data, part->start + -part->section->address % sizeof(uint64_t));
	for (size_t left = MIN(cursor_left(&data), PART_SIZE) / sizeof(uint64_t); left; left--) {
		_Atomic uint64_t *caller = caller_of(s, cursor_u64(&data));
		if (caller)
			*caller = SEVERAL_CALLERS;
	}
}

enum { CALL = 0xe8, JUMP = 0xe9, LEA = 0x8d, MODRM_MASK = 0xc7, RIP_RELATIVE = 5 };

/* The outcome does not depend on the order of the references. */
static void note_reference(const struct reference_search *s, const struct elf_section *section, size_t offset)
{
	struct cursor code = cursor_at(section->data, offset);
	uint8_t opcode = cursor_u8(&code);
	if (opcode == LEA && (cursor_u8(&code) & MODRM_MASK) != RIP_RELATIVE)
		return;
	uint64_t distance = (uint64_t)(int32_t)cursor_u32(&code), target = section->address + code.pos + distance;
	_Atomic uint64_t *caller = code.failed ? NULL : caller_of(s, target);
	if (!caller)
		return;
	struct go_function from;
	bool is_in_go = go_table_function(s->go, section->address + offset, &from);
	if (is_in_go && opcode == JUMP && from.entry == target) /* it starts again after growing the stack */
		return;
	uint64_t earlier = 0;
	if (!is_in_go || opcode != CALL ||
	    (!atomic_compare_exchange_strong(caller, &earlier, from.entry) && earlier != from.entry))
		*caller = SEVERAL_CALLERS;
}

static void search_code(const struct reference_search *s, const struct section_part *part)
{
	enum { BLOCK_SIZE = 4096 };
	uint16_t places[BLOCK_SIZE] = {0};
	struct cursor rest = cursor_at(part->section->data, part->start);
	struct cursor code = cursor_split(&rest, MIN(cursor_left(&rest), PART_SIZE));
	while (cursor_left(&code)) {
		size_t start = part->start + code.pos, size = MIN(cursor_left(&code), BLOCK_SIZE), count = 0;
		const uint8_t *bytes = cursor_take(&code, size);
		/* Without a branch, as opcodes cannot be predicted. */
		static const uint8_t is_opcode[UINT8_MAX + 1] = {[CALL] = 1, [JUMP] = 1, [LEA] = 1};
#pragma GCC unroll 4
		for (size_t i = 0; i < size; i++) {
			places[count] = (uint16_t)i;
			count += is_opcode[bytes[i]];
		}
		for (size_t i = 0; i < count; i++)
			note_reference(s, part->section, start + places[i]);
	}
}

static void search_part(void *context, size_t index, unsigned worker)
{
	const struct reference_search *s = context;
	const struct section_part *part = &s->parts.items[index];
	(void)worker;
	if (part->section->flags & SHF_EXECINSTR)
		search_code(s, part);
	else
		search_words(s, part);
}

static void search_module(struct sole_callers *sole, uint32_t module)
{
	const struct binary_code *file = sole->evidence->functions[module].file;
	AUTO_FREE struct reference_search *search = xcalloc(1, sizeof *search);
	search->sole = sole;
	search->go = file->go;
	search->lowest = UINT64_MAX;
	add_leaves(search, module);
	vec_each (section, &file->elf->sections)
		for (size_t start = 0; section->flags & SHF_ALLOC && start < section->data.size; start += PART_SIZE)
			vec_push(&search->parts, (struct section_part){section, start});
	parallel_for(sole->jobs, search->parts.count, search_part, search);
	vec_free(&search->parts);
}

void sole_callers_init(struct sole_callers *sole, const struct evidence *evidence, unsigned jobs)
{
	*sole = (struct sole_callers){.evidence = evidence, .jobs = jobs};
	mutex_init(&sole->lock);
}

uint64_t sole_callers_find(struct sole_callers *sole, const struct resolved_location *leaf)
{
	const struct binary_code *file = sole->evidence->functions[leaf->module].file;
	if (!file->go || file->elf->machine != EM_X86_64 || !is_plain_function(file->go, leaf->entry))
		return 0;
	mutex_lock(&sole->lock);
	if (!sole->is_searched)
		search_module(sole, leaf->module);
	sole->is_searched = true;
	mutex_unlock(&sole->lock);
	uint32_t index = pair_map_get(&sole->by_leaf, 0, leaf->entry);
	return index == NO_ID || sole->callers[index] == SEVERAL_CALLERS ? 0 : sole->callers[index];
}

void sole_callers_deinit(struct sole_callers *sole)
{
	mutex_deinit(&sole->lock);
	pair_map_deinit(&sole->by_leaf);
	free((void *)sole->callers);
}
