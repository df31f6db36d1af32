#include "writers/flamegraph/call_tree.h"

#include "writers/plain_stacks.h"

struct tree_step {
	uint32_t frame, place;
};

/* A location's steps, outermost first. Empty until the location is first used. */
struct tree_step_range {
	size_t first, count;
};

struct call_tree_builder {
	struct call_tree *tree;
	const struct profile *profile;
	struct tree_step_range *runs;
	VEC(struct tree_step) steps;
	struct pair_map children; /* node and frame to node */
	struct pair_map tallies;  /* node and place to an index into place_weights */
	u64_vec place_weights;
};

static struct tree_step add_step(struct call_tree *tree, const char *name, const char *module, uint32_t flags,
				 const char *file, int64_t line)
{
	struct tree_frame frame = {.flags = flags};
	frame.name = intern_text(&tree->texts, name);
	frame.module = intern_text(&tree->texts, module);
	struct tree_place place = {intern_text(&tree->texts, file), (uint64_t)MAX(line, 0)};
	return (struct tree_step){intern(&tree->frames, &frame, sizeof frame),
				  intern(&tree->places, &place, sizeof place)};
}

static uint32_t flags_of(const struct module *module)
{
	if (!module)
		return FRAME_WITHOUT_MODULE;
	return module->in_kernel ? FRAME_KERNEL : 0;
}

static struct tree_step_range steps_of(struct call_tree_builder *b, uint32_t location)
{
	if (b->runs[location].count)
		return b->runs[location];
	const struct profile *profile = b->profile;
	const struct module *module = profile_module_of(profile, location);
	uint32_t flags = flags_of(module);
	size_t count;
	const struct line *lines = profile_lines(profile, &profile->locations.items[location], &count);
	b->runs[location] = (struct tree_step_range){b->steps.count, MAX(count, 1)};
	for (size_t i = MAX(count, 1); i--; flags |= FRAME_INLINED) {
		const struct line *line = count ? &lines[i] : NULL;
		AUTO_FREE char *name = plain_frame_name(profile, location, line);
		string_id file = line ? profile->functions.items[line->function].filename : 0;
		vec_push(&b->steps, add_step(b->tree, name, profile_text(profile, module ? module->path : 0), flags,
					     profile_text(profile, file), line ? line->line : 0));
	}
	return b->runs[location];
}

static uint32_t descend(struct call_tree_builder *b, uint32_t parent, struct tree_step step, uint64_t weight)
{
	uint32_t child = pair_map_get(&b->children, parent, step.frame);
	if (child == NO_ID) {
		child = (uint32_t)b->tree->nodes.count;
		pair_map_put(&b->children, parent, step.frame, child);
		vec_push(&b->tree->nodes, (struct tree_node){.parent = parent, .frame = step.frame});
	}
	size_t tally = pair_map_get(&b->tallies, child, step.place);
	if (tally >= b->place_weights.count) {
		tally = b->place_weights.count;
		pair_map_put(&b->tallies, child, step.place, tally);
		vec_push(&b->place_weights, 0);
	}
	uint64_t sum = b->place_weights.items[tally] += weight;
	struct tree_node *node = &b->tree->nodes.items[child];
	if (sum > node->place_weight) {
		node->place_weight = sum;
		node->place = step.place;
	}
	return child;
}

static void add_sample(struct call_tree_builder *b, const struct sample *sample, uint64_t weight)
{
	uint32_t node = 0;
	if (!sample->depth)
		node = descend(b, 0, add_step(b->tree, UNKNOWN_MODULE_NAME, "", FRAME_WITHOUT_MODULE, "", 0), weight);
	for (uint32_t level = sample->depth; level--;) {
		struct tree_step_range run = steps_of(b, sample->frames[level]);
		for (size_t i = run.first; i < run.first + run.count; i++)
			node = descend(b, node, b->steps.items[i], weight);
	}
	b->tree->nodes.items[node].self += weight;
}

bool call_tree_build(struct call_tree *tree, const struct profile *profile, uint32_t column, struct error *err)
{
	struct call_tree_builder b = {.tree = tree,
				      .profile = profile,
				      .runs = xcalloc(profile->locations.count, sizeof(struct tree_step_range))};
	vec_push(&b.steps, add_step(tree, "all", "", FRAME_WITHOUT_MODULE, "", 0));
	vec_push(&tree->nodes, (struct tree_node){0});
	bool ok = true;
	for (size_t i = 0; ok && i < profile->samples.count; i++) {
		int64_t weight = profile_values(profile, i)[column];
		if (weight < 0)
			ok = error_set(err, ERR_UNSUPPORTED,
				       "a flame graph cannot show negative values; use --format folded or pprof");
		else if (weight)
			add_sample(&b, &profile->samples.items[i], (uint64_t)weight);
	}
	free(b.runs);
	vec_free(&b.steps);
	vec_free(&b.place_weights);
	pair_map_deinit(&b.children);
	pair_map_deinit(&b.tallies);
	return ok;
}

void call_tree_deinit(struct call_tree *tree)
{
	intern_table_deinit(&tree->texts);
	intern_table_deinit(&tree->frames);
	intern_table_deinit(&tree->places);
	vec_free(&tree->nodes);
}
