#include "pgo/go.h"

#include "base/text.h"
#include "profile/labels.h"
#include "profile/samples.h"

const char *const pgo_go_column_lists[] = {"samples/count,cpu/nanoseconds", "cpu/nanoseconds", "samples/count", NULL};

enum frame_kind {
	FRAME_FOREIGN, /* the kernel's, another program's, a library's */
	FRAME_NATIVE,  /* the program's, but C or without a name */
	FRAME_GO,
};

struct go_call_filter {
	struct profile *profile;
	uint8_t *kinds; /* for each location */
	bool has_chains, has_edges, has_start_lines;
};

static const struct line *innermost_line(const struct profile *profile, uint32_t location)
{
	size_t count;
	const struct line *lines = profile_lines(profile, &profile->locations.items[location], &count);
	return count ? lines : NULL;
}

static const struct function *innermost_function(const struct profile *profile, uint32_t location)
{
	const struct line *line = innermost_line(profile, location);
	return line ? &profile->functions.items[line->function] : NULL;
}

/* Go's names have a package; those of its assembly may not. */
static bool is_go_code(const struct profile *profile, const struct function *function)
{
	const char *name = profile_text(profile, function->name), *file = profile_text(profile, function->filename);
	return text_ends_with(file, ".go") || text_ends_with(file, ".s") ||
	       (strchr(name, '.') && !strstr(name, "::") && !text_ends_with(file, ".c") &&
		!text_ends_with(file, ".h") && *file);
}

/* For each module, and last for locations without one: whether it has code from a .go file. */
static bool *find_go_modules(const struct profile *profile)
{
	bool *is_go = xcalloc(profile->modules.count + 1, sizeof *is_go);
	for (uint32_t i = 0; i < profile->locations.count; i++) {
		const struct function *function = innermost_function(profile, i);
		if (function && (text_ends_with(profile_text(profile, function->filename), ".go") ||
				 text_starts_with(profile_text(profile, function->name), "runtime.") ||
				 text_starts_with(profile_text(profile, function->name), "main.main")))
			is_go[MIN(profile->locations.items[i].module, profile->modules.count)] = true;
	}
	return is_go;
}

static void classify_frames(struct go_call_filter *s, const bool *is_chosen)
{
	const struct profile *profile = s->profile;
	for (uint32_t i = 0; i < profile->locations.count; i++) {
		const struct function *function = innermost_function(profile, i);
		if (is_chosen[MIN(profile->locations.items[i].module, profile->modules.count)])
			s->kinds[i] =
				function && function->name && is_go_code(profile, function) ? FRAME_GO : FRAME_NATIVE;
	}
}

/* As in Go's own profiles, time in the kernel or in C is charged to the Go frame that asked for it. */
static bool keep_leaf_and_caller(void *context, struct sample *sample, int64_t *values)
{
	struct go_call_filter *s = context;
	const struct profile *profile = s->profile;
	(void)values;
	uint32_t *frames = sample->frames, leaf = 0, user_leaf = 0, native = NO_ID;
	for (; leaf < sample->depth && s->kinds[frames[leaf]] != FRAME_GO; leaf++) {
		const struct module *module = profile_module_of(profile, frames[leaf]);
		user_leaf += module && module->in_kernel;
		native = native == NO_ID && s->kinds[frames[leaf]] == FRAME_NATIVE ? leaf : native;
	}
	if (leaf == sample->depth && native == NO_ID)
		return false;
	leaf = leaf == sample->depth ? native : leaf;
	bool has_caller = leaf + 1 < sample->depth;
	bool has_edge = has_caller && s->kinds[frames[leaf]] == FRAME_GO && s->kinds[frames[leaf + 1]] == FRAME_GO &&
			innermost_line(profile, frames[leaf + 1])->line &&
			!(leaf == user_leaf && labels_say_caller_is_skipped(profile, sample->labels));
	s->has_chains |= has_caller;
	s->has_edges |= has_edge;
	s->has_start_lines |= has_edge && innermost_function(profile, frames[leaf + 1])->start_line;
	sample->frames += leaf;
	sample->depth = has_edge ? 2 : 1;
	sample->labels = 0;
	sample->event = 0;
	return true;
}

static bool check_useful(const struct go_call_filter *s, const char *program, struct error *err)
{
	if (!s->has_chains)
		return error_set(err, ERR_NOT_FOUND,
				 "--pgo go: the samples of %s have no call chains; record with `perf record -g`",
				 program);
	if (!s->has_edges)
		return error_set(err, ERR_NOT_FOUND,
				 "--pgo go: no sample of %s has a caller with a line; record a longer run with `perf "
				 "record -g`, and name the program with --binary",
				 program);
	if (!s->has_start_lines)
		return error_set(err, ERR_NOT_FOUND,
				 "--pgo go: the functions of %s have no start lines; name the recorded program with "
				 "--binary, or record one built with Go 1.20 or later",
				 program);
	return true;
}

bool pgo_go_keep_calls(struct profile *profile, const struct program_identity *wanted, char **chosen, uint64_t *dropped,
		       struct error *err)
{
	AUTO_FREE bool *is_chosen = find_go_modules(profile);
	uint32_t program = pgo_choose_program(profile, wanted, is_chosen);
	/* A profile may have no mappings at all. */
	is_chosen[profile->modules.count] &= program == NO_ID;
	if (program == NO_ID && !is_chosen[profile->modules.count])
		return error_set(err, ERR_NOT_FOUND,
				 "--pgo go: no samples are in %s; record it with `perf record -g`, and if it is no "
				 "longer where it ran, name it with --binary",
				 wanted ? "Go code of the first --binary" : "a Go program");
	*chosen =
		xstrdup(program == NO_ID ? "the program" : profile_text(profile, profile->modules.items[program].path));
	AUTO_FREE uint8_t *kinds = xcalloc(profile->locations.count, sizeof *kinds);
	struct go_call_filter state = {.profile = profile, .kinds = kinds};
	classify_frames(&state, is_chosen);
	*dropped += profile_edit_samples(profile, keep_leaf_and_caller, &state);
	profile->comments.count = profile->indexed_comments = 0;
	return check_useful(&state, *chosen, err);
}
