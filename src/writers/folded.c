#include "writers/folded.h"

#include <inttypes.h>

#include "base/text.h"
#include "writers/plain_stacks.h"

enum { FLUSH_SIZE = 1 << 16 };

struct folded_line {
	const char *stack;
	int64_t weight;
};

struct folder {
	const struct profile *profile;
	char **location_texts; /* each made on first use */
	struct intern_table stacks;
	VEC(struct folded_line) lines; /* in the order of `stacks`, until sorted */
};

static void append_frame(text_buffer *text, const struct profile *profile, uint32_t location, const struct line *line)
{
	AUTO_FREE char *name = plain_frame_name(profile, location, line);
	AUTO_FREE char *safe = text_printable(name);
	for (char *at = safe; (at = strchr(at, ';'));)
		*at = ':';
	text_append(text, "%s%s", text->count ? ";" : "", safe);
}

static const char *location_text(struct folder *folder, uint32_t location)
{
	if (!folder->location_texts[location]) {
		const struct profile *profile = folder->profile;
		size_t count;
		const struct line *lines = profile_lines(profile, &profile->locations.items[location], &count);
		text_buffer text = {0};
		for (size_t i = MAX(count, 1); i--;)
			append_frame(&text, profile, location, count ? &lines[i] : NULL);
		folder->location_texts[location] = text.items;
	}
	return folder->location_texts[location];
}

static void fold_samples(struct folder *folder, uint32_t column)
{
	text_buffer stack = {0};
	for (size_t i = 0; i < folder->profile->samples.count; i++) {
		const struct sample *sample = &folder->profile->samples.items[i];
		stack.count = 0;
		if (!sample->depth)
			text_append(&stack, UNKNOWN_MODULE_NAME);
		for (uint32_t level = sample->depth; level--;) {
			const char *text = location_text(folder, sample->frames[level]);
			text_append_bytes(&stack, text, strlen(text));
			if (level)
				text_append_bytes(&stack, ";", 1);
		}
		uint32_t id = intern(&folder->stacks, stack.items, stack.count);
		int64_t weight = profile_values(folder->profile, i)[column];
		if (id < folder->lines.count)
			folder->lines.items[id].weight += weight;
		else
			vec_push(&folder->lines, (struct folded_line){interned_text(&folder->stacks, id), weight});
	}
	vec_free(&stack);
}

static int compare_lines(const void *a, const void *b)
{
	return strcmp(((const struct folded_line *)a)->stack, ((const struct folded_line *)b)->stack);
}

static bool write_lines(const struct folder *folder, struct output *output, struct error *err)
{
	text_buffer text = {0};
	bool ok = true;
	for (size_t i = 0; ok && i < folder->lines.count; i++) {
		const struct folded_line *line = &folder->lines.items[i];
		if (line->weight)
			text_append(&text, "%s %" PRId64 "\n", line->stack, line->weight);
		if (text.count >= FLUSH_SIZE || (text.count && i + 1 == folder->lines.count)) {
			ok = output_write(output, text.items, text.count, err);
			text.count = 0;
		}
	}
	vec_free(&text);
	return ok;
}

static bool write_folded(const struct profile *profile, const struct write_request *request, struct output *output,
			 struct error *err)
{
	(void)request;
	uint32_t column;
	if (!plain_weight_column(profile, &column, err))
		return false;
	struct folder folder = {.profile = profile,
				.location_texts = xcalloc(profile->locations.count, sizeof(char *))};
	fold_samples(&folder, column);
	vec_sort(&folder.lines, compare_lines);
	bool ok = write_lines(&folder, output, err);
	for (size_t i = 0; i < profile->locations.count; i++)
		free(folder.location_texts[i]);
	free(folder.location_texts);
	intern_table_deinit(&folder.stacks);
	vec_free(&folder.lines);
	return ok;
}

const struct writer folded_writer = {.name = "folded", .extension = ".folded", .write = write_folded};
