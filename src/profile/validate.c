#include "profile/validate.h"

#include <inttypes.h>

static bool check_index(const char *field, uint32_t index, size_t count, struct error *err)
{
	return index < count ||
	       error_set(err, ERR_CORRUPT, "%s is %" PRIu32 ", but its table has %zu entries", field, index, count);
}

static bool check_string(const struct profile *profile, const char *field, string_id id, struct error *err)
{
	return check_index(field, id, profile->strings.entries.count, err);
}

static bool check_empty_first_entry(const struct intern_table *table, const char *name, struct error *err)
{
	return (table->entries.count && !table->entries.items[0].size) ||
	       error_set(err, ERR_CORRUPT, "%s 0 is not the empty one", name);
}

static bool check_header(const struct profile *profile, struct error *err)
{
	return check_empty_first_entry(&profile->strings, "string", err) &&
	       check_empty_first_entry(&profile->line_runs, "line run", err) &&
	       check_empty_first_entry(&profile->label_sets, "label set", err) &&
	       check_string(profile, "default_column", profile->default_column, err) &&
	       check_string(profile, "period_type.type", profile->period_type.type, err) &&
	       check_string(profile, "period_type.unit", profile->period_type.unit, err) &&
	       check_string(profile, "drop_frames", profile->drop_frames, err) &&
	       check_string(profile, "keep_frames", profile->keep_frames, err) &&
	       check_string(profile, "doc_url", profile->doc_url, err);
}

static bool check_value_count(const struct profile *profile, struct error *err)
{
	return profile->values.count == profile->samples.count * profile->columns.count ||
	       error_set(err, ERR_CORRUPT, "%zu values for %zu samples of %zu columns", profile->values.count,
			 profile->samples.count, profile->columns.count);
}

static bool check_comment(const struct profile *profile, size_t index, struct error *err)
{
	return check_string(profile, "text", profile->comments.items[index], err);
}

static bool check_column(const struct profile *profile, size_t index, struct error *err)
{
	const struct value_type *column = &profile->columns.items[index];
	return check_string(profile, "type", column->type, err) && check_string(profile, "unit", column->unit, err);
}

static bool check_module(const struct profile *profile, size_t index, struct error *err)
{
	const struct module *module = &profile->modules.items[index];
	if ((unsigned)module->kind > MODULE_PE)
		return error_set(err, ERR_CORRUPT, "kind %u is unknown", (unsigned)module->kind);
	if ((unsigned)module->outcome.match > MATCH_MISMATCHED)
		return error_set(err, ERR_CORRUPT, "match %u is unknown", (unsigned)module->outcome.match);
	if (module->code.segment_count > MAX_SEGMENTS)
		return error_set(err, ERR_CORRUPT, "%" PRIu32 " segments are more than it has room for",
				 module->code.segment_count);
	if (!module->range.is_stated && module->range.first_offset > module->range.end_offset)
		return error_set(err, ERR_CORRUPT, "its range ends before it starts");
	return check_string(profile, "path", module->path, err) &&
	       check_string(profile, "build_id", module->build_id, err) &&
	       check_string(profile, "anchor", module->anchor, err) &&
	       check_string(profile, "kernel_release", module->kernel_release, err) &&
	       check_string(profile, "pdb_name", module->pe.pdb_name, err) &&
	       check_string(profile, "other_path", module->host.other_path, err) &&
	       check_string(profile, "refusal", module->host.refusal, err) &&
	       check_string(profile, "go_main_package", module->go_main_package, err) &&
	       check_string(profile, "symbol_file", module->outcome.symbol_file, err) &&
	       check_string(profile, "problem", module->outcome.problem, err);
}

static bool check_function(const struct profile *profile, size_t index, struct error *err)
{
	const struct function *function = &profile->functions.items[index];
	return check_string(profile, "name", function->name, err) &&
	       check_string(profile, "system_name", function->system_name, err) &&
	       check_string(profile, "filename", function->filename, err);
}

