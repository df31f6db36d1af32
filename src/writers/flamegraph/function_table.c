#include "writers/flamegraph/function_table.h"

enum { HOT_LINES = 3 };

struct function_row {
	uint32_t function;
	uint32_t hot_count, hot_lines[HOT_LINES]; /* those with the most self weight, the hottest first */
	string_id file;
	struct side_weights self, total;
	double importance;
	/* Where stacks are folded, these keep a search from counting a function and its caller twice. */
	uint32_t main_caller;
	uint64_t lead;
	struct side_weights from_main_caller;
};

/* Called for the outermost frame of each function in a sample. `caller` is NO_ID at the root. */
typedef void function_visitor(struct function_row *row, uint32_t caller, struct side_weights weights);

static void visit_functions(const struct stack_index *index, struct function_row *rows, function_visitor *visit)
{
	AUTO_FREE size_t *last_sample = xcalloc(index->functions.entries.count, sizeof *last_sample); /* plus 1 */
	for (size_t sample = 0; sample < index->profile->samples.count; sample++) {
		struct stack_walk walk;
		uint32_t caller = NO_ID;
		for (bool more = stack_walk_start(&walk, index, sample, TO_CALLEES); more;
		     more = stack_walk_advance(&walk, index, TO_CALLEES)) {
			uint32_t function = index->steps.items[walk.step].frame / 2;
			if (last_sample[function] != sample + 1)
				visit(&rows[function], caller, walk.weights);
			last_sample[function] = sample + 1;
			caller = function;
		}
	}
}

/* Boyer and Moore's vote, which finds the caller that has most of the weight if there is one. */
static void add_total_and_vote(struct function_row *row, uint32_t caller, struct side_weights weights)
{
	uint64_t votes = weights.of[0] + weights.of[1];
	side_weights_add(&row->total, weights);
	if (caller == row->main_caller) {
		row->lead += votes;
	} else if (votes <= row->lead) {
		row->lead -= votes;
	} else {
		row->main_caller = caller;
		row->lead = votes - row->lead;
	}
}

static void add_from_main_caller(struct function_row *row, uint32_t caller, struct side_weights weights)
{
	if (caller == row->main_caller)
		side_weights_add(&row->from_main_caller, weights);
}

static void tally_samples(const struct stack_index *index, struct function_row *rows, struct side_weights *line_self)
{
	visit_functions(index, rows, add_total_and_vote);
	visit_functions(index, rows, add_from_main_caller);
	for (size_t sample = 0; sample < index->profile->samples.count; sample++) {
		struct stack_walk walk;
		if (!stack_walk_start(&walk, index, sample, TO_CALLERS))
			continue;
		const struct stack_step *leaf = &index->steps.items[walk.step];
		side_weights_add(&rows[leaf->frame / 2].self, walk.weights);
		side_weights_add(&line_self[leaf->line], walk.weights);
	}
}

static void rank_line(struct function_row *row, uint32_t line, const struct side_weights *line_self)
{
	uint32_t side = side_for_lines(row->self), rank = row->hot_count;
	uint64_t weight = line_self[line].of[side];
	while (rank && line_self[row->hot_lines[rank - 1]].of[side] < weight)
		rank--;
	if (!weight || rank == HOT_LINES)
		return;
	row->hot_count = MIN(row->hot_count + 1, HOT_LINES);
	for (uint32_t i = row->hot_count - 1; i > rank; i--)
		row->hot_lines[i] = row->hot_lines[i - 1];
	row->hot_lines[rank] = line;
}

static int heaviest_first(const void *a, const void *b)
{
	const struct function_row *left = a, *right = b;
	return (left->importance < right->importance) - (left->importance > right->importance);
}

static void write_row(struct page_data *data, const struct function_row *row, const struct side_weights *line_self)
{
	const struct shown_function *function = stack_index_function(data->index, row->function);
	page_data_number(data, 1 + function->flags);
	page_data_text(data, interned_text(&data->index->names, function->name));
	page_data_path(data, function->module);
	page_data_path(data, row->file);
	page_data_weights(data, row->self);
	page_data_weights(data, row->total);
	uint32_t caller = row->main_caller == NO_ID ? NO_ID : data->listed[row->main_caller].rank;
	page_data_number(data, caller == NO_ID ? 0 : caller + 1);
	page_data_weights(data, row->from_main_caller);
	page_data_number(data, row->hot_count);
	for (uint32_t i = 0; i < row->hot_count; i++) {
		page_data_line(data, row->hot_lines[i]);
		page_data_number(data, line_self[row->hot_lines[i]].of[side_for_lines(row->self)]);
	}
}

/* A 0 ends the rows. The number of functions that were left out follows it. */
void function_table_write(struct page_data *data, size_t size_limit)
{
	const struct stack_index *index = data->index;
	uint32_t count = (uint32_t)index->functions.entries.count, left_out = 0;
	AUTO_FREE struct function_row *rows = xcalloc(count, sizeof *rows);
	AUTO_FREE struct side_weights *line_self = xcalloc(index->lines.entries.count, sizeof *line_self);
	tally_samples(index, rows, line_self);
	for (uint32_t line = (uint32_t)index->lines.entries.count; line--;) {
		const struct shown_line *shown = stack_index_line(index, line);
		rows[shown->function].file = shown->file;
		rank_line(&rows[shown->function], line, line_self);
	}
	for (uint32_t i = 0; i < count; i++) {
		rows[i].function = i;
		rows[i].importance = stack_index_importance(index, rows[i].total);
	}
	sort_items(rows, count, sizeof *rows, heaviest_first);
	data->listed = xcalloc(count, sizeof *data->listed);
	for (uint32_t i = 0; i < count; i++)
		data->listed[rows[i].function] = (struct listed_function){.rank = i, .file = rows[i].file};
	for (uint32_t i = 0; i < count; i++) {
		bool has_weight = side_weights_any(rows[i].total), fits = page_data_size(data) < size_limit;
		data->listed[rows[i].function].is_written = has_weight && fits;
		if (has_weight && fits)
			write_row(data, &rows[i], line_self);
		left_out += has_weight && !fits;
	}
	page_data_number(data, 0);
	page_data_number(data, left_out);
}
