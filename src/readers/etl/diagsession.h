/* A .diagsession that is a compound file, seen as an archive of named members. */
#pragma once

#include "base/archive.h"
#include "readers/reader.h"

struct diagsession;

/*
 * Appends the members; the name of each trace ends in ".etl". Sets the result's `damaged` if a trace may be missing,
 * and `is_foreign` if this is some other compound file. The source must be seekable, and outlive the session. NULL on
 * failure.
 */
struct diagsession *diagsession_open(struct source *source, archive_members *members, struct warnings *warnings,
				     struct read_result *result, struct error *err);
/* As archive_open_member. Close it before the session. */
struct source *diagsession_open_member(const struct diagsession *session, const struct archive_member *member,
				       struct error *err);
void diagsession_close(struct diagsession *session);
