#include "objects/code/split_parts.h"

#include <elf.h>

#include "base/intern.h"
#include "objects/code/decoded.h"

/* Where a function of some name is looked for, after the part's own source file. */
#define AMONG_GLOBALS ((uint64_t)1 << 32)
#define AMONG_ALL ((uint64_t)2 << 32)
#define AMBIGUOUS (NO_ID - 1)

enum { SCAN_BUDGET = 256 << 20 };

struct split_part {
	const struct symbol *symbol;
	uint32_t parent_name;
	bool may_be_called;
};

static bool has_suffix(const char *name, size_t *length, const char *suffix)
{
	size_t size = strlen(suffix);
	if (*length <= size || memcmp(name + *length - size, suffix, size) != 0)
		return false;
	*length -= size;
	return true;
}

/* The length of the function's name in that of its part, or 0 if it is no part's. */
static size_t parent_length(const char *name, bool *may_be_called)
{
	size_t whole = strlen(name), length = whole;
	while (length && isdigit((unsigned char)name[length - 1]))
		length--;
	if (length == whole)
		return has_suffix(name, &length, ".cold") || has_suffix(name, &length, ".eh") ? length : 0;
	*may_be_called = has_suffix(name, &length, ".cold.");
	return *may_be_called || has_suffix(name, &length, ".__part.") ? length : 0;
}

/* GCC 8 jumps to its `f.cold.1`, but LLVM's is a function that `f` calls. */
static bool calls(const struct object *object, const struct function_part *caller, uint64_t target, size_t *budget)
{
	struct cursor code = cursor_range(object_bytes_at(object, caller->address), 0, caller->size);
	if (code.size > *budget)
		return true;
	*budget -= code.size;
	bool is_x86 = object->machine == EM_X86_64;
	for (size_t at = 0; at < code.size; at += is_x86 ? 1 : 4) {
		struct decoded d;
		if ((!is_x86 || code.data[at] == 0xe8) &&
		    decode_for(object, cursor_at(code, at), caller->address + at, &d) &&
		    d.operation == OPERATION_CALL && d.effect.number == target)
			return true;
	}
	return false;
}

static uint32_t part_of(const struct function_map *map, const struct symbol *symbol)
{
	uint32_t part = function_map_find(map, symbol->address);
	return part != NO_ID && map->parts.items[part].address == symbol->address ? part : NO_ID;
}

static void offer(struct pair_map *parents, uint32_t name, uint64_t scope, uint32_t part)
{
	uint32_t known = pair_map_get(parents, name, scope);
	pair_map_put(parents, name, scope, known == NO_ID || known == part ? part : AMBIGUOUS);
}

static struct pair_map find_parents(const struct function_map *map, const struct symbol_table *symbols,
				    struct intern_table *names)
{
	struct pair_map parents = {0};
	vec_each (symbol, &symbols->symbols) {
		uint32_t name = intern_find(names, symbol->name, strlen(symbol->name));
		uint32_t part = name == NO_ID ? NO_ID : part_of(map, symbol);
		if (part == NO_ID)
			continue;
		/* GNU ld lists the hidden functions that it made local under no file. */
		offer(&parents, name, symbol->source_file ? symbol->file_number : AMONG_GLOBALS, part);
		offer(&parents, name, AMONG_ALL, part);
	}
	return parents;
}

static uint32_t parent_of(const struct pair_map *parents, const struct split_part *part)
{
	const uint64_t scopes[] = {part->symbol->file_number, AMONG_GLOBALS, AMONG_ALL};
	uint32_t parent = NO_ID;
	for (size_t i = 0; i < ARRAY_SIZE(scopes) && parent == NO_ID; i++)
		parent = pair_map_get(parents, part->parent_name, scopes[i]);
	return parent == AMBIGUOUS ? NO_ID : parent;
}

void split_parts_tie(struct function_map *map, const struct object *object, const struct symbol_table *symbols)
{
	struct intern_table names = {0};
	VEC(struct split_part) parts = {0};
	vec_each (symbol, &symbols->symbols) {
		bool may_be_called = false;
		size_t length = symbol->is_open_ended && object->format == OBJECT_ELF /* then the part is empty */
					? 0
					: parent_length(symbol->name, &may_be_called);
		if (length)
			vec_push(&parts,
				 (struct split_part){symbol, intern(&names, symbol->name, length), may_be_called});
	}
	struct pair_map parents = parts.count ? find_parents(map, symbols, &names) : (struct pair_map){0};
	size_t budget = SCAN_BUDGET;
	vec_each (part, &parts) {
		uint32_t parent = parent_of(&parents, part);
		if (parent != NO_ID &&
		    !(part->may_be_called && calls(object, &map->parts.items[parent], part->symbol->address, &budget)))
			function_map_tie(map, part_of(map, part->symbol), parent);
	}
	pair_map_deinit(&parents);
	vec_free(&parts);
	intern_table_deinit(&names);
}
