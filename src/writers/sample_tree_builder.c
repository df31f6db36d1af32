#include "writers/sample_tree_builder.h"

#include "base/text.h"

enum { MAX_NESTING = 1024 };

/* LLVM packs several numbers into a DWARF discriminator, each in 1, 7 or 14 bits. */
static uint32_t take_component(uint32_t *packed)
{
	uint32_t bits = *packed >> 1;
	bool is_zero = *packed & 1, is_long = bits & 32;
	if (is_zero) {
		*packed >>= 1;
		return 0;
	}
	*packed >>= is_long ? 14 : 7;
	return (bits & 31) | (is_long ? bits >> 1 & 0xfe0 : 0);
}

/* The part of a discriminator by which the compiler looks a line up. Sets `factor` if that is packed in too. */
static uint32_t base_discriminator(enum tree_dialect dialect, uint32_t packed, uint32_t *factor)
{
	switch (dialect) {
	case FOR_LLVM: {
		uint32_t base = take_component(&packed);
		*factor = take_component(&packed);
		return base;
	}
	case FOR_GCC_16: /* 8 bits of base, 7 of factor, then the number of the copy */
		*factor = packed >> 8 & 0x7f;
		return packed & 0xff;
	case FOR_GCC_13:
		return packed & 0xffff;
	default:
		return 0;
	}
}

static bool position_of(const struct sample_tree_builder *b, const struct line *line, struct position *position,
			uint32_t *factor)
{
	int64_t start = b->profile->functions.items[line->function].start_line;
	if (b->start_lines && b->start_lines[line->function])
		start = b->start_lines[line->function];
	position->offset = (uint32_t)((uint64_t)line->line - (uint64_t)start) & 0xffff;
	position->discriminator = base_discriminator(b->dialect, line->discriminator, factor);
	return start;
}

static struct instance *child_of(struct sample_tree_builder *b, struct instance *parent, struct position site,
				 const char *name)
{
	const uint64_t key[] = {(uintptr_t)parent, (uintptr_t)name, site.offset, site.discriminator};
	uint32_t index = intern(&b->instance_keys, key, sizeof key);
	if (index >= b->instances.count) {
		struct instance *child = xmalloc(sizeof *child);
		*child = (struct instance){.name = name, .site = site};
		vec_push(&b->instances, child);
		vec_push(&parent->inlined, child);
	}
	return b->instances.items[index];
}

static void add_line(struct sample_tree_builder *b, struct count_destination *place, struct position position)
{
	struct instance *instance = place->innermost;
	const uint64_t key[] = {(uintptr_t)instance, position_order(position)};
	place->line_id = intern(&b->line_keys, key, sizeof key);
	if (place->line_id >= b->line_indexes.count) {
		vec_push(&b->line_indexes, (uint32_t)instance->lines.count);
		vec_push(&instance->lines, (struct line_count){.position = position});
	}
	place->line = b->line_indexes.items[place->line_id];
}

/*
 * GCC splits a function to inline its start, and may inline the rest back, as a call from the line of its name. With a
 * profile it has not split the function yet when it applies the counts.
 */
static bool calls_its_own_rest(const struct sample_tree_builder *b, const struct line *call, const struct line *inner)
{
	const struct function *caller = &b->profile->functions.items[call->function];
	const struct function *callee = &b->profile->functions.items[inner->function];
	return b->dialect != FOR_LLVM && call->line == caller->start_line && callee->start_line == caller->start_line &&
	       text_equal(name_without_scopes(profile_text(b->profile, caller->name)),
			  name_without_scopes(profile_text(b->profile, callee->name)));
}

