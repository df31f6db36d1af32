#include "profile/canonical.h"

#include "profile/merge.h"
#include "profile/samples.h"

struct canonical_ranks {
	const struct profile *profile;
	uint32_t *functions, *locations, *label_sets; /* the rank of each */
};

#define RETURN_IF_DIFFERENT(comparison)  \
	do {                             \
		int order_ = comparison; \
		if (order_)              \
			return order_;   \
	} while (0)

static int compare_texts(const struct profile *profile, string_id a, string_id b)
{
	if (a == b)
		return 0;
	const struct interned *left = &profile->strings.entries.items[a], *right = &profile->strings.entries.items[b];
	RETURN_IF_DIFFERENT(memcmp(left->data, right->data, MIN(left->size, right->size)));
	return COMPARE(left->size, right->size);
}

static int compare_comments(const void *a, const void *b, void *profile)
{
	return compare_texts(profile, *(const string_id *)a, *(const string_id *)b);
}

static int compare_modules(const void *a, const void *b, void *context)
{
	const struct profile *profile = ((const struct canonical_ranks *)context)->profile;
	const struct module *left = &profile->modules.items[*(const uint32_t *)a];
	const struct module *right = &profile->modules.items[*(const uint32_t *)b];
	RETURN_IF_DIFFERENT(compare_texts(profile, left->path, right->path));
	RETURN_IF_DIFFERENT(compare_texts(profile, left->build_id, right->build_id));
	RETURN_IF_DIFFERENT(compare_texts(profile, left->kernel_release, right->kernel_release));
	RETURN_IF_DIFFERENT(COMPARE(left->in_kernel, right->in_kernel));
	RETURN_IF_DIFFERENT(COMPARE(left->pe.timestamp, right->pe.timestamp));
	RETURN_IF_DIFFERENT(COMPARE(left->pe.image_size, right->pe.image_size));
	RETURN_IF_DIFFERENT(COMPARE(left->memory_start, right->memory_start));
	RETURN_IF_DIFFERENT(COMPARE(left->host.inode, right->host.inode));
	RETURN_IF_DIFFERENT(COMPARE(left->host.generation, right->host.generation));
	RETURN_IF_DIFFERENT(COMPARE(left->host.checksum, right->host.checksum));
	return COMPARE(left->range.bias, right->range.bias);
}

static int compare_functions(const void *a, const void *b, void *context)
{
	const struct profile *profile = ((const struct canonical_ranks *)context)->profile;
	const struct function *left = &profile->functions.items[*(const uint32_t *)a];
	const struct function *right = &profile->functions.items[*(const uint32_t *)b];
	RETURN_IF_DIFFERENT(compare_texts(profile, left->name, right->name));
	RETURN_IF_DIFFERENT(compare_texts(profile, left->system_name, right->system_name));
	RETURN_IF_DIFFERENT(compare_texts(profile, left->filename, right->filename));
	return COMPARE(left->start_line, right->start_line);
}

static int compare_locations(const void *a, const void *b, void *context)
{
	const struct canonical_ranks *o = context;
	const struct location *left = &o->profile->locations.items[*(const uint32_t *)a];
	const struct location *right = &o->profile->locations.items[*(const uint32_t *)b];
	RETURN_IF_DIFFERENT(COMPARE(left->module, right->module));
	RETURN_IF_DIFFERENT(COMPARE(left->offset, right->offset));
	RETURN_IF_DIFFERENT(COMPARE(left->is_folded, right->is_folded));
	size_t count, other_count;
	const struct line *x = profile_lines(o->profile, left, &count),
			  *y = profile_lines(o->profile, right, &other_count);
	RETURN_IF_DIFFERENT(COMPARE(count, other_count));
	for (size_t i = 0; i < count; i++) {
		RETURN_IF_DIFFERENT(COMPARE(o->functions[x[i].function], o->functions[y[i].function]));
		RETURN_IF_DIFFERENT(COMPARE(x[i].line, y[i].line));
		RETURN_IF_DIFFERENT(COMPARE(x[i].column, y[i].column));
	}
	return 0;
}

static int compare_label_sets(const void *a, const void *b, void *context)
{
	const struct profile *profile = ((const struct canonical_ranks *)context)->profile;
	size_t count, other_count;
	const struct label *x = profile_labels(profile, *(const uint32_t *)a, &count);
	const struct label *y = profile_labels(profile, *(const uint32_t *)b, &other_count);
	RETURN_IF_DIFFERENT(COMPARE(count, other_count));
	for (size_t i = 0; i < count; i++) {
		RETURN_IF_DIFFERENT(compare_texts(profile, x[i].key, y[i].key));
		RETURN_IF_DIFFERENT(compare_texts(profile, x[i].text, y[i].text));
		RETURN_IF_DIFFERENT(compare_texts(profile, x[i].unit, y[i].unit));
		RETURN_IF_DIFFERENT(COMPARE(x[i].number, y[i].number));
	}
	return 0;
}

