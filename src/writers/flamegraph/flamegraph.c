/* The page's data is a heading, the table of functions, the tree of callees and the tree of callers. */
#include "writers/flamegraph/flamegraph.h"

#include "profile/counting.h"
#include "writers/flamegraph/call_tree.h"
#include "writers/flamegraph/function_table.h"
#include "writers/flamegraph_page.h"
#include "writers/plain_stacks.h"

/*
 * The size of the data at which each part stops, so a part also gets the room that those before it left. The rest of
 * the 5 MB is for the page's code, and for the entry with which a part passes its limit.
 */
enum { FUNCTIONS_END = 2000000, CALLEES_END = 3800000, CALLERS_END = 4800000 };

static void write_heading(struct page_data *data)
{
	const struct stack_index *index = data->index;
	const struct profile *profile = index->profile;
	page_data_number(data, index->sides);
	page_data_number(data, (uint64_t)MAX(profile->time_nanos, 0) / 1000000000);
	page_data_weights(data, index->total);
	for (uint32_t side = 0; side < index->sides; side++) {
		uint32_t column = index->columns[side];
		AUTO_FREE char *event = column_event_name(profile, column);
		page_data_text(data, index->side_names[side]);
		page_data_text(data, event);
		page_data_text(data, column_counts_samples(profile, column)
					     ? "samples"
					     : profile_text(profile, profile->columns.items[column].unit));
	}
}

static bool write_page(struct stack_index *index, struct output *output, struct error *err)
{
	struct page_data data = {.index = index};
	bool ok = stack_index_build(index, err);
	if (ok) {
		write_heading(&data);
		function_table_write(&data, FUNCTIONS_END);
		call_tree_write(&data, TO_CALLEES, CALLEES_END);
		call_tree_write(&data, TO_CALLERS, CALLERS_END);
		ok = output_write(output, page_before_data, sizeof page_before_data, err) &&
		     output_write(output, data.numbers.items, data.numbers.count, err) &&
		     output_write(output, data.texts.items, data.texts.count, err) &&
		     output_write(output, page_after_data, sizeof page_after_data, err);
	}
	page_data_deinit(&data);
	stack_index_deinit(index);
	return ok;
}

static bool write_flamegraph(const struct profile *profile, const struct write_request *request, struct output *output,
			     struct error *err)
{
	(void)request;
	struct stack_index index = {.profile = profile, .sides = 1, .side_names = {""}};
	return plain_weight_column(profile, &index.columns[0], err) && write_page(&index, output, err);
}

bool flamegraph_write_difference(const struct profile *profile, const char *base_name, const char *new_name,
				 struct output *output, struct error *err)
{
	struct stack_index index = {
		.profile = profile, .sides = 2, .columns = {0, 1}, .side_names = {base_name, new_name}};
	return write_page(&index, output, err);
}

const struct writer flamegraph_writer = {
	.name = "flamegraph", .extension = ".html", .only_column = plain_preferred_column, .write = write_flamegraph};
