#include "compare/tables.h"

#include "base/macros.h"

enum { LISTED_CHANGES = 10, MOST_LISTED_CHANGES = 30 };

/* After the largest few, only changes that chance does not explain are worth a row. */
static change_vec listed_changes(const change_vec *changes)
{
	change_vec listed = {0};
	vec_each (change, changes)
		if (change->new != change->base &&
		    listed.count < (change_is_significant(change) ? MOST_LISTED_CHANGES : LISTED_CHANGES))
			vec_push(&listed, *change);
	return listed;
}

/* Rounded down, so that 100% means all. */
static double overlap_percent(double share)
{
	return floor(1000 * share + 1e-6) / 10;
}

static void append_overlaps(text_buffer *out, const struct comparison *c)
{
	text_append(out, "%.1f%% of functions", overlap_percent(c->function_overlap));
	if (c->has_calls)
		text_append(out, ", %.1f%% of calls", overlap_percent(c->call_overlap));
}

static char *describe_total(const struct compared_input *input)
{
	struct value_type column = input->profile->columns.items[input->totals->column];
	const char *type = profile_text(input->profile, column.type), *unit = profile_text(input->profile, column.unit);
	double total = input->totals->total;
	if (text_equal(unit, "nanoseconds"))
		return text_format("%.3f s of %s", total / 1e9, type);
	return text_equal(unit, "count") ? text_format("%.0f %s", total, type)
					 : text_format("%.0f %s of %s", total, unit, type);
}

static void append_printable(text_buffer *out, const char *before, const char *text, const char *after)
{
	AUTO_FREE char *printable = text_printable(text);
	text_append(out, "%s%s%s", before, printable, after);
}

static void append_text_table(text_buffer *out, const char *title, const change_vec *changes)
{
	change_vec listed = listed_changes(changes);
	text_append(out, "\n%s share:%s\n", title, listed.count ? "\n     base      new   points" : " no change");
	vec_each (change, &listed) {
		text_append(out, "  %6.2f%%  %6.2f%%  %+7.2f  %-7s", 100 * change->base, 100 * change->new,
			    100 * (change->new - change->base), change_is_significant(change) ? "" : "(noise)");
		append_printable(out, "  ", change->name, "\n");
	}
	vec_free(&listed);
}

void tables_as_text(text_buffer *out, const struct comparison *comparison, const struct compared_input *inputs)
{
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		AUTO_FREE char *total = describe_total(&inputs[side]);
		append_printable(out, side == SIDE_BASE ? "Base:    " : "New:     ", inputs[side].path, ", ");
		append_printable(out, "", total, "\n");
	}
	text_append(out, "Overlap: ");
	append_overlaps(out, comparison);
	text_append(out, "\n");
	append_text_table(out, "Self", &comparison->self);
	append_text_table(out, "Total", &comparison->total);
}

/* Keeps both ends, since a template's own name comes last. A comment on GitHub holds 65,536 characters. */
static char *shortened(const char *text)
{
	enum { KEPT_AT_EACH_END = 150 };
	AUTO_FREE char *printable = text_printable(text);
	size_t size = strlen(printable), head = KEPT_AT_EACH_END, tail = size - KEPT_AT_EACH_END;
	if (size <= 2 * (size_t)KEPT_AT_EACH_END + 3)
		return xstrdup(printable);
	while ((printable[head] & 0xc0) == 0x80)
		head--;
	while ((printable[tail] & 0xc0) == 0x80)
		tail++;
	return text_format("%.*s...%s", (int)head, printable, printable + tail);
}

/* Nothing in a code span is markup, a link or a mention. Only a table's cell still ends at a bare "|". */
static void append_code_span(text_buffer *out, const char *text, bool is_in_table)
{
	AUTO_FREE char *name = shortened(text);
	text_buffer fence = {0};
	do
		text_append(&fence, "`");
	while (strstr(name, fence.items));
	const char *space = fence.count > 1 || *name == ' ' || !*name ? " " : "";
	text_append(out, "%s%s", fence.items, space);
	for (const char *c = name; *c; c++)
		text_append(out, "%s%c", is_in_table && *c == '|' ? "\\" : "", *c);
	text_append(out, "%s%s", space, fence.items);
	vec_free(&fence);
}

static void append_markdown_table(text_buffer *out, const char *title, const change_vec *changes)
{
	change_vec listed = listed_changes(changes);
	if (listed.count)
		text_append(out, "\n| %s share | Base | New | Points | |\n|---|--:|--:|--:|---|\n", title);
	else
		text_append(out, "\n%s share: no change\n", title);
	vec_each (change, &listed) {
		const char *stress = change_is_significant(change) ? "**" : "";
		text_append(out, "| ");
		append_code_span(out, change->name, true);
		text_append(out, " | %.2f%% | %.2f%% | %s%+.2f%s | %s |\n", 100 * change->base, 100 * change->new,
			    stress, 100 * (change->new - change->base), stress, *stress ? "" : "noise");
	}
	vec_free(&listed);
}

void tables_as_markdown(text_buffer *out, const struct comparison *comparison, const struct compared_input *inputs)
{
	text_append(out, "**Overlap:** ");
	append_overlaps(out, comparison);
	text_append(out, "\n\n");
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		AUTO_FREE char *total = describe_total(&inputs[side]);
		text_append(out, "- %s: ", side == SIDE_BASE ? "Base" : "New");
		append_code_span(out, inputs[side].path, false);
		text_append(out, ", ");
		append_code_span(out, total, false);
		text_append(out, "\n");
	}
	append_markdown_table(out, "Self", &comparison->self);
	append_markdown_table(out, "Total", &comparison->total);
}
