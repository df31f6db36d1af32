#include "unwind/sole_callers.h"

#include <elf.h>

#define SEVERAL_CALLERS UINT64_MAX

struct reference_search {
	struct sole_callers *sole;
	const struct go_table *go;
	uint32_t module;
	uint64_t lowest, highest; /* of the leaves' entries */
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

static void add_leaves(struct reference_search *s, const struct evidence *e)
{
	for (size_t i = 0; i < e->location_count; i++) {
		uint64_t entry = e->locations[i].entry;
		if (e->faults[i] != WALK_SKIPS_CALLER || e->locations[i].module != s->module ||
		    pair_map_get(&s->sole->by_leaf, s->module, entry) != NO_ID || !is_plain_function(s->go, entry))
			continue;
		pair_map_put(&s->sole->by_leaf, s->module, entry, s->sole->callers.count);
		vec_push(&s->sole->callers, 0);
		s->lowest = MIN(s->lowest, entry);
		s->highest = MAX(s->highest, entry);
	}
}

/* NULL unless `target` is one of the leaves. */
static uint64_t *caller_of(const struct reference_search *s, uint64_t target)
{
	if (target < s->lowest || target > s->highest)
		return NULL;
	uint32_t index = pair_map_get(&s->sole->by_leaf, s->module, target);
	return index == NO_ID ? NULL : &s->sole->callers.items[index];
}

/* Function values, and in a position-independent binary their relocations. */
static void search_words(const struct reference_search *s, struct cursor data)
{
	while (cursor_left(&data) >= sizeof(uint64_t)) {
		uint64_t *caller = caller_of(s, cursor_u64(&data));
		if (caller)
			*caller = SEVERAL_CALLERS;
	}
}

static void search_code(const struct reference_search *s, struct cursor code, uint64_t address)
{
	enum { CALL = 0xe8, JUMP = 0xe9, LEA = 0x8d, MODRM_MASK = 0xc7, RIP_RELATIVE = 5, OPERAND_SIZE = 4 };
	for (size_t i = 0; i + OPERAND_SIZE < code.size; i++) {
		uint8_t byte = code.data[i];
		if (byte != CALL && byte != JUMP &&
		    !(i && code.data[i - 1] == LEA && (byte & MODRM_MASK) == RIP_RELATIVE))
			continue;
		struct cursor operand = cursor_at(code, i + 1);
		uint64_t target = address + i + 1 + OPERAND_SIZE + (uint64_t)(int32_t)cursor_u32(&operand);
		uint64_t *caller = caller_of(s, target);
		if (!caller)
			continue;
		struct go_function from;
		bool is_in_go = go_table_function(s->go, address + i, &from);
		if (is_in_go && byte == JUMP && from.entry == target) /* it starts again after growing the stack */
			continue;
		*caller =
			is_in_go && byte == CALL && (!*caller || *caller == from.entry) ? from.entry : SEVERAL_CALLERS;
	}
}

static void search_module(struct sole_callers *sole, const struct evidence *evidence, uint32_t module)
{
	const struct binary_code *file = evidence->calls[module].functions.file;
	if (!file->go || file->elf->machine != EM_X86_64)
		return;
	struct reference_search search = {sole, file->go, module, UINT64_MAX, 0};
	add_leaves(&search, evidence);
	vec_each (section, &file->elf->sections) {
		if (!(section->flags & SHF_ALLOC))
			continue;
		if (section->flags & SHF_EXECINSTR)
			search_code(&search, section->data, section->address);
		else
			search_words(&search, cursor_at(section->data, -section->address % sizeof(uint64_t)));
	}
}

uint64_t sole_callers_find(struct sole_callers *sole, const struct evidence *evidence,
			   const struct resolved_location *leaf)
{
	const struct go_table *go = evidence->calls[leaf->module].functions.file->go;
	if (!go || !is_plain_function(go, leaf->entry))
		return 0;
	if (pair_map_get(&sole->is_searched, 0, leaf->module) == NO_ID) {
		pair_map_put(&sole->is_searched, 0, leaf->module, true);
		search_module(sole, evidence, leaf->module);
	}
	uint32_t index = pair_map_get(&sole->by_leaf, leaf->module, leaf->entry);
	return index == NO_ID || sole->callers.items[index] == SEVERAL_CALLERS ? 0 : sole->callers.items[index];
}

void sole_callers_deinit(struct sole_callers *sole)
{
	pair_map_deinit(&sole->is_searched);
	pair_map_deinit(&sole->by_leaf);
	vec_free(&sole->callers);
}
