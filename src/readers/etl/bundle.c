#include "readers/etl/bundle.h"

#include <ctype.h>

#include "readers/etl/trace.h"

#define MAX_ATTACHED_BYTES ((uint64_t)2 << 30)

enum { MAX_TRACES = 256 };

bool bundle_open_traces(struct source *zip, const archive_members *members, source_list *traces, struct error *err)
{
	vec_each (member, members) {
		if (!text_ends_with_any_case(member->name, ".etl"))
			continue;
		struct source *trace = archive_open_member(zip, member, err);
		if (!trace)
			return false;
		if (!etl_probe(source_head(trace))) { /* such as the attribute files that macOS adds */
			source_close(trace);
			continue;
		}
		vec_push(traces, trace);
		if (traces->count > MAX_TRACES)
			return error_set(err, ERR_UNSUPPORTED, "%s: it holds more than %d traces; unpack it first",
					 zip->name, MAX_TRACES);
	}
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
		AUTO_FREE char *name = lower_case_name(profile_text(profile, module->pdb_name));
		intern_text(&wanted, name);
	}
	uint64_t room = MAX_ATTACHED_BYTES;
	vec_each (member, members) {
		AUTO_FREE char *name = lower_case_name(member->name);
		if (!*name || intern_find(&wanted, name, strlen(name)) == NO_ID)
			continue;
		struct error err;
		struct attachment attachment = {0};
		struct source *source = member->size <= room ? archive_open_member(zip, member, &err) : NULL;
		if (source && source_read_range(source, 0, member->size, &attachment.bytes, &err) && !source->damage) {
			attachment.name = text_format("%s:%s", zip->name, member->name);
			attachment.file_name = xstrdup(name);
			room -= attachment.bytes.count;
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
