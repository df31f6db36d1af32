#include "writers/sample_tree.h"

#include <ctype.h>

#include "base/text.h"
#include "profile/labels.h"

enum { MAX_NESTING = 1024 };

/* Where a location's counts go. */
struct count_destination {
	struct instance *outermost, *innermost; /* NULL if it has no place */
	uint32_t line;                          /* index in the innermost's lines, or NO_ID */
	uint32_t factor;                        /* the copies that unrolling or vectorizing made of its code */
	enum sample_fate fate;
	bool is_known;
};

struct sample_tree_builder {
	struct sample_tree *tree;
	const struct profile *profile;
	const bool *is_program;
	enum tree_dialect dialect;
	struct count_destination *placements;
	struct pair_map linker_name_by_name;
	struct intern_table instance_keys, line_keys, target_keys, build_line_keys;
	VEC(struct instance *) instances;
	u32_vec line_indexes, target_indexes;
	u64_vec build_line_counts; /* what each module has added to each line */
};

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

/* Such a name could be taken for another kind of line in LLVM's text format. */
static bool is_unsafe(const char *name)
{
	for (const char *c = name; *c; c++)
		if (iscntrl((unsigned char)*c) || (*c == ':' && isdigit((unsigned char)c[1])))
			return true;
	return !*name || isdigit((unsigned char)*name) || strchr(" [#!", *name);
}

/* The length of "operator<" and the like at the start of `name`, whose angle brackets enclose nothing; or else 0. */
static size_t operator_length(const char *name)
{
	if (!text_starts_with(name, "operator"))
		return 0;
	const char *sign = name + strlen("operator");
	if (*sign == ' ') /* a conversion, whose type may have scopes of its own */
		return strlen(name);
	return strlen("operator") + strspn(sign, *sign == '<' ? "<=>" : "->=");
}

/* GCC knows a function without a linkage name as DWARF does: "step<a::b>", not "Box<a::b>::step<a::b>". */
static const char *without_scopes(const char *name)
{
	size_t depth = 0;
	for (const char *c = name + operator_length(name); *c;) {
		if (!depth && text_starts_with(c, "::")) {
			name = c + 2;
			c = name + operator_length(name);
			continue;
		}
		depth += *c == '<';
		depth -= *c == '>' && depth;
		c++;
	}
	return name;
}

/* A function that has only its plain name takes the linker's name of its namesake, if there is exactly one. */
static string_id linker_name_of(struct sample_tree_builder *b, const struct function *function)
{
	if (!function->system_name)
		return function->name;
	if (function->system_name != function->name)
		return function->system_name;
	uint32_t known = pair_map_get(&b->linker_name_by_name, 0, function->name);
	return known != NO_ID && known ? known : function->name;
}

/* The name that the compiler will look for, without the suffixes of the copies that it makes. NULL if there is none. */
static const char *compiler_name(struct sample_tree_builder *b, const struct line *line)
{
	const struct function *function = &b->profile->functions.items[line->function];
	string_id id = linker_name_of(b, function);
	const char *name = profile_text(b->profile, id), *unique = strstr(name, ".__uniq.");
	if (b->dialect != FOR_LLVM)
		name = without_scopes(name);
	const char *stem_end = unique && unique >= name ? unique + strlen(".__uniq.") : name;
	size_t length = (size_t)(stem_end - name) + strcspn(stem_end, ".");
	uint32_t index = intern(&b->tree->names, name, length);
	return is_unsafe(interned_text(&b->tree->names, index)) ? NULL : interned_text(&b->tree->names, index);
}

