#include "unwind/evidence.h"

#include "base/os/parallel.h"
#include "binaries/code_fetch.h"
#include "profile/samples.h"

struct placed_location {
	uint64_t address;
	uint32_t location;
};

typedef VEC(struct placed_location) placed_locations;

struct location_resolver {
	struct evidence *evidence;
	const struct profile *profile;
	_Atomic uint64_t *leaf_samples; /* for each location */
	atomic_bool *is_near_leaf;      /* likewise */
	placed_locations *by_address;   /* of the module at hand */
};

static void find_leaves(void *context, size_t first, size_t end, unsigned worker)
{
	const struct location_resolver *p = context;
	(void)worker;
	for (const struct sample *sample = p->profile->samples.items + first; first < end; first++, sample++) {
		profile_prefetch_frames(p->profile, sample);
		uint32_t leaf = sample->is_walked ? evidence_user_leaf(p->evidence, sample) : sample->depth;
		if (leaf < sample->depth)
			p->leaf_samples[sample->frames[leaf]] += sample->count;
		for (uint32_t i = leaf; i < MIN(leaf + 2, sample->depth); i++)
			flag_raise(&p->is_near_leaf[sample->frames[i]], true);
	}
}

/* Only the binaries that hold a leaf or the frame after one are needed. Returns a flag for each module, to be freed. */
static bool *find_needed_modules(struct location_resolver *p)
{
	const struct profile *profile = p->profile;
	for (uint32_t i = 0; i < profile->locations.count; i++) {
		const struct module *module = profile_module_of(profile, i);
		p->evidence->in_kernel[i] = module && module->in_kernel;
	}
	parallel_for_ranges(profile->jobs, profile->samples.count, find_leaves, p);
	bool *is_needed = xcalloc(profile->modules.count + 1, sizeof *is_needed);
	for (uint32_t i = 0; i < profile->locations.count; i++)
		is_needed[MIN(profile->locations.items[i].module, profile->modules.count)] |= p->is_near_leaf[i];
	return is_needed;
}

static enum walk_fault fault_in(const struct functions *functions, const struct function_range *function, uint64_t pc)
{
	if (functions->x86)
		return walk_fault_in_x86(functions->x86, pc);
	return function->is_go ? walk_fault_in_go(functions->file, &function->go, pc)
			       : walk_fault_by_cfi(functions->file, function->entry, pc);
}

static void find_functions(void *context, size_t first, size_t end, unsigned worker)
{
	const struct location_resolver *p = context;
	struct evidence *e = p->evidence;
	(void)worker;
	struct function_range function = {0};
	for (size_t i = first; i < end; i++) {
		uint32_t location = p->by_address->items[i].location;
		struct resolved_location *resolved = &e->locations[location];
		const struct functions *functions = &e->functions[resolved->module];
		/* Only Go's functions are sure to have no others inside them. */
		bool is_same = function.is_go && resolved->address < function.end;
		if (!is_same && !functions_find(functions, resolved->address, &function)) {
			function.is_go = false;
			if (p->leaf_samples[location] && binary_code_lacks_go_tables(functions->file))
				e->faults[location] = WALK_IS_UNKNOWN;
			continue;
		}
		resolved->entry = function.entry;
		if (p->leaf_samples[location])
			e->faults[location] = (uint8_t)fault_in(functions, &function, resolved->address);
	}
}

static void index_functions(const struct location_resolver *p, leaf_totals *totals)
{
	struct evidence *e = p->evidence;
	struct pair_map location_by_entry = {0};
	vec_each (placed, p->by_address) {
		const struct resolved_location *resolved = &e->locations[placed->location];
		if (!resolved->entry)
			continue;
		uint32_t first = pair_map_get(&location_by_entry, 0, resolved->entry);
		if (first == NO_ID)
			pair_map_put(&location_by_entry, 0, resolved->entry, first = placed->location);
		e->function_of[placed->location] = first;
		uint64_t samples = p->leaf_samples[placed->location];
		if (samples)
			vec_push(totals,
				 (struct leaf_total){resolved->address,
						     samples + (totals->count ? vec_last(totals)->samples : 0)});
	}
	pair_map_deinit(&location_by_entry);
}

