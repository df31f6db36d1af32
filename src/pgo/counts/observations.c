#include "pgo/counts/observations.h"

#include "base/macros.h"
#include "profile/labels.h"

/* What a sample in a callee says of a call, beside one in the function itself. */
static const double WEIGHT_OF_CALLEES = 0.05;

enum { USED_AS_LEAF = 1, USED_AS_CALLER = 2 };

struct observer {
	struct observations *o;
	const struct profile *profile;
	uint8_t *uses;   /* for each location */
	uint32_t *sites; /* likewise: the call that it returns from, or NO_ID */
	struct pair_map target_index;
};

static int64_t value_of(const struct profile *profile, const struct sample *sample)
{
	return profile->columns.count ? profile_values(profile, (size_t)(sample - profile->samples.items))[0] : 0;
}

static void find_uses(struct observer *w)
{
	double values = 0, samples = 0;
	vec_each (sample, &w->profile->samples) {
		if (value_of(w->profile, sample) <= 0)
			continue;
		values += (double)value_of(w->profile, sample);
		samples += (double)MAX(sample->count, 1);
		for (uint32_t i = 0; i < sample->depth; i++)
			w->uses[sample->frames[i]] |= i ? USED_AS_CALLER : USED_AS_LEAF;
	}
	w->o->value_per_sample = samples > 0 ? values / samples : 1;
}

/* A wrapper that ends in a tail call is on no stack, but a call to it is. */
static void decode_functions(struct observer *w)
{
	struct program_graph *program = w->o->program;
	const struct location *locations = w->profile->locations.items;
	size_t count = w->profile->locations.count;
	for (uint32_t i = 0; i < count; i++)
		if (w->uses[i])
			program_graph_add(program, locations[i].module, program_graph_part_at(program, i));
	program_graph_decode(program);
	for (uint32_t i = 0; i < count; i++) {
		struct code_place place =
			w->uses[i] ? program_graph_locate(program, i) : (struct code_place){NO_ID, NO_ID};
		w->o->places[i] = place;
		w->sites[i] = w->uses[i] & USED_AS_CALLER ? program_graph_call_at(program, place) : NO_ID;
		if (w->sites[i] == NO_ID)
			continue;
		struct flow_call call = program->functions.items[place.function].graph.calls.items[w->sites[i]];
		program_graph_add(program, locations[i].module, call.callee);
		if (call.is_tail)
			w->sites[i] = NO_ID;
	}
	program_graph_decode(program);
}

static void list_sites(struct observer *w)
{
	struct observations *o = w->o;
	vec_each (function, &o->program->functions) {
		uint32_t index = (uint32_t)o->functions.count;
		vec_push(&o->functions, (struct observed_function){
						.samples = xcalloc(function->graph.instructions.count, sizeof(double)),
						.first_site = (uint32_t)o->sites.count});
		vec_each (call, &function->graph.calls)
			vec_push(&o->sites,
				 (struct observed_site){
					 index, call,
					 .callee = program_graph_function(o->program, function->module, call->callee)});
	}
	vec_each (site, &o->sites) {
		if (site->callee == NO_ID)
			continue;
		o->functions.items[site->callee].is_called_directly = true;
		o->functions.items[site->callee].is_tail_called |= site->call->is_tail;
	}
	for (uint32_t i = 0; i < w->profile->locations.count; i++) {
		if (w->sites[i] == NO_ID)
			continue;
		w->sites[i] += o->functions.items[o->places[i].function].first_site;
		o->sites.items[w->sites[i]].is_seen = true;
	}
}

static void add_target(struct observer *w, uint32_t site, uint32_t function, double weight)
{
	uint32_t index = pair_map_get(&w->target_index, site, function);
	if (index == NO_ID) {
		index = (uint32_t)w->o->targets.count;
		pair_map_put(&w->target_index, site, function, index);
		vec_push(&w->o->targets, (struct observed_target){site, function, 0});
	}
	w->o->targets.items[index].weight += weight;
}

