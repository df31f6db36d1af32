#include "session/partial_reader.h"

#include <inttypes.h>

#include "base/archive.h"
#include "base/compression.h"
#include "base/os/output.h"
#include "readers/reader.h"
#include "session/archive_names.h"
#include "session/input_archives.h"
#include "session/inputs.h"
#include "session/partial.h"
#include "session/text_inputs.h"

void partial_reader_init(struct partial_reader *reader, const struct settings *settings, const char *folder)
{
	*reader = (struct partial_reader){.settings = *settings, .folder = folder};
	/* Weighing waits until all inputs are known, and the outputs lie on another machine. */
	reader->settings.normalize = false;
	reader->settings.output = reader->settings.report = NULL;
}

void partial_reader_deinit(struct partial_reader *reader)
{
	if (!reader->is_open)
		return;
	reader->is_open = false;
	session_deinit(&reader->session);
}

static void forget_warnings(struct session *session)
{
	warnings_deinit(&session->warnings);
	session->warnings = (struct warnings){0};
}

static bool open_session(struct partial_reader *reader, struct error *err)
{
	if (reader->is_open)
		return true;
	session_init(&reader->session, &reader->settings, NULL);
	if (!session_open_binaries(&reader->session, err)) {
		session_deinit(&reader->session);
		return false;
	}
	forget_warnings(&reader->session); /* the last step opens the same files, and warns once */
	reader->is_open = true;
	return true;
}

static const struct unpacker *unpacker_of(struct partial_reader *reader)
{
	return &binaries_archives(reader->session.binaries)->unpacker;
}

static void add_shown_text(struct partial_reader *reader, cJSON *object, const char *key, const char *text)
{
	AUTO_FREE char *shown = unpacker_restore_names(unpacker_of(reader), text);
	json_add_text(object, key, shown);
}

static void move_warnings(struct partial_reader *reader, cJSON *object)
{
	const struct warnings *warnings = &reader->session.warnings;
	cJSON *list = json_add_array(object, "warnings");
	for (uint32_t i = 0; i < warnings->counts.count; i++) {
		cJSON *item = json_append_object(list);
		add_shown_text(reader, item, "text", interned_text(&warnings->texts, i));
		json_add_count(item, "count", warnings->counts.items[i]);
	}
	forget_warnings(&reader->session);
}

/* For the caller to free. */
static char *next_file(struct partial_reader *reader, cJSON *object)
{
	json_add_count(object, "file", reader->files);
	return text_format("%s/%u", reader->folder, reader->files++);
}

static char *identity_of(struct cursor content, uint32_t namesakes)
{
	return text_format("%016" PRIx64 " %" PRIu32, hash_bytes(content.data, content.size, 0), namesakes);
}

/* Files of one `identity` and base name serve alike. */
static bool add_symbols(struct partial_reader *reader, cJSON *symbols, const char *name, const char *identity,
			struct cursor content, struct error *err)
{
	cJSON *item = json_append_object(symbols);
	add_shown_text(reader, item, "name", name);
	json_add_text(item, "identity", identity);
	AUTO_FREE char *path = next_file(reader, item);
	return output_write_file(path, content.data, content.size, err);
}

/* A perf map has done its work once the recording is read, and an archive within an archive may hold recordings. */
static bool serves_later(const struct archived_file *file)
{
	const char *name = path_base_name(file->path);
	if (file_is_archive(file->path))
		return text_ends_with_any_case(name, ".apk");
	return !(text_starts_with(name, "perf-") && strstr(name, ".map")) && !text_ends_with(name, ".dump");
}

/* `namesakes` counts the earlier files of each base name. */
static char *identity_in_archive(const struct archived_file *file, struct cursor content, struct pair_map *namesakes)
{
	/* Each boot gives a kernel's list other addresses, and any of them serves. */
	if (file->build_id)
		return file->is_kallsyms ? xstrdup(file->build_id) : identity_of(content, 0);
	/* Without a build id the closest path is chosen, so a copy in another folder must stay too. */
	const char *name = path_base_name(file->path);
	uint64_t key = hash_bytes(name, strlen(name), 0);
	uint32_t last = pair_map_get(namesakes, 0, key), earlier = last == NO_ID ? 0 : last + 1;
	pair_map_put(namesakes, 0, key, earlier);
	return identity_of(content, earlier);
}

