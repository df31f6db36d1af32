#include "session/text_inputs.h"

#include "readers/text/text.h"

static bool is_for_compiler(const struct settings *settings)
{
	return settings->for_go_pgo || (settings->writer->describes_one_program && !settings->listing);
}

static bool is_other_than_text(const struct input_file *file)
{
	return file->head.reader ? !file->head.reader->text_name : file_status_of(file->path).kind == FILE_DIRECTORY;
}

/* Beside a recording, text was usually printed from it, and its samples would count twice. */
static enum skip_reason why_skip(const struct settings *settings, const struct input_file *files, size_t count)
{
	if (is_for_compiler(settings))
		return SKIP_TEXT_FOR_COMPILER;
	for (size_t i = 0; i < count; i++)
		if (is_other_than_text(&files[i]))
			return SKIP_TEXT_BESIDE_RECORDING;
	return NOT_SKIPPED;
}

void text_inputs_choose(const struct settings *settings, struct input_list *list)
{
	struct input_file *files = list->files.items;
	for (size_t first = 0, end = 0; first < list->files.count; first = end) {
		while (end < list->files.count && files[end].named == files[first].named)
			end++;
		enum skip_reason why =
			files[first].is_from_folder ? why_skip(settings, files + first, end - first) : NOT_SKIPPED;
		for (size_t i = first; i < end; i++)
			files[i].why_skip_text = why;
	}
}

void text_inputs_warn_of_repeats(const struct loaded_profile *loaded, struct warnings *warnings)
{
	const char *script = NULL, *folded = NULL;
	vec_each (input, &loaded->inputs) {
		const char *format = input->format ? input->format : "";
		script = text_equal(format, perf_script_reader.name) ? input->path : script;
		folded = text_equal(format, folded_reader.name) ? input->path : folded;
	}
	if (script && folded)
		warning_add(warnings, "if %s was folded from %s, its samples count twice", folded, script);
}

static bool has_kernel(const struct profile *profile)
{
	vec_each (module, &profile->modules)
		if (module->in_kernel)
			return true;
	return false;
}

bool text_input_check(const struct settings *settings, const struct reader *reader, const struct profile *profile,
		      struct warnings *warnings, struct error *err)
{
	if (!reader->text_name)
		return true;
	if (settings->for_go_pgo)
		return error_set(err, ERR_UNSUPPORTED,
				 "--pgo go needs the line on which each function starts, which is not in %s; give the "
				 "perf.data, or record again",
				 reader->text_name);
	if (is_for_compiler(settings))
		return error_set(
			err, ERR_UNSUPPORTED,
			"--format %s needs addresses in a known build, which are not in %s; give the perf.data, "
			"or record again",
			settings->writer->name, reader->text_name);
	if (settings->binaries.named.count)
		warning_add(warnings, "--binary adds no names or lines to %s", reader->text_name);
	if (settings->no_kernel && !reader->reads_recordings && !has_kernel(profile))
		warning_add(warnings,
			    "--no-kernel matched nothing in %s, where only `_[k]` marks a frame as the kernel's",
			    reader->text_name);
	return true;
}
