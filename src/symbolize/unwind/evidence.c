#include "symbolize/unwind/evidence.h"

#include "base/parallel.h"

uint32_t evidence_user_leaf(const struct evidence *e, const struct sample *sample)
{
	uint32_t leaf = 0;
	while (leaf < sample->depth && e->spots[sample->frames[leaf]].in_kernel)
		leaf++;
	return leaf;
}

/* Opens only the binaries that hold a leaf or the frame after one. */
static bool open_modules(struct evidence *e, const struct profile *profile, struct code_files *files)
{
	for (uint32_t i = 0; i < profile->locations.count; i++) {
		const struct module *module = profile_module_of(profile, i);
		e->spots[i].in_kernel = module && module->in_kernel;
		e->spots[i].module = profile->locations.items[i].module;
	}
	AUTO_FREE bool *is_needed = xcalloc(profile->modules.count + 1, sizeof *is_needed);
	vec_each (sample, &profile->samples) {
		uint32_t leaf = sample->is_walked ? evidence_user_leaf(e, sample) : sample->depth;
		for (uint32_t i = leaf; i < sample->depth && i < leaf + 2; i++) {
			struct spot *spot = &e->spots[sample->frames[i]];
			spot->leaf_samples += i == leaf ? sample->count : 0;
			if (i > leaf)
				vec_push(&e->first_steps, (uint64_t)sample->frames[leaf] << 32 | sample->frames[i]);
			is_needed[MIN(spot->module, profile->modules.count)] = true;
		}
	}
	bool found = false;
	vec_each (module, &profile->modules) {
		size_t index = (size_t)(module - profile->modules.items);
		const struct code_file *file = is_needed[index] ? code_files_open(files, profile, module) : NULL;
		if (file && (file->go || file->cfi)) {
			functions_init(&e->calls[index].functions, file);
			found = true;
		}
	}
	return found;
}

static void place_spots(struct evidence *e, const struct profile *profile)
{
	for (uint32_t i = 0; i < profile->locations.count; i++) {
		const struct location *location = &profile->locations.items[i];
		const struct functions *functions =
			location->module == NO_ID ? NULL : &e->calls[location->module].functions;
		const struct code_file *file = functions ? functions->file : NULL;
		struct spot *spot = &e->spots[i];
		struct function_range function;
		if (!file || !layout_address(&file->segments, location->offset, &spot->address) ||
		    !functions_find(functions, spot->address, &function))
			continue;
		spot->entry = function.entry;
		if (spot->leaf_samples) {
			spot->fault = (uint8_t)walk_fault_at(file, spot->address);
			vec_push(&e->leaves[location->module], (struct leaf_total){spot->address, spot->leaf_samples});
		}
	}
	for (leaf_totals *totals = e->leaves; totals < e->leaves + e->module_count; totals++) {
		vec_sort(totals, compare_leading_u64);
		for (size_t i = 1; i < totals->count; i++)
			totals->items[i].samples += totals->items[i - 1].samples;
	}
}

static void note_call(struct evidence *e, struct spot *site, uint64_t entry, uint64_t samples)
{
	for (uint32_t next = site->first_callee; next; next = e->callees.items[next - 1].next) {
		if (e->callees.items[next - 1].entry == entry) {
			e->callees.items[next - 1].samples += samples;
			return;
		}
	}
	if (site->callee_count == MAX_SEEN_CALLEES)
		return;
	vec_push(&e->callees, (struct seen_callee){entry, samples, site->first_callee});
	site->first_callee = (uint32_t)e->callees.count;
	site->callee_count++;
}

static void note_calls(struct evidence *e, const struct profile *profile)
{
	vec_each (sample, &profile->samples) {
		uint32_t first = evidence_user_leaf(e, sample);
		if (first < sample->depth && sample->is_walked &&
		    e->spots[sample->frames[first]].fault != WALK_IS_SOUND)
			first++;
		for (uint32_t i = first; i + 1 < sample->depth; i++) {
			uint64_t callee = e->spots[sample->frames[i]].entry;
			struct spot *site = &e->spots[sample->frames[i + 1]];
			if (callee && site->entry && site->module == e->spots[sample->frames[i]].module)
				note_call(e, site, callee, sample->count);
		}
	}
}

static void index_calls(struct evidence *e, const struct profile *profile)
{
	for (uint32_t i = 0; i < profile->locations.count; i++)
		if (e->spots[i].first_callee)
			pair_map_put(&e->site_by_address, profile->locations.items[i].module, e->spots[i].address, i);
}

/* Decodes the functions that recovery is sure to ask about. Touches nothing that note_calls changes. */
static void decode_ahead(void *context)
{
	struct evidence *e = context;
	vec_each (step, &e->first_steps) {
		const struct spot *grandparent = &e->spots[(uint32_t)*step];
		if (e->spots[*step >> 32].fault != WALK_SKIPS_CALLER || !grandparent->entry)
			continue;
		struct calls *calls = &e->calls[grandparent->module];
		const struct call_site *call = calls_site(calls, grandparent->entry, grandparent->address + 1);
		if (call)
			calls_body(calls, call->target);
	}
}

bool evidence_gather(struct evidence *e, const struct profile *profile, struct code_files *files)
{
	*e = (struct evidence){.calls = xcalloc(profile->modules.count, sizeof *e->calls),
			       .spots = xcalloc(profile->locations.count, sizeof *e->spots)};
	e->module_count = profile->modules.count;
	e->leaves = xcalloc(e->module_count, sizeof *e->leaves);
	vec_reserve(&e->callees, 1);
	if (!open_modules(e, profile, files)) {
		evidence_deinit(e);
		return false;
	}
	place_spots(e, profile);
	struct background decoder;
	background_start(&decoder, files->search.options->jobs, decode_ahead, e);
	note_calls(e, profile);
	index_calls(e, profile);
	background_wait(&decoder);
	return true;
}

void evidence_deinit(struct evidence *e)
{
	free(e->spots);
	vec_free(&e->first_steps);
	vec_free(&e->callees);
	for (size_t i = 0; i < e->module_count; i++) {
		vec_free(&e->leaves[i]);
		calls_deinit(&e->calls[i]);
	}
	free(e->calls);
	free(e->leaves);
	pair_map_deinit(&e->site_by_address);
}

uint64_t evidence_calls_seen(const struct evidence *e, uint32_t module, uint64_t return_address, uint64_t entry)
{
	uint32_t site = pair_map_get(&e->site_by_address, module, return_address - 1);
	for (uint32_t next = site == NO_ID ? 0 : e->spots[site].first_callee; next;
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
