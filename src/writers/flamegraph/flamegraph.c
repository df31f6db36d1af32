/*
 * The page's data is a line of numbers followed by one line for each text, which page.js decodes. It holds no '<',
 * so nothing in a profile can end the element or open a comment.
 */
#include "writers/flamegraph/flamegraph.h"

#include "base/text.h"
#include "profile/counting.h"
#include "writers/flamegraph/call_tree.h"
#include "writers/flamegraph_page.h"
#include "writers/plain_stacks.h"

/* A number is digits of base 32, lowest first, as the characters from '?' on. All but the last have 32 added. */
static void append_number(text_buffer *data, uint64_t number)
{
	for (; number >= 32; number /= 32)
		vec_push(data, (char)('?' + 32 + number % 32));
	vec_push(data, (char)('?' + number));
}

/* With no control characters left in a text, a tab is free to stand for '<'. */
static void append_text(text_buffer *data, const char *text)
{
	AUTO_FREE char *safe = text_printable(text);
	for (char *at = safe; (at = strchr(at, '<'));)
		*at = '\t';
	text_append(data, "\n%s", safe);
}

static void append_tree(text_buffer *data, const struct call_tree *tree)
{
	append_number(data, tree->frames.entries.count);
	vec_each (entry, &tree->frames.entries) {
		const struct tree_frame *frame = entry->data;
		append_number(data, frame->name);
		append_number(data, frame->module);
		append_number(data, frame->flags);
	}
	append_number(data, tree->places.entries.count);
	vec_each (entry, &tree->places.entries) {
		const struct tree_place *place = entry->data;
		append_number(data, place->file);
		append_number(data, place->line);
	}
	append_number(data, tree->nodes.count);
	for (size_t i = 0; i < tree->nodes.count; i++) {
		const struct tree_node *node = &tree->nodes.items[i];
		append_number(data, i - node->parent);
		append_number(data, node->frame);
		append_number(data, node->place);
		append_number(data, node->self);
	}
}

/* Two texts come before the tree's: what was measured, and its unit. */
static void append_texts(text_buffer *data, const struct call_tree *tree, const struct profile *profile,
			 uint32_t column)
{
	AUTO_FREE char *event = column_event_name(profile, column);
	append_text(data, event);
	append_text(data, column_counts_samples(profile, column)
				  ? "samples"
				  : profile_text(profile, profile->columns.items[column].unit));
	vec_each (entry, &tree->texts.entries)
		append_text(data, entry->data);
}

static bool write_page(const struct profile *profile, uint32_t column, struct output *output, struct error *err)
{
	struct call_tree tree = {0};
	text_buffer data = {0};
	bool ok = plain_check_size(profile, err) && call_tree_build(&tree, profile, column, err);
	if (ok) {
		append_tree(&data, &tree);
		append_texts(&data, &tree, profile, column);
		ok = output_write(output, page_before_data, sizeof page_before_data, err) &&
		     output_write(output, data.items, data.count, err) &&
		     output_write(output, page_after_data, sizeof page_after_data, err);
	}
	vec_free(&data);
	call_tree_deinit(&tree);
	return ok;
}

static bool write_flamegraph(const struct profile *profile, const struct write_request *request, struct output *output,
			     struct error *err)
{
	(void)request;
	uint32_t column;
	return plain_weight_column(profile, &column, err) && write_page(profile, column, output, err);
}

bool flamegraph_write_difference(const struct profile *profile, const char *base_name, const char *new_name,
				 struct output *output, struct error *err)
{
	(void)base_name;
	(void)new_name;
	return write_page(profile, 1, output, err);
}

const struct writer flamegraph_writer = {
	.name = "flamegraph", .extension = ".html", .only_column = plain_preferred_column, .write = write_flamegraph};
