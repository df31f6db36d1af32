#include "objects/dwarf/names.h"

enum { MAX_REFERENCES = 16, MAX_NESTING = 64, MAX_ENCLOSING_FUNCTIONS = 8 };

struct naming_attributes {
	Dwarf_Attribute name, linkage_name, line, origin;
	bool is_trampoline, is_artificial;
};

struct description {
	struct function_name function;
	Dwarf_Die declaration; /* the last entry referred to, which stands in the function's scope */
};

static int note_naming(Dwarf_Attribute *attribute, void *context)
{
	struct naming_attributes *found = context;
	unsigned code = attribute->code;
	if (code == DW_AT_name)
		found->name = *attribute;
	else if (code == DW_AT_linkage_name || code == DW_AT_MIPS_linkage_name)
		found->linkage_name = *attribute;
	else if (code == DW_AT_decl_line)
		found->line = *attribute;
	else if (code == DW_AT_trampoline)
		found->is_trampoline = true;
	else if (code == DW_AT_artificial)
		found->is_artificial = true;
	else if (code == DW_AT_abstract_origin || (code == DW_AT_specification && !found->origin.valp))
		found->origin = *attribute;
	return DWARF_CB_OK;
}

static bool is_in_go_unit(Dwarf_Die *entry)
{
	Dwarf_Die unit;
	return dwarf_diecu(entry, &unit, NULL, NULL) && dwarf_srclang(&unit) == DW_LANG_Go;
}

/* The nearest entry's value wins: a definition's line, not its declaration's. */
static struct description describe(const struct debug_reader *reader, Dwarf_Die entry)
{
	struct description result = {0};
	struct function_name *function = &result.function;
	for (unsigned step = 0; step < MAX_REFERENCES; step++) {
		struct naming_attributes found = {0};
		result.declaration = entry;
		if (dwarf_getattrs(&entry, note_naming, &found, 0) != 1)
			break;
		if (!function->name)
			function->name = attribute_text(reader, &found.name);
		if (!function->linkage_name)
			function->linkage_name = attribute_text(reader, &found.linkage_name);
		if (!function->start_line)
			function->start_line = attribute_small_number(&found.line);
		function->is_artificial |= found.is_artificial;
		function->is_go_wrapper |= found.is_trampoline && is_in_go_unit(&entry);
		if (!attribute_entry(reader, &found.origin, &entry))
			break;
	}
	return result;
}

/* Entries have no link to their parents, so those are found from the top, through lists of children. */
static bool step_towards(struct name_finder *finder, Dwarf_Die *parent, uint64_t target)
{
	uint32_t list = pair_map_get(&finder->children_of_entry, 0, (uintptr_t)parent->addr);
	if (list == NO_ID) {
		list = (uint32_t)finder->children.count;
		vec_push(&finder->children, 0);
		Dwarf_Die child;
		for (int status = dwarf_child(parent, &child); status == 0; status = entry_advance(&child))
			vec_push(&finder->children, dwarf_dieoffset(&child));
		finder->children.items[list] = finder->children.count - list - 1;
		pair_map_put(&finder->children_of_entry, 0, (uintptr_t)parent->addr, list);
	}
	const uint64_t *offsets = &finder->children.items[list + 1];
	size_t before = count_up_to(offsets, (size_t)finder->children.items[list], sizeof *offsets, target);
	return before && dwarf_offdie(dwarf_cu_getdwarf(parent->cu), offsets[before - 1], parent);
}

/* Gives the number of entries around `entry`, outermost first and without the unit. */
static size_t find_ancestors(struct name_finder *finder, Dwarf_Die *entry, Dwarf_Die ancestors[MAX_NESTING])
{
	Dwarf_Die at;
	if (!dwarf_diecu(entry, &at, NULL, NULL))
		return 0;
	for (size_t count = 0; count < MAX_NESTING && step_towards(finder, &at, dwarf_dieoffset(entry)); count++) {
		if (at.addr == entry->addr)
			return count;
		ancestors[count] = at;
	}
	return 0;
}

