/* Compound files (MS-CFB, versions 3 and 4): a small FAT file system inside a file. */
#pragma once

#include "base/source.h"

enum compound_entry_kind { COMPOUND_UNUSED, COMPOUND_STORAGE, COMPOUND_STREAM, COMPOUND_ROOT = 5 };
#define COMPOUND_NO_PARENT UINT32_MAX

/* A storage is a folder, and a stream is a file. */
struct compound_entry {
	char *name;
	enum compound_entry_kind kind;
	/* Parents form no cycle. The root is entry 0; it has none, and neither has an entry that damage cut off. */
	uint32_t parent;
	uint64_t size;
	bool is_whole; /* its chain of sectors is as long as its size asks, and no longer */

	uint32_t left, right, child, first_sector;
	u32_vec sectors;
};

struct compound_file {
	struct source *source;
	unsigned sector_shift;
	VEC(struct compound_entry) entries;
	bool is_damaged; /* in its directory, so entries may be missing */
};

bool compound_probe(struct cursor head);
/* The source must be seekable, and outlive the file, which needs compound_deinit also after a failure. */
bool compound_open(struct compound_file *file, struct source *source, struct error *err);
void compound_deinit(struct compound_file *file);
/* `got` falls short at the stream's end, and where the file is cut or the stream's chain breaks. */
bool compound_read(const struct compound_file *file, const struct compound_entry *stream, uint64_t offset, void *buffer,
		   size_t size, size_t *got, struct error *err);
/* Replaces `bytes` with as much of the stream as can be read, up to `limit`. */
bool compound_read_all(const struct compound_file *file, const struct compound_entry *stream, size_t limit,
		       byte_vec *bytes, struct error *err);
