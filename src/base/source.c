#include "base/source.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/decompress.h"
#include "base/gzip.h"
#include "base/os/output.h"
#include "base/os/process.h"

enum { COPY_SIZE = 1 << 20, MAX_GZIP_LAYERS = 2 };

static struct source *source_create(const char *name)
{
	struct source *source = xcalloc(1, sizeof *source);
	source->name = xstrdup(name);
	source->descriptor = -1;
	return source;
}

void source_close(struct source *source)
{
	if (!source)
		return;
	if (source->stream.close)
		source->stream.close(source->stream.context);
	if (source->descriptor >= 0)
		close(source->descriptor);
	vec_free(&source->owned_memory);
	free(source->name);
	free(source->path);
	free(source->damage);
	free(source);
}

uint64_t source_stored_size(const struct source *source)
{
	while (source->stream.packed)
		source = source->stream.packed;
	return source->packed_size ? source->packed_size : source->seekable ? source->size : source->position;
}

static bool read_stream_once(struct source *source, void *buffer, size_t size, size_t *got, struct error *err)
{
	*got = 0;
	if (source->damage)
		return true;
	if (source->stream.read) {
		if (source->stream.read(source->stream.context, buffer, size, got, err))
			return decompression_check(source->name, source_stored_size(source), source->position, err);
		if (err->kind != ERR_CORRUPT)
			return false;
		source->damage = xstrdup(err->text);
		return true;
	}
	ssize_t count;
	while ((count = read(source->descriptor, buffer, size)) < 0)
		if (!process_should_retry(source->descriptor, false))
			return error_from_errno(err, "%s", source->name);
	*got = (size_t)count;
	return true;
}

static bool read_stream(struct source *source, uint8_t *buffer, size_t size, size_t *got, struct error *err)
{
	*got = 0;
	for (size_t step = 1; step && *got < size; *got += step, source->position += step)
		if (!read_stream_once(source, buffer + *got, size - *got, &step, err))
			return false;
	return true;
}

static bool read_seekable(const struct source *source, uint64_t offset, uint8_t *buffer, size_t size, size_t *got,
			  struct error *err)
{
	*got = 0;
	if (offset >= source->size)
		return true;
	size = (size_t)MIN(size, source->size - offset);
	if (source->memory) {
		memcpy(buffer, source->memory + offset, size);
		*got = size;
	}
	while (*got < size) {
		ssize_t count = pread(source->descriptor, buffer + *got, size - *got, (off_t)(offset + *got));
		if (count == 0)
			return error_set(err, ERR_IO, "%s: the file shrank while it was being read", source->name);
		if (count < 0 && errno != EINTR)
			return error_from_errno(err, "%s", source->name);
		*got += (size_t)MAX(count, 0);
	}
	return true;
}

bool source_read(struct source *source, uint64_t offset, void *buffer, size_t size, size_t *got, struct error *err)
{
	if (source->seekable)
		return read_seekable(source, offset, buffer, size, got, err);
	size_t from_head = offset < source->head_size ? MIN(size, source->head_size - (size_t)offset) : 0;
	if (from_head)
		memcpy(buffer, source->head + offset, from_head);
	*got = from_head;
	if (from_head == size)
		return true;
	offset += from_head;
	if (offset < source->position)
		return error_set(err, ERR_IO, "%s: cannot go back in a stream", source->name);
	while (source->position < offset) {
		uint8_t skipped[1 << 14];
		size_t count;
		if (!read_stream(source, skipped, (size_t)MIN(sizeof skipped, offset - source->position), &count, err))
			return false;
		if (!count)
			return true;
	}
	bool ok = read_stream(source, (uint8_t *)buffer + from_head, size - from_head, got, err);
	*got += from_head;
	return ok;
}

