#include "base/os/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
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
		output->descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, NEW_FILE_MODE);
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

bool output_open(struct output *output, const char *path, bool in_place, struct error *err)
{
	bool is_stdout = text_equal(path, "-");
	*output = (struct output){.name = xstrdup(is_stdout ? "standard output" : path), .descriptor = -1};
	enum file_kind kind = file_status_of(path).kind;
	if (!is_stdout && !in_place && (kind == FILE_MISSING || kind == FILE_REGULAR))
		output->final_path = replaceable_target(path);
	if (is_stdout)
		output->descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else if (output->final_path)
		open_temporary(output);
	else
		output->descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, NEW_FILE_MODE);
	if (output->descriptor >= 0)
		return true;
	error_from_errno(err, "cannot write %s", output->name);
	output_discard(output);
	return false;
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

bool output_commit(struct output *output, struct error *err)
{
	bool ok = close(output->descriptor) == 0 &&
		  (!output->temporary_path || rename(output->temporary_path, output->final_path) == 0);
	output->descriptor = -1;
	if (ok)
		forget_temporary(output);
	else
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
