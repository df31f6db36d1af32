#include "cli/fleet_steps.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/os/output.h"
#include "cli/convert.h"
#include "cli/descriptions.h"
#include "profile/columns.h"
#include "profile/merge.h"
#include "session/list_file.h"
#include "session/load.h"
#include "session/partial.h"
#include "session/partial_reader.h"
#include "session/text_inputs.h"

static void print_word(const char *word)
{
	fwrite(word, 1, strlen(word) + 1, stdout);
}

static uint64_t take_number(struct cursor *words)
{
	uint64_t number = 0;
	words->failed |= !text_to_u64(cursor_string(words), &number);
	return number;
}

static bool check_words(const struct cursor *words, struct error *err)
{
	return !words->failed || error_set(err, ERR_USAGE, "the step's words are cut short or malformed");
}

static bool flush(struct error *err)
{
	return (fflush(stdout) == 0 && !ferror(stdout)) || error_set(err, ERR_IO, "cannot write standard output");
}

#define append_word(text, ...) (text_append(text, __VA_ARGS__), text_append_bytes(text, "", 1))

static void describe_options(text_buffer *text, const struct options *options)
{
#ifdef STATIC_BUILD
	const bool is_static = true;
#else
	const bool is_static = false;
#endif
	append_word(text, "%d", is_static);
	append_word(text, "%.17g", options->min_inputs);
	append_word(text, "%zu", options->inputs.count);
	vec_each (input, &options->inputs) {
		append_word(text, "%s", input->path);
		append_word(text, "%" PRIu64, input->weight);
	}
	vec_each (given, &options->given) {
		const char *kind = given->spec->argument;
		append_word(text, "%s", given->spec->name);
		append_word(text, "%s", kind ? kind : "");
		append_word(text, "%s", kind ? given->argument : "");
	}
}

/* Opening the binaries finds a wrong --binary now, and not on every executor. */
static bool plan(const struct options *options, struct cursor words, struct error *err)
{
	struct session session;
	session_init(&session, &options->settings, NULL);
	text_buffer text = {0};
	describe_options(&text, options);
	bool ok = convert_check_options(options, err) && session_open_binaries(&session, err) &&
		  output_write_file(cursor_string(&words), text.items, text.count, err);
	vec_free(&text);
	session_deinit(&session);
	return ok;
}

static bool list(const struct options *options, struct cursor words, struct error *err)
{
	(void)options;
	AUTO_FREE char *text = list_file_read(cursor_string(&words), err);
	char *rest = text;
	for (const char *path; text && (path = list_file_next_path(&rest));)
		print_word(path);
	return text && flush(err);
}

static bool read_together(struct partial_reader *reader, struct cursor *words, struct error *err)
{
	input_spec_vec paths = {0};
	for (uint64_t left = take_number(words); left && !words->failed; left--) {
		struct input_spec input = {.path = cursor_string(words)};
		input.weight = take_number(words);
		input.is_from_folder = take_number(words);
		words->failed |= !input.weight;
		vec_push(&paths, input);
	}
	words->failed |= !paths.count;
	cJSON *answer = json_create_object();
	bool ok = check_words(words, err) && partial_reader_read(reader, &paths, answer, err);
	AUTO_FREE char *line = require_memory(cJSON_PrintUnformatted(answer));
	if (ok)
		puts(line);
	cJSON_Delete(answer);
	vec_free(&paths);
	return ok && flush(err);
}

static bool read_inputs(const struct options *options, struct cursor words, struct error *err)
{
	struct partial_reader reader;
	partial_reader_init(&reader, &options->settings, cursor_string(&words));
	bool ok = true;
	while (ok && cursor_left(&words))
		ok = read_together(&reader, &words, err);
	partial_reader_deinit(&reader);
	return ok;
}

static struct profile *take_empty_profile(struct cursor *words)
{
	struct profile *profile = profile_create();
	uint64_t columns = take_number(words);
	profile->period_type.type = profile_intern(profile, cursor_string(words));
	for (; columns && !words->failed; columns--) {
		const char *type = cursor_string(words);
		profile_add_column(profile, type, cursor_string(words));
	}
	return profile;
}

