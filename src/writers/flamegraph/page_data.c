#include "writers/flamegraph/page_data.h"

enum { LONGEST_TEXT = 4096 };

/* A number is digits of base 32, lowest first, as the characters from '?' on. All but the last have 32 added. */
void page_data_number(struct page_data *data, uint64_t number)
{
	for (; number >= 32; number /= 32)
		vec_push(&data->numbers, (char)('?' + 32 + number % 32));
	vec_push(&data->numbers, (char)('?' + number));
}

void page_data_weights(struct page_data *data, struct side_weights weights)
{
	for (uint32_t side = 0; side < data->index->sides; side++)
		page_data_number(data, weights.of[side]);
}

/* A function's own name may stand anywhere in a long one, so template arguments go before the end is cut. */
static char *shortened(const char *text)
{
	static const char ellipsis[] = "\xe2\x80\xa6";
	text_buffer kept = {0};
	size_t depth = 0;
	for (const char *at = text; *at && kept.count < LONGEST_TEXT; at++) {
		if (*at == '>' && depth)
			depth--;
		if (depth) {
			depth += *at == '<';
			continue;
		}
		text_append_bytes(&kept, at, 1);
		if (*at == '<' && !text_ends_with(kept.items, "operator<") &&
		    !text_ends_with(kept.items, "operator<<")) {
			text_append(&kept, "%s", ellipsis);
			depth++;
		}
	}
	if (kept.count >= LONGEST_TEXT)
		text_append(&kept, "%s", ellipsis);
	return kept.items;
}

/* With no control characters left in a text, a tab is free to stand for '<'. */
void page_data_text(struct page_data *data, const char *text)
{
	AUTO_FREE char *shorter = strlen(text) > LONGEST_TEXT ? shortened(text) : NULL;
	AUTO_FREE char *safe = text_printable(shorter ? shorter : text);
	for (char *at = safe; (at = strchr(at, '<'));)
		*at = '\t';
	text_append(&data->texts, "\n%s", safe);
	data->text_count++;
}

/* 0 takes the next of the texts, and any other number is 1 more than that of an earlier text. */
void page_data_path(struct page_data *data, string_id path)
{
	uint32_t number = pair_map_get(&data->paths, 0, path);
	page_data_number(data, number == NO_ID ? 0 : number + 1);
	if (number == NO_ID) {
		pair_map_put(&data->paths, 0, path, data->text_count);
		page_data_text(data, profile_text(data->index->profile, path));
	}
}

/* Twice the line's number, plus 1 if a file follows. */
void page_data_line(struct page_data *data, uint32_t line)
{
	const struct shown_line *shown = stack_index_line(data->index, line);
	bool is_elsewhere = shown->file != data->listed[shown->function].file;
	page_data_number(data, 2 * MIN(shown->number, UINT32_MAX) + is_elsewhere);
	if (is_elsewhere)
		page_data_path(data, shown->file);
}

void page_data_deinit(struct page_data *data)
{
	vec_free(&data->numbers);
	vec_free(&data->texts);
	pair_map_deinit(&data->paths);
	free(data->listed);
}
