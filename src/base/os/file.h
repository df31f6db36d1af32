/* Folders, and files that are read whole. Only regular files are opened: a path from a recording may name a device. */
#pragma once

#include "base/cursor.h"
#include "base/os/path.h"

enum file_kind { FILE_MISSING, FILE_REGULAR, FILE_DIRECTORY, FILE_OTHER };

struct file_status {
	enum file_kind kind;
	uint64_t size, device, inode;
	int64_t modified_nanos; /* since 1970 */
};

/* Follows symbolic links. */
struct file_status file_status_of(const char *path);
struct file_status file_status_of_descriptor(int descriptor);

/* Whether it is the same file, of the same size and age. */
bool file_is_unchanged(const struct file_status *before, const struct file_status *now);
/* Whether both paths lead to one regular file. */
bool files_are_same(const char *a, const char *b);
/* What tells apart files that had one inode in turn. 0 where the file system does not say. */
uint32_t file_generation(const char *path);

struct mapped_file {
	const uint8_t *data; /* read-only */
	size_t size;
	struct file_status status;
};

/* A missing file is ERR_NOT_FOUND. Unmapping a zeroed mapped_file does nothing. */
bool file_map(const char *path, struct mapped_file *file, struct error *err);
/*
 * Maps a file once more, with its first bytes replaced by `patch`; the file itself does not change. Fails unless `path`
 * still leads to the file that `status` describes.
 */
bool file_map_patched(const char *path, const struct file_status *status, const byte_vec *patch,
		      struct mapped_file *file);
/* Gives back the memory of the pages that were read. The mapping stays valid. Not for a patched one. */
void file_release_pages(const struct mapped_file *file);
void file_unmap(struct mapped_file *file);

/* Appends the content and an uncounted NUL. Unlike mapping, this works in /proc and /sys. */
bool file_read_all(const char *path, size_t max_size, byte_vec *content, struct error *err);
/* Trimmed, for the caller to free. NULL if the file is unreadable, too large, empty or no text. */
char *file_first_line(const char *path, size_t max_size);
/* Appends the entries' names in sorted order, without "." and "..". */
bool directory_list(const char *path, string_list *names, struct error *err);
/* Makes the folder and its parents as needed. Fails unless it can then be written to. */
bool directory_create(const char *path, struct error *err);
/* Removes up to `levels` folders, from this one upwards, as long as they are empty. */
void directory_remove_empty(const char *path, unsigned levels);
void file_remove(const char *path);
