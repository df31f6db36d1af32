#include "profile/merge.h"

#include "base/text.h"
#include "profile/columns.h"
#include "profile/event_name.h"
#include "profile/samples.h"
#include "profile/units.h"

/* Copies table after table, and remembers each thing's new index. */
struct copier {
	struct profile *into;
	const struct profile *from;
	uint32_t *strings, *modules, *functions, *line_runs, *locations, *label_sets;
};

static string_id copy_string(const struct copier *c, string_id id)
{
	return c->strings[id];
}

static void copy_functions(struct copier *c)
{
	VEC(struct function) copies = {0};
	vec_append(&copies, c->from->functions.items, c->from->functions.count);
	vec_each (function, &copies) {
		function->name = copy_string(c, function->name);
		function->system_name = copy_string(c, function->system_name);
		function->filename = copy_string(c, function->filename);
	}
	profile_add_functions(c->into, copies.items, copies.count, c->functions);
	vec_free(&copies);
}

static void copy_line_runs(struct copier *c)
{
	struct arena storage = {0};
	VEC(struct interned) copies = {0};
	vec_each (run, &c->from->line_runs.entries) {
		struct line *lines = arena_copy(&storage, run->data, run->size);
		for (size_t i = 0; i < run->size / sizeof *lines; i++)
			lines[i].function = c->functions[lines[i].function];
		vec_push(&copies, (struct interned){lines, run->size});
	}
	intern_many(&c->into->line_runs, copies.items, copies.count, c->line_runs);
	vec_free(&copies);
	arena_deinit(&storage);
}

static void copy_locations(struct copier *c)
{
	VEC(struct location) copies = {0};
	vec_append(&copies, c->from->locations.items, c->from->locations.count);
	vec_each (location, &copies) {
		location->lines = c->line_runs[location->lines];
		location->module = location->module == NO_ID ? NO_ID : c->modules[location->module];
	}
	profile_add_locations(c->into, copies.items, copies.count, c->locations);
	vec_free(&copies);
}

static void copy_label_sets(struct copier *c)
{
	VEC(struct label) copies = {0};
	for (uint32_t set = 0; set < c->from->label_sets.entries.count; set++) {
		size_t count;
		const struct label *labels = profile_labels(c->from, set, &count);
		copies.count = 0;
		vec_append(&copies, labels, count);
		vec_each (label, &copies) {
			label->key = copy_string(c, label->key);
			label->text = copy_string(c, label->text);
			label->unit = copy_string(c, label->unit);
		}
		c->label_sets[set] = profile_add_labels(c->into, copies.items, count);
	}
	vec_free(&copies);
}

static void copy_modules(struct copier *c)
{
	for (size_t i = 0; i < c->from->modules.count; i++) {
		struct module module = c->from->modules.items[i];
		string_id *texts[] = {&module.path,
				      &module.host.other_path,
				      &module.host.refusal,
				      &module.go_main_package,
				      &module.build_id,
				      &module.anchor,
				      &module.kernel_release,
				      &module.pe.pdb_name,
				      &module.outcome.symbol_file,
				      &module.outcome.problem};
		for (size_t t = 0; t < ARRAY_SIZE(texts); t++)
			*texts[t] = copy_string(c, *texts[t]);
		c->modules[i] = profile_add_module(c->into, &module);
	}
}

static void copy_samples(struct copier *c)
{
	u32_vec frames = {0};
	struct sample batch[SAMPLE_BATCH_SIZE];
	for (size_t first = 0, count; first < c->from->samples.count; first += count) {
		count = MIN(c->from->samples.count - first, SAMPLE_BATCH_SIZE);
		memcpy(batch, c->from->samples.items + first, count * sizeof *batch);
		size_t depth = 0;
		for (size_t i = 0; i < count; i++)
			depth += batch[i].depth;
		vec_reserve(&frames, depth);
		uint32_t *next = frames.items;
		for (struct sample *sample = batch; sample < batch + count; next += sample++->depth) {
			for (uint32_t f = 0; f < sample->depth; f++)
				next[f] = c->locations[sample->frames[f]];
			sample->frames = next;
			sample->labels = c->label_sets[sample->labels];
			sample->event = copy_string(c, sample->event);
		}
		profile_add_samples(c->into, batch, profile_values(c->from, first), count);
	}
	vec_free(&frames);
}

/* Where only one value can stand, the first in sorted order does, so that the order of inputs does not matter. */
static bool is_preferred(const struct profile *profile, string_id candidate, string_id current)
{
	return candidate && (!current || strcmp(profile_text(profile, candidate), profile_text(profile, current)) < 0);
}

