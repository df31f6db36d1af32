#include "pgo/go.h"

#include "base/os/parallel.h"
#include "base/text.h"
#include "pgo/go_frames.h"
#include "pgo/go_libraries.h"
#include "profile/labels.h"
#include "profile/samples.h"

const char *const pgo_go_column_lists[] = {"samples/count,cpu/nanoseconds", "cpu/nanoseconds", "samples/count", NULL};

enum go_frame_kind {
	FRAME_FOREIGN, /* the kernel's, another program's, a library's */
	FRAME_NATIVE,  /* the program's, but C or without a name */
	FRAME_GO,
};

struct go_call_filter {
	struct profile *profile;
	uint8_t *kinds;        /* for each location */
	const bool *is_shared; /* for each module: whether it is a library that another Go program uses too */
	atomic_bool has_chains, has_edges, has_start_lines, has_weight;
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

/* For each module, and last for locations without one: whether it has code from a .go file. */
static bool *find_go_modules(const struct profile *profile)
{
	bool *is_go = xcalloc(profile->modules.count + 1, sizeof *is_go);
	AUTO_FREE bool *is_telling = xcalloc(profile->functions.count, sizeof *is_telling);
	for (size_t i = 0; i < profile->functions.count; i++) {
		const char *name = profile_text(profile, profile->functions.items[i].name);
		is_telling[i] = text_ends_with(profile_text(profile, profile->functions.items[i].filename), ".go") ||
				text_starts_with(name, "runtime.") || text_starts_with(name, "main.main");
	}
	for (uint32_t i = 0; i < profile->locations.count; i++) {
		bool *flag = &is_go[MIN(profile->locations.items[i].module, profile->modules.count)];
		const struct line *line = *flag ? NULL : innermost_line(profile, i);
		*flag |= line && is_telling[line->function];
	}
	return is_go;
}

static void classify_frames(struct go_call_filter *filter, const bool *is_chosen)
{
	const struct profile *profile = filter->profile;
	AUTO_FREE bool *is_go = pgo_find_go_functions(profile);
	for (uint32_t i = 0; i < profile->locations.count; i++) {
		const struct line *line = innermost_line(profile, i);
		if (is_chosen[MIN(profile->locations.items[i].module, profile->modules.count)])
			filter->kinds[i] = line && is_go[line->function] ? FRAME_GO : FRAME_NATIVE;
	}
}

/*
 * As in Go's own profiles, time in the kernel or in C is charged to the Go frame that asked for it. A stack without Go
 * code keeps the program's innermost frame, so that the total stays true. NO_ID if the stack is another program's.
 */
static uint32_t find_leaf(const struct go_call_filter *filter, const struct sample *sample)
{
	uint32_t native = NO_ID;
	for (uint32_t i = 0; i < sample->depth; i++) {
		enum go_frame_kind kind = filter->kinds[sample->frames[i]];
		if (kind == FRAME_GO)
			return i;
		if (kind == FRAME_NATIVE && native == NO_ID)
			native = i;
	}
	return native;
}

static bool is_innermost_user_frame(const struct profile *profile, const struct sample *sample, uint32_t position)
{
	for (uint32_t i = 0; i < position; i++) {
		const struct module *module = profile_module_of(profile, sample->frames[i]);
		if (!module || !module->in_kernel)
			return false;
	}
	return true;
}

/* Whether the frame after `leaf` truly called it, from a line that the compiler can find. */
static bool is_usable_call(const struct go_call_filter *filter, const struct sample *sample, uint32_t leaf)
{
	uint32_t callee = sample->frames[leaf], caller = sample->frames[leaf + 1];
	if (filter->kinds[callee] != FRAME_GO || filter->kinds[caller] != FRAME_GO)
		return false;
	if (!innermost_line(filter->profile, caller)->line)
		return false;
	/*
	 * A frame-pointer walk skips the caller of the innermost user frame. If that frame is the program's but not Go,
	 * it may be the runtime's glue, called from a frame that was preempted and whose own caller was skipped too.
	 */
	uint32_t walked = leaf && filter->kinds[sample->frames[leaf - 1]] == FRAME_NATIVE ? leaf - 1 : leaf;
	return !is_innermost_user_frame(filter->profile, sample, walked) ||
	       !labels_say_caller_is_skipped(filter->profile, sample->labels);
}

/* In a library that several programs use, only the frames further out tell whose sample it is. */
static bool is_of_chosen_program(const struct go_call_filter *filter, const struct sample *sample, uint32_t leaf)
{
	for (uint32_t i = leaf; i < sample->depth; i++) {
		uint32_t module = filter->profile->locations.items[sample->frames[i]].module;
		if (filter->kinds[sample->frames[i]] != FRAME_FOREIGN &&
		    (module == NO_ID || !filter->is_shared[module]))
			return true;
	}
	return false;
}

static bool keep_leaf_and_caller(void *context, struct sample *sample, int64_t *values)
{
	struct go_call_filter *filter = context;
	uint32_t leaf = find_leaf(filter, sample);
	if (leaf == NO_ID || !is_of_chosen_program(filter, sample, leaf))
		return false;
	bool has_caller = leaf + 1 < sample->depth;
	bool has_edge = has_caller && is_usable_call(filter, sample, leaf);
	flag_raise(&filter->has_chains, has_caller);
	flag_raise(&filter->has_edges, has_edge);
	flag_raise(&filter->has_weight, has_edge && values[0] > 0);
	if (has_edge && !filter->has_start_lines)
		flag_raise(&filter->has_start_lines,
			   innermost_function(filter->profile, sample->frames[leaf + 1])->start_line);
	sample->frames += leaf;
	sample->depth = has_edge ? 2 : 1;
	sample->labels = 0;
	sample->event = 0;
	return true;
}

static bool check_useful(const struct go_call_filter *filter, const char *program, struct error *err)
{
	if (!filter->has_chains)
		return error_set(err, ERR_NOT_FOUND,
				 "--pgo go: the samples of %s have no call chains; record with `perf record -g`",
				 program);
	if (!filter->has_edges)
		return error_set(err, ERR_NOT_FOUND,
				 "--pgo go: no sample of %s has a caller with a line; record a longer run with `perf "
				 "record -g`, and name the program with --binary",
				 program);
	if (!filter->has_start_lines)
		return error_set(err, ERR_NOT_FOUND,
				 "--pgo go: the functions of %s have no start lines; name the recorded program with "
				 "--binary, or record one built with Go 1.20 or later",
				 program);
	if (!filter->has_weight)
		return error_set(err, ERR_NOT_FOUND,
				 "--pgo go: no call in %s has a count above zero; use the profile as it was before it "
				 "was scaled down or subtracted from",
				 program);
	return true;
}

bool pgo_go_keep_calls(struct profile *profile, const named_file_vec *named, char **chosen, uint64_t *dropped,
		       struct warnings *warnings, struct error *err)
{
	AUTO_FREE bool *is_go = find_go_modules(profile);
	AUTO_FREE bool *is_chosen = xcalloc(profile->modules.count + 1, sizeof *is_chosen);
	memcpy(is_chosen, is_go, (profile->modules.count + 1) * sizeof *is_go);
	uint32_t program = pgo_choose_go_program(profile, named, is_chosen);
	/* A profile may have no mappings at all. */
	is_chosen[profile->modules.count] &= program == NO_ID;
	if (program == NO_ID && !is_chosen[profile->modules.count])
		return error_set(err, ERR_NOT_FOUND,
				 "--pgo go: no samples are in %s; record it with `perf record -g`, and if it is no "
				 "longer where it ran, name it with --binary",
				 named->count ? "Go code of a --binary" : "a Go program");
	*chosen =
		xstrdup(program == NO_ID ? "the program" : profile_text(profile, profile->modules.items[program].path));
	AUTO_FREE bool *is_shared = xcalloc(profile->modules.count, sizeof *is_shared);
	pgo_add_go_libraries(profile, is_go, is_chosen, is_shared);
	pgo_warn_of_programs_left_out(profile, is_chosen, warnings);
	if (is_go[profile->modules.count] && program != NO_ID)
		warning_add(warnings, "Go code that lies in no mapping was left out, as it may not be that of %s",
			    *chosen);
	AUTO_FREE uint8_t *kinds = xcalloc(profile->locations.count, sizeof *kinds);
	struct go_call_filter state = {.profile = profile, .kinds = kinds, .is_shared = is_shared};
	classify_frames(&state, is_chosen);
	*dropped += profile_shorten_samples(profile, keep_leaf_and_caller, &state);
	profile->comments.count = profile->indexed_comments = 0;
	return check_useful(&state, *chosen, err);
}
