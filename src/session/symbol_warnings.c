#include "session/symbol_warnings.h"

#include <inttypes.h>

#include "base/os/file.h"

enum { LISTED_PROBLEMS = 5, LISTED_UNVERIFIED = 3 };

const char *unverified_remedy(const struct profile *profile, const struct module *module)
{
	(void)profile, (void)module;
	return "record with --buildid-mmap";
}

static void warn_of_unverified(struct warnings *warnings, const struct loaded_profile *loaded)
{
	text_buffer names = {0};
	size_t count = 0;
	vec_each (row, &loaded->statistics.modules)
		if (module_row_is_unverified(row) && count++ < LISTED_UNVERIFIED)
			text_append(&names, "%s%s", names.count ? ", " : "", path_base_name(row->path));
	if (count)
		warning_add(warnings,
			    "names are unverified for %zu module%s with no recorded build id (%s%s); "
			    "`perf record --buildid-mmap` records the ids",
			    count, plural(count), names.items, count > LISTED_UNVERIFIED ? ", ..." : "");
	vec_free(&names);
}

void symbol_warnings_add(struct warnings *warnings, const struct loaded_profile *loaded)
{
	size_t problems = 0, unlisted = 0;
	vec_each (row, &loaded->statistics.modules) {
		if (!row->module || !row->module->outcome.problem)
			continue;
		AUTO_FREE char *weight = row->leaf_samples ? text_format("%" PRIu64 " sample%s", row->leaf_samples,
									 plural(row->leaf_samples))
							   : xstrdup("only a caller");
		if (problems++ < LISTED_PROBLEMS || row->module->outcome.match == MATCH_MISMATCHED)
			warning_add(warnings, "%s (%s): %s", row->path, weight,
				    profile_text(loaded->profile, row->module->outcome.problem));
		else
			unlisted++;
	}
	if (unlisted)
		warning_add(warnings, "%zu more module%s with missing symbols; -v and --report list them all", unlisted,
			    plural(unlisted));
	warn_of_unverified(warnings, loaded);
}
