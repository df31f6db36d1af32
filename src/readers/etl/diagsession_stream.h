/* The content of one stream of a .diagsession, decompressed and checked. */
#pragma once

#include "readers/etl/compound.h"

struct session_stream {
	const struct compound_file *file;
	const struct compound_entry *entry;
	bool is_chunked;
	uint64_t size; /* decompressed, as far as the chunks' headers can be read */
};

/* If `may_be_plain`, a stream that does not open with a sound block is taken as it is. */
bool session_stream_init(struct session_stream *stream, const struct compound_file *file,
			 const struct compound_entry *entry, bool may_be_plain, struct error *err);
/* The file must outlive the source. A damaged block becomes one of its `gaps`, or ends it if it is the first. */
struct source *session_stream_open(const struct session_stream *stream, const char *name, struct error *err);
