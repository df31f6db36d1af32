#include "readers/etl/bundle.h"

#include <ctype.h>

#include "base/decompress.h"
#include "readers/etl/trace.h"

#define MAX_ATTACHED_BYTES ((uint64_t)2 << 30)

/* Opening a member reads the whole list of members again. */
enum { MAX_TRACES = 256, MAX_PDBS = 1024 };

/* macOS keeps a file's attributes in a member named "._" and the file's name. */
static bool is_named_as_trace(const struct archive_member *member)
{
	return text_ends_with_any_case(member->name, ".etl") && !text_starts_with(path_base_name(member->name), "._");
}

static bool check_limits(const struct source *zip, const archive_members *members, struct error *err)
{
	uint64_t count = 0, size = 0;
	vec_each (member, members) {
		count += is_named_as_trace(member);
		size = add_saturating(size, is_named_as_trace(member) ? member->size : 0);
	}
	if (count > MAX_TRACES)
		return error_set(err, ERR_UNSUPPORTED, "%s: it holds more than %d traces; unpack it first", zip->name,
				 MAX_TRACES);
	return decompression_check(zip->name, source_stored_size(zip), size, err);
}

bool bundle_open_traces(struct source *zip, const archive_members *members, source_list *traces,
			struct warnings *warnings, struct read_result *result, struct error *err)
{
	if (!check_limits(zip, members, err))
		return false;
	uint64_t size = 0;
	vec_each (member, members) {
		if (!is_named_as_trace(member))
			continue;
		struct source *trace = archive_open_member(zip, member, err);
		if (!trace)
			return false;
		if (etl_probe(source_head(trace))) {
			vec_push(traces, trace);
			/* A gzipped member is larger than the archive says. */
			if (!source_make_seekable(trace, err) ||
			    !decompression_check(zip->name, source_stored_size(zip), size += trace->size, err))
				return false;
			continue;
		}
		warning_add(warnings, "%s: skipped, as it is damaged or no trace", trace->name);
		result->damaged = true;
		source_close(trace);
	}
	if (!traces->count && result->damaged)
		return error_set(err, ERR_CORRUPT, "%s: every .etl file in it is damaged or no trace", zip->name);
	result->is_foreign = !traces->count;
	return traces->count ||
	       error_set(err, ERR_UNSUPPORTED,
			 "%s: this file is a zip archive with no .etl trace in it; unpack it first", zip->name);
}

static char *lower_case_name(const char *path)
{
	char *name = xstrdup(path_base_name(path));
	for (char *c = name; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return name;
}

void bundle_attach_pdbs(struct source *zip, const archive_members *members, struct profile *profile,
			struct warnings *warnings)
{
	struct intern_table wanted = {0};
	vec_each (module, &profile->modules) {
		AUTO_FREE char *name = lower_case_name(profile_text(profile, module->pe.pdb_name));
		intern_text(&wanted, name);
	}
	uint64_t room = MAX_ATTACHED_BYTES, tried = 0;
	vec_each (member, members) {
		AUTO_FREE char *name = lower_case_name(member->name);
		if (!*name || intern_find(&wanted, name, strlen(name)) == NO_ID)
			continue;
		struct error err;
		struct attachment attachment = {0};
		bool fits = member->size <= room && tried++ < MAX_PDBS &&
			    decompression_check(zip->name, source_stored_size(zip),
						MAX_ATTACHED_BYTES - room + member->size, &err);
		room -= fits ? member->size : 0;
		struct source *source = fits ? archive_open_member(zip, member, &err) : NULL;
		if (source && source_read_range(source, 0, member->size, &attachment.bytes, &err) && !source->damage) {
			attachment.name = text_format("%s:%s", zip->name, member->name);
			attachment.file_name = xstrdup(name);
			vec_push(&profile->attachments, attachment);
		} else {
			warning_add(warnings,
				    "%s: its %s is damaged or too large; unpack it, and name it with --binary",
				    zip->name, name);
			vec_free(&attachment.bytes);
		}
		source_close(source);
	}
	intern_table_deinit(&wanted);
}