static bool match_columns(const struct options *options, struct cursor words, struct error *err)
{
	(void)options;
	struct profile *merged = take_empty_profile(&words);
	print_word("");
	while (cursor_left(&words)) {
		struct profile *next = take_empty_profile(&words);
		struct warnings warnings = {0};
		uint64_t dropped = 0;
		print_word(profile_merge(merged, next, &dropped, &warnings, err) ? "" : err->text);
		warnings_deinit(&warnings);
		profile_destroy(next);
	}
	profile_destroy(merged);
	return check_words(&words, err) && flush(err);
}

static bool merge_partials(struct session *session, struct cursor *words, struct loaded_profile *loaded,
			   struct error *err)
{
	uint64_t input_count = take_number(words), sum_of_weights = take_number(words);
	partial_start_merging(loaded, input_count, sum_of_weights);
	bool ok = true;
	for (uint64_t left = take_number(words); ok && left; left--) {
		struct partial_file file = {.path = cursor_string(words)};
		const char *name = cursor_string(words);
		file.weight = take_number(words);
		file.input_name = file.weight ? name : NULL;
		ok = check_words(words, err) && partial_merge_file(session, loaded, &file, err);
	}
	return ok && check_words(words, err);
}

static bool merge(const struct options *options, struct cursor words, struct error *err)
{
	struct session session;
	session_init(&session, &options->settings, NULL);
	struct loaded_profile loaded;
	const char *output = cursor_string(&words);
	bool ok = merge_partials(&session, &words, &loaded, err) &&
		  (loaded.profile || error_set(err, ERR_USAGE, "nothing to merge")) &&
		  partial_write(&loaded, &session.warnings, output, err);
	loaded_profile_deinit(&loaded);
	session_deinit(&session);
	return ok;
}

static bool open_symbols(struct session *session, struct cursor *words, struct error *err)
{
	const char *archive = cursor_string(words);
	if (!session_open_binaries(session, err) ||
	    (*archive && !symbol_archives_open(binaries_archives(session->binaries), archive, err)))
		return false;
	while (cursor_left(words))
		binaries_add_input_folder(session->binaries, cursor_string(words));
	return true;
}

static bool load_partials(struct session *session, const void *context, struct loaded_profile *loaded,
			  struct error *err)
{
	struct cursor words = *(const struct cursor *)context;
	session->progress.start_stage(session->progress.context, "merging");
	if (!merge_partials(session, &words, loaded, err))
		return false;
	uint64_t status = take_number(&words);
	const char *failure = cursor_string(&words);
	if (status || !loaded->profile)
		return error_set(err, status == EXIT_GATE ? ERR_GATE : ERR_NOT_FOUND, "%s", failure);
	text_inputs_warn_of_repeats(loaded, &session->warnings);
	return open_symbols(session, &words, err) && partial_check_code(session, loaded->profile, err) &&
	       session_finish_loading(session, loaded, err);
}

static bool finish(const struct options *options, struct cursor words, struct error *err)
{
	return convert_loaded(options, load_partials, &words, err);
}

static bool publish(const struct options *options, struct cursor words, struct error *err)
{
	(void)options;
	struct mapped_file file = {0};
	bool ok = file_map(cursor_string(&words), &file, err) &&
		  output_write_file(cursor_string(&words), file.data, file.size, err);
	file_unmap(&file);
	return ok;
}

static const struct step {
	const char *name;
	bool (*run)(const struct options *options, struct cursor words, struct error *err);
} steps[] = {{"plan", plan},   {"list", list},     {"read", read_inputs}, {"match", match_columns},
	     {"merge", merge}, {"finish", finish}, {"publish", publish}};

static const struct step *chosen_step;

static bool run_step(const struct options *options, struct error *err)
{
	byte_vec words = {0};
	uint8_t chunk[1 << 12];
	for (size_t got; (got = fread(chunk, 1, sizeof chunk, stdin));)
		vec_append(&words, chunk, got);
	bool ok = (!ferror(stdin) || error_set(err, ERR_IO, "cannot read standard input")) &&
		  chosen_step->run(options, cursor_over(words.items, words.count), err);
	vec_free(&words);
	return ok;
}

enum exit_status fleet_step_main(int argc, char **argv)
{
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		if (text_equal(argv[0], steps[i].name))
			chosen_step = &steps[i];
	if (chosen_step)
		return options_main(&topprof_fleet_command, run_step, argc, argv);
	command_say(&topprof_fleet_command, "error: there is no step %s", argv[0]);
	return EXIT_USAGE;
}
