#include "base/os/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/descriptor.h"
#include "base/os/file.h"
#include "base/os/process.h"

enum { NEW_FILE_MODE = 0666, MAX_LINKS = 40, MAX_NAME_ATTEMPTS = 1000 };

/*
 * The file to replace: links are followed, even to a file that is yet to be made. NULL if the path stands for an
 * open descriptor (/dev/stdout), whose holder would not see a new file.
 */
static char *replaceable_target(const char *path)
{
	char *current = xstrdup(path);
	for (int i = 0; i < MAX_LINKS; i++) {
		char target[4096] = "";
		if (readlink(current, target, sizeof target - 1) < 0)
			return current;
		AUTO_FREE char *folder = path_directory(current);
		AUTO_FREE char *real_folder = path_resolve(folder);
		free(current);
		if (!real_folder || text_starts_with(real_folder, "/proc/"))
			return NULL;
		current = path_join(target[0] == '/' ? "" : folder, target);
	}
	free(current);
	return NULL;
}

static void open_temporary(struct output *output)
{
	AUTO_FREE char *folder = path_directory(output->final_path);
	for (int attempt = 0; attempt < MAX_NAME_ATTEMPTS; attempt++) {
		char *path = text_format("%s/.topprof-%ld-%d.tmp", folder, (long)getpid(), attempt);
		output->descriptor = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, NEW_FILE_MODE);
		if (output->descriptor >= 0) {
			output->temporary_path = path;
			process_track_temporary(path);
			struct stat old;
			if (stat(output->final_path, &old) == 0)
				fchmod(output->descriptor, old.st_mode & ACCESSPERMS);
			return;
		}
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
	return descriptor >= 0 ? descriptor : memfd_create("topprof-output", MFD_CLOEXEC);
}

static void open_replacement(struct output *output)
{
	open_temporary(output);
	if (output->descriptor < 0 && output->may_overwrite && is_entry_fixed() &&
	    access(output->final_path, W_OK) == 0)
		output->descriptor = open_nameless();
}

static bool open_output(struct output *output, const char *path, bool in_place, bool is_shared, struct error *err)
{
	bool is_stdout = text_equal(path, "-");
	*output = (struct output){.name = xstrdup(is_stdout ? "standard output" : path), .descriptor = -1};
	enum file_kind kind = file_status_of(path).kind;
	output->may_overwrite = kind == FILE_REGULAR && !is_shared;
	if (!is_stdout && !in_place && (kind == FILE_MISSING || kind == FILE_REGULAR))
		output->final_path = replaceable_target(path);
	if (is_stdout)
		output->descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else if (output->final_path)
		open_replacement(output);
	else
		output->descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, NEW_FILE_MODE);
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
	process_forget_temporary(output->temporary_path);
	free(output->temporary_path);
	output->temporary_path = NULL;
}

static bool copy_content(int from, int to)
{
	/* With the room taken first, a full disk leaves the old content whole. Not every file system can do that. */
	off_t size = (off_t)file_status_of_descriptor(from).size;
	if (size && fallocate(to, FALLOC_FL_KEEP_SIZE, 0, size) != 0 && (errno == ENOSPC || errno == EDQUOT))
		return false;
	uint8_t buffer[1 << 16];
	for (size_t got = 1, done = 0; got; done += got)
		if (!descriptor_read_at(from, done, buffer, sizeof buffer, &got) ||
		    !descriptor_write_all(to, buffer, got))
			return false;
	return ftruncate(to, size) == 0;
}

static bool overwrite(const struct output *output)
{
	int target = open(output->final_path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	if (target < 0)
		return false;
	bool ok = copy_content(output->descriptor, target);
	return close(target) == 0 && ok;
}

/* Some file systems report a failed write only on closing. A duplicate is closed, as the content may be read again. */
static bool flush(const struct output *output)
{
	int duplicate = fcntl(output->descriptor, F_DUPFD_CLOEXEC, 0);
	return duplicate >= 0 && close(duplicate) == 0;
}

static bool put_in_place(struct output *output)
{
	if (!output->temporary_path)
		return overwrite(output);
	if (rename(output->temporary_path, output->final_path) != 0)
		return output->may_overwrite && is_entry_fixed() && overwrite(output);
	forget_temporary(output);
	return true;
}

bool output_commit(struct output *output, struct error *err)
{
	bool ok = flush(output) && (!output->final_path || put_in_place(output));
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
	if (output->descriptor >= 0)
		close(output->descriptor);
	if (output->temporary_path)
		unlink(output->temporary_path);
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
