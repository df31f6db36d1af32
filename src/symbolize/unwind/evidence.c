#include "symbolize/unwind/evidence.h"

uint32_t evidence_user_leaf(const struct evidence *e, const struct sample *sample)
{
	uint32_t leaf = 0;
	while (leaf < sample->depth && e->spots[sample->frames[leaf]].in_kernel)
		leaf++;
	return leaf;
}

/* Opens only the binaries that hold a leaf. */
static bool find_go_modules(struct evidence *e, const struct profile *profile, struct code_files *files)
{
	for (uint32_t i = 0; i < profile->locations.count; i++) {
		const struct module *module = profile_module_of(profile, i);
		e->spots[i].in_kernel = module && module->in_kernel;
	}
	vec_each (sample, &profile->samples) {
		uint32_t leaf = evidence_user_leaf(e, sample);
		if (sample->is_walked && leaf + 1 < sample->depth)
			e->spots[sample->frames[leaf]].leaf_samples += sample->count;
	}
	bool found = false;
	AUTO_FREE bool *was_opened = xcalloc(profile->modules.count, sizeof *was_opened);
	for (uint32_t i = 0; i < profile->locations.count; i++) {
		uint32_t module = profile->locations.items[i].module;
		if (!e->spots[i].leaf_samples || module == NO_ID || was_opened[module])
			continue;
		const struct code_file *file = code_files_open(files, profile, profile_module_of(profile, i));
		e->files[module] = file->go ? file : NULL;
		found |= file->go != NULL;
		was_opened[module] = true;
	}
	return found;
}

static void place_spots(struct evidence *e, const struct profile *profile)
{
	for (uint32_t i = 0; i < profile->locations.count; i++) {
		const struct location *location = &profile->locations.items[i];
		const struct code_file *file = location->module == NO_ID ? NULL : e->files[location->module];
		struct spot *spot = &e->spots[i];
		struct go_function function;
		if (!file || !layout_address(&file->segments, location->offset, &spot->address) ||
		    !go_table_function(file->go, spot->address, &function))
			continue;
		spot->entry = function.entry;
		if (spot->leaf_samples) {
			spot->fault = (uint8_t)go_walk_fault(file, &function, spot->address);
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
			if (callee && site->entry)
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

bool evidence_gather(struct evidence *e, const struct profile *profile, struct code_files *files)
{
	*e = (struct evidence){.files = xcalloc(profile->modules.count, sizeof(void *)),
			       .spots = xcalloc(profile->locations.count, sizeof *e->spots)};
	e->module_count = profile->modules.count;
	e->leaves = xcalloc(e->module_count, sizeof *e->leaves);
	vec_reserve(&e->callees, 1);
	if (!find_go_modules(e, profile, files)) {
		evidence_deinit(e);
		return false;
	}
	place_spots(e, profile);
	note_calls(e, profile);
	index_calls(e, profile);
	return true;
}

void evidence_deinit(struct evidence *e)
{
	free(e->files);
	free(e->spots);
	vec_free(&e->callees);
	for (size_t i = 0; i < e->module_count; i++)
		vec_free(&e->leaves[i]);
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
