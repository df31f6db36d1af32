#include "session/symbol_warnings.h"

#include <inttypes.h>
#include <strings.h>

#include "base/os/file.h"

enum { LISTED_PROBLEMS = 5, LISTED_UNVERIFIED = 3 };

const char *unverified_remedy(const struct module *module)
{
	if (module->kind == MODULE_PE)
		return "link it so that it names a PDB, whose identity a trace records";
	if (module->in_kernel)
		return "convert on the recording host before it restarts, or name a file of the recorded build id with "
		       "--binary";
	if (module->outcome.file_id == FILE_ID_NONE)
		return module->go_main_package ? "it has no GNU build id, so build it with -ldflags=-B=gobuildid"
					       : "it has no build id, so link it with -Wl,--build-id";
	if (!module->from_recording)
		return "the profile's writer left the build id out, so check the file yourself, or record with perf";
	if (module->host.has_mmap_ids)
		return "the kernel could not read its build id, so leave that to perf: record to a file, without -z, "
		       "and with --no-buildid-mmap";
	if (module->outcome.file_id == FILE_ID_FOR_PERF)
		return "perf lists its build id only in a finished file, recorded without -z or -B, where it has "
		       "samples of its own";
	return "record with --buildid-mmap";
}

static const char *remedy_of(const struct module_row *row)
{
	return module_row_is_unverified(row) ? unverified_remedy(row->module) : NULL;
}

static void warn_with_remedy(struct warnings *warnings, const struct loaded_profile *loaded, const char *remedy)
{
	text_buffer names = {0};
	size_t count = 0;
	vec_each (row, &loaded->statistics.modules)
		if (remedy_of(row) == remedy && count++ < LISTED_UNVERIFIED)
			text_append(&names, "%s%s", names.count ? ", " : "", path_base_name(row->path));
	warning_add(warnings, "names are unverified for %zu module%s with no recorded build id (%s%s); %s", count,
		    plural(count), names.items, count > LISTED_UNVERIFIED ? ", ..." : "", remedy);
	vec_free(&names);
}

/* One warning for each remedy. */
static void warn_of_unverified(struct warnings *warnings, const struct loaded_profile *loaded)
{
	text_vec given = {0};
	vec_each (row, &loaded->statistics.modules) {
		const char *remedy = remedy_of(row);
		bool is_new = remedy != NULL;
		vec_each (earlier, &given)
			is_new &= *earlier != remedy;
		if (is_new) {
			vec_push(&given, remedy);
			warn_with_remedy(warnings, loaded, remedy);
		}
	}
	vec_free(&given);
}

/* Windows replaces its own files every month, so hundreds of them differ from those of any older trace. */
static bool is_notable_mismatch(const struct module_row *row)
{
	static const char windows[] = ":\\Windows\\";
	bool is_of_windows = *row->path && strncasecmp(row->path + 1, windows, strlen(windows)) == 0;
	return row->module->outcome.match == MATCH_MISMATCHED && !is_of_windows;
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
		if (problems++ < LISTED_PROBLEMS || is_notable_mismatch(row))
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
