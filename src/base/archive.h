/* Zip files, 7-Zip files and cabinets, through libarchive. The source must be seekable; threads may then share it. */
#pragma once

#include "base/source.h"

enum archive_kind { NOT_AN_ARCHIVE, ZIP_ARCHIVE, CABINET_ARCHIVE, SEVEN_ZIP_ARCHIVE };
enum archive_kind archive_probe(struct cursor head);

struct archive_member {
	char *name;    /* untrusted: never make a path of it */
	uint64_t size; /* decompressed, as the archive claims; no more than this is ever read */
	size_t index;  /* among all entries, folders included */
};

typedef VEC(struct archive_member) archive_members;
void archive_members_deinit(archive_members *members);
/* "archive(member)", for messages. */
char *archive_member_title(const struct source *source, const struct archive_member *member);

/* Appends the regular files, in the archive's order. */
bool archive_list_members(struct source *source, archive_members *members, struct error *err);
/* A stream, which `source` must outlive; or NULL. Damage ends it early and sets its `damage`. */
struct source *archive_open_member(struct source *source, const struct archive_member *member, struct error *err);

/*
 * Cabinets and 7-Zip files compress their members as one stream, so reaching a member means decompressing all before
 * it. A scan goes on from the last member, which makes one pass of members that are asked for in order.
 */
struct archive_scan {
	struct source *source;
	struct archive_reader *reader; /* NULL at first */
};

/* As archive_open_member. The stream can be read only until the scan moves on or ends, but may be closed later. */
struct source *archive_scan_to(struct archive_scan *scan, const struct archive_member *member, struct error *err);
void archive_scan_deinit(struct archive_scan *scan);