static bool add_archived_symbols(struct partial_reader *reader, size_t first, cJSON *symbols, struct error *err)
{
	const struct archived_files *files = binaries_archives(reader->session.binaries)->files;
	struct pair_map namesakes = {0};
	bool ok = true;
	for (size_t i = first; ok && i < files->list.count; i++) {
		const struct archived_file *file = &files->list.items[i];
		if (!serves_later(file))
			continue;
		struct mapped_file mapped = {0};
		ok = file_map(file->path, &mapped, err);
		struct cursor content = cursor_over(mapped.data, mapped.size);
		AUTO_FREE char *identity = ok ? identity_in_archive(file, content, &namesakes) : NULL;
		ok = ok && add_symbols(reader, symbols, file->path, identity, content, err);
		file_unmap(&mapped);
	}
	pair_map_deinit(&namesakes);
	return ok;
}

static void describe_profile(cJSON *item, const struct loaded_profile *loaded)
{
	const struct profile *profile = loaded->profile;
	json_add_count(item, "samples_read", loaded->tally.read);
	json_add_count(item, "samples", loaded->inputs.items[0].samples_written);
	cJSON *columns = json_add_array(item, "columns");
	json_append_text(columns, profile_text(profile, profile->period_type.type));
	vec_each (column, &profile->columns) {
		json_append_text(columns, profile_text(profile, column->type));
		json_append_text(columns, profile_text(profile, column->unit));
	}
	AUTO_FREE char *fingerprint = text_format("%" PRIu64 " %zu %" PRId64, loaded->tally.read,
						  profile->samples.count, profile->duration_nanos);
	json_add_text(item, "fingerprint", fingerprint);
}

static bool store_profile(struct partial_reader *reader, struct loaded_profile *loaded, cJSON *item, cJSON *symbols,
			  struct error *err)
{
	struct profile *profile = loaded->profile;
	describe_profile(item, loaded);
	vec_each (module, &profile->modules)
		module->lacked_code = binaries_lacked_code(reader->session.binaries, profile, module);
	bool ok = true;
	vec_each (attachment, &profile->attachments) {
		/* It will be looked for by its base name, in any letter case. */
		AUTO_FREE char *name = text_equal_any_case(path_base_name(attachment->name), attachment->file_name)
					       ? xstrdup(attachment->name)
					       : path_join(attachment->name, attachment->file_name);
		struct cursor content = cursor_over(attachment->bytes.items, attachment->bytes.count);
		AUTO_FREE char *identity = identity_of(content, 0);
		ok = ok && add_symbols(reader, symbols, name, identity, content, err);
	}
	archive_names_restore(&reader->session, loaded, NULL);
	AUTO_FREE char *path = next_file(reader, item);
	return ok && partial_write(loaded, &(struct warnings){0}, path, err);
}

static void describe_content(cJSON *item, const struct input_file *file)
{
	const struct reader *format = file->head.reader;
	json_add_bool(item, "is_text", format && format->text_name);
	json_add_bool(item, "is_known", format || file_status_of(file->path).kind == FILE_DIRECTORY);
	const struct recording_span *span = &file->head.span;
	if (!span->start)
		return;
	AUTO_FREE char *clock =
		text_format("%" PRIu64 " %" PRIu32 " %" PRIu64, span->boot_time, span->clock, span->ticks_per_second);
	json_add_text(item, "clock", clock);
	json_add_count(item, "start", span->start);
	json_add_count(item, "end", span->end);
}

static void describe_file(struct partial_reader *reader, cJSON *item, const struct input_file *file, uint64_t scale)
{
	add_shown_text(reader, item, "path", file->path);
	json_add_count(item, "weight", file->weight * (WEIGHT_ONE / scale));
	json_add_count(item, "packing", 2 * compression_by_suffix(file->path) + (file->archive != NULL));
	AUTO_FREE char *plain = compression_plain_path(path_base_name(file->path));
	json_add_text(item, "plain_name", plain);
	describe_content(item, file);
	cJSON *companions = json_add_array(item, "companions");
	vec_each (path, &file->companions) {
		AUTO_FREE char *shown = unpacker_restore_names(unpacker_of(reader), *path);
		json_append_text(companions, shown);
	}
}

static bool holds_symbols(const char *path)
{
	struct error ignored;
	struct source *source = source_peek(path, &ignored);
	bool found = source && symbol_member_use(path, source) == MEMBER_SYMBOLS;
	source_close(source);
	return found;
}

/* Merging would pass the overflow on, and the whole run would fail for one input. */
static bool check_sums(const struct input_file *file, const struct profile *profile, struct error *err)
{
	return !profile || !profile->overflowed ||
	       error_set(err, ERR_UNSUPPORTED, "%s: a sum of sample values does not fit into pprof's 64 bits",
			 file->path);
}

