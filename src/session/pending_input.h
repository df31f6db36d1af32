/* An input between being read and being merged. Several can be read at once, each in a thread of its own. */
#pragma once

#include "base/os/turns.h"
#include "readers/reader.h"
#include "session/input_file.h"
#include "session/session.h"

/* Set the first part, and zero the rest. */
struct pending_input {
	const struct input_file *file;
	unsigned jobs;
	struct turn turn;   /* among those that are read at once */
	bool is_only_input; /* of the run, whose progress and stages it then reports */
	bool reads_ahead;   /* this process will symbolize it */

	bool was_redirected, ok;
	enum skip_reason why_skipped; /* although it could be read */
	const struct reader *reader;  /* NULL if it could not be opened or recognised */
	struct read_result result;
	struct warnings warnings;
	struct error error;
};

void pending_input_read(struct pending_input *input, struct session *session);
void pending_input_deinit(struct pending_input *input);
