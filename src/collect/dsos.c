#include "collect/dsos.h"

static void copy_range(struct module *module, const struct module *other)
{
	module->range.bias = other->range.bias;
	module->range.first_offset = other->range.first_offset;
	module->range.end_offset = other->range.end_offset;
}

uint32_t dsos_add(struct dsos *dsos, const struct mapping_event *mapping)
{
	struct profile *profile = dsos->profile;
	struct module module = {
		.kind = mapping->kind,
		.in_kernel = mapping->in_kernel,
		.path = profile_intern(profile, mapping->path),
		.build_id = profile_intern(profile, mapping->build_id),
		.anchor = profile_intern(profile, mapping->anchor),
		.host.inode = mapping->inode,
		.host.generation = mapping->generation,
		.host.recorded_nanos = mapping->written_nanos,
		.host.is_generated = mapping->written_nanos != 0,
		.host.pid = mapping->in_kernel ? 0 : mapping->pid,
		.pe.pdb_name = profile_intern(profile, mapping->pdb_name),
		.pe.image_size = mapping->kind == MODULE_PE ? (uint32_t)mapping->size : 0,
		.pe.timestamp = mapping->timestamp,
		.pe.checksum = mapping->checksum,
	};
	const uint64_t identity[] = {module.kind,
				     module.in_kernel,
				     module.path,
				     module.build_id,
				     module.anchor,
				     module.host.inode,
				     module.host.generation,
				     module.pe.image_size,
				     module.pe.timestamp,
				     module.pe.checksum};
	uint32_t index = intern(&dsos->identities, identity, sizeof identity);
	if (index == dsos->list.count)
		vec_push(&dsos->list, (struct dso){.code.module = module});

	struct dso *dso = &dsos->list.items[index];
	if (mapping->executable && mapping->size) {
		uint64_t size = MIN(mapping->size, UINT64_MAX - MAX(mapping->start, mapping->offset));
		module.range.bias = mapping->kind == MODULE_PE ? 0 : mapping->start - mapping->offset;
		module.range.first_offset = mapping->offset;
		module.range.end_offset = mapping->offset + size;
		if (dso->has_code_range)
			module_widen_range(&dso->code.module, &module);
		else
			copy_range(&dso->code.module, &module);
		dso->has_code_range = true;
	}
	return index;
}

void dsos_set_build_id(struct dsos *dsos, const char *path, const char *build_id)
{
	string_id id = profile_intern(dsos->profile, build_id);
	if (!path) {
		dsos->kernel_build_id = id;
		return;
	}
	/* Two builds under one path cannot be told apart, so neither id is vouched for. */
	string_id key = profile_intern(dsos->profile, path);
	uint32_t earlier = pair_map_get(&dsos->build_id_by_path, 0, key);
	pair_map_put(&dsos->build_id_by_path, 0, key, earlier == NO_ID || earlier == id ? id : 0);
}

/* Marks the DSO as used, and widens its range to take in the location. */
static void cover_location(struct dso *dso, uint64_t offset, uint64_t address, bool is_named)
{
	struct module *module = &dso->code.module;
	if (is_named) {
		module->outcome.has_functions = true;
		module->outcome.symbols = "jit";
	}
	if (!dso->has_code_range) {
		module->range.bias = address - offset;
		module->range.first_offset = offset;
	}
	dso->is_used = dso->has_code_range = true;
	module->range.first_offset = MIN(module->range.first_offset, offset);
	module->range.end_offset = MAX(module->range.end_offset, add_saturating(offset, 1));
}

static string_id listed_build_id(const struct dsos *dsos, const struct module *module)
{
	if (module->kind == MODULE_KERNEL)
		return dsos->kernel_build_id;
	uint32_t id = pair_map_get(&dsos->build_id_by_path, 0, module->path);
	return id == NO_ID || module->kind == MODULE_MEMORY ? 0 : id;
}

static void announce(const struct dsos *dsos, const struct module *module)
{
	string_id id = module->build_id ? module->build_id : listed_build_id(dsos, module);
	if (id && dsos->unwinder && dsos->unwinder->expect &&
	    (module->kind == MODULE_FILE || module->kind == MODULE_KERNEL))
		dsos->unwinder->expect(dsos->unwinder, profile_text(dsos->profile, id), module->kind == MODULE_KERNEL);
}

uint32_t dsos_add_location(struct dsos *dsos, struct dso_offset where, uint64_t address)
{
	if (where.dso != NO_ID && !dsos->list.items[where.dso].is_used)
		announce(dsos, &dsos->list.items[where.dso].code.module);
	if (where.dso != NO_ID)
		cover_location(&dsos->list.items[where.dso], where.offset, address, where.symbol != 0);
	vec_push(&dsos->dso_of_location, where.dso);
	return profile_append_location(
		dsos->profile, (struct location){.offset = where.offset, .module = NO_ID, .lines = where.symbol});
}

void dsos_describe_new(struct dsos *dsos)
{
	const struct recording_facts *facts = dsos->facts;
	for (; dsos->described < dsos->list.count; dsos->described++) {
		struct module *module = &dsos->list.items[dsos->described].code.module;
		if (!module->build_id)
			module->build_id = listed_build_id(dsos, module);
		module->code.machine = facts->machine;
		if (!module->host.is_generated)
			module->host.recorded_nanos = facts->end_wall_nanos;
		module->host.has_mmap_ids = facts->has_mmap_ids;
		module->from_recording = true;
		if (module->kind == MODULE_VDSO || module->kind == MODULE_KERNEL ||
		    module->kind == MODULE_KERNEL_MODULE)
			module->kernel_release = profile_intern(dsos->profile, facts->kernel_release);
	}
}

void dsos_name_locations(struct dsos *dsos, const struct location_namer *namer)
{
	struct profile *profile = dsos->profile;
	for (uint32_t i = 0; i < dsos->dso_of_location.count; i++) {
		const struct location *location = &profile->locations.items[i];
		if (dsos->dso_of_location.items[i] == NO_ID || location->lines)
			continue;
		struct module *module = &dsos->list.items[dsos->dso_of_location.items[i]].code.module;
		const char *name =
			namer->find(namer->context, profile_text(profile, module->path), module, location->offset);
		if (!name)
			continue;
		AUTO_FREE char *demangled = namer->demangle ? namer->demangle(name) : NULL;
		struct function function = {.system_name = profile_intern(profile, name)};
		function.name = profile_intern(profile, demangled ? demangled : name);
		profile_set_lines(profile, i, &(struct line){.function = profile_add_function(profile, function)}, 1);
		module->outcome.has_functions = true;
		module->outcome.symbols = "recording";
	}
}

void dsos_finish(struct dsos *dsos)
{
	struct profile *profile = dsos->profile;
	dsos->described = 0;
	dsos_describe_new(dsos);
	AUTO_FREE uint32_t *module_of = xcalloc(dsos->list.count, sizeof *module_of);
	for (size_t i = 0; i < dsos->list.count; i++)
		if (dsos->list.items[i].is_used)
			module_of[i] = profile_add_module(profile, &dsos->list.items[i].code.module);
	for (size_t i = 0; i < dsos->dso_of_location.count; i++) {
		uint32_t dso = dsos->dso_of_location.items[i];
		if (dso != NO_ID)
			profile->locations.items[i].module = module_of[dso];
	}
	vec_free(&dsos->dso_of_location);
}

void dsos_deinit(struct dsos *dsos)
{
	vec_free(&dsos->list);
	vec_free(&dsos->dso_of_location);
	intern_table_deinit(&dsos->identities);
	pair_map_deinit(&dsos->build_id_by_path);
}
