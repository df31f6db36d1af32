#include "profile/module_comment.h"

#include "base/json.h"
#include "base/machine.h"
#include "base/text.h"

static const char prefix[] = "#topprof.module.v1 ";

static const char *const kind_names[] = {
	[MODULE_FILE] = "file",     [MODULE_VDSO] = "vdso",
	[MODULE_KERNEL] = "kernel", [MODULE_KERNEL_MODULE] = "kernel-module",
	[MODULE_MEMORY] = "memory", [MODULE_PE] = "pe",
};

static void add_known_text(cJSON *object, const char *key, const char *text)
{
	if (text && *text)
		json_add_text(object, key, text);
}

static void add_host_hints(cJSON *object, const struct profile *profile, const struct host_hints *host)
{
	if (host->inode) {
		json_add_hex(object, "inode", host->inode);
		json_add_hex(object, "generation", host->generation);
		json_add_hex(object, "recorded_nanos", (uint64_t)host->recorded_nanos);
	}
	if (host->is_generated)
		json_add_bool(object, "generated", true);
	if (host->has_mmap_ids)
		json_add_bool(object, "buildid_mmap", true);
	if (host->checksum)
		json_add_hex(object, "file_crc32", host->checksum);
	add_known_text(object, "refusal", profile_text(profile, host->refusal));
}

static struct host_hints parse_host_hints(struct profile *profile, const cJSON *object)
{
	return (struct host_hints){
		.inode = json_get_hex(object, "inode"),
		.generation = json_get_hex(object, "generation"),
		.recorded_nanos = (int64_t)json_get_hex(object, "recorded_nanos"),
		.is_generated = cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(object, "generated")),
		.has_mmap_ids = cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(object, "buildid_mmap")),
		.checksum = (uint32_t)json_get_hex(object, "file_crc32"),
		.refusal = profile_intern(profile, json_get_text(object, "refusal")),
	};
}

char *module_comment_format(const struct profile *profile, const struct module *module)
{
	cJSON *object = json_create_object();
	json_add_text(object, "path", profile_text(profile, module->path));
	json_add_text(object, "build_id", profile_text(profile, module->build_id));
	json_add_text(object, "kind", kind_names[module->kind]);
	json_add_bool(object, "kernel", module->in_kernel);
	if (module->is_program)
		json_add_bool(object, "program", true);
	add_known_text(object, "arch", machine_name(module->code.machine));
	if (module->code.gcc_version)
		json_add_count(object, "gcc_version", module->code.gcc_version);
	add_known_text(object, "go_main_package", profile_text(profile, module->go_main_package));
	if (module->has_pseudo_probes)
		json_add_bool(object, "pseudo_probes", true);
	add_known_text(object, "anchor", profile_text(profile, module->anchor));
	add_known_text(object, "kernel_release", profile_text(profile, module->kernel_release));
	add_known_text(object, "pdb", profile_text(profile, module->pe.pdb_name));
	if (module->kind == MODULE_PE) {
		json_add_hex(object, "image_size", module->pe.image_size);
		json_add_hex(object, "timestamp", module->pe.timestamp);
		json_add_hex(object, "checksum", module->pe.checksum);
	}
	if (module->kind == MODULE_FILE && !module->build_id)
		add_host_hints(object, profile, &module->host);
	cJSON *segments = module->code.segment_count ? json_add_array(object, "segments") : NULL;
	for (uint32_t i = 0; i < module->code.segment_count; i++) {
		cJSON *segment = json_append_object(segments);
		json_add_hex(segment, "offset", module->code.segments[i].offset);
		json_add_hex(segment, "size", module->code.segments[i].size);
		json_add_hex(segment, "address", module->code.segments[i].address);
	}
	AUTO_FREE char *json = require_memory(cJSON_PrintUnformatted(object));
	cJSON_Delete(object);
	return text_format("%s%s", prefix, json);
}

/* pprof changes a Mapping's path when it finds the binary elsewhere, so a build id is enough. */
static uint64_t identity_of(string_id path, string_id build_id)
{
	return build_id ? (uint64_t)build_id << 32 : path;
}

static uint8_t parse_gcc_version(const cJSON *object)
{
	const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, "gcc_version");
	double version = cJSON_IsNumber(item) ? cJSON_GetNumberValue(item) : 0;
	return version >= 1 && version <= UINT8_MAX ? (uint8_t)version : 0;
}