static void merge_text(struct copier *c, string_id *into, string_id from)
{
	from = copy_string(c, from);
	if (is_preferred(c->into, from, *into))
		*into = from;
}

static void merge_period(struct copier *c)
{
	struct profile *into = c->into;
	struct value_type type = {copy_string(c, c->from->period_type.type), copy_string(c, c->from->period_type.unit)};
	if (type.type == into->period_type.type && type.unit == into->period_type.unit) {
		into->period = MAX(into->period, c->from->period);
	} else if (type.type == into->period_type.type ? is_preferred(into, type.unit, into->period_type.unit)
						       : is_preferred(into, type.type, into->period_type.type)) {
		into->period_type = type;
		into->period = c->from->period;
	}
}

static void merge_header(struct copier *c)
{
	struct profile *into = c->into;
	const struct profile *from = c->from;
	merge_period(c);
	if (from->time_nanos && (!into->time_nanos || from->time_nanos < into->time_nanos))
		into->time_nanos = from->time_nanos;
	into->overflowed |= from->overflowed;
	into->overflowed |= __builtin_add_overflow(into->duration_nanos, from->duration_nanos, &into->duration_nanos);
	merge_text(c, &into->default_column, from->default_column);
	merge_text(c, &into->drop_frames, from->drop_frames);
	merge_text(c, &into->keep_frames, from->keep_frames);
	merge_text(c, &into->doc_url, from->doc_url);
	vec_each (comment, &from->comments)
		profile_add_comment(into, copy_string(c, *comment));
}

static void copy_profile(struct profile *into, const struct profile *from)
{
	struct copier c = {
		.into = into,
		.from = from,
		.strings = xcalloc(from->strings.entries.count, sizeof(uint32_t)),
		.modules = xcalloc(from->modules.count, sizeof(uint32_t)),
		.functions = xcalloc(from->functions.count, sizeof(uint32_t)),
		.line_runs = xcalloc(from->line_runs.entries.count, sizeof(uint32_t)),
		.locations = xcalloc(from->locations.count, sizeof(uint32_t)),
		.label_sets = xcalloc(from->label_sets.entries.count, sizeof(uint32_t)),
	};
	intern_many(&into->strings, from->strings.entries.items, from->strings.entries.count, c.strings);
	merge_header(&c);
	copy_modules(&c);
	copy_functions(&c);
	copy_line_runs(&c);
	copy_locations(&c);
	copy_label_sets(&c);
	vec_each (counted, &from->branch_counts.list)
		branch_counts_add(&into->branch_counts,
				  (struct branch_count){c.locations[counted->from],
							counted->to == NO_ID ? NO_ID : c.locations[counted->to],
							counted->count, counted->is_call});
	copy_samples(&c);
	free(c.strings);
	free(c.modules);
	free(c.functions);
	free(c.locations);
	free(c.label_sets);
	free(c.line_runs);
}

struct profile *profile_copy(const struct profile *profile)
{
	struct profile *copy = profile_create();
	copy->jobs = profile->jobs;
	vec_each (column, &profile->columns)
		profile_add_column(copy, profile_text(profile, column->type), profile_text(profile, column->unit));
	copy_profile(copy, profile);
	return copy;
}

/* What a "samples" column counts, for the caller to free; "" if the profile does not say. */
static char *sampled_kind(const struct profile *profile)
{
	const char *event = profile_text(profile, profile->period_type.type);
	return event_name_is_cpu_time(event) ? xstrdup("CPU time") : event_name_plain(event);
}

static bool check_kinds(const struct profile *into, const struct profile *from, struct error *err)
{
	AUTO_FREE char *into_kind = sampled_kind(into);
	AUTO_FREE char *from_kind = sampled_kind(from);
	if (!*into_kind || !*from_kind || text_equal(into_kind, from_kind) ||
	    profile_find_column(into, "samples", NULL) == NO_ID || profile_find_column(from, "samples", NULL) == NO_ID)
		return true;
	return error_set(err, ERR_UNSUPPORTED, "samples of %s cannot be added to samples of %s", from_kind, into_kind);
}

static uint64_t keep_own_columns(struct profile *profile, const u32_vec *origins, struct warnings *warnings)
{
	bool unchanged = origins->count == profile->columns.count;
	AUTO_FREE bool *kept = xcalloc(profile->columns.count, sizeof *kept);
	AUTO_FREE struct value_type *columns = xcalloc(origins->count, sizeof *columns);
	for (size_t i = 0; i < origins->count; i++) {
		columns[i] = profile->columns.items[origins->items[i]];
		kept[origins->items[i]] = true;
		unchanged &= origins->items[i] == i;
	}
	for (size_t i = 0; i < profile->columns.count; i++)
		if (!kept[i])
			warning_add(warnings, "column %s/%s is left out, as not every input has it",
				    profile_text(profile, profile->columns.items[i].type),
				    profile_text(profile, profile->columns.items[i].unit));
	return unchanged ? 0 : profile_keep_columns(profile, columns, origins->items, origins->count);
}

