#include "profile/profile.h"

#include "base/os/file.h"

struct profile *profile_create(void)
{
	struct profile *profile = xcalloc(1, sizeof *profile);
	profile->jobs = 1;
	intern(&profile->strings, "", 0);
	intern(&profile->line_runs, "", 0);
	intern(&profile->label_sets, "", 0);
	vec_reserve(&profile->values, 1);
	return profile;
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	intern_table_deinit(&profile->strings);
	intern_table_deinit(&profile->line_runs);
	intern_table_deinit(&profile->label_sets);
	vec_free(&profile->modules);
	vec_free(&profile->functions);
	vec_free(&profile->locations);
	vec_free(&profile->columns);
	vec_free(&profile->samples);
	vec_free(&profile->values);
	vec_each (attachment, &profile->attachments) {
		free(attachment->name);
		free(attachment->file_name);
		vec_free(&attachment->bytes);
	}
	vec_free(&profile->attachments);
	branch_counts_deinit(&profile->branch_counts);
	vec_free(&profile->comments);
	hash_index_deinit(&profile->module_index);
	hash_index_deinit(&profile->function_index);
	hash_index_deinit(&profile->location_index);
	hash_index_deinit(&profile->sample_index);
	pair_map_deinit(&profile->known_comments);
	arena_deinit(&profile->frame_storage);
	arena_deinit(&profile->origin_storage);
	free(profile);
}

string_id profile_intern(struct profile *profile, const char *text)
{
	return text ? intern_text(&profile->strings, text) : 0;
}

void profile_add_comment(struct profile *profile, string_id comment)
{
	while (profile->indexed_comments < profile->comments.count)
		pair_map_put(&profile->known_comments, 0, profile->comments.items[profile->indexed_comments++], 0);
	if (pair_map_get(&profile->known_comments, 0, comment) == NO_ID)
		vec_push(&profile->comments, comment);
}

static uint64_t function_hash(const struct function *function)
{
	return hash_pair((uint64_t)function->name << 32 | function->system_name,
			 (uint64_t)function->start_line << 32 ^ function->filename);
}

uint32_t profile_add_function(struct profile *profile, struct function function)
{
	struct hash_probe probe = hash_index_probe(&profile->function_index, function_hash(&function));
	for (uint32_t id; (id = hash_probe_next(&probe)) != NO_ID;) {
		const struct function *known = &profile->functions.items[id];
		if (known->name == function.name && known->system_name == function.system_name &&
		    known->filename == function.filename && known->start_line == function.start_line &&
		    known->is_go_wrapper == function.is_go_wrapper)
			return id;
	}
	hash_probe_insert(&probe, profile->functions.count);
	vec_push(&profile->functions, function);
	return (uint32_t)profile->functions.count - 1;
}

void profile_add_functions(struct profile *profile, const struct function *functions, size_t count, uint32_t *ids)
{
	for (size_t batch; count; count -= batch, functions += batch, ids += batch) {
		uint64_t hashes[PREFETCH_BATCH];
		batch = MIN(count, PREFETCH_BATCH);
		for (size_t i = 0; i < batch; i++)
			hashes[i] = function_hash(&functions[i]);
		hash_index_prefetch(&profile->function_index, hashes, batch, profile->functions.items,
				    sizeof *functions, ids);
		for (size_t i = 0; i < batch; i++)
			ids[i] = profile_add_function(profile, functions[i]);
	}
}

uint32_t profile_add_lines(struct profile *profile, const struct line *lines, size_t count)
{
	return intern(&profile->line_runs, lines, count * sizeof *lines);
}

void profile_set_lines(struct profile *profile, uint32_t location, const struct line *lines, size_t count)
{
	profile->locations.items[location].lines = profile_add_lines(profile, lines, count);
}

static uint64_t location_hash(const struct location *location)
{
	return hash_pair((uint64_t)location->module << 32 | location->lines, location->offset);
}

void profile_drop_location_index(struct profile *profile)
{
	hash_index_deinit(&profile->location_index);
}

