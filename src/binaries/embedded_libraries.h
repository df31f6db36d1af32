/*
 * Android's loader maps libraries straight from an APK, which is a zip file, and the kernel reports the APK's path with
 * an offset in it. Such a mapping is given the path ZIP!/MEMBER and an offset in the member, as simpleperf does when it
 * records. From then on each library is a module like any other. Threads may share all this.
 */
#pragma once

#include "binaries/named_files.h"
#include "locate/locator.h"
#include "objects/elf/elf_file.h"

#define EMBEDDED_MARK "!/"

struct embedded_libraries;

/* Both arguments must outlive the result. */
struct embedded_libraries *embedded_libraries_create(const struct locator *locator, const named_file_vec *named);
void embedded_libraries_destroy(struct embedded_libraries *libraries);

/*
 * Must see every mapping of a user's code. If this one is of a library in a zip file, returns the library's path, which
 * lives as long as `libraries`, and sets `start` to where it lies in the zip file. Otherwise NULL.
 */
const char *embedded_libraries_place(struct embedded_libraries *libraries, const char *path, uint64_t offset,
				     uint64_t size, uint64_t *start);

/* Whether a library was named without its zip file. It goes to the first mapping that it fits, so order then counts. */
bool embedded_libraries_may_guess(const struct embedded_libraries *libraries);

/* How a library's path came about. Zeroed if a recorder gave it. */
struct embedding {
	const char *zip;       /* the file in which it was found */
	const char *ambiguous; /* the --binary that it was taken for, if that fits other mappings as well */
};

struct embedding embedded_libraries_origin(struct embedded_libraries *libraries, const char *path);

/* Opens the stored member of `zip` that a ZIP!/MEMBER path names. NULL on failure. */
struct elf_file *embedded_library_open(const char *zip, const char *path, struct error *err);
