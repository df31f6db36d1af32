#include "profile/columns.h"
#include "profile/merge.h"
#include "profile/samples.h"
#include "profile/validate.h"
#include "unit.h"

/* `second_type` may be NULL. */
static struct profile *profile_of(const char *type, const char *unit, const char *second_type, const char *second_unit)
{
	struct profile *p = profile_create();
	profile_add_column(p, type, unit);
	if (second_type)
		profile_add_column(p, second_type, second_unit);
	return p;
}

static void add(struct profile *p, const char *function, uint64_t count, int64_t first, int64_t second)
{
	uint32_t frame = profile_add_named_location(p, function);
	profile_add_sample(p, &(struct sample){.frames = &frame, .depth = 1, .count = count},
			   (int64_t[]){first, second});
}

static int64_t value_of(struct profile *p, const char *function, size_t column)
{
	uint32_t frame = profile_add_named_location(p, function);
	for (size_t i = 0; i < p->samples.count; i++)
		if (p->samples.items[i].frames[0] == frame)
			return profile_values(p, i)[column];
	fail_msg("no sample in %s", function);
	return 0;
}

/* Destroys `from`, and returns the count of dropped samples. */
static uint64_t merge(struct profile *into, struct profile *from)
{
	struct error err;
	struct warnings warnings = {0};
	uint64_t dropped = 0;
	assert_true(profile_merge(into, from, &dropped, &warnings, &err));
	assert_true(profile_validate(into, &err));
	warnings_deinit(&warnings);
	profile_destroy(from);
	return dropped;
}

static void assert_columns(const struct profile *p, const char *expected)
{
	AUTO_FREE char *columns = profile_describe_columns(p);
	assert_string_equal(columns, expected);
}

TEST(equal_things_are_joined)
{
	struct profile *a = profile_of("samples", "count", NULL, NULL), *b = profile_of("samples", "count", NULL, NULL);
	add(a, "shared", 1, 1, 0);
	add(b, "own", 2, 2, 0);
	add(b, "shared", 4, 4, 0);
	branch_counts_add(&a->branch_counts, (struct branch_count){0, NO_ID, .count = 10});
	branch_counts_add(&b->branch_counts, (struct branch_count){1, NO_ID, .count = 20});
	assert_int_equal(merge(a, b), 0);
	assert_int_equal(a->functions.count, 2);
	assert_int_equal(a->locations.count, 2);
	assert_int_equal(a->samples.count, 2);
	assert_int_equal(value_of(a, "shared", 0), 5);
	assert_int_equal(value_of(a, "own", 0), 2);
	assert_int_equal(profile_sample_count(a), 7);
	assert_int_equal(a->branch_counts.list.count, 1);
	assert_int_equal(a->branch_counts.list.items[0].count, 30);
	profile_destroy(a);
}

TEST(columns_units_and_times_come_out_the_same_in_either_order)
{
	for (size_t first = 0; first < 2; first++) {
		struct profile *inputs[] = {profile_of("cpu", "milliseconds", "samples", "count"),
					    profile_of("samples", "count", "cpu", "nanoseconds")};
		add(inputs[0], "f", 1, 3, 1);
		add(inputs[1], "f", 2, 2, 500);
		inputs[0]->time_nanos = 200;
		inputs[1]->time_nanos = 100;
		inputs[0]->duration_nanos = 5;
		inputs[1]->duration_nanos = 6;
		struct profile *p = inputs[first];
		merge(p, inputs[1 - first]);
		assert_columns(p, "samples/count, cpu/nanoseconds");
		assert_int_equal(value_of(p, "f", 0), 3);
		assert_int_equal(value_of(p, "f", 1), 3000500);
		assert_int_equal(p->time_nanos, 100);
		assert_int_equal(p->duration_nanos, 11);
		profile_destroy(p);
	}
}

