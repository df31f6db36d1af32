#include "transform/stacks.h"

#include <inttypes.h>

#include "base/text.h"
#include "profile/samples.h"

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
	struct kernel_removal removal = {profile, profile_add_named_location(profile, "[kernel]")};
	profile_edit_samples(profile, remove_kernel_frames, &removal);
}

/* What becomes of the samples with one set of labels. */
struct label_group {
	bool is_known;
	uint32_t labels;
	uint32_t roots[LABEL_KEY_COUNT]; /* innermost first */
};

struct grouping {
	struct profile *profile;
	const enum label_key *keys;
	size_t count;
	unsigned unwanted_labels;
	struct label_group *groups;
	u32_vec frames;
};

static uint32_t root_frame(struct profile *profile, uint32_t label_set, const char *key)
{
	size_t count;
	const struct label *labels = profile_labels(profile, label_set, &count);
	for (const struct label *label = labels; label < labels + count; label++) {
		if (!text_equal(profile_text(profile, label->key), key))
			continue;
		AUTO_FREE char *numbered = text_format("%s %" PRId64, key, label->number);
		return profile_add_named_location(profile, label->text ? profile_text(profile, label->text) : numbered);
	}
	AUTO_FREE char *unknown = text_format("[unknown %s]", key);
	return profile_add_named_location(profile, unknown);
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
			group->roots[g->count - 1 - i] =
				root_frame(g->profile, sample->labels, label_key_name(g->keys[i]));
	}
	g->frames.count = 0;
	vec_append(&g->frames, sample->frames, sample->depth);
	vec_append(&g->frames, group->roots, g->count);
	sample->frames = g->frames.items;
	sample->depth = (uint32_t)g->frames.count;
	sample->labels = group->labels;
	return true;
}

void transform_group_by(struct profile *profile, const enum label_key *keys, size_t count, unsigned unwanted_labels)
{
	AUTO_FREE struct label_group *groups = xcalloc(profile->label_sets.entries.count, sizeof *groups);
	struct grouping grouping = {profile, keys, count, unwanted_labels, groups, {0}};
	profile_edit_samples(profile, add_root_frames, &grouping);
	vec_free(&grouping.frames);
}
