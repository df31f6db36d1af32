#include "writers/folded.h"

#include <inttypes.h>

#include "base/text.h"
#include "writers/plain_stacks.h"

enum { FLUSH_SIZE = 1 << 16, MAX_LINE_MIB = 64 };

struct folded_line {
	const uint32_t *names; /* outermost first */
	size_t depth;
	int64_t weight;
};

/* Stacks are held as numbers, as their text can be hundreds of times the size of the profile. */
struct folded_stacks {
	const struct profile *profile;
	struct intern_table names, stacks;
	u32_vec *location_names;       /* each made on first use */
	VEC(struct folded_line) lines; /* in the order of `stacks`, until sorted */
};

static uint32_t add_name(struct folded_stacks *folder, uint32_t location, const struct line *line)
{
	AUTO_FREE char *name = plain_frame_name(folder->profile, location, line);
	AUTO_FREE char *safe = text_printable(name);
	for (char *at = safe; (at = strchr(at, ';'));)
		*at = ':';
	return intern_text(&folder->names, safe);
}

static const u32_vec *names_of(struct folded_stacks *folder, uint32_t location)
{
	u32_vec *names = &folder->location_names[location];
	if (!names->count) {
		size_t count;
		const struct line *lines =
			profile_lines(folder->profile, &folder->profile->locations.items[location], &count);
		for (size_t i = MAX(count, 1); i--;)
			vec_push(names, add_name(folder, location, count ? &lines[i] : NULL));
	}
	return names;
}

static void fold_samples(struct folded_stacks *folder, uint32_t column)
{
	u32_vec stack = {0};
	for (size_t i = 0; i < folder->profile->samples.count; i++) {
		const struct sample *sample = &folder->profile->samples.items[i];
		stack.count = 0;
		if (!sample->depth)
			vec_push(&stack, intern_text(&folder->names, UNKNOWN_MODULE_NAME));
		for (uint32_t level = sample->depth; level--;) {
			const u32_vec *names = names_of(folder, sample->frames[level]);
			vec_append(&stack, names->items, names->count);
		}
		uint32_t id = intern(&folder->stacks, stack.items, stack.count * sizeof *stack.items);
		int64_t weight = profile_values(folder->profile, i)[column];
		if (id < folder->lines.count)
			folder->lines.items[id].weight += weight;
		else
			vec_push(&folder->lines,
				 (struct folded_line){folder->stacks.entries.items[id].data, stack.count, weight});
	}
	vec_free(&stack);
}

/* A byte of the line's text, at an offset into one of its names or just past it. */
static int byte_at(const struct folded_stacks *folder, const struct folded_line *line, size_t level, size_t offset)
{
	int byte = (unsigned char)interned_text(&folder->names, line->names[level])[offset];
	return byte || level + 1 == line->depth ? byte : ';';
}

/* As strcmp would order their texts. */
static int compare_lines(const void *a, const void *b, void *context)
{
	const struct folded_stacks *folder = context;
	const struct folded_line *left = a, *right = b;
	size_t level = 0, offset = 0;
	while (level + 1 < MIN(left->depth, right->depth) && left->names[level] == right->names[level])
		level++;
	const char *left_name = interned_text(&folder->names, left->names[level]);
	const char *right_name = interned_text(&folder->names, right->names[level]);
	while (left_name[offset] && left_name[offset] == right_name[offset])
		offset++;
	return byte_at(folder, left, level, offset) - byte_at(folder, right, level, offset);
}

static bool append_line(text_buffer *text, const struct folded_stacks *folder, const struct folded_line *line,
			struct error *err)
{
	for (size_t level = 0, start = text->count; level < line->depth; level++) {
		const struct interned *name = &folder->names.entries.items[line->names[level]];
		text_append_bytes(text, name->data, name->size);
		vec_push(text, level + 1 < line->depth ? ';' : ' ');
		if (text->count - start > (size_t)MAX_LINE_MIB << 20)
			return error_set(err, ERR_UNSUPPORTED,
					 "a folded stack is longer than the limit of %d MiB; --max-depth shortens it",
					 MAX_LINE_MIB);
	}
	text_append(text, "%" PRId64 "\n", line->weight);
	return true;
}

static bool write_lines(const struct folded_stacks *folder, struct output *output, struct error *err)
{
	text_buffer text = {0};
	bool ok = true;
	for (size_t i = 0; ok && i < folder->lines.count; i++) {
		const struct folded_line *line = &folder->lines.items[i];
		ok = !line->weight || append_line(&text, folder, line, err);
		if (ok && (text.count >= FLUSH_SIZE || i + 1 == folder->lines.count)) {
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
	if (!plain_weight_column(profile, &column, err) || !plain_check_size(profile, err))
		return false;
	struct folded_stacks folder = {.profile = profile,
				       .location_names = xcalloc(profile->locations.count, sizeof(u32_vec))};
	fold_samples(&folder, column);
	if (folder.lines.count)
		sort_items_with(folder.lines.items, folder.lines.count, sizeof *folder.lines.items, compare_lines,
				&folder);
	bool ok = write_lines(&folder, output, err);
	for (size_t i = 0; i < profile->locations.count; i++)
		vec_free(&folder.location_names[i]);
	free(folder.location_names);
	intern_table_deinit(&folder.names);
	intern_table_deinit(&folder.stacks);
	vec_free(&folder.lines);
	return ok;
}

const struct writer folded_writer = {
	.name = "folded", .extension = ".folded", .only_column = plain_preferred_column, .write = write_folded};