static struct hash_probe probe_location(struct profile *profile, const struct location *location)
{
	struct hash_index *index = &profile->location_index;
	hash_index_reserve(index, profile->locations.count);
	while (index->count < profile->locations.count) {
		uint64_t hashes[PREFETCH_BATCH];
		size_t count = MIN(profile->locations.count - index->count, PREFETCH_BATCH);
		for (size_t i = 0; i < count; i++) {
			hashes[i] = location_hash(&profile->locations.items[index->count + i]);
			__builtin_prefetch(&index->slots[hashes[i] & (index->capacity - 1)]);
		}
		for (size_t i = 0; i < count; i++) {
			struct hash_probe probe = hash_index_probe(index, hashes[i]);
			while (hash_probe_next(&probe) != NO_ID)
				continue;
			hash_probe_insert(&probe, index->count);
		}
	}
	return hash_index_probe(index, location_hash(location));
}

uint32_t profile_append_location(struct profile *profile, struct location location)
{
	vec_push(&profile->locations, location);
	return (uint32_t)profile->locations.count - 1;
}

uint32_t profile_add_location(struct profile *profile, struct location location)
{
	struct hash_probe probe = probe_location(profile, &location);
	for (uint32_t id; (id = hash_probe_next(&probe)) != NO_ID;) {
		const struct location *known = &profile->locations.items[id];
		if (known->offset == location.offset && known->module == location.module &&
		    known->lines == location.lines && known->is_folded == location.is_folded)
			return id;
	}
	hash_probe_insert(&probe, profile->locations.count);
	return profile_append_location(profile, location);
}

void profile_add_locations(struct profile *profile, const struct location *locations, size_t count, uint32_t *ids)
{
	for (size_t batch; count; count -= batch, locations += batch, ids += batch) {
		uint64_t hashes[PREFETCH_BATCH];
		batch = MIN(count, PREFETCH_BATCH);
		for (size_t i = 0; i < batch; i++)
			hashes[i] = location_hash(&locations[i]);
		hash_index_prefetch(&profile->location_index, hashes, batch, profile->locations.items,
				    sizeof *locations, ids);
		for (size_t i = 0; i < batch; i++)
			ids[i] = profile_add_location(profile, locations[i]);
	}
}

uint32_t profile_add_named_location(struct profile *profile, const char *name)
{
	string_id text = profile_intern(profile, name);
	struct line line = {.function = profile_add_function(profile, (struct function){.name = text})};
	return profile_add_location(profile,
				    (struct location){.module = NO_ID, .lines = profile_add_lines(profile, &line, 1)});
}

static int compare_labels(const void *a, const void *b, void *profile)
{
	const struct label *left = a, *right = b;
	int order = strcmp(profile_text(profile, left->key), profile_text(profile, right->key));
	return order ? order : COMPARE(left->reserved, right->reserved);
}

uint32_t profile_add_labels(struct profile *profile, struct label *labels, size_t count)
{
	if (count > 1) {
		for (size_t i = 0; i < count; i++)
			labels[i].reserved = (uint32_t)i;
		sort_items_with(labels, count, sizeof *labels, compare_labels, profile);
		for (size_t i = 0; i < count; i++)
			labels[i].reserved = 0;
	}
	return intern(&profile->label_sets, labels, count * sizeof *labels);
}

static const char *identifying_name(const struct profile *profile, const struct module *module)
{
	const char *path = profile_text(profile, module->path);
	return module->build_id ? path_base_name(path) : path;
}

/* Without a build id, everything else that is known of the file has to agree. */
static bool same_without_build_id(const struct module *a, const struct module *b)
{
	return a->pe.image_size == b->pe.image_size && a->pe.timestamp == b->pe.timestamp &&
	       a->pe.checksum == b->pe.checksum && a->host.inode == b->host.inode &&
	       a->host.generation == b->host.generation && a->kernel_release == b->kernel_release &&
	       a->memory_start == b->memory_start && a->host.checksum == b->host.checksum;
}

static bool same_module(const struct profile *profile, const struct module *a, const struct module *b)
{
	if (a->kind != b->kind || a->in_kernel != b->in_kernel || a->build_id != b->build_id || a->anchor != b->anchor)
		return false;
	if (!text_equal(identifying_name(profile, a), identifying_name(profile, b)))
		return false;
	return a->build_id || same_without_build_id(a, b);
}