static bool check_line_run(const struct profile *profile, size_t index, struct error *err)
{
	const struct interned *run = &profile->line_runs.entries.items[index];
	const struct line *lines = run->data;
	if (run->size % sizeof *lines)
		return error_set(err, ERR_CORRUPT, "%zu bytes are not a whole number of lines", run->size);
	for (size_t i = 0; i < run->size / sizeof *lines; i++)
		if (!check_index("function", lines[i].function, profile->functions.count, err))
			return false;
	return true;
}

static bool check_location(const struct profile *profile, size_t index, struct error *err)
{
	const struct location *location = &profile->locations.items[index];
	return (location->module == NO_ID || check_index("module", location->module, profile->modules.count, err)) &&
	       check_index("lines", location->lines, profile->line_runs.entries.count, err);
}

/* Sets are compared as bytes, so equal ones must have one order and no stray bits. */
static bool check_label_set(const struct profile *profile, size_t index, struct error *err)
{
	const struct interned *set = &profile->label_sets.entries.items[index];
	const struct label *labels = set->data;
	if (set->size % sizeof *labels)
		return error_set(err, ERR_CORRUPT, "%zu bytes are not a whole number of labels", set->size);
	for (size_t i = 0; i < set->size / sizeof *labels; i++) {
		if (!check_string(profile, "key", labels[i].key, err) ||
		    !check_string(profile, "text", labels[i].text, err) ||
		    !check_string(profile, "unit", labels[i].unit, err))
			return false;
		if (labels[i].reserved)
			return error_set(err, ERR_CORRUPT, "reserved is not 0");
		if (i && strcmp(profile_text(profile, labels[i - 1].key), profile_text(profile, labels[i].key)) > 0)
			return error_set(err, ERR_CORRUPT, "its keys are out of order");
	}
	return true;
}

static bool check_sample(const struct profile *profile, size_t index, struct error *err)
{
	const struct sample *sample = &profile->samples.items[index];
	if (sample->depth && !sample->frames)
		return error_set(err, ERR_CORRUPT, "it has a depth but no frames");
	for (uint32_t i = 0; i < sample->depth; i++)
		if (!check_index("frame", sample->frames[i], profile->locations.count, err))
			return false;
	return check_index("labels", sample->labels, profile->label_sets.entries.count, err) &&
	       check_string(profile, "event", sample->event, err);
}

static bool check_branch_count(const struct profile *profile, size_t index, struct error *err)
{
	const struct branch_count *branch = &profile->branch_counts.list.items[index];
	return check_index("from", branch->from, profile->locations.count, err) &&
	       (branch->to == NO_ID || check_index("to", branch->to, profile->locations.count, err));
}

static bool check_each(const struct profile *profile, const char *name, size_t count,
		       bool (*check)(const struct profile *, size_t index, struct error *), struct error *err)
{
	for (size_t i = 0; i < count; i++)
		if (!check(profile, i, err))
			return error_prefix(err, "%s %zu", name, i);
	return true;
}

bool profile_validate(const struct profile *profile, struct error *err)
{
	bool ok = check_header(profile, err) && check_value_count(profile, err) &&
		  check_each(profile, "comment", profile->comments.count, check_comment, err) &&
		  check_each(profile, "column", profile->columns.count, check_column, err) &&
		  check_each(profile, "module", profile->modules.count, check_module, err) &&
		  check_each(profile, "function", profile->functions.count, check_function, err) &&
		  check_each(profile, "line run", profile->line_runs.entries.count, check_line_run, err) &&
		  check_each(profile, "location", profile->locations.count, check_location, err) &&
		  check_each(profile, "label set", profile->label_sets.entries.count, check_label_set, err) &&
		  check_each(profile, "sample", profile->samples.count, check_sample, err) &&
		  check_each(profile, "branch count", profile->branch_counts.list.count, check_branch_count, err);
	return ok || error_prefix(err, "invalid profile");
}