static void rename_column(struct profile *profile, uint32_t column, const char *type)
{
	string_id old_type = profile->columns.items[column].type, new_type = profile_intern(profile, type);
	profile->columns.items[column].type = new_type;
	if (profile->period_type.type == old_type)
		profile->period_type.type = new_type;
	if (profile->default_column == old_type)
		profile->default_column = new_type;
}

/* Where two profiles spell one event differently, both take its standard name, whichever came first. */
static void reconcile_event_names(struct profile *into, struct profile *from)
{
	for (uint32_t i = 0; i < into->columns.count; i++) {
		const char *type = profile_text(into, into->columns.items[i].type);
		if (profile_find_column(from, type, NULL) != NO_ID)
			continue;
		uint32_t match = profile_find_column_by_event(from, type, NULL);
		if (match == NO_ID || profile_find_column_by_event(into, type, NULL) != i)
			continue;
		AUTO_FREE char *standard = column_type_standard(type);
		rename_column(into, i, standard);
		rename_column(from, match, standard);
	}
}

/* The column of `from` that can be added to this one, once the coarser of their units is converted; or NO_ID. */
static uint32_t match_column(struct profile *into, uint32_t column, struct profile *from)
{
	const char *type = profile_text(into, into->columns.items[column].type);
	const char *unit = profile_text(into, into->columns.items[column].unit);
	if (column < from->columns.count && text_equal(type, profile_text(from, from->columns.items[column].type)) &&
	    text_equal(unit, profile_text(from, from->columns.items[column].unit)))
		return column; /* which also pairs off columns of one name */
	uint32_t match = profile_find_column(from, type, unit);
	if (match != NO_ID || (match = profile_find_column(from, type, NULL)) == NO_ID)
		return match;
	const char *other_unit = profile_text(from, from->columns.items[match].unit);
	if (unit_ratio(unit, other_unit))
		profile_refine_column(into, column, other_unit);
	else if (unit_ratio(other_unit, unit))
		profile_refine_column(from, match, unit);
	else
		return NO_ID;
	return match;
}

/* If inputs order their columns differently, sort them by name with "samples" first, whichever input came first. */
static int compare_columns(const void *a, const void *b, void *context)
{
	const struct profile *profile = context;
	const char *left = profile_text(profile, profile->columns.items[*(const uint32_t *)a].type);
	const char *right = profile_text(profile, profile->columns.items[*(const uint32_t *)b].type);
	int order = text_equal(right, "samples") - text_equal(left, "samples");
	return order ? order : strcmp(left, right);
}

bool profile_merge(struct profile *into, struct profile *from, uint64_t *dropped, struct warnings *warnings,
		   struct error *err)
{
	if (!check_kinds(into, from, err))
		return false;
	reconcile_event_names(into, from);
	u32_vec into_columns = {0}, from_columns = {0};
	bool same_order = true;
	for (uint32_t i = 0; i < into->columns.count; i++) {
		uint32_t match = match_column(into, i, from);
		if (match != NO_ID) {
			same_order &= !from_columns.count || match > *vec_last(&from_columns);
			vec_push(&into_columns, i);
			vec_push(&from_columns, match);
		}
	}
	bool ok = into_columns.count > 0;
	if (ok && !same_order) {
		sort_items_with(into_columns.items, into_columns.count, sizeof(uint32_t), compare_columns, into);
		sort_items_with(from_columns.items, from_columns.count, sizeof(uint32_t), compare_columns, from);
	}
	if (ok) {
		*dropped += keep_own_columns(into, &into_columns, warnings);
		*dropped += keep_own_columns(from, &from_columns, warnings);
		copy_profile(into, from);
		vec_append(&into->attachments, from->attachments.items, from->attachments.count);
		from->attachments.count = 0;
	} else {
		AUTO_FREE char *into_text = profile_describe_columns(into);
		AUTO_FREE char *from_text = profile_describe_columns(from);
		error_set(err, ERR_UNSUPPORTED,
			  "%s share no column with %s; --sample-type can give both the same columns", from_text,
			  into_text);
	}
	vec_free(&into_columns);
	vec_free(&from_columns);
	return ok;
}
