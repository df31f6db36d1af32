#include "pgo/program.h"

#include "base/build_id.h"
#include "base/os/file.h"
#include "profile/main_module.h"

static bool has_build_id(const struct profile *profile, const struct module *module, const char *build_id)
{
	enum build_id_kind kind = module->kind == MODULE_PE ? BUILD_ID_PDB : BUILD_ID_ELF;
	return build_id_matches(kind, profile_text(profile, module->build_id), build_id);
}

/* If no module has the build id, changes nothing and returns false. */
static bool narrow_to_build_id(const struct profile *profile, const char *build_id, bool *is_chosen)
{
	AUTO_FREE bool *matches = xcalloc(profile->modules.count, sizeof *matches);
	bool found = false;
	for (size_t i = 0; i < profile->modules.count; i++) {
		matches[i] = has_build_id(profile, &profile->modules.items[i], build_id);
		found |= matches[i];
	}
	for (size_t i = 0; found && i < profile->modules.count; i++)
		is_chosen[i] &= matches[i];
	return found;
}

static void narrow_to_file_name(const struct profile *profile, const char *path, bool *is_chosen)
{
	for (size_t i = 0; i < profile->modules.count; i++) {
		const char *own = profile_text(profile, profile->modules.items[i].path);
		is_chosen[i] &= strcasecmp(path_base_name(own), path_base_name(path)) == 0;
	}
}

static const char *busiest_path(const struct profile *profile, const bool *eligible)
{
	uint32_t busiest = profile_busiest_module(profile, eligible);
	return busiest == NO_ID ? "" : profile_text(profile, profile->modules.items[busiest].path);
}

uint32_t pgo_choose_program(const struct profile *profile, const struct program_identity *wanted, bool *is_chosen)
{
	if (!wanted)
		narrow_to_file_name(profile, busiest_path(profile, is_chosen), is_chosen);
	else if (!narrow_to_build_id(profile, wanted->build_id, is_chosen))
		narrow_to_file_name(profile, wanted->path, is_chosen);
	return profile_busiest_module(profile, is_chosen);
}