static void append_scope(const struct name_finder *finder, Dwarf_Die *scope, bool holds_call_operator, text_buffer *out)
{
	int tag = dwarf_tag(scope);
	if (tag != DW_TAG_namespace && tag != DW_TAG_class_type && tag != DW_TAG_structure_type &&
	    tag != DW_TAG_union_type)
		return;
	const char *name = describe(finder->reader, *scope).function.name;
	if (!name && tag == DW_TAG_namespace)
		name = "(anonymous namespace)";
	else if (!name)
		name = holds_call_operator ? "{lambda}" : "{unnamed type}";
	text_append(out, "%s::", name);
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_ENCLOSING_FUNCTIONS */
static void append_qualified(struct name_finder *finder, struct description *description, unsigned depth,
			     text_buffer *out)
{
	const char *name = description->function.name ? description->function.name : "{unnamed}";
	Dwarf_Die ancestors[MAX_NESTING];
	size_t count = find_ancestors(finder, &description->declaration, ancestors);
	size_t first = count;
	while (first && dwarf_tag(&ancestors[first - 1]) != DW_TAG_subprogram)
		first--;
	if (first && depth < MAX_ENCLOSING_FUNCTIONS) {
		struct description enclosing = describe(finder->reader, ancestors[first - 1]);
		append_qualified(finder, &enclosing, depth + 1, out);
		text_append(out, "::");
	}
	for (size_t i = first; i < count; i++)
		append_scope(finder, &ancestors[i], i + 1 == count && text_starts_with(name, "operator()"), out);
	text_append(out, "%s", name);
}

/* GCC declares a lambda's call operator where its closure type is, but gives only the type a line. */
static uint32_t line_of_class(struct name_finder *finder, Dwarf_Die *member)
{
	Dwarf_Die ancestors[MAX_NESTING];
	size_t count = find_ancestors(finder, member, ancestors);
	int tag = count ? dwarf_tag(&ancestors[count - 1]) : 0;
	if (tag != DW_TAG_structure_type && tag != DW_TAG_class_type)
		return 0;
	return describe(finder->reader, ancestors[count - 1]).function.start_line;
}

static struct function_name find_name(struct name_finder *finder, Dwarf_Die *entry)
{
	struct description description = describe(finder->reader, *entry);
	struct function_name function = description.function;
	if (function.is_artificial && !function.start_line && finder->is_by_gcc)
		function.start_line = line_of_class(finder, &description.declaration);
	if (function.linkage_name)
		function.linkage_name = arena_strdup(finder->strings, function.linkage_name);
	if (function.name && !function.linkage_name && finder->qualify) {
		text_buffer qualified = {0};
		append_qualified(finder, &description, 0, &qualified);
		function.name = arena_strndup(finder->strings, qualified.items, qualified.count);
		vec_free(&qualified);
	} else if (function.name) {
		function.name = arena_strdup(finder->strings, function.name);
	}
	return function;
}

struct function_name name_finder_get(struct name_finder *finder, Dwarf_Die *entry)
{
	Dwarf_Attribute reference;
	Dwarf_Die origin;
	if (dwarf_tag(entry) != DW_TAG_inlined_subroutine || !dwarf_attr(entry, DW_AT_abstract_origin, &reference) ||
	    !attribute_entry(finder->reader, &reference, &origin))
		return find_name(finder, entry);
	uint32_t id = pair_map_get(&finder->name_of_origin, 0, (uintptr_t)origin.addr);
	if (id == NO_ID) {
		id = (uint32_t)finder->names.count;
		vec_push(&finder->names, find_name(finder, &origin));
		pair_map_put(&finder->name_of_origin, 0, (uintptr_t)origin.addr, id);
	}
	return finder->names.items[id];
}

void name_finder_deinit(struct name_finder *finder)
{
	vec_free(&finder->names);
	pair_map_deinit(&finder->name_of_origin);
	vec_free(&finder->children);
	pair_map_deinit(&finder->children_of_entry);
}
