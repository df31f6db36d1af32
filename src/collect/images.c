#include "collect/images.h"

static void copy_range(struct module *module, const struct module *other)
{
	module->range.bias = other->range.bias;
	module->range.first_offset = other->range.first_offset;
	module->range.end_offset = other->range.end_offset;
}

uint32_t images_add(struct images *images, const struct mapping_event *mapping)
{
	struct profile *profile = images->profile;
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
	uint32_t index = intern(&images->identities, identity, sizeof identity);
	if (index == images->list.count)
		vec_push(&images->list, (struct image){.code.module = module});

	struct image *image = &images->list.items[index];
	if (mapping->executable && mapping->size) {
		uint64_t size = MIN(mapping->size, UINT64_MAX - MAX(mapping->start, mapping->offset));
		module.range.bias = mapping->kind == MODULE_PE ? 0 : mapping->start - mapping->offset;
		module.range.first_offset = mapping->offset;
		module.range.end_offset = mapping->offset + size;
		if (image->has_code_range)
			module_widen_range(&image->code.module, &module);
		else
			copy_range(&image->code.module, &module);
		image->has_code_range = true;
	}
	return index;
}

void images_set_build_id(struct images *images, const char *path, const char *build_id)
{
	string_id id = profile_intern(images->profile, build_id);
	if (!path) {
		images->kernel_build_id = id;
		return;
	}
	/* Two builds under one path cannot be told apart, so neither id is vouched for. */
	string_id key = profile_intern(images->profile, path);
	uint32_t earlier = pair_map_get(&images->build_id_by_path, 0, key);
	pair_map_put(&images->build_id_by_path, 0, key, earlier == NO_ID || earlier == id ? id : 0);
}

uint32_t images_add_location(struct images *images, struct location location, uint64_t address)
{
	uint64_t offset = location.offset;
	if (location.module != NO_ID) {
		struct image *owner = &images->list.items[location.module];
		if (location.lines) {
			owner->code.module.outcome.has_functions = true;
			owner->code.module.outcome.symbols = "jit";
		}
		if (!owner->has_code_range) {
			owner->code.module.range.bias = address - offset;
			owner->code.module.range.first_offset = offset;
		}
		owner->is_used = owner->has_code_range = true;
		owner->code.module.range.first_offset = MIN(owner->code.module.range.first_offset, offset);
		owner->code.module.range.end_offset =
			MAX(owner->code.module.range.end_offset, offset + (offset < UINT64_MAX));
	}
	return (location.lines ? profile_add_location : profile_append_location)(images->profile, location);
}

static string_id listed_build_id(const struct images *images, const struct module *module)
{
	if (module->kind == MODULE_KERNEL)
		return images->kernel_build_id;
	uint32_t id = pair_map_get(&images->build_id_by_path, 0, module->path);
	return id == NO_ID || module->kind == MODULE_MEMORY ? 0 : id;
}

void images_describe_new(struct images *images)
{
	const struct recording_facts *facts = images->facts;
	for (; images->described < images->list.count; images->described++) {
		struct module *module = &images->list.items[images->described].code.module;
		if (!module->build_id)
			module->build_id = listed_build_id(images, module);
		module->code.machine = facts->machine;
		if (!module->host.is_generated)
			module->host.recorded_nanos = facts->end_wall_nanos;
		module->from_recording = true;
		if (module->kind == MODULE_VDSO || module->kind == MODULE_KERNEL ||
		    module->kind == MODULE_KERNEL_MODULE)
			module->kernel_release = profile_intern(images->profile, facts->kernel_release);
	}
}

void images_finish(struct images *images)
{
	struct profile *profile = images->profile;
	images->described = 0;
	images_describe_new(images);
	AUTO_FREE uint32_t *module_of = xcalloc(images->list.count, sizeof *module_of);
	for (size_t i = 0; i < images->list.count; i++)
		if (images->list.items[i].is_used)
			module_of[i] = profile_add_module(profile, &images->list.items[i].code.module);
	vec_each (location, &profile->locations)
		if (location->module != NO_ID)
			location->module = module_of[location->module];
	profile_drop_location_index(profile);
}

void images_deinit(struct images *images)
{
	vec_free(&images->list);
	intern_table_deinit(&images->identities);
	pair_map_deinit(&images->build_id_by_path);
}
