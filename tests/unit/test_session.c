#include "unit.h"

#include <stdio.h>
#include <unistd.h>

#include "base/json.h"
#include "profile/samples.h"
#include "session/load.h"
#include "session/report.h"
#include "session/stage_check.h"

/* A session with a folder of its own for inputs and the report. */
struct fixture {
	char *folder;
	string_list files;
	struct settings settings;
	struct session session;
};

static const char *new_path(struct fixture *fixture)
{
	vec_push(&fixture->files, text_format("%s/%zu", fixture->folder, fixture->files.count + 1));
	return *vec_last(&fixture->files);
}

static int set_up(void **state)
{
	struct fixture *fixture = *state = xcalloc(1, sizeof *fixture);
	const char *temporary = getenv("TMPDIR");
	fixture->folder = text_format("%s/topprof-session-XXXXXX", temporary ? temporary : "/tmp");
	assert_non_null(mkdtemp(fixture->folder));
	settings_init(&fixture->settings);
	fixture->settings.report = new_path(fixture);
	session_init(&fixture->session, &fixture->settings, NULL);
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;
	session_deinit(&fixture->session);
	settings_deinit(&fixture->settings);
	vec_each (path, &fixture->files)
		unlink(*path);
	string_list_deinit(&fixture->files);
	int status = rmdir(fixture->folder);
	free(fixture->folder);
	free(fixture);
	return status;
}

/* Writes a gperftools CPU profile of `program` with two stacks: one of `count` samples, and one of a single sample. */
static struct input_spec write_input(struct fixture *fixture, const char *program, uint64_t count)
{
	const uint64_t header[] = {0, 3, 0, 10000, 0}, stacks[] = {count, 1, 0x400010, 1, 1, 0x400020},
		       trailer[] = {0, 1, 0};
	const char *path = new_path(fixture);
	FILE *file = fopen(path, "wb");
	assert_non_null(file);
	assert_int_equal(fwrite(header, sizeof header, 1, file), 1);
	assert_int_equal(fwrite(stacks, sizeof stacks, 1, file), 1);
	assert_int_equal(fwrite(trailer, sizeof trailer, 1, file), 1);
	fprintf(file, "00400000-00410000 r-xp 00000000 00:00 0 %s\n", program);
	assert_int_equal(fclose(file), 0);
	return (struct input_spec){.path = path, .weight = WEIGHT_ONE};
}

/* Loads `copies` such inputs as one profile. */
static void load(struct fixture *fixture, const char *program, uint64_t count, size_t copies,
		 struct loaded_profile *loaded)
{
	input_spec_vec inputs = {0};
	while (inputs.count < copies) {
		struct input_spec input = write_input(fixture, program, count);
		vec_push(&inputs, input);
	}
	struct error err;
	if (!session_load(&fixture->session, &inputs, loaded, &err))
		fail_msg("%s", err.text);
	vec_free(&inputs);
}

static void assert_holds(const struct loaded_profile *loaded, const char *program, uint64_t samples, size_t inputs)
{
	assert_int_equal(loaded->inputs.count, inputs);
	assert_int_equal(loaded->tally.read, samples);
	assert_int_equal(profile_sample_count(loaded->profile), samples);
	assert_int_equal(loaded->profile->samples.count, 2);
	assert_int_equal(loaded->profile->modules.count, 1);
	assert_int_equal(loaded->statistics.modules.count, 1);
	assert_string_equal(loaded->statistics.modules.items[0].path, program);
	assert_int_equal(loaded->statistics.modules.items[0].leaf_samples, samples);
}

static void two_profiles_of_one_run_do_not_mix(void **state)
{
	struct loaded_profile base, changed;
	load(*state, "/missing/base", 4, 1, &base);
	load(*state, "/missing/changed", 10, 2, &changed);
	assert_holds(&base, "/missing/base", 5, 1);
	loaded_profile_deinit(&base);
	assert_holds(&changed, "/missing/changed", 22, 2);
	loaded_profile_deinit(&changed);
}

static double number_at(const cJSON *object, const char *key)
{
	const cJSON *item = cJSON_GetObjectItem(object, key);
	assert_true(cJSON_IsNumber(item));
	return cJSON_GetNumberValue(item);
}

/* The report's read minus written minus dropped, which every end-to-end test requires to be 0. */
static int unaccounted_samples(struct fixture *fixture, const struct loaded_profile *loaded)
{
	struct error err;
	assert_true(report_write(&fixture->session, loaded, NULL, &err));
	char text[8192] = "";
	FILE *file = fopen(fixture->settings.report, "r");
	assert_non_null(file);
	assert_true(fread(text, 1, sizeof text - 1, file));
	fclose(file);
	cJSON *report = json_parse(text);
	const cJSON *samples = cJSON_GetObjectItem(report, "samples"),
		    *dropped = cJSON_GetObjectItem(samples, "dropped");
	double rest = number_at(samples, "read") - number_at(samples, "written") - number_at(dropped, "idle") -
		      number_at(dropped, "filtered") - number_at(dropped, "trimmed");
	cJSON_Delete(report);
	return (int)rest;
}

static bool is_not_single(void *context, struct sample *sample, int64_t *values)
{
	(void)context, (void)values;
	return sample->count != 1;
}

static void a_lost_sample_shows_in_the_report(void **state)
{
	struct loaded_profile loaded;
	load(*state, "/missing/app", 4, 1, &loaded);
	assert_int_equal(unaccounted_samples(*state, &loaded), 0);
	profile_edit_samples(loaded.profile, is_not_single, NULL);
	assert_int_equal(unaccounted_samples(*state, &loaded), 1);
	loaded_profile_deinit(&loaded);
}

static void an_invalid_profile_is_blamed_on_its_stage(void **state)
{
	struct loaded_profile loaded;
	load(*state, "/missing/app", 4, 1, &loaded);
	loaded.profile->samples.items[0].frames[0] = (uint32_t)loaded.profile->locations.count;
	struct error err = {0};
	assert_int_equal(after_stage("meddling", loaded.profile, &err), !VALIDATE_STAGES);
	assert_int_equal(strstr(err.text, "invalid profile after meddling") != NULL, VALIDATE_STAGES);
	loaded_profile_deinit(&loaded);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(two_profiles_of_one_run_do_not_mix, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_lost_sample_shows_in_the_report, set_up, tear_down),
		cmocka_unit_test_setup_teardown(an_invalid_profile_is_blamed_on_its_stage, set_up, tear_down),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