static bool parse_module(struct profile *profile, const cJSON *object, struct module *module)
{
	*module = (struct module){
		.from_recording = true,
		.path = profile_intern(profile, json_get_text(object, "path")),
		.build_id = profile_intern(profile, json_get_text(object, "build_id")),
		.in_kernel = cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(object, "kernel")),
		.is_program = cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(object, "program")),
		.code.machine = machine_from_name(json_get_text(object, "arch")),
		.code.gcc_version = parse_gcc_version(object),
		.go_main_package = profile_intern(profile, json_get_text(object, "go_main_package")),
		.has_pseudo_probes = cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(object, "pseudo_probes")),
		.host = parse_host_hints(profile, object),
		.anchor = profile_intern(profile, json_get_text(object, "anchor")),
		.kernel_release = profile_intern(profile, json_get_text(object, "kernel_release")),
		.pe.pdb_name = profile_intern(profile, json_get_text(object, "pdb")),
		.pe.image_size = (uint32_t)json_get_hex(object, "image_size"),
		.pe.timestamp = (uint32_t)json_get_hex(object, "timestamp"),
		.pe.checksum = (uint32_t)json_get_hex(object, "checksum"),
	};
	const cJSON *segments = cJSON_GetObjectItemCaseSensitive(object, "segments");
	for (const cJSON *item = segments ? segments->child : NULL; item && module->code.segment_count < MAX_SEGMENTS;
	     item = item->next)
		module->code.segments[module->code.segment_count++] = (struct segment){
			json_get_hex(item, "offset"), json_get_hex(item, "size"), json_get_hex(item, "address")};
	while (module->kind < ARRAY_SIZE(kind_names) &&
	       !text_equal(kind_names[module->kind], json_get_text(object, "kind")))
		module->kind++;
	return module->kind < ARRAY_SIZE(kind_names);
}

/* The second key of `by_turn`: how many comments a path has, how many were taken, and then each of them. */
enum { STATED, TAKEN, FIRST_TURN };

static uint32_t count_of(const struct pair_map *by_turn, uint64_t what, string_id path)
{
	uint32_t count = pair_map_get(by_turn, path, what);
	return count == NO_ID ? 0 : count;
}

/* Files that took turns at one path have a Mapping and a comment each, in the same order. */
static uint32_t take_turn(struct module_comments *comments, string_id path)
{
	uint32_t taken = count_of(&comments->by_turn, TAKEN, path);
	pair_map_put(&comments->by_turn, path, TAKEN, taken + 1);
	return pair_map_get(&comments->by_turn, path, FIRST_TURN + (uint64_t)taken);
}

bool module_comments_add(struct module_comments *comments, struct profile *profile, string_id comment)
{
	const char *text = profile_text(profile, comment);
	cJSON *object = text_starts_with(text, prefix) ? json_parse(text + strlen(prefix)) : NULL;
	struct module module;
	bool ok = object && parse_module(profile, object, &module);
	cJSON_Delete(object);
	if (!ok)
		return false;
	uint32_t earlier = pair_map_get(&comments->by_identity, 0, identity_of(module.path, module.build_id));
	if (earlier == NO_ID || module.code.segment_count >= comments->modules.items[earlier].code.segment_count)
		pair_map_put(&comments->by_identity, 0, identity_of(module.path, module.build_id),
			     comments->modules.count);
	if (!module.build_id && module.kind == MODULE_FILE) {
		uint32_t count = count_of(&comments->by_turn, STATED, module.path);
		pair_map_put(&comments->by_turn, module.path, FIRST_TURN + (uint64_t)count,
			     (uint32_t)comments->modules.count);
		pair_map_put(&comments->by_turn, module.path, STATED, count + 1);
	}
	vec_push(&comments->modules, module);
	return true;
}

bool module_comments_find(struct module_comments *comments, string_id path, string_id build_id, struct module *module)
{
	uint32_t index = build_id ? NO_ID : take_turn(comments, path);
	if (index == NO_ID)
		index = pair_map_get(&comments->by_identity, 0, identity_of(path, build_id));
	if (index == NO_ID)
		return false;
	*module = comments->modules.items[index];
	module->path = path;
	return true;
}

static bool are_other_files(const struct host_hints *ours, const struct host_hints *theirs)
{
	if (ours->checksum && theirs->checksum)
		return ours->checksum != theirs->checksum;
	return theirs->inode && (theirs->inode != ours->inode || theirs->generation != ours->generation);
}

/* Whether a comment that no mapping took describes another file at the module's path. */
static bool has_rival(const struct module_comments *comments, const struct module *module)
{
	enum { MAX_COMPARED = 4096 };
	uint32_t taken = module->build_id ? 0 : count_of(&comments->by_turn, TAKEN, module->path);
	for (uint64_t turn = taken; taken && turn - taken < MAX_COMPARED; turn++) {
		uint32_t left = pair_map_get(&comments->by_turn, module->path, FIRST_TURN + turn);
		if (left == NO_ID)
			break;
		if (are_other_files(&module->host, &comments->modules.items[left].host))
			return true;
	}
	return false;
}

void module_comments_finish(const struct module_comments *comments, struct profile *profile)
{
	vec_each (module, &profile->modules) {
		if (!has_rival(comments, module))
			continue;
		AUTO_FREE char *refusal = text_format("%s stands for several files that another tool merged",
						      profile_text(profile, module->path));
		module->host = (struct host_hints){.refusal = profile_intern(profile, refusal)};
	}
}

void module_comments_deinit(struct module_comments *comments)
{
	pair_map_deinit(&comments->by_turn);
	vec_free(&comments->modules);
	pair_map_deinit(&comments->by_identity);
}
