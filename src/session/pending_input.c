#include "session/pending_input.h"

#include "readers/redirection.h"
#include "session/stage_check.h"
#include "symbolize/demangle.h"
#include "unwind/unwinder.h"

static struct source *open_input(const struct settings *settings, const struct input_file *file, struct error *err)
{
	const char *path = file->path;
	if (file->io_error) {
		error_set(err, ERR_IO, "%s", file->io_error);
		return NULL;
	}
	if (text_equal(path, "-") && settings->stdin_is_terminal) {
		error_set(err, ERR_USAGE, "standard input is a terminal; name a file, or pipe one in");
		return NULL;
	}
	AUTO_FREE char *entry = file_status_of(path).kind == FILE_DIRECTORY ? reader_folder_entry(path) : NULL;
	struct source *source = source_open(entry ? entry : path, err);
	if (!source && err->kind == ERR_NOT_FOUND && text_equal(path, "perf.data"))
		error_set(err, ERR_NOT_FOUND,
			  "perf.data: No such file or directory; record one with `perf record -g COMMAND`");
	return source;
}

/* A profile may be rewritten in place, but a recording holds more than any profile made from it. */
static bool check_not_overwritten(const struct settings *settings, const struct reader *reader, const char *path,
				  struct error *err)
{
	bool is_output = reader->reads_recordings && settings->output && files_are_same(path, settings->output);
	return !is_output || error_set(err, ERR_USAGE, "%s is an input, and would be overwritten", path);
}

static char *find_jit_file(const void *binaries, const char *recorded, const char *beside)
{
	return binaries_find_jit_file(binaries, recorded, beside);
}

static const char *place_mapping(const void *binaries, const char *path, uint64_t offset, uint64_t size,
				 uint64_t *start)
{
	return binaries_place_mapping(binaries, path, offset, size, start);
}

static struct unwinder *create_unwinder(struct session *session, struct pending_input *input)
{
	const struct settings *settings = session->settings;
	struct unwinder_settings unwinding = {
		.recovers_callers = !settings->raw_stacks,
		.jobs = input->jobs,
		.demangle = settings->symbolize.no_demangle ? NULL : demangle,
		.reads_ahead = input->reads_ahead && input->jobs > 1 && !settings->symbolize.host_names_only &&
			       !settings->listing && !settings->for_go_pgo,
		.reads_kernel_ahead = !settings->no_kernel && !settings->binaries.kallsyms,
		.turn = input->turn,
		.times = input->is_only_input ? &session->times : NULL,
	};
	return unwinder_create(session->binaries, unwinding, &input->warnings);
}

static bool open_companions(const struct settings *settings, struct pending_input *input, struct source **companions)
{
	const struct input_file *file = input->file;
	if (!check_not_overwritten(settings, input->reader, file->archive ? file->archive : file->path, &input->error))
		return false;
	vec_each (path, &file->companions)
		if (!check_not_overwritten(settings, input->reader, *path, &input->error) ||
		    !(*companions++ = source_open(*path, &input->error)))
			return false;
	return true;
}

static bool read_source(struct session *session, struct source *source, struct pending_input *input)
{
	const struct settings *settings = session->settings;
	size_t companion_count = input->file->companions.count;
	AUTO_FREE struct source **companions = xcalloc(companion_count, sizeof(struct source *));
	struct read_request request = {
		.selection = &settings->selection,
		.unwinder = create_unwinder(session, input),
		.companions = companions,
		.companion_count = companion_count,
		.find_jit_file = find_jit_file,
		.place_mapping = place_mapping,
		.find_context = session->binaries,
		.symfs = settings->binaries.places.symfs,
		.demangle = settings->symbolize.no_demangle ? NULL : demangle,
		.jobs = input->jobs,
		.is_from_folder = input->file->is_from_folder,
		.warnings = &input->warnings,
		.progress = input->is_only_input ? session->progress.advance : NULL,
		.progress_context = session->progress.context,
	};
	bool ok = open_companions(settings, input, companions) &&
		  input->reader->read(source, &request, &input->result, &input->error) &&
		  after_stage("reading", input->result.profile, &input->error);
	input->result.tally.stacks.longest_cut_dump = request.unwinder->longest_cut_dump;
	input->result.tally.stacks.has_explained_loss = request.unwinder->has_blamed_frame_pointers;
	unwinder_destroy(request.unwinder);
	for (size_t i = 0; i < companion_count; i++)
		source_close(companions[i]);
	return ok;
}

void pending_input_read(struct pending_input *input, struct session *session)
{
	struct source *opened = input->file->source;
	struct source *source = opened ? opened : open_input(session->settings, input->file, &input->error);
	input->reader = source ? reader_for(source, &input->error) : NULL;
	input->was_redirected = source && !input->reader && redirection_has_damaged(source_head(source));
	if (input->reader && input->reader->text_name)
		input->why_skipped = input->file->why_skip_text;
	input->ok = input->reader && !input->why_skipped && read_source(session, source, input);
	if (!opened)
		source_close(source);
}

void pending_input_deinit(struct pending_input *input)
{
	profile_destroy(input->result.profile);
	tally_deinit(&input->result.tally);
	warnings_deinit(&input->warnings);
}
