/*
 * Puts the lines of `perf script` together into samples. Without a call chain a sample is one line. With one, its
 * frames follow on indented lines up to an empty one. After any frame may come a line with its source position.
 */
#pragma once

#include "readers/text/frames.h"
#include "readers/text/script_fields.h"

struct script_sample {
	struct script_header header; /* its strings are not kept */
	uint32_t comm, event;        /* among the strings of the text's frames */
	u32_vec stack;               /* leaf first */
};

struct script_text {
	struct lines lines;
	struct text_frames frames;
	uint64_t samples, lost;
	unsigned fields;    /* that any sample has */
	bool has_names;     /* of a function or a module */
	bool has_only_comm; /* in its headers; set before reading */
	bool is_done;       /* set by a handler that needs no more samples */
};

typedef void script_sample_handler(void *context, const struct script_sample *sample);

/* Goes through all of `text->lines`, unless they fail. `handle` may be NULL. */
void script_read_samples(struct script_text *text, script_sample_handler *handle, void *context);
