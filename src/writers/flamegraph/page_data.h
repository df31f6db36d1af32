/*
 * The page's data, which data.js decodes: a line of numbers, then one line for each text. It holds no '<', so nothing
 * in a profile can end the element or open a comment.
 */
#pragma once

#include "base/text.h"
#include "writers/flamegraph/stack_index.h"

struct page_data {
	const struct stack_index *index;
	text_buffer numbers, texts;
	uint32_t text_count;
	struct pair_map paths; /* a profile's string to its number among the texts */
	/* For each function of the index. The function table sets them. */
	struct listed_function {
		uint32_t rank;
		bool is_written; /* false if there was no room for it */
		string_id file;  /* what its lines are in, unless they say otherwise */
	} * listed;
};

void page_data_number(struct page_data *data, uint64_t number);
void page_data_weights(struct page_data *data, struct side_weights weights);
/* Takes the next of the texts. A very long one is shortened. */
void page_data_text(struct page_data *data, const char *text);
/* As page_data_text, but each is stored once. */
void page_data_path(struct page_data *data, string_id path);
/* A line of a listed function. */
void page_data_line(struct page_data *data, uint32_t line);
void page_data_deinit(struct page_data *data);

static inline size_t page_data_size(const struct page_data *data)
{
	return data->numbers.count + data->texts.count;
}