bool source_read_range(struct source *source, uint64_t offset, uint64_t size, byte_vec *bytes, struct error *err)
{
	bytes->count = 0;
	for (size_t step = 1 << 16;; step = MAX(step, bytes->count)) {
		size_t wanted = (size_t)MIN(step, size - bytes->count), got;
		vec_reserve(bytes, bytes->count + wanted);
		if (!source_read(source, offset + bytes->count, bytes->items + bytes->count, wanted, &got, err))
			return false;
		bytes->count += got;
		if (got < wanted || bytes->count == size)
			return true;
	}
}

static const char *temporary_folder(void)
{
	const char *chosen = process_environment("TMPDIR");
	if (chosen)
		return chosen;
	/* An empty container has no /tmp. */
	return access("/tmp", F_OK) == 0 ? "/tmp" : ".";
}

bool source_make_seekable(struct source *source, struct error *err)
{
	if (source->seekable)
		return true;
	AUTO_FREE char *path = path_join(temporary_folder(), "topprof-XXXXXX");
	int spool = mkostemp(path, O_CLOEXEC);
	if (spool < 0)
		return error_from_errno(err, "%s: cannot make a temporary copy at %s (set TMPDIR)", source->name, path);
	unlink(path);
	AUTO_FREE uint8_t *buffer = xmalloc(COPY_SIZE);
	bool ok = true;
	uint64_t size = 0;
	for (size_t got = COPY_SIZE; ok && got == COPY_SIZE; size += got)
		ok = source_read(source, size, buffer, COPY_SIZE, &got, err) &&
		     (write_all(spool, buffer, got) ||
		      error_from_errno(err, "%s: cannot write a temporary copy at %s (set TMPDIR)", source->name,
				       path));
	if (source->descriptor >= 0)
		close(source->descriptor);
	source->descriptor = spool;
	source->size = size;
	source->seekable = true;
	return ok;
}

static bool read_head(struct source *source, struct error *err)
{
	size_t got;
	if (!source_read(source, 0, source->head, sizeof source->head, &got, err))
		return false;
	source->head_size = got;
	return true;
}

static struct source *start_reading(struct source *source, bool only_head, struct error *err)
{
	for (int layers = 0; read_head(source, err); layers++) {
		if (layers == MAX_GZIP_LAYERS || !gzip_probe(source_head(source)))
			return source;
		struct source *expanded = source_create(source->name);
		expanded->path = source->path ? xstrdup(source->path) : NULL;
		expanded->modified_nanos = source->modified_nanos;
		if (!only_head && gzip_decompress_small(source, &expanded->owned_memory)) {
			expanded->memory = expanded->owned_memory.items;
			expanded->size = expanded->owned_memory.count;
			expanded->seekable = true;
			expanded->packed_size = source_stored_size(source);
			source_close(source);
		} else {
			expanded->stream = gzip_stream(source);
		}
		source = expanded;
	}
	source_close(source);
	return NULL;
}

static struct source *open_path(const char *path, bool only_head, struct error *err)
{
	bool is_stdin = text_equal(path, "-");
	struct source *source = source_create(is_stdin ? "standard input" : path);
	source->path = is_stdin ? NULL : xstrdup(path);
	source->descriptor = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
	if (source->descriptor < 0) {
		error_from_errno(err, "%s", source->name);
		source_close(source);
		return NULL;
	}
	struct file_status status = file_status_of_descriptor(source->descriptor);
	if (status.kind == FILE_REGULAR && status.size && lseek(source->descriptor, 0, SEEK_CUR) == 0) {
		source->seekable = true;
		source->size = status.size;
		source->modified_nanos = status.modified_nanos;
	}
	return start_reading(source, only_head, err);
}

struct source *source_open(const char *path, struct error *err)
{
	return open_path(path, false, err);
}

struct source *source_peek(const char *path, struct error *err)
{
	return open_path(path, true, err);
}

struct source *source_from_memory(const char *name, const void *data, size_t size, struct error *err)
{
	struct source *source = source_create(name);
	source->memory = data;
	source->size = size;
	source->seekable = true;
	return start_reading(source, false, err);
}

struct source *source_from_stream(const char *name, struct stream stream, struct error *err)
{
	struct source *source = source_create(name);
	source->stream = stream;
	return start_reading(source, false, err);
}