static bool is_in_stub(const struct observer *w, uint32_t location)
{
	const struct program_graph *program = w->o->program;
	uint32_t part = program_graph_part_at(program, location);
	return part != NO_ID &&
	       program->code[w->profile->locations.items[location].module].functions.parts.items[part].is_stub;
}

static bool is_known_by_name_only(const struct profile *profile, uint32_t location)
{
	return profile->locations.items[location].offset == NO_OFFSET && profile_module_of(profile, location);
}

static void observe_call(struct observer *w, uint32_t caller_location, uint32_t callee_location, double weight)
{
	uint32_t site = w->sites[caller_location], function = w->o->places[callee_location].function;
	const struct observed_site *from = site == NO_ID ? NULL : &w->o->sites.items[site];
	if (function == NO_ID) {
		if (from && from->call->callee == NO_ID && !is_in_stub(w, callee_location))
			add_target(w, site, NO_ID, weight);
		return;
	}
	w->o->functions.items[function].weight += weight;
	/* A recovered caller has no place if it makes the call more than once. */
	if (w->o->functions.items[function].is_called_directly && is_known_by_name_only(w->profile, caller_location))
		return;
	if (!from)
		w->o->functions.items[function].unexplained_weight += weight;
	else if (from->callee != function)
		add_target(w, site, function, weight);
}

/* A recursive function counts once, for its innermost call. */
static void observe_stack(struct observer *w, const struct sample *sample, double samples)
{
	uint32_t stack = (uint32_t)(sample - w->profile->samples.items) + 1;
	struct code_place leaf = w->o->places[sample->frames[0]];
	if (leaf.function != NO_ID)
		w->o->functions.items[leaf.function].samples[leaf.instruction] += samples;
	bool skips_caller = sample->labels && labels_say_caller_is_skipped(w->profile, sample->labels);
	for (uint32_t i = 0; i + 1 < sample->depth; i++) {
		uint32_t location = sample->frames[i], function = w->o->places[location].function;
		if (skips_caller) {
			const struct module *module = profile_module_of(w->profile, location);
			skips_caller = module && module->in_kernel;
			continue;
		}
		if (function != NO_ID && w->o->functions.items[function].last_stack == stack)
			continue;
		if (function != NO_ID)
			w->o->functions.items[function].last_stack = stack;
		observe_call(w, sample->frames[i + 1], location, i ? samples * WEIGHT_OF_CALLEES : samples);
	}
}

/* What the tail calls from a function lead to. */
struct tail_search {
	bool reaches_goal;
	uint32_t unknown_count, unknown_site; /* of the tail calls whose targets the code does not tell */
};

static struct tail_search follow_tail_calls(const struct observations *o, const u32_vec *tail_sites, uint32_t start,
					    uint32_t goal)
{
	enum { MAX_FOLLOWED = 16 };
	struct tail_search search = {0};
	uint32_t queue[MAX_FOLLOWED] = {start}, count = 1;
	for (uint32_t next = 0; next < count; next++) {
		vec_each (index, &tail_sites[queue[next]]) {
			const struct observed_site *site = &o->sites.items[*index];
			search.reaches_goal |= site->callee == goal;
			search.unknown_count += site->call->callee == NO_ID;
			search.unknown_site = site->call->callee == NO_ID ? *index : search.unknown_site;
			bool is_new = site->callee != NO_ID && count < MAX_FOLLOWED;
			for (uint32_t i = 0; i < count; i++)
				is_new &= queue[i] != site->callee;
			if (is_new)
				queue[count++] = site->callee;
		}
	}
	return search;
}

