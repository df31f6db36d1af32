/* Each test plants faults in a valid profile, one at a time, and expects the validator to name them. */
#include "profile/columns.h"
#include "profile/samples.h"
#include "profile/validate.h"
#include "unit.h"

/* Has one of everything, so index 1 is just past the end of most tables. */
static struct profile *valid_profile(void)
{
	struct profile *p = profile_create();
	string_id text = profile_intern(p, "text");
	profile_add_column(p, "samples", "count");
	profile_add_comment(p, text);
	profile_add_module(p, &(struct module){.path = text, .range = {.first_offset = 16, .end_offset = 32}});
	struct line line = {.function = profile_add_function(p, (struct function){.name = text})};
	uint32_t frame =
		profile_add_location(p, (struct location){.offset = 20, .lines = profile_add_lines(p, &line, 1)});
	uint32_t labels = profile_add_labels(p, &(struct label){.key = text, .number = 1}, 1);
	profile_add_sample(p, &(struct sample){.frames = &frame, .depth = 1, .labels = labels, .count = 1},
			   (int64_t[]){1});
	branch_counts_add(&p->branch_counts, (struct branch_count){frame, frame, .count = 1});
	return p;
}

static void assert_fault(const struct profile *p, const char *expected)
{
	struct error err;
	assert_false(profile_validate(p, &err));
	if (!strstr(err.text, expected))
		fail_msg("\"%s\" lacks \"%s\"", err.text, expected);
}

#define ASSERT_FAULT(plant, expected)                \
	do {                                         \
		struct profile *p = valid_profile(); \
		plant;                               \
		assert_fault(p, expected);           \
		profile_destroy(p);                  \
	} while (0)

#define ASSERT_BAD_STRING(field, expected) ASSERT_FAULT(p->field = (string_id)p->strings.entries.count, expected)

TEST(valid_profiles_pass)
{
	struct error err;
	struct profile *empty = profile_create(), *p = valid_profile();
	assert_true(profile_validate(empty, &err));
	assert_true(profile_validate(p, &err));
	p->locations.items[0].module = NO_ID;
	p->branch_counts.list.items[0].to = NO_ID;
	p->modules.items[0].range = (struct module_range){.first_offset = 2, .end_offset = 1, .is_stated = true};
	assert_true(profile_validate(p, &err));
	profile_destroy(empty);
	profile_destroy(p);
}

TEST(header_faults)
{
	ASSERT_BAD_STRING(default_column, "default_column is");
	ASSERT_BAD_STRING(period_type.type, "period_type.type is");
	ASSERT_BAD_STRING(period_type.unit, "period_type.unit is");
	ASSERT_BAD_STRING(drop_frames, "drop_frames is");
	ASSERT_BAD_STRING(keep_frames, "keep_frames is");
	ASSERT_BAD_STRING(doc_url, "doc_url is");
	ASSERT_BAD_STRING(comments.items[0], "comment 0: text is");
	ASSERT_BAD_STRING(columns.items[0].type, "column 0: type is");
	ASSERT_BAD_STRING(columns.items[0].unit, "column 0: unit is");
	ASSERT_FAULT(p->strings.entries.items[0].size = 1, "string 0 is not the empty one");
	ASSERT_FAULT(p->line_runs.entries.count = 0, "line run 0 is not the empty one");
	ASSERT_FAULT(p->label_sets.entries.count = 0, "label set 0 is not the empty one");
}

TEST(module_faults)
{
	ASSERT_BAD_STRING(modules.items[0].path, "module 0: path is");
	ASSERT_BAD_STRING(modules.items[0].build_id, "module 0: build_id is");
	ASSERT_BAD_STRING(modules.items[0].anchor, "module 0: anchor is");
	ASSERT_BAD_STRING(modules.items[0].kernel_release, "module 0: kernel_release is");
	ASSERT_BAD_STRING(modules.items[0].pe.pdb_name, "module 0: pdb_name is");
	ASSERT_BAD_STRING(modules.items[0].host.other_path, "module 0: other_path is");
	ASSERT_BAD_STRING(modules.items[0].outcome.symbol_file, "module 0: symbol_file is");
	ASSERT_BAD_STRING(modules.items[0].outcome.problem, "module 0: problem is");
	ASSERT_FAULT(p->modules.items[0].kind = MODULE_PE + 1, "module 0: kind");
	ASSERT_FAULT(p->modules.items[0].outcome.match = MATCH_MISMATCHED + 1, "module 0: match");
	ASSERT_FAULT(p->modules.items[0].code.segment_count = MAX_SEGMENTS + 1, "segments");
	ASSERT_FAULT(p->modules.items[0].range.end_offset = 15, "module 0: its range ends before it starts");
}

TEST(location_faults)
{
	ASSERT_BAD_STRING(functions.items[0].name, "function 0: name is");
	ASSERT_BAD_STRING(functions.items[0].system_name, "function 0: system_name is");
	ASSERT_BAD_STRING(functions.items[0].filename, "function 0: filename is");
	ASSERT_FAULT(profile_add_lines(p, &(struct line){.function = 1}, 1), "line run 2: function is 1");
	ASSERT_FAULT(intern(&p->line_runs, "abc", 3), "line run 2: 3 bytes");
	ASSERT_FAULT(p->locations.items[0].module = 1, "location 0: module is 1");
	ASSERT_FAULT(p->locations.items[0].lines = 2, "location 0: lines is 2");
	ASSERT_FAULT(p->branch_counts.list.items[0].from = 1, "branch count 0: from is 1");
	ASSERT_FAULT(p->branch_counts.list.items[0].to = 1, "branch count 0: to is 1");
}

static void add_unsorted_labels(struct profile *p)
{
	const struct label labels[] = {{.key = profile_intern(p, "b")}, {.key = profile_intern(p, "a")}};
	intern(&p->label_sets, labels, sizeof labels);
}

TEST(label_faults)
{
	ASSERT_FAULT(profile_add_labels(p, &(struct label){.key = 99}, 1), "label set 2: key is 99");
	ASSERT_FAULT(profile_add_labels(p, &(struct label){.text = 99}, 1), "label set 2: text is 99");
	ASSERT_FAULT(profile_add_labels(p, &(struct label){.unit = 99}, 1), "label set 2: unit is 99");
	ASSERT_FAULT(profile_add_labels(p, &(struct label){.reserved = 1}, 1), "label set 2: reserved");
	ASSERT_FAULT(intern(&p->label_sets, "abc", 3), "label set 2: 3 bytes");
	ASSERT_FAULT(add_unsorted_labels(p), "label set 2: its keys are out of order");
}

TEST(sample_faults)
{
	ASSERT_FAULT(p->samples.items[0].frames[0] = 1, "invalid profile: sample 0: frame is 1");
	ASSERT_FAULT(p->samples.items[0].frames = NULL, "sample 0: it has a depth but no frames");
	ASSERT_FAULT(p->samples.items[0].labels = 2, "sample 0: labels is 2");
	ASSERT_BAD_STRING(samples.items[0].event, "sample 0: event is");
	ASSERT_FAULT(p->values.count = 0, "0 values for 1 samples of 1 columns");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(valid_profiles_pass), cmocka_unit_test(header_faults), cmocka_unit_test(module_faults),
		cmocka_unit_test(location_faults),     cmocka_unit_test(label_faults),  cmocka_unit_test(sample_faults),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
