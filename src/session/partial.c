#include "session/partial.h"

#include "base/gzip.h"
#include "base/os/output.h"
#include "base/source.h"
#include "profile/merge.h"
#include "profile/serialize.h"
#include "profile/validate.h"
#include "session/accounts.h"
#include "session/inputs.h"
#include "session/partial_state.h"

static const char magic[] = "topprof partial " TOPPROF_VERSION "\n";

static bool write_gzipped(const byte_vec *bytes, const char *path, struct error *err)
{
	struct gzip_part part = gzip_compress_part(bytes->items, bytes->count, 1, true);
	struct gzip_trailer trailer = {0};
	gzip_trailer_add(&trailer, &part);
	uint8_t packed[GZIP_TRAILER_SIZE];
	gzip_trailer_pack(trailer, packed);
	byte_vec file = {0};
	vec_append(&file, gzip_header, sizeof gzip_header);
	vec_append(&file, part.bytes.items, part.bytes.count);
	vec_append(&file, packed, sizeof packed);
	bool ok = output_write_file(path, file.items, file.count, err);
	vec_free(&file);
	vec_free(&part.bytes);
	return ok;
}

bool partial_write(struct loaded_profile *loaded, const struct warnings *warnings, const char *path, struct error *err)
{
	byte_vec bytes = {0};
	vec_append(&bytes, (const uint8_t *)magic, strlen(magic));
	struct codec c = {.out = &bytes};
	partial_state_write(&c, loaded, warnings);
	profile_serialize(&c, loaded->profile, &(struct serialize_context){0});
	bool ok = write_gzipped(&bytes, path, err);
	vec_free(&bytes);
	return ok;
}

void partial_start_merging(struct loaded_profile *loaded, uint64_t input_count, uint64_t sum_of_weights)
{
	*loaded = (struct loaded_profile){.has_many_inputs = input_count > 1};
	normalizer_init(&loaded->normalizer, sum_of_weights);
}

/* Takes over the profile. */
static bool add_single_input(struct session *session, struct loaded_profile *loaded, const struct partial_file *file,
			     struct profile *profile, struct error *err)
{
	struct input_outcome *input = vec_last(&loaded->inputs);
	free(input->path);
	input->path = xstrdup(file->input_name);
	/* Tracing each stack to its inputs takes memory for every input, so only the gate that needs it gets it. */
	struct settings settings = *session->settings;
	settings.report = NULL;
	accounts_open_input(&settings, loaded, (uint32_t)loaded->inputs.count - 1, profile);
	return inputs_add_profile(session, loaded, profile, file->weight, err) ||
	       error_prefix(err, "%s", file->input_name);
}

/* Takes over the profile. */
static bool add_merged_inputs(struct session *session, struct loaded_profile *loaded, struct profile *profile,
			      struct error *err)
{
	if (!loaded->profile) {
		loaded->profile = profile;
		return true;
	}
	bool ok = profile_merge(loaded->profile, profile, &loaded->tally.filtered, &session->warnings, err);
	profile_destroy(profile);
	return ok;
}

/* Keeps the first of each format, which is all that the later stages ask of them, so that the list stays short. */
static void shorten_inputs(struct loaded_profile *loaded)
{
	size_t kept = 0;
	vec_each (input, &loaded->inputs) {
		struct input_outcome *first = loaded->inputs.items;
		while (first < loaded->inputs.items + kept && !text_equal(first->format, input->format))
			first++;
		if (first == loaded->inputs.items + kept) {
			loaded->inputs.items[kept++] = *input;
			continue;
		}
		first->samples_written += input->samples_written;
		loaded->unlisted_inputs++;
		free(input->path);
	}
	loaded->inputs.count = kept;
}

static struct profile *read_profile(struct codec *c, const struct serialize_context *context, struct error *err)
{
	struct profile *profile = profile_create();
	profile_serialize(c, profile, context);
	if (c->in.failed || cursor_left(&c->in) || !context->input_count || !profile->columns.count)
		error_set(err, ERR_CORRUPT, "not a whole partial profile of this release");
	else if (profile_validate(profile, err))
		return profile;
	profile_destroy(profile);
	return NULL;
}

bool partial_merge(struct session *session, struct loaded_profile *loaded, const struct partial_file *file,
		   struct cursor bytes, struct error *err)
{
	struct codec c = {.in = bytes};
	c.in.failed = !cursor_starts_with(bytes, magic, strlen(magic));
	cursor_skip(&c.in, strlen(magic));
	struct serialize_context context = {&loaded->origin_storage, (uint32_t)loaded->inputs.count, 0};
	partial_state_add(&c, loaded, &session->warnings);
	context.input_count = (uint32_t)loaded->inputs.count - context.first_input;
	struct profile *profile = read_profile(&c, &context, err);
	if (!profile)
		return error_prefix(err, "%s", file->path);
	if (!loaded->profile) { /* the others are added to this one, which takes indexes */
		struct profile *copy = profile_copy(profile);
		profile_destroy(profile);
		profile = copy;
	}
	bool ok = file->input_name ? add_single_input(session, loaded, file, profile, err)
				   : add_merged_inputs(session, loaded, profile, err);
	if (!session->settings->strict)
		shorten_inputs(loaded);
	return ok;
}

bool partial_merge_file(struct session *session, struct loaded_profile *loaded, const struct partial_file *file,
			struct error *err)
{
	struct source *source = source_open(file->path, err);
	byte_vec bytes = {0};
	bool ok = source && source_read_range(source, 0, SIZE_MAX / 2, &bytes, err) &&
		  (!source->damage || error_set(err, ERR_CORRUPT, "%s: %s", file->path, source->damage)) &&
		  partial_merge(session, loaded, file, cursor_over(bytes.items, bytes.count), err);
	vec_free(&bytes);
	source_close(source);
	return ok;
}

bool partial_check_code(struct session *session, const struct profile *profile, struct error *err)
{
	const char *first = NULL;
	vec_each (module, &profile->modules) {
		if (!module->lacked_code || !binary_code_was_found(binaries_code(session->binaries, profile, module)))
			continue;
		const char *path = profile_text(profile, module->path);
		first = first ? first : path;
		warning_add(&session->warnings,
			    "%s was found here, but not where some of its stacks were unwound, so they may lack "
			    "callers; name it with --binary, or put it on a --symbol-path that the executors see",
			    path);
	}
	binaries_end_unwinding(session->binaries);
	return !first || !session->settings->strict ||
	       error_set(err, ERR_GATE, "--strict: %s was missing where some of its stacks were unwound", first);
}
