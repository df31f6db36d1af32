/* The files of one recording, and the buffers in them. */
#pragma once

#include "readers/etl/record.h"
#include "readers/reader.h"

/* From a file's first record. */
struct etl_header {
	struct recording_span span;
	uint64_t start_ticks;
	uint32_t events_lost, buffers_lost, buffers_written, compression;
	uint8_t pointer_size;
	bool is_circular;
};

bool etl_probe(struct cursor head);
bool etl_header_parse(struct cursor head, struct etl_header *header);

struct etl_buffer {
	struct source *source;
	uint64_t offset, sequence;
	uint32_t stored_size, used_size;
	uint16_t cpu;
	uint8_t compression; /* the file's kind, if is_compressed */
	bool is_compressed, reports_loss;
	/* Set by the prescan. */
	bool is_damaged, has_samples_or_stacks;
	uint64_t first_ticks; /* of those */
};

/* Zeroed when empty. */
struct etl_trace {
	const char *name;
	struct etl_header header;       /* of the file that started first */
	VEC(struct etl_buffer) buffers; /* a buffer's rank is its index; each CPU's are in order */
	uint64_t events_lost, buffers_lost;
	string_list damage;
};

/* Lists a file's buffers. The source is made seekable, and must outlive the trace. */
bool etl_trace_add_file(struct etl_trace *trace, struct source *source, struct error *err);
void etl_trace_deinit(struct etl_trace *trace);

/* Room for one buffer, to be used again and again. */
struct etl_buffer_space {
	byte_vec stored, decompressed;
	size_t records_size;
};

/* Gives the buffer's records, as a failed cursor if they are damaged. False only on a read error. Safe in any thread.
 */
bool etl_buffer_load(const struct etl_buffer *buffer, struct etl_buffer_space *space, struct cursor *records,
		     struct error *err);
void etl_buffer_space_deinit(struct etl_buffer_space *space);
