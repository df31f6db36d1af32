#include "unwind/cgo_stacks.h"

#include "profile/samples.h"
#include "unwind/cgo_bridges.h"

struct cgo_extension {
	struct profile *profile;
	struct binaries *binaries;
	struct cgo_bridges *bridges; /* for each module; zeroed until a stack needs them */
	struct pair_map is_switch;   /* by location */
};

static const struct binary_code *file_of(struct cgo_extension *x, uint32_t location, uint64_t *address)
{
	const struct module *module = profile_module_of(x->profile, location);
	const struct binary_code *file =
		module && !module->in_kernel ? binaries_code(x->binaries, x->profile, module) : NULL;
	uint64_t offset = x->profile->locations.items[location].offset;
	return file && file->go && layout_address(&file->segments, offset, address) ? file : NULL;
}

static bool switches_to_c(struct cgo_extension *x, uint32_t location)
{
	uint32_t known = pair_map_get(&x->is_switch, 0, location);
	if (known != NO_ID)
		return known;
	uint64_t address;
	struct go_function function;
	const struct binary_code *file = file_of(x, location, &address);
	bool switches = file && go_table_function(file->go, address, &function) &&
			text_equal(function.name, "runtime.asmcgocall");
	pair_map_put(&x->is_switch, 0, location, switches);
	return switches;
}

static uint32_t location_at(struct cgo_extension *x, uint32_t module, uint64_t address)
{
	uint64_t offset = binary_code_offset(x->bridges[module].functions.file, address);
	return profile_add_location(x->profile, (struct location){.module = module, .offset = offset});
}

/* runtime.cgocall takes the place of runtime.asmcgocall, which Go's own profiles do not show either. */
static bool extend_stack(struct cgo_extension *x, struct sample *sample)
{
	if (sample->is_walked || sample->depth < 2 || !switches_to_c(x, sample->frames[sample->depth - 1]))
		return false;
	uint32_t last = sample->depth - 1, in_c = sample->frames[last - 1];
	uint32_t module = x->profile->locations.items[sample->frames[last]].module;
	uint64_t address;
	const struct binary_code *file =
		x->profile->locations.items[in_c].module == module ? file_of(x, in_c, &address) : NULL;
	if (!file)
		return false;
	if (!x->bridges[module].functions.file)
		cgo_bridges_init(&x->bridges[module], file);
	const struct cgo_bridge *bridge = cgo_bridges_find(&x->bridges[module], address);
	if (!bridge)
		return false;
	uint32_t go_half = location_at(x, module, bridge->in_go_half);
	*profile_lengthen_sample(x->profile, sample, last + 1) = go_half;
	sample->frames[last] = location_at(x, module, bridge->in_cgocall);
	return true;
}

void cgo_stacks_extend(struct profile *profile, struct binaries *binaries)
{
	AUTO_FREE struct cgo_bridges *bridges = xcalloc(profile->modules.count, sizeof *bridges);
	struct cgo_extension extension = {.profile = profile, .binaries = binaries, .bridges = bridges};
	bool has_changed = false;
	vec_each (sample, &profile->samples)
		has_changed |= extend_stack(&extension, sample);
	if (has_changed)
		profile_join_samples(profile);
	for (size_t i = 0; i < profile->modules.count; i++)
		cgo_bridges_deinit(&bridges[i]);
	pair_map_deinit(&extension.is_switch);
}