void module_widen_range(struct module *module, const struct module *other)
{
	/* Signed, since a mapping may start below its own file offset. */
	if ((int64_t)other->range.bias < (int64_t)module->range.bias)
		module->range.bias = other->range.bias;
	module->range.first_offset = MIN(module->range.first_offset, other->range.first_offset);
	module->range.end_offset = MAX(module->range.end_offset, other->range.end_offset);
	module->range.is_stated |= other->range.is_stated;
}

static string_id later_text(const struct profile *profile, string_id a, string_id b)
{
	return strcmp(profile_text(profile, b), profile_text(profile, a)) > 0 ? b : a;
}

/* Each field is chosen by a rule that ignores which module came first, so that the order of inputs does not matter. */
static void widen_module(const struct profile *profile, struct module *known, const struct module *other)
{
	if (other->path != known->path) {
		bool earlier = strcmp(profile_text(profile, other->path), profile_text(profile, known->path)) < 0;
		known->host.other_path = earlier ? known->path : other->path;
		known->path = earlier ? other->path : known->path;
	} else if (!known->host.other_path) {
		known->host.other_path = other->host.other_path;
	}
	known->is_program |= other->is_program;
	known->from_recording |= other->from_recording;
	module_widen_range(known, other);
	known->outcome.has_functions &= other->outcome.has_functions;
	known->outcome.has_filenames &= other->outcome.has_filenames;
	known->outcome.has_line_numbers &= other->outcome.has_line_numbers;
	known->outcome.has_inline_frames &= other->outcome.has_inline_frames;
	known->range.stated_offset_excess = MIN(known->range.stated_offset_excess, other->range.stated_offset_excess);
	if (other->outcome.match > known->outcome.match) {
		known->outcome.match = other->outcome.match;
		known->outcome.problem = other->outcome.problem;
	}
	if (!known->outcome.symbols) {
		known->outcome.symbols = other->outcome.symbols;
		known->outcome.symbol_file = other->outcome.symbol_file;
	}
	known->has_pseudo_probes |= other->has_pseudo_probes;
	known->lacked_code |= other->lacked_code;
	known->go_main_package = later_text(profile, known->go_main_package, other->go_main_package);
	known->outcome.file_id = MAX(known->outcome.file_id, other->outcome.file_id);
	known->host.refusal = later_text(profile, known->host.refusal, other->host.refusal);
	known->host.has_mmap_ids |= other->host.has_mmap_ids;
	known->host.checksum = MAX(known->host.checksum, other->host.checksum);
	known->host.is_generated |= other->host.is_generated;
	known->host.recorded_nanos = MIN(known->host.recorded_nanos, other->host.recorded_nanos);
	known->pe.image_size = MAX(known->pe.image_size, other->pe.image_size);
	known->pe.timestamp = MAX(known->pe.timestamp, other->pe.timestamp);
	known->pe.checksum = MAX(known->pe.checksum, other->pe.checksum);
	known->pe.pdb_name = later_text(profile, known->pe.pdb_name, other->pe.pdb_name);
	known->code.machine = MAX(known->code.machine, other->code.machine);
	known->code.gcc_version = MAX(known->code.gcc_version, other->code.gcc_version);
	known->kernel_release = later_text(profile, known->kernel_release, other->kernel_release);
	if (other->code.segment_count > known->code.segment_count) {
		memcpy(known->code.segments, other->code.segments, sizeof known->code.segments);
		known->code.segment_count = other->code.segment_count;
	}
}

uint32_t profile_add_module(struct profile *profile, const struct module *module)
{
	const char *name = identifying_name(profile, module);
	uint64_t seed = module->build_id ? module->build_id : module->host.inode ^ module->memory_start;
	uint64_t hash = hash_bytes(name, strlen(name), seed);
	struct hash_probe probe = hash_index_probe(&profile->module_index, hash);
	for (uint32_t id; (id = hash_probe_next(&probe)) != NO_ID;) {
		if (same_module(profile, &profile->modules.items[id], module)) {
			widen_module(profile, &profile->modules.items[id], module);
			return id;
		}
	}
	hash_probe_insert(&probe, profile->modules.count);
	vec_push(&profile->modules, *module);
	return (uint32_t)profile->modules.count - 1;
}
