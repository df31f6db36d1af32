#include "pgo/fit/matching.h"

#include "pgo/fit/renames.h"

void matching_init(struct matching *matching, const struct fit_subject *subject, const struct call_table *build)
{
	profile_calls_gather(&matching->calls, subject, build);
	const struct call_table *old = &matching->calls.table;
	matching->comparison = (struct comparison){.old = old, .build = build, .is_go = subject->compiler == FIT_GO};
	matching->counterparts = find_counterparts(&matching->comparison);
	matching->alignments = xcalloc(old->functions.count, sizeof *matching->alignments);
	for (uint32_t i = 0; i < old->functions.count; i++)
		if (matching->counterparts[i] != NO_ID)
			matching->alignments[i] = align_function(&matching->comparison, i, matching->counterparts[i]);
}

void matching_deinit(struct matching *matching)
{
	for (size_t i = 0; i < matching->calls.table.functions.count; i++)
		vec_free(&matching->alignments[i].lines);
	free(matching->alignments);
	free(matching->counterparts);
	pair_map_deinit(&matching->comparison.new_names);
	profile_calls_deinit(&matching->calls);
}

/* Start lines stay, since compilers read only the distance from them. */
static void refit_line(const struct matching *matching, uint32_t module, struct line *line)
{
	const struct comparison *c = &matching->comparison;
	struct profile *profile = matching->calls.subject->profile;
	uint32_t old = pair_map_get(&matching->calls.functions, module, line->function);
	if (old == NO_ID || matching->counterparts[old] == NO_ID)
		return;
	struct function function = profile->functions.items[line->function];
	int32_t offset;
	if (line_offset(line->line, function.start_line, &offset)) {
		const struct aligned_line *aligned = alignment_line(&matching->alignments[old], offset);
		if (aligned_line_moves(aligned) && line->line + aligned->shift > 0)
			line->line += aligned->shift;
	}
	const struct listed_function *counterpart = &c->build->functions.items[matching->counterparts[old]];
	uint32_t name = c->old->functions.items[old].name;
	if (counterpart->name == name || comparison_new_name(c, name) != counterpart->name)
		return;
	function.name = profile_intern(profile, interned_text(c->build->names, counterpart->shown_name));
	function.system_name = profile_intern(profile, interned_text(c->build->names, counterpart->name));
	line->function = profile_add_function(profile, function);
}

void matching_refit(const struct matching *matching)
{
	struct profile *profile = matching->calls.subject->profile;
	VEC(struct line) lines = {0};
	for (uint32_t i = 0; i < profile->locations.count; i++) {
		size_t count;
		const struct line *old = profile_lines(profile, &profile->locations.items[i], &count);
		lines.count = 0;
		vec_append(&lines, old, count);
		vec_each (line, &lines)
			refit_line(matching, profile->locations.items[i].module, line);
		if (count && memcmp(old, lines.items, count * sizeof *old) != 0)
			profile_set_lines(profile, i, lines.items, count);
	}
	vec_free(&lines);
}
