#include "base/os/output.h"

#include <errno.h>

#include "base/os/descriptor.h"
#include "base/os/file.h"
#include "base/os/native.h"
#include "base/os/process.h"

enum { MAX_NAME_ATTEMPTS = 1000 };

static void open_temporary(struct output *output)
{
	AUTO_FREE char *folder = path_directory(output->final_path);
	for (int attempt = 0; attempt < MAX_NAME_ATTEMPTS; attempt++) {
		char *path = text_format("%s/.topprof-%u-%d.tmp", folder, native_process_id(), attempt);
		void *tracked = native_path_of(path); /* first, as running out of memory would leave the file */
		output->descriptor = native_create_replacement(path, output->final_path);
		if (output->descriptor >= 0) {
			output->temporary_path = path;
			output->tracked_path = tracked;
			process_track_temporary(tracked);
			return;
		}
		free(tracked);
		free(path);
		if (errno != EEXIST)
			return;
	}
}

/* Whether errno says that the folder's entry cannot be changed. The file may still be writable. */
static bool is_entry_fixed(void)
{
	return errno == EACCES || errno == EPERM || errno == EROFS || errno == EBUSY || errno == EXDEV;
}

/* Holds the content until it is whole. A read-only container may have no folder for temporary files. */
static int open_nameless(void)
{
	AUTO_FREE char *path = NULL;
	int descriptor = descriptor_open_temporary(&path);
	return descriptor >= 0 ? descriptor : native_open_in_memory();
}

static void open_replacement(struct output *output)
{
	open_temporary(output);
	if (output->descriptor < 0 && output->may_overwrite && is_entry_fixed() &&
	    native_is_writable(output->final_path))
		output->descriptor = open_nameless();
}

static bool open_output(struct output *output, const char *path, bool in_place, bool is_shared, struct error *err)
{
	bool is_stdout = text_equal(path, "-");
	*output = (struct output){.name = xstrdup(is_stdout ? "standard output" : path), .descriptor = -1};
	enum file_kind kind = file_status_of(path).kind;
	output->is_shared = is_shared;
	output->may_overwrite = kind == FILE_REGULAR && !is_shared;
	if (!is_stdout && !in_place && (kind == FILE_MISSING || kind == FILE_REGULAR))
		output->final_path = native_replaceable_target(path);
	if (is_stdout)
		output->descriptor = native_standard_output();
	else if (output->final_path)
		open_replacement(output);
	else
		output->descriptor = native_open_truncated(path);
	if (output->descriptor >= 0)
		return true;
	error_from_errno(err, "cannot write %s", output->name);
	output_discard(output);
	return false;
}

bool output_open(struct output *output, const char *path, bool in_place, struct error *err)
{
	return open_output(output, path, in_place, false, err);
}

bool output_open_shared(struct output *output, const char *path, struct error *err)
{
	return open_output(output, path, false, true, err);
}

bool output_write(struct output *output, const void *data, size_t size, struct error *err)
{
	return descriptor_write_all(output->descriptor, data, size) ||
	       error_from_errno(err, "cannot write %s", output->name);
}

static void forget_temporary(struct output *output)
{
	process_forget_temporary(output->tracked_path);
	free(output->tracked_path);
	output->tracked_path = NULL;
	free(output->temporary_path);
	output->temporary_path = NULL;
}

static bool copy_content(int from, int to)
{
	/* With the room taken first, a full disk leaves the old content whole. Not every file system can do that. */
	uint64_t size = file_status_of_descriptor(from).size;
	if (size && !native_reserve(to, size))
		return false;
	uint8_t buffer[1 << 16];
	for (size_t got = 1, done = 0; got; done += got)
		if (!descriptor_read_at(from, done, buffer, sizeof buffer, &got) ||
		    !descriptor_write_all(to, buffer, got))
			return false;
	return native_truncate(to, size);
}

static bool overwrite(const struct output *output)
{
	int target = native_open_existing(output->final_path);
	if (target < 0)
		return false;
	bool ok = copy_content(output->descriptor, target) && native_flush(target);
	descriptor_close(target);
	return ok;
}

static bool put_in_place(struct output *output)
{
	if (!output->temporary_path)
		return overwrite(output);
	if (native_rename(output->temporary_path, output->final_path)) {
		forget_temporary(output);
		return true;
	}
	if (!is_entry_fixed())
		return false;
	/* Windows replaces no file that is in use. Another process has then stored the same, and callers verify it. */
	if (HOST_IS_WINDOWS && output->is_shared)
		return file_status_of(output->final_path).kind == FILE_REGULAR;
	return output->may_overwrite && overwrite(output);
}

bool output_commit(struct output *output, struct error *err)
{
	bool ok = native_flush(output->descriptor) && (!output->final_path || put_in_place(output));
	if (!ok)
		error_from_errno(err, "cannot write %s", output->name);
	output_discard(output);
	return ok;
}

bool output_commit_as(struct output *output, const char *path, struct error *err)
{
	free(output->name);
	free(output->final_path);
	output->name = xstrdup(path);
	output->final_path = xstrdup(path);
	return output_commit(output, err);
}

void output_discard(struct output *output)
{
	descriptor_close(output->descriptor);
	if (output->temporary_path)
		file_remove(output->temporary_path);
	forget_temporary(output);
	free(output->name);
	free(output->final_path);
	*output = (struct output){.descriptor = -1};
}

bool output_write_file(const char *path, const void *data, size_t size, struct error *err)
{
	struct output output;
	if (!output_open(&output, path, false, err))
		return false;
	if (output_write(&output, data, size, err))
		return output_commit(&output, err);
	output_discard(&output);
	return false;
}