TEST(samples_of_a_dropped_column_are_counted)
{
	struct profile *a = profile_of("cpu", "nanoseconds", "faults", "count");
	struct profile *b = profile_of("cpu", "nanoseconds", "misses", "count");
	add(a, "kept", 1, 10, 1);
	add(a, "only_faults", 2, 0, 1);
	add(b, "only_misses", 4, 0, 1);
	assert_int_equal(merge(a, b), 6);
	assert_columns(a, "cpu/nanoseconds");
	assert_int_equal(profile_sample_count(a), 1);
	profile_destroy(a);
}

TEST(profiles_without_a_shared_column_are_refused)
{
	struct profile *a = profile_of("cpu", "nanoseconds", NULL, NULL), *b = profile_of("cpu", "bytes", NULL, NULL);
	struct error err;
	struct warnings warnings = {0};
	uint64_t dropped = 0;
	assert_false(profile_merge(a, b, &dropped, &warnings, &err));
	assert_non_null(strstr(err.text, "share no column"));
	warnings_deinit(&warnings);
	profile_destroy(a);
	profile_destroy(b);
}

static struct profile *profile_with_module(const char *path, const char *build_id, struct module_range range)
{
	struct profile *p = profile_of("samples", "count", NULL, NULL);
	struct module module = {
		.path = profile_intern(p, path), .build_id = profile_intern(p, build_id), .range = range};
	profile_add_location(p, (struct location){.module = profile_add_module(p, &module), .offset = 0x250});
	return p;
}

TEST(one_build_becomes_one_module_that_covers_both_in_either_order)
{
	for (size_t first = 0; first < 2; first++) {
		struct profile *inputs[] = {
			profile_with_module(
				"/b/app", "abcd",
				(struct module_range){.bias = 0x1000, .first_offset = 0x200, .end_offset = 0x400}),
			profile_with_module(
				"/a/app", "abcd",
				(struct module_range){.bias = 0x9000, .first_offset = 0x100, .end_offset = 0x300})};
		struct profile *p = inputs[first];
		merge(p, inputs[1 - first]);
		assert_int_equal(p->modules.count, 1);
		assert_int_equal(p->locations.count, 1);
		const struct module *module = p->modules.items;
		assert_string_equal(profile_text(p, module->path), "/a/app");
		assert_string_equal(profile_text(p, module->host.other_path), "/b/app");
		assert_int_equal(module->range.bias, 0x1000);
		assert_int_equal(module->range.first_offset, 0x100);
		assert_int_equal(module->range.end_offset, 0x400);
		profile_destroy(p);
	}
}

TEST(two_builds_of_one_path_stay_apart)
{
	struct profile *p = profile_with_module("/app", "abcd", (struct module_range){0});
	merge(p, profile_with_module("/app", "ef01", (struct module_range){0}));
	assert_int_equal(p->modules.count, 2);
	assert_int_equal(p->locations.items[1].module, 1);
	profile_destroy(p);
}

TEST(a_sum_past_64_bits_is_flagged)
{
	for (int64_t excess = 0; excess < 2; excess++) {
		struct profile *a = profile_of("cpu", "nanoseconds", NULL, NULL),
			       *b = profile_of("cpu", "nanoseconds", NULL, NULL);
		add(a, "f", 1, INT64_MAX - 1, 0);
		add(b, "f", 1, 1 + excess, 0);
		merge(a, b);
		assert_int_equal(a->overflowed, excess);
		profile_destroy(a);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_things_are_joined),
		cmocka_unit_test(columns_units_and_times_come_out_the_same_in_either_order),
		cmocka_unit_test(samples_of_a_dropped_column_are_counted),
		cmocka_unit_test(profiles_without_a_shared_column_are_refused),
		cmocka_unit_test(one_build_becomes_one_module_that_covers_both_in_either_order),
		cmocka_unit_test(two_builds_of_one_path_stay_apart),
		cmocka_unit_test(a_sum_past_64_bits_is_flagged),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
