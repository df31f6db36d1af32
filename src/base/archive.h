/* Zip files and cabinets, through libarchive. The source must be seekable; any number of threads may then share it. */
#pragma once

#include "base/source.h"

enum archive_kind { NOT_AN_ARCHIVE, ZIP_ARCHIVE, CABINET_ARCHIVE };
enum archive_kind archive_probe(struct cursor head);

struct archive_member {
	char *name;    /* untrusted: never make a path of it */
	uint64_t size; /* decompressed, as the archive claims; no more than this is ever read */
	size_t index;  /* among all entries, folders included */
};

typedef VEC(struct archive_member) archive_members;
void archive_members_deinit(archive_members *members);

/* Appends the regular files, in the archive's order. */
bool archive_list_members(struct source *source, archive_members *members, struct error *err);
/* A stream, which `source` must outlive; or NULL. Damage ends it early and sets its `damage`. */
struct source *archive_open_member(struct source *source, const struct archive_member *member, struct error *err);