/* In the order of addresses, which reads the binary's tables once from end to end. */
static void resolve_module(struct location_resolver *p, size_t module, const struct binary_code *file)
{
	struct evidence *e = p->evidence;
	functions_init(&e->functions[module], file);
	size_t kept = 0;
	vec_each (placed, p->by_address) {
		uint64_t *address = &e->locations[placed->location].address;
		if (layout_address(&file->segments, placed->address, address))
			p->by_address->items[kept++] = (struct placed_location){*address, placed->location};
	}
	p->by_address->count = kept;
	vec_sort_by_key(p->by_address);
	parallel_for_ranges(p->profile->jobs, kept, find_functions, p);
	index_functions(p, &e->leaves[module]);
	binary_code_release_pages(file);
}

/* Returns whether any binary is available. */
static bool resolve_locations(struct location_resolver *p, struct binaries *binaries, struct turn turn)
{
	struct evidence *e = p->evidence;
	const struct profile *profile = p->profile;
	AUTO_FREE bool *is_needed = find_needed_modules(p);
	for (size_t i = 0; i < profile->modules.count; i++)
		if (is_needed[i])
			code_await_turn(binaries, profile, &profile->modules.items[i], turn);
	code_fetch_needed(binaries, profile, is_needed);
	AUTO_FREE placed_locations *by_module = xcalloc(profile->modules.count, sizeof *by_module);
	for (uint32_t i = 0; i < profile->locations.count; i++) {
		const struct location *location = &profile->locations.items[i];
		e->locations[i].module = location->module;
		e->function_of[i] = NO_ID;
		if (location->module != NO_ID && is_needed[location->module])
			vec_push(&by_module[location->module], (struct placed_location){location->offset, i});
	}
	bool found = false;
	for (size_t i = 0; i < profile->modules.count; i++) {
		const struct binary_code *file =
			is_needed[i] ? binaries_code(binaries, profile, &profile->modules.items[i]) : NULL;
		p->by_address = &by_module[i];
		if (file && (file->has_go_code || file->cfi || file->x86.image)) {
			resolve_module(p, i, file);
			found = true;
		}
		vec_free(&by_module[i]);
	}
	return found;
}

bool evidence_gather(struct evidence *e, const struct profile *profile, struct binaries *binaries, struct turn turn)
{
	size_t count = profile->locations.count;
	*e = (struct evidence){.functions = xcalloc(profile->modules.count, sizeof *e->functions),
			       .locations = xcalloc(count, sizeof *e->locations),
			       .in_kernel = xcalloc(count, sizeof *e->in_kernel),
			       .faults = xcalloc(count, sizeof *e->faults),
			       .function_of = xcalloc(count, sizeof *e->function_of),
			       .leaves = xcalloc(profile->modules.count, sizeof *e->leaves),
			       .module_count = profile->modules.count,
			       .location_count = count};
	vec_reserve(&e->callees, 1);
	struct location_resolver resolver = {e, profile, xcalloc(count, sizeof *resolver.leaf_samples),
					     xcalloc(count, sizeof *resolver.is_near_leaf), NULL};
	bool found = resolve_locations(&resolver, binaries, turn);
	free((void *)resolver.leaf_samples);
	free((void *)resolver.is_near_leaf);
	if (!found)
		evidence_deinit(e);
	return found;
}

void evidence_deinit(struct evidence *e)
{
	free(e->locations);
	free(e->in_kernel);
	free(e->faults);
	free(e->function_of);
	vec_free(&e->faulty_stacks);
	vec_free(&e->callees);
	for (size_t i = 0; i < e->module_count; i++) {
		vec_free(&e->leaves[i]);
		functions_deinit(&e->functions[i]);
	}
	free(e->functions);
	free(e->leaves);
	pair_map_deinit(&e->site_by_address);
}

uint64_t evidence_calls_seen(const struct evidence *e, uint32_t module, uint64_t return_address, uint64_t entry)
{
	uint32_t site = pair_map_get(&e->site_by_address, module, return_address - 1);
	for (uint32_t next = site == NO_ID ? 0 : e->locations[site].first_callee; next;
	     next = e->callees.items[next - 1].next)
		if (e->callees.items[next - 1].entry == entry)
			return e->callees.items[next - 1].samples;
	return 0;
}

static uint64_t samples_up_to(const leaf_totals *totals, uint64_t address)
{
	size_t count = vec_count_up_to(totals, address);
	return count ? totals->items[count - 1].samples : 0;
}

uint64_t evidence_samples_near(const struct evidence *e, uint32_t module, uint64_t address, unsigned distance)
{
	return samples_up_to(&e->leaves[module], address + distance) -
	       samples_up_to(&e->leaves[module], address - distance - 1);
}
