#include "transform/stacks.h"

#include <inttypes.h>

#include "base/os/file.h"
#include "base/text.h"
#include "profile/samples.h"

static const char kernel_placeholder[] = "[kernel]", unknown_module[] = "[unknown module]";

struct kernel_removal {
	struct profile *profile;
	uint32_t placeholder;
};

static bool remove_kernel_frames(void *context, struct sample *sample, int64_t *values)
{
	const struct kernel_removal *removal = context;
	(void)values;
	uint32_t kept = 0;
	for (uint32_t i = 0; i < sample->depth; i++) {
		const struct module *module = profile_module_of(removal->profile, sample->frames[i]);
		if (!module || !module->in_kernel)
			sample->frames[kept++] = sample->frames[i];
	}
	if (sample->depth && !kept)
		sample->frames[kept++] = removal->placeholder;
	sample->depth = kept;
	return true;
}

void transform_remove_kernel_frames(struct profile *profile)
{
	struct kernel_removal removal = {profile, profile_add_named_location(profile, kernel_placeholder)};
	profile_shorten_samples(profile, remove_kernel_frames, &removal);
}

/* What becomes of the samples with one set of labels. */
struct label_group {
	bool is_known;
	uint32_t labels;
	uint32_t roots[LABEL_KEY_COUNT + 1]; /* one for each key, but unset for the module */
};

struct grouping {
	struct profile *profile;
	const enum label_key *keys;
	size_t count;
	unsigned unwanted_labels;
	struct label_group *groups;
	uint32_t *module_frames; /* for each leaf: a location plus one, or 0 */
	u32_vec frames;
};

/* Or NULL. */
static const struct label *find_label(const struct profile *profile, uint32_t label_set, enum label_key key)
{
	size_t count;
	const struct label *labels = profile_labels(profile, label_set, &count);
	for (size_t i = 0; i < count; i++)
		if (text_equal(profile_text(profile, labels[i].key), label_key_name(key)))
			return &labels[i];
	return NULL;
}

static uint32_t root_frame(struct profile *profile, uint32_t label_set, enum label_key key)
{
	const struct label *label = find_label(profile, label_set, key);
	if (!label && key == LABEL_THREAD)
		label = find_label(profile, label_set, LABEL_TID);
	if (label && label->text)
		return profile_add_named_location(profile, profile_text(profile, label->text));
	AUTO_FREE char *name = label ? text_format("%s %" PRId64, label_key_name(key), label->number)
				     : text_format("[unknown %s]", label_key_name(key));
	return profile_add_named_location(profile, name);
}

static const char *module_name_at(const struct profile *profile, uint32_t location)
{
	const struct module *module = profile_module_of(profile, location);
	const char *name = module ? path_base_name(profile_text(profile, module->path)) : "";
	if (*name && !text_equal(name, UNKNOWN_MODULE_NAME))
		return name;
	size_t count;
	const struct line *line = profile_lines(profile, &profile->locations.items[location], &count);
	bool is_kernel = count && text_equal(profile_text(profile, profile->functions.items[line->function].name),
					     kernel_placeholder);
	return is_kernel ? kernel_placeholder : unknown_module;
}

static uint32_t module_frame(struct grouping *g, const struct sample *sample)
{
	if (!sample->depth)
		return profile_add_named_location(g->profile, unknown_module);
	uint32_t *known = &g->module_frames[sample->frames[0]];
	if (!*known) {
		AUTO_FREE char *name = xstrdup(module_name_at(g->profile, sample->frames[0]));
		*known = profile_add_named_location(g->profile, name) + 1;
	}
	return *known - 1;
}

static uint32_t without_labels(struct profile *profile, uint32_t label_set, unsigned unwanted)
{
	size_t count, kept = 0;
	const struct label *labels = profile_labels(profile, label_set, &count);
	AUTO_FREE struct label *remaining = xcalloc(count, sizeof *remaining);
	for (size_t i = 0; i < count; i++)
		if (!(LABEL_BIT(label_key_named(profile_text(profile, labels[i].key))) & unwanted))
			remaining[kept++] = labels[i];
	return profile_add_labels(profile, remaining, kept);
}

static bool add_root_frames(void *context, struct sample *sample, int64_t *values)
{
	struct grouping *g = context;
	(void)values;
	struct label_group *group = &g->groups[sample->labels];
	if (!group->is_known) {
		group->is_known = true;
		group->labels = without_labels(g->profile, sample->labels, g->unwanted_labels);
		for (size_t i = 0; i < g->count; i++)
			if (g->keys[i] != GROUP_BY_MODULE)
				group->roots[i] = root_frame(g->profile, sample->labels, g->keys[i]);
	}
	g->frames.count = 0;
	vec_append(&g->frames, sample->frames, sample->depth);
	for (size_t i = g->count; i-- > 0;)
		vec_push(&g->frames, g->keys[i] == GROUP_BY_MODULE ? module_frame(g, sample) : group->roots[i]);
	sample->frames = g->frames.items;
	sample->depth = (uint32_t)g->frames.count;
	sample->labels = group->labels;
	return true;
}

void transform_group_by(struct profile *profile, const enum label_key *keys, size_t count, unsigned unwanted_labels)
{
	AUTO_FREE struct label_group *groups = xcalloc(profile->label_sets.entries.count, sizeof *groups);
	AUTO_FREE uint32_t *module_frames = xcalloc(profile->locations.count, sizeof *module_frames);
	struct grouping grouping = {profile, keys, count, unwanted_labels, groups, module_frames, {0}};
	profile_edit_samples(profile, add_root_frames, &grouping);
	vec_free(&grouping.frames);
}
