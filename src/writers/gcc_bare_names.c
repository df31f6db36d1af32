/*
 * GCC 12 to 15 repeat the profile's inlining only for a callee that is there under its symbol. A lambda or static
 * function that is too large for the early inliner so stays a function, whose counts they look for at the top level,
 * by its bare name. Its busiest inlined copy is therefore repeated there. Bare names are shared, as by all lambdas, so
 * that is done only where one definition has nearly all of a name's counts.
 */
#include "writers/gcc_bare_names.h"

#include "base/text.h"

enum { MIN_PERCENT_OF_NAME = 90 };

struct bare_name {
	const struct instance *busiest;
	uint64_t total, total_of_busiest; /* the latter of all copies of its definition */
	bool is_at_top;
};

struct bare_names {
	struct pair_map index;
	VEC(struct bare_name) list;
	VEC(const struct instance *) copies;
};

static bool is_mangled(const struct instance *instance)
{
	return text_starts_with(instance->name, "_Z");
}

static struct bare_name *entry_for(struct bare_names *names, const struct instance *instance)
{
	uint32_t index = pair_map_get(&names->index, 0, (uintptr_t)instance->name);
	if (index == NO_ID) {
		index = (uint32_t)names->list.count;
		pair_map_put(&names->index, 0, (uintptr_t)instance->name, index);
		vec_push(&names->list, (struct bare_name){.busiest = instance});
	}
	return &names->list.items[index];
}

static void gather(struct bare_names *names, const struct instance *caller)
{
	vec_each (call, &caller->inlined) {
		gather(names, *call);
		if (is_mangled(*call) || !(*call)->total)
			continue;
		struct bare_name *name = entry_for(names, *call);
		name->total = add_saturating(name->total, (*call)->total);
		if ((*call)->total > name->busiest->total)
			name->busiest = *call;
		vec_push(&names->copies, *call);
	}
}

static struct instance *copy_of(const struct instance *instance)
{
	struct instance *copy = xmalloc(sizeof *copy);
	*copy = (struct instance){.name = instance->name, .site = instance->site, .total = instance->total};
	vec_each (line, &instance->lines) {
		vec_push(&copy->lines, (struct line_count){.position = line->position, .count = line->count});
		vec_each (target, &line->targets)
			vec_push(&vec_last(&copy->lines)->targets, *target);
	}
	vec_each (call, &instance->inlined)
		vec_push(&copy->inlined, copy_of(*call));
	return copy;
}

void gcc_add_outlined_copies(struct sample_tree *tree)
{
	struct bare_names names = {0};
	/* In C a bare name is the symbol. */
	vec_each (function, &tree->root.inlined)
		if (is_mangled(*function) || text_equal((*function)->name, "main"))
			gather(&names, *function);
	vec_each (function, &tree->root.inlined)
		entry_for(&names, *function)->is_at_top = true;
	vec_each (copy, &names.copies) {
		struct bare_name *name = entry_for(&names, *copy);
		if ((*copy)->start_line == name->busiest->start_line)
			name->total_of_busiest = add_saturating(name->total_of_busiest, (*copy)->total);
	}
	vec_each (name, &names.list) {
		if (name->is_at_top || name->total_of_busiest < name->total / 100 * MIN_PERCENT_OF_NAME)
			continue;
		struct instance *function = copy_of(name->busiest);
		function->head = instance_first_count(function);
		vec_push(&tree->root.inlined, function);
	}
	pair_map_deinit(&names.index);
	vec_free(&names.list);
	vec_free(&names.copies);
}