static bool read_file(struct partial_reader *reader, struct input_file file, cJSON *item, cJSON *symbols,
		      struct error *err)
{
	struct loaded_profile loaded = {0};
	file.weight = 1;
	bool ok = inputs_read_file(&reader->session, &file, &loaded, err) && check_sums(&file, loaded.profile, err);
	move_warnings(reader, item);
	if (loaded.inputs.count) {
		json_add_text(item, "format", loaded.inputs.items[0].format);
		json_add_bool(item, "damaged", loaded.inputs.items[0].damaged);
	}
	if (loaded.skipped.count) {
		enum skip_reason reason = loaded.skipped.items[0].reason;
		json_add_text(item, "skipped", skip_reason_text(reason));
		/* A recording that was never written looks like a file of no known format. */
		json_add_bool(item, "is_lost", reason != file.why_skip_text && !holds_symbols(file.path));
	} else if (ok && loaded.profile) {
		ok = store_profile(reader, &loaded, item, symbols, err);
	} else if (err->kind != ERR_IO) {
		add_shown_text(reader, item, "error", err->text);
		ok = true;
	}
	loaded_profile_deinit(&loaded);
	return ok;
}

static bool read_list(struct partial_reader *reader, struct input_list *list, cJSON *inputs, cJSON *symbols,
		      struct error *err)
{
	text_inputs_choose(&reader->settings, list);
	vec_each (file, &list->files) {
		AUTO_FREE char *folder = path_directory(file->path);
		binaries_add_input_folder(reader->session.binaries, folder);
	}
	bool ok = true;
	vec_each (file, &list->files) {
		cJSON *item = json_append_object(inputs);
		describe_file(reader, item, file, list->weight_scale);
		ok = ok && read_file(reader, *file, item, symbols, err);
	}
	return ok;
}

/* Of what listing skipped. Archives also carry notes, such as perf's lists of probes, so a member's name must tell. */
static bool is_lost(const struct skipped_file *file, const input_spec_vec *paths)
{
	if (file->reason == SKIP_ENCRYPTED || file->reason == SKIP_PART_WITHOUT_HEADER)
		return true;
	if (file->reason != SKIP_UNKNOWN_FORMAT && file->reason != SKIP_DAMAGED)
		return false;
	vec_each (input, paths)
		if (text_equal(input->path, file->path))
			return true;
	return member_is_named_as_recording(file->path);
}

static void add_skipped(struct partial_reader *reader, const skipped_file_vec *skipped, const input_spec_vec *paths,
			cJSON *inputs)
{
	vec_each (file, skipped) {
		cJSON *item = json_append_object(inputs);
		add_shown_text(reader, item, "path", file->path);
		json_add_text(item, "skipped", skip_reason_text(file->reason));
		json_add_bool(item, "is_lost", is_lost(file, paths));
	}
}

static bool list_and_read(struct partial_reader *reader, const input_spec_vec *paths, cJSON *answer, struct error *err)
{
	struct session *session = &reader->session;
	struct symbol_archives *archives = binaries_archives(session->binaries);
	size_t known_symbols = archives->files->list.count;
	cJSON *inputs = json_add_array(answer, "inputs"), *symbols = json_add_array(answer, "symbols");
	struct input_list list = {0};
	skipped_file_vec skipped = {0};
	bool ok = input_list_build(&list, paths, session->settings, archives, &skipped, &session->warnings, err);
	move_warnings(reader, answer);
	if (ok) {
		ok = read_list(reader, &list, inputs, symbols, err) &&
		     add_archived_symbols(reader, known_symbols, symbols, err);
	} else if (err->kind != ERR_IO) {
		cJSON *item = json_append_object(inputs);
		json_add_text(item, "path", paths->items[0].path);
		add_shown_text(reader, item, "error", err->text);
		ok = true;
	}
	add_skipped(reader, &skipped, paths, inputs);
	skipped_files_deinit(&skipped);
	input_list_deinit(&list);
	return ok;
}

/*
 * An archive gets a session of its own. An earlier one remembers the binaries that it did not find, which the archive
 * may bring; and closing the session frees the disk of what was unpacked.
 */
bool partial_reader_read(struct partial_reader *reader, const input_spec_vec *paths, cJSON *answer, struct error *err)
{
	bool has_archive = false;
	vec_each (input, paths)
		has_archive |= file_is_archive(input->path);
	if (has_archive)
		partial_reader_deinit(reader);
	bool ok = open_session(reader, err) && list_and_read(reader, paths, answer, err);
	if (has_archive)
		partial_reader_deinit(reader);
	return ok;
}