/* A PDB gives inlined functions no linker's name, but a copy that was not inlined may have one. 0 marks overloads. */
static void gather_linker_names(struct sample_tree_builder *b)
{
	vec_each (function, &b->profile->functions) {
		if (*profile_text(b->profile, function->system_name) != '?')
			continue;
		uint32_t known = pair_map_get(&b->linker_name_by_name, 0, function->name);
		pair_map_put(&b->linker_name_by_name, 0, function->name,
			     known == NO_ID || known == function->system_name ? function->system_name : 0);
	}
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
	position->offset = (uint32_t)((uint64_t)line->line - (uint64_t)start) & 0xffff;
	position->discriminator = base_discriminator(b->dialect, line->discriminator, factor);
	return line->line && start;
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

static uint32_t line_of(struct sample_tree_builder *b, struct instance *instance, struct position position)
{
	const uint64_t key[] = {(uintptr_t)instance, position.offset, position.discriminator};
	uint32_t index = intern(&b->line_keys, key, sizeof key);
	if (index >= b->line_indexes.count) {
		vec_push(&b->line_indexes, (uint32_t)instance->lines.count);
		vec_push(&instance->lines, (struct line_count){.position = position});
	}
	return b->line_indexes.items[index];
}

static const struct count_destination *refuse(struct count_destination *placement, enum sample_fate why)
{
	placement->fate = why;
	return placement;
}

static const struct count_destination *place(struct sample_tree_builder *b, uint32_t id)
{
	struct count_destination *placement = &b->placements[id];
	const struct location *location = &b->profile->locations.items[id];
	if (placement->is_known)
		return placement;
	*placement = (struct count_destination){.line = NO_ID, .is_known = true};
	size_t count;
	const struct line *lines = profile_lines(b->profile, location, &count);
	if (location->module == NO_ID || !b->is_program[location->module])
		return refuse(placement, FATE_OUTSIDE_PROGRAM);
	if (!count || count > MAX_NESTING)
		return refuse(placement, count ? FATE_INLINED_TOO_DEEP : FATE_NO_LINE);
	struct instance *instance = &b->tree->root;
	struct position position = {0};
	for (const struct line *line = lines + count; line-- > lines;) {
		const char *name = compiler_name(b, line);
		if (!name)
			return refuse(placement, line->line ? FATE_UNSAFE_NAME : FATE_NO_LINE);
		instance = child_of(b, instance, position, name);
		placement->outermost = placement->outermost ? placement->outermost : instance;
		if (!position_of(b, line, &position, &placement->factor))
			return refuse(placement, line->line ? FATE_NO_START_LINE : FATE_NO_LINE);
	}
	placement->innermost = instance;
	placement->line = line_of(b, instance, position);
	return placement;
}

/* A count stands for how often a line ran, so its busiest instruction gives it, not the sum of all. */
static void count_instruction(struct sample_tree_builder *b, uint32_t location, uint64_t count)
{
	const struct count_destination *placement = place(b, location);
	if (!placement->innermost)
		return;
	struct line_count *line = &placement->innermost->lines.items[placement->line];
	if (__builtin_mul_overflow(count, MAX(placement->factor, 1), &count))
		count = UINT64_MAX;
	/* Each release ran the line on its own, so theirs add up. */
	const uint64_t key[] = {(uintptr_t)placement->innermost, placement->line,
				b->profile->locations.items[location].module};
	uint32_t index = intern(&b->build_line_keys, key, sizeof key);
	if (index >= b->build_line_counts.count)
		vec_push(&b->build_line_counts, 0);
	uint64_t *busiest = &b->build_line_counts.items[index];
	line->count = add_saturating(line->count, MAX(*busiest, count) - *busiest);
	*busiest = MAX(*busiest, count);
}

static struct call_target *target_of(struct sample_tree_builder *b, const struct count_destination *site,
				     const struct instance *callee)
{
	struct line_count *line = &site->innermost->lines.items[site->line];
	const uint64_t key[] = {(uintptr_t)site->innermost, site->line, (uintptr_t)callee};
	uint32_t index = intern(&b->target_keys, key, sizeof key);
	if (index >= b->target_indexes.count) {
		vec_push(&b->target_indexes, (uint32_t)line->targets.count);
		vec_push(&line->targets, (struct call_target){callee->name, 0});
	}
	return &line->targets.items[b->target_indexes.items[index]];
}

/* Returns the callee, or NULL. */
static struct instance *count_call(struct sample_tree_builder *b, const struct branch_count *call)
{
	struct instance *callee = place(b, call->to)->outermost;
	const struct count_destination *site = place(b, call->from);
	if (!callee || !site->innermost)
		return callee;
	uint64_t *count = &target_of(b, site, callee)->count;
	*count = add_saturating(*count, call->count);
	return callee;
}

static bool count_branch_records(struct sample_tree_builder *b)
{
	bool has_any = false;
	vec_each (counted, &b->profile->branch_counts.list)
		has_any |= counted->to == NO_ID && place(b, counted->from)->innermost;
	vec_each (counted, &b->profile->branch_counts.list) {
		struct instance *callee = has_any && counted->to != NO_ID ? count_call(b, counted) : NULL;
		if (callee)
			callee->head = add_saturating(callee->head, counted->count);
		else if (has_any && counted->to == NO_ID)
			count_instruction(b, counted->from, counted->count);
	}
	return has_any;
}

uint32_t sample_tree_column(const struct profile *profile)
{
	(void)profile;
	return 0;
}

static void gather_stacks(const struct profile *profile, const bool *is_program, struct branch_counts *counts)
{
	for (size_t s = 0; s < profile->samples.count; s++) {
		const struct sample *sample = &profile->samples.items[s];
		int64_t count = profile_values(profile, s)[sample_tree_column(profile)];
		bool skips_caller = labels_say_caller_is_skipped(profile, sample->labels);
		for (uint32_t i = 0; count > 0 && i < sample->depth; i++) {
			const struct module *module = profile_module_of(profile, sample->frames[i]);
			bool is_wanted = module && is_program[module - profile->modules.items];
			if (is_wanted && i == 0)
				branch_counts_add(counts,
						  (struct branch_count){sample->frames[0], NO_ID, (uint64_t)count});
			if (is_wanted && i + 1 < sample->depth && !skips_caller)
				branch_counts_add(counts, (struct branch_count){sample->frames[i + 1],
										sample->frames[i], (uint64_t)count});
			skips_caller &= module && module->in_kernel;
		}
	}
}

static uint64_t sortable(struct position position)
{
	/* Offsets wrap where a line comes before its function's start; those go last. */
	return (uint64_t)position.offset << 32 | position.discriminator;
}

/* The count of the first line that has one, which may be that of a function inlined there. */
static uint64_t estimate_head(const struct instance *instance, uint64_t *first_position)
{
	uint64_t head = 0, ignored;
	*first_position = UINT64_MAX;
	vec_each (line, &instance->lines) {
		if (line->count && sortable(line->position) < *first_position) {
			*first_position = sortable(line->position);
			head = line->count;
		}
	}
	vec_each (child, &instance->inlined) {
		uint64_t position = sortable((*child)->site),
			 count = position <= *first_position ? estimate_head(*child, &ignored) : 0;
		if (count) {
			head = position == *first_position ? MAX(head, count) : count;
			*first_position = position;
		}
	}
	return head;
}

static void count_stacks(struct sample_tree_builder *b)
{
	struct branch_counts counts = {0};
	gather_stacks(b->profile, b->is_program, &counts);
	vec_each (counted, &counts.list) {
		if (counted->to == NO_ID)
			count_instruction(b, counted->from, counted->count);
		else
			count_call(b, counted);
	}
	uint64_t ignored;
	vec_each (function, &b->tree->root.inlined)
		(*function)->head = MAX(estimate_head(*function, &ignored), 1);
	/* A call is seldom sampled itself, but ran about as often as what it called was entered. */
	vec_each (counted, &counts.list) {
		const struct instance *callee = counted->to == NO_ID ? NULL : place(b, counted->to)->outermost;
		const struct count_destination *site = place(b, counted->from);
		if (!callee || !site->innermost)
			continue;
		uint64_t calls = target_of(b, site, callee)->count;
		struct line_count *line = &site->innermost->lines.items[site->line];
		line->count = MAX(line->count, MIN(calls, callee->head));
	}
	branch_counts_deinit(&counts);
}

static int compare_targets(const void *a, const void *b)
{
	const struct call_target *left = a, *right = b;
	return left->count != right->count ? COMPARE(right->count, left->count) : strcmp(left->name, right->name);
}

static int compare_lines(const void *a, const void *b)
{
	return COMPARE(sortable(((const struct line_count *)a)->position),
		       sortable(((const struct line_count *)b)->position));
}

static int compare_instances(const void *a, const void *b)
{
	const struct instance *left = *(struct instance *const *)a, *right = *(struct instance *const *)b;
	if (sortable(left->site) != sortable(right->site))
		return COMPARE(sortable(left->site), sortable(right->site));
	return left->total != right->total ? COMPARE(right->total, left->total) : strcmp(left->name, right->name);
}

static void instance_deinit(struct instance *instance)
{
	vec_each (line, &instance->lines)
		vec_free(&line->targets);
	vec_each (child, &instance->inlined) {
		instance_deinit(*child);
		free(*child);
	}
	vec_free(&instance->lines);
	vec_free(&instance->inlined);
}

/* Sums, sorts, and drops what has no counts. */
static void finish(struct instance *instance)
{
	size_t kept = 0;
	vec_each (line, &instance->lines) {
		instance->total = add_saturating(instance->total, line->count);
		vec_sort(&line->targets, compare_targets);
		if (line->count || line->targets.count)
			instance->lines.items[kept++] = *line;
	}
	instance->lines.count = kept;
	kept = 0;
	vec_each (child, &instance->inlined) {
		finish(*child);
		instance->total = add_saturating(instance->total, (*child)->total);
		if ((*child)->total) {
			instance->inlined.items[kept++] = *child;
		} else {
			instance_deinit(*child);
			free(*child);
		}
	}
	instance->inlined.count = kept;
	vec_sort(&instance->lines, compare_lines);
	vec_sort(&instance->inlined, compare_instances);
}

static const char *program_path(const struct profile *profile, const bool *is_program)
{
	for (size_t i = 0; i < profile->modules.count; i++)
		if (is_program[i] && profile->modules.items[i].path)
			return profile_text(profile, profile->modules.items[i].path);
	return "the program";
}

/*
 * Whether a module was named without its DWARF, and so has no discriminators. A PDB never has any, so nothing is
 * missing there. A Go program's DWARF is read for its C code, though the names come from Go's tables.
 */
static bool lacks_its_dwarf(const struct module *module)
{
	if (module->kind == MODULE_PE && !module->code.gcc_version)
		return false;
	return !module->outcome.symbols ||
	       !(text_equal(module->outcome.symbols, "dwarf") || text_equal(module->outcome.symbols, "go"));
}

const struct module *sample_tree_module_without_discriminators(const struct profile *profile, const bool *is_program)
{
	vec_each (location, &profile->locations) {
		if (location->module == NO_ID || !is_program[location->module])
			continue;
		const struct module *module = &profile->modules.items[location->module];
		size_t count;
		const struct line *lines = profile_lines(profile, location, &count);
		if (lacks_its_dwarf(module) && count && lines[0].line)
			return module;
	}
	return NULL;
}

static void builder_deinit(struct sample_tree_builder *b)
{
	free(b->placements);
	pair_map_deinit(&b->linker_name_by_name);
	intern_table_deinit(&b->instance_keys);
	intern_table_deinit(&b->line_keys);
	intern_table_deinit(&b->target_keys);
	intern_table_deinit(&b->build_line_keys);
	vec_free(&b->build_line_counts);
	vec_free(&b->instances);
	vec_free(&b->line_indexes);
	vec_free(&b->target_indexes);
}

void sample_tree_judge_leaves(const struct profile *profile, const bool *is_program, enum tree_dialect dialect,
			      enum sample_fate *fates)
{
	struct sample_tree tree = {0};
	struct sample_tree_builder b = {&tree, profile, is_program, dialect,
					.placements = xcalloc(profile->locations.count, sizeof *b.placements)};
	gather_linker_names(&b);
	vec_each (sample, &profile->samples)
		if (sample->depth)
			fates[sample->frames[0]] = place(&b, sample->frames[0])->fate;
	builder_deinit(&b);
	sample_tree_deinit(&tree);
}

static const char *remedy_for_no_lines(const struct profile *profile, const bool *is_program)
{
	for (size_t i = 0; i < profile->modules.count; i++) {
		const struct symbol_outcome *outcome = &profile->modules.items[i].outcome;
		if (!is_program[i])
			continue;
		if (outcome->has_line_numbers)
			return "its debug information lacks start lines; with Clang, add -fdebug-info-for-profiling";
		if (outcome->match == MATCH_MISMATCHED)
			return "the file found is of another build; name the recorded one with --binary";
		if (outcome->symbols && text_equal(outcome->symbols, "dwarf"))
			return "its debug information does not cover the code that ran";
	}
	return "name it or its debug file with --binary; if it has no debug information, build it with -g";
}

bool sample_tree_build(struct sample_tree *tree, const struct profile *profile, const bool *is_program,
		       enum tree_dialect dialect, struct error *err)
{
	*tree = (struct sample_tree){0};
	struct sample_tree_builder b = {tree, profile, is_program, dialect,
					.placements = xcalloc(profile->locations.count, sizeof *b.placements)};
	gather_linker_names(&b);
	if (!count_branch_records(&b))
		count_stacks(&b);
	finish(&tree->root);
	builder_deinit(&b);
	return tree->root.total ||
	       error_set(err, ERR_NOT_FOUND, "no sample in %s has a source line and a start line; %s",
			 program_path(profile, is_program), remedy_for_no_lines(profile, is_program));
}

void sample_tree_deinit(struct sample_tree *tree)
{
	instance_deinit(&tree->root);
	intern_table_deinit(&tree->names);
}
