/*
 * Reads inputs into a partial profile each, so that one that is bad costs no other. The binaries stay open from one to
 * the next. src/fleet/model.py describes the answers.
 */
#pragma once

#include "base/json.h"
#include "session/session.h"

struct partial_reader {
	struct settings settings;
	const char *folder; /* gets the files, which are named by number */
	unsigned files;
	struct session session;
	bool is_open; /* the session */
};

void partial_reader_init(struct partial_reader *reader, const struct settings *settings, const char *folder);
void partial_reader_deinit(struct partial_reader *reader);

/*
 * Reads files that belong together, and says in `answer` what became of each input in them. Fails only for what is no
 * input's fault, or may pass, such as an error of the disk.
 */
bool partial_reader_read(struct partial_reader *reader, const input_spec_vec *paths, cJSON *answer, struct error *err);
