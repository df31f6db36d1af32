#include "writers/gcc_version.h"

#include "profile/main_module.h"

/* The program may be several builds of one name; the busiest decides. 0 if unknown. */
static unsigned version_of_program(const struct profile *profile, const bool *is_program)
{
	AUTO_FREE bool *is_chosen = xcalloc(profile->modules.count, sizeof *is_chosen);
	for (size_t i = 0; i < profile->modules.count; i++)
		is_chosen[i] = is_program[i] && profile->modules.items[i].code.gcc_version;
	uint32_t busiest = profile_busiest_module(profile, is_chosen);
	return busiest == NO_ID ? 0 : profile->modules.items[busiest].code.gcc_version;
}

/* Each release numbers the blocks of a line in its own way, and a count under another number is not found. */
static void warn_of_other_builds(const struct profile *profile, const struct write_request *request, unsigned version)
{
	for (size_t i = 0; i < profile->modules.count; i++) {
		const struct module *module = &profile->modules.items[i];
		if (request->is_program[i] && module->code.gcc_version && module->code.gcc_version != version)
			warning_add(request->warnings,
				    "%s was built by GCC %u, whose discriminators may not be those of GCC %u, so hot "
				    "blocks may count as 0; record a build by GCC %u",
				    profile_text(profile, module->path), module->code.gcc_version, version, version);
	}
}

unsigned gcc_version_choose(const struct profile *profile, const struct write_request *request)
{
	unsigned version =
		request->gcc_version ? request->gcc_version : version_of_program(profile, request->is_program);
	if (!version) {
		warning_add(request->warnings,
			    "which GCC built the program is not known, so GCC %d is assumed; a later one needs "
			    "--gcc-version",
			    OLDEST_GCC);
		return OLDEST_GCC;
	}
	if (version < OLDEST_GCC) {
		warning_add(
			request->warnings,
			"the program was built by GCC %u, which is older than any that is supported, so the profile "
			"is for GCC %d; a later one needs --gcc-version",
			version, OLDEST_GCC);
		return OLDEST_GCC;
	}
	if (version >= FIRST_GCC_WITH_DISCRIMINATORS)
		warn_of_other_builds(profile, request, version);
	if (version > NEWEST_GCC)
		warning_add(
			request->warnings,
			"GCC %u is newer than any that is known, so the profile is written as for GCC %d; check that "
			"the compiler applies it",
			version, NEWEST_GCC);
	return MIN(version, (unsigned)NEWEST_GCC);
}