/* From the root, which puts similar stacks side by side and so helps compression. */
static int compare_samples(const void *a, const void *b, void *context)
{
	const struct canonical_ranks *o = context;
	const struct sample *left = &o->profile->samples.items[*(const uint32_t *)a];
	const struct sample *right = &o->profile->samples.items[*(const uint32_t *)b];
	for (uint32_t i = left->depth, j = right->depth; i && j; i--, j--)
		if (left->frames[i - 1] != right->frames[j - 1])
			return COMPARE(o->locations[left->frames[i - 1]], o->locations[right->frames[j - 1]]);
	RETURN_IF_DIFFERENT(COMPARE(left->depth, right->depth));
	return COMPARE(o->label_sets[left->labels], o->label_sets[right->labels]);
}

/* These keys order most things as the comparisons do, and sorting by them first leaves those little to do. */
static uint64_t location_key(const struct canonical_ranks *o, uint32_t index)
{
	enum { OFFSET_BITS = 44 };
	const struct location *location = &o->profile->locations.items[index];
	return (uint64_t)location->module << OFFSET_BITS | MIN(location->offset, ((uint64_t)1 << OFFSET_BITS) - 1);
}

static uint64_t sample_key(const struct canonical_ranks *o, uint32_t index)
{
	const struct sample *sample = &o->profile->samples.items[index];
	uint64_t root = sample->depth ? o->locations[sample->frames[sample->depth - 1]] + 1 : 0;
	return root << 32 | (sample->depth > 1 ? o->locations[sample->frames[sample->depth - 2]] + 1 : 0);
}

/* `key` may be NULL. */
static uint32_t *rank(struct canonical_ranks *ordering, size_t count,
		      int (*compare)(const void *, const void *, void *),
		      uint64_t (*key)(const struct canonical_ranks *, uint32_t))
{
	AUTO_FREE struct keyed_index {
		uint64_t key;
		uint32_t index;
	} *keyed = xcalloc(count, sizeof *keyed);
	for (uint32_t i = 0; i < count; i++)
		keyed[i] = (struct keyed_index){key ? key(ordering, i) : 0, i};
	sort_by_key(keyed, count, sizeof *keyed);
	AUTO_FREE uint32_t *sorted = xcalloc(count, sizeof *sorted);
	for (uint32_t i = 0; i < count; i++)
		sorted[i] = keyed[i].index;
	sort_items_with(sorted, count, sizeof *sorted, compare, ordering);
	uint32_t *ranks = xcalloc(count, sizeof *ranks);
	for (uint32_t i = 0; i < count; i++)
		ranks[sorted[i]] = i;
	return ranks;
}

static void move_to_ranks(void *items, size_t count, size_t size, const uint32_t *ranks)
{
	if (!count || !size)
		return;
	AUTO_FREE char *copy = memcpy(xreallocarray(NULL, count, size), items, count * size);
	for (size_t i = 0; i < count; i++)
		memcpy((char *)items + ranks[i] * size, copy + i * size, size);
}

static void sort_contents(struct profile *profile)
{
	struct canonical_ranks ordering = {.profile = profile};
	AUTO_FREE uint32_t *modules = rank(&ordering, profile->modules.count, compare_modules, NULL);
	move_to_ranks(profile->modules.items, profile->modules.count, sizeof(struct module), modules);
	vec_each (location, &profile->locations)
		if (location->module != NO_ID)
			location->module = modules[location->module];
	ordering.functions = rank(&ordering, profile->functions.count, compare_functions, NULL);
	ordering.locations = rank(&ordering, profile->locations.count, compare_locations, location_key);
	ordering.label_sets = rank(&ordering, profile->label_sets.entries.count, compare_label_sets, NULL);
	AUTO_FREE uint32_t *samples = rank(&ordering, profile->samples.count, compare_samples, sample_key);
	move_to_ranks(profile->samples.items, profile->samples.count, sizeof(struct sample), samples);
	move_to_ranks(profile->values.items, profile->samples.count, profile->columns.count * sizeof(int64_t), samples);
	if (profile->comments.count)
		sort_items_with(profile->comments.items, profile->comments.count, sizeof(string_id), compare_comments,
				profile);
	free(ordering.functions);
	free(ordering.locations);
	free(ordering.label_sets);
	hash_index_clear(&profile->module_index);
	profile_drop_sample_index(profile);
	profile_drop_location_index(profile);
}

struct profile *profile_make_canonical(struct profile *profile)
{
	/* No more columns will be dropped, so samples that differ only in their event can be joined. */
	vec_each (sample, &profile->samples)
		sample->event = 0;
	struct profile *copy = profile_copy(profile);
	profile_destroy(profile);
	sort_contents(copy);
	return copy;
}
