#include "profile/module_comment.h"

#include "base/json.h"
#include "base/machine.h"
#include "base/text.h"

static const char prefix[] = "#topprof.module.v1 ";

static const char *const kind_names[] = {
	[MODULE_FILE] = "file",     [MODULE_VDSO] = "vdso",
	[MODULE_KERNEL] = "kernel", [MODULE_KERNEL_MODULE] = "kernel-module",
	[MODULE_MEMORY] = "memory",
};

static void add_known_text(cJSON *object, const char *key, const char *text)
{
	if (text && *text)
		json_add_text(object, key, text);
}

char *module_comment_format(const struct profile *profile, const struct module *module)
{
	cJSON *object = require_memory(cJSON_CreateObject());
	json_add_text(object, "path", profile_text(profile, module->path));
	json_add_text(object, "build_id", profile_text(profile, module->build_id));
	json_add_text(object, "kind", kind_names[module->kind]);
	cJSON_AddBoolToObject(object, "kernel", module->in_kernel);
	if (module->is_program)
		cJSON_AddTrueToObject(object, "program");
	add_known_text(object, "arch", machine_name(module->machine));
	add_known_text(object, "anchor", profile_text(profile, module->anchor));
	add_known_text(object, "kernel_release", profile_text(profile, module->kernel_release));
	cJSON *segments = module->segment_count ? cJSON_AddArrayToObject(object, "segments") : NULL;
	for (uint32_t i = 0; i < module->segment_count; i++) {
		cJSON *segment = json_append_object(segments);
		json_add_hex(segment, "offset", module->segments[i].offset);
		json_add_hex(segment, "size", module->segments[i].size);
		json_add_hex(segment, "address", module->segments[i].address);
	}
	AUTO_FREE char *json = require_memory(cJSON_PrintUnformatted(object));
	cJSON_Delete(object);
	return text_format("%s%s", prefix, json);
}