static enum sample_fate descend(struct sample_tree_builder *b, const struct location *location, bool takes_line_0,
				struct count_destination *place)
{
	size_t count;
	const struct line *lines = profile_lines(b->profile, location, &count);
	if (!count || count > MAX_NESTING)
		return count ? FATE_INLINED_TOO_DEEP : FATE_NO_LINE;
	struct position position = {0};
	for (const struct line *line = lines + count; line-- > lines;) {
		const struct compiler_name *name = compiler_name_of(&b->names, line->function);
		if (!name->outermost || !name->as_callee)
			return line->line ? FATE_UNSAFE_NAME : FATE_NO_LINE;
		if (!place->outermost) {
			place->outermost = place->innermost = child_of(b, &b->tree->root, position, name->outermost);
			place->callee_name = name->as_callee;
		} else if (!calls_its_own_rest(b, line + 1, line)) {
			place->innermost = child_of(b, place->innermost, position, name->as_callee);
		}
		place->innermost->start_line = b->profile->functions.items[line->function].start_line;
		if (!position_of(b, line, &position, &place->factor) || (!line->line && !takes_line_0))
			return line->line ? FATE_NO_START_LINE : FATE_NO_LINE;
	}
	add_line(b, place, position);
	return FATE_WRITTEN;
}

const struct count_destination *tree_place(struct sample_tree_builder *b, uint32_t location)
{
	static const struct count_destination outside = {.fate = FATE_OUTSIDE_PROGRAM};
	const struct location *code = &b->profile->locations.items[location];
	if (code->module == NO_ID || !b->is_program[code->module])
		return &outside;
	/* Merged code has line 0. llvm-profgen counts it like any line, and Clang takes its call graph from such calls
	 * too. */
	bool takes_line_0 = b->dialect == FOR_LLVM &&
			    (location >= b->execution->covers.count || b->execution->covers.items[location]);
	struct count_destination *place = &b->by_line_run[2 * (size_t)code->lines + takes_line_0];
	if (!place->is_known)
		place->fate = descend(b, code, takes_line_0, place);
	place->is_known = true;
	return place;
}

/* A count stands for how often a line ran, so its busiest instruction gives it, not the sum of all. */
uint64_t tree_count_instruction(struct sample_tree_builder *b, uint32_t location, uint64_t count)
{
	const struct count_destination *place = tree_place(b, location);
	struct line_count *line = destination_line(place);
	if (!line)
		return 0;
	line->is_counted = true;
	if (!count)
		return 0;
	/* Each release ran the line on its own, so theirs add up. */
	uint32_t module = b->profile->locations.items[location].module;
	uint32_t index = pair_map_get(&b->build_line_indexes, module, place->line_id);
	if (index == NO_ID) {
		index = (uint32_t)b->build_line_counts.count;
		pair_map_put(&b->build_line_indexes, module, place->line_id, index);
		vec_push(&b->build_line_counts, 0);
	}
	uint64_t *busiest = &b->build_line_counts.items[index];
	uint64_t growth = MAX(*busiest, multiply_saturating(count, MAX(place->factor, 1))) - *busiest;
	*busiest += growth;
	line->count = add_saturating(line->count, growth);
	return growth;
}

struct call_target *tree_call_target(struct sample_tree_builder *b, uint32_t from, uint32_t to)
{
	const char *name = tree_place(b, to)->callee_name;
	const struct count_destination *site = tree_place(b, from);
	struct line_count *line = destination_line(site);
	if (!name || !line)
		return NULL;
	uint32_t index = pair_map_get(&b->target_indexes, site->line_id, (uintptr_t)name);
	if (index == NO_ID) {
		index = (uint32_t)line->targets.count;
		pair_map_put(&b->target_indexes, site->line_id, (uintptr_t)name, index);
		vec_push(&line->targets, (struct call_target){name, 0});
	}
	return &line->targets.items[index];
}

void tree_builder_init(struct sample_tree_builder *b, struct sample_tree *tree, const struct profile *profile,
		       const struct write_request *request, enum tree_dialect dialect)
{
	*tree = (struct sample_tree){0};
	*b = (struct sample_tree_builder){
		tree,
		profile,
		request->is_program,
		dialect,
		request->execution,
		.by_line_run = xcalloc(2 * profile->line_runs.entries.count, sizeof *b->by_line_run)};
	compiler_names_init(&b->names, profile, dialect, &tree->names);
}

void tree_builder_deinit(struct sample_tree_builder *b)
{
	compiler_names_deinit(&b->names);
	free(b->by_line_run);
	intern_table_deinit(&b->instance_keys);
	intern_table_deinit(&b->line_keys);
	vec_free(&b->instances);
	vec_free(&b->line_indexes);
	pair_map_deinit(&b->target_indexes);
	pair_map_deinit(&b->build_line_indexes);
	vec_free(&b->build_line_counts);
}
