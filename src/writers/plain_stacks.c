#include "writers/plain_stacks.h"

#include "base/os/file.h"
#include "profile/columns.h"
#include "profile/counting.h"

uint32_t plain_preferred_column(const struct profile *profile)
{
	uint32_t fallback = profile_default_column(profile), first = NO_ID;
	AUTO_FREE char *default_event = column_event_name(profile, fallback);
	for (uint32_t i = 0; i < profile->columns.count; i++) {
		if (!column_counts_samples(profile, i))
			continue;
		AUTO_FREE char *event = column_event_name(profile, i);
		if (text_equal(event, default_event))
			return i;
		first = MIN(first, i);
	}
	return first == NO_ID ? fallback : first;
}

bool plain_weight_column(const struct profile *profile, uint32_t *column, struct error *err)
{
	if (!profile->columns.count)
		return error_set(err, ERR_UNSUPPORTED, "the profile has no sample types");
	*column = plain_preferred_column(profile);
	return profile_column_total(profile, *column) <= INT64_MAX ||
	       error_set(err, ERR_UNSUPPORTED, "the profile's total does not fit in 64 bits");
}

bool plain_check_size(const struct profile *profile, struct error *err)
{
	enum { FREE_FRAMES = 1 << 22, MAX_INLINED_PER_FRAME = 64 };
	uint64_t physical = 0, written = 0;
	vec_each (sample, &profile->samples) {
		physical += sample->depth;
		for (uint32_t i = 0; i < sample->depth; i++) {
			size_t count;
			profile_lines(profile, &profile->locations.items[sample->frames[i]], &count);
			written += count;
		}
	}
	return written <= FREE_FRAMES + physical * MAX_INLINED_PER_FRAME ||
	       error_set(err, ERR_UNSUPPORTED,
			 "on average a frame has more inlined calls than the limit of %d; use --format pprof",
			 MAX_INLINED_PER_FRAME);
}

char *plain_frame_name(const struct profile *profile, uint32_t location, const struct line *line)
{
	if (line) {
		const struct function *function = &profile->functions.items[line->function];
		const char *name = profile_text(profile, function->name ? function->name : function->system_name);
		if (*name)
			return xstrdup(name);
	}
	const struct module *module = profile_module_of(profile, location);
	const char *base = module ? path_base_name(profile_text(profile, module->path)) : "";
	if (base[0] == '[' && strchr(base, ']'))
		return xstrndup(base, strcspn(base, "]") + 1);
	return *base ? text_format("[%s]", base) : xstrdup(UNKNOWN_MODULE_NAME);
}