/* A direct call with another function under it went on through tail calls. */
static void explain_direct_call(struct observer *w, const u32_vec *tail_sites, size_t index)
{
	struct observed_target target = w->o->targets.items[index];
	uint32_t callee = w->o->sites.items[target.site].callee;
	struct tail_search search = {0};
	if (callee != NO_ID)
		search = follow_tail_calls(w->o, tail_sites, callee, target.function);
	w->o->targets.items[index].weight = 0;
	if (search.reaches_goal)
		return;
	if (search.unknown_count == 1)
		add_target(w, search.unknown_site, target.function, target.weight);
	else
		w->o->functions.items[target.function].unexplained_weight += target.weight;
}

/* So may an indirect one have, if another of its targets leads there. That one then gets the weight. */
static void explain_indirect_call(struct observations *o, const u32_vec *tail_sites, struct observed_target *first,
				  struct observed_target *end)
{
	enum { MAX_SEARCHES = 4096 };
	size_t searches = 0;
	for (struct observed_target *target = first; target < end; target++) {
		if (target->function == NO_ID || !o->functions.items[target->function].is_tail_called)
			continue;
		for (struct observed_target *other = first; other < end && target->weight > 0; other++) {
			if (++searches > MAX_SEARCHES)
				return;
			if (other == target || other->function == NO_ID || other->weight <= 0 ||
			    !follow_tail_calls(o, tail_sites, other->function, target->function).reaches_goal)
				continue;
			other->weight += target->weight * WEIGHT_OF_CALLEES;
			o->functions.items[other->function].weight += target->weight * WEIGHT_OF_CALLEES;
			target->weight = 0;
		}
	}
}

static int compare_targets(const void *a, const void *b)
{
	const struct observed_target *left = a, *right = b;
	return left->site != right->site ? COMPARE(left->site, right->site) : COMPARE(left->function, right->function);
}

static void explain_tail_calls(struct observer *w)
{
	enum { MAX_TAIL_SITES = 64 };
	struct observations *o = w->o;
	u32_vec *tail_sites = xcalloc(o->functions.count, sizeof *tail_sites);
	vec_each (site, &o->sites)
		if (site->call->is_tail && tail_sites[site->function].count < MAX_TAIL_SITES)
			vec_push(&tail_sites[site->function], (uint32_t)(site - o->sites.items));
	for (size_t i = 0, count = o->targets.count; i < count; i++)
		if (o->sites.items[o->targets.items[i].site].call->callee != NO_ID)
			explain_direct_call(w, tail_sites, i);
	vec_sort(&o->targets, compare_targets);
	for (size_t first = 0, end = 0; first < o->targets.count; first = end) {
		while (end < o->targets.count && o->targets.items[end].site == o->targets.items[first].site)
			end++;
		explain_indirect_call(o, tail_sites, o->targets.items + first, o->targets.items + end);
	}
	size_t kept = 0;
	vec_each (target, &o->targets) {
		o->sites.items[target->site].is_seen = true;
		if (target->weight > 0)
			o->targets.items[kept++] = *target;
	}
	o->targets.count = kept;
	for (size_t i = 0; i < o->functions.count; i++)
		vec_free(&tail_sites[i]);
	free(tail_sites);
}

void observations_gather(struct observations *o, struct program_graph *program)
{
	const struct profile *profile = program->profile;
	size_t count = profile->locations.count;
	*o = (struct observations){.program = program, .places = xcalloc(count, sizeof *o->places)};
	struct observer w = {o, profile, xcalloc(count, sizeof *w.uses), xcalloc(count, sizeof *w.sites), {0}};
	find_uses(&w);
	decode_functions(&w);
	list_sites(&w);
	vec_each (sample, &profile->samples)
		if (sample->depth && value_of(profile, sample) > 0)
			observe_stack(&w, sample, (double)value_of(profile, sample) / o->value_per_sample);
	explain_tail_calls(&w);
	free(w.uses);
	free(w.sites);
	pair_map_deinit(&w.target_index);
}

void observations_deinit(struct observations *o)
{
	vec_each (function, &o->functions)
		free(function->samples);
	vec_free(&o->functions);
	vec_free(&o->sites);
	vec_free(&o->targets);
	free(o->places);
}
