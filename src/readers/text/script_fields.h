/* The fields within one line of `perf script`. These functions cut the line up in place. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum script_field {
	FIELD_COMM = 1 << 0,
	FIELD_PID = 1 << 1,
	FIELD_TID = 1 << 2, /* also a lone id, which is the thread's unless -F said otherwise */
	FIELD_CPU = 1 << 3,
	FIELD_TIME = 1 << 4,
	FIELD_PERIOD = 1 << 5,
	FIELD_EVENT = 1 << 6,
};

/* The line that opens a sample. */
struct script_header {
	unsigned fields;
	char *comm, *comm_end, *event, *event_end;
	int32_t pid, tid, cpu;
	uint64_t time, period;
	char *frame;      /* the sampled address and what follows it, if the line has that; or NULL */
	bool may_be_name; /* the fields are so short that all of them could be a thread's name, as in "sshd:" */
};

struct script_frame {
	uint64_t address;
	const char *symbol, *dso; /* or NULL */
	bool has_dso_field, is_inlined;
};

struct script_source_line {
	const char *file; /* NULL if perf found none */
	uint32_t line, discriminator;
	bool is_inlined;
};

/*
 * `known` has the fields of earlier samples. With `prefers_name`, what may be a name alone is read as one. Leaves the
 * line as it is, so `comm` and `event` are not terminated until script_header_cut.
 */
bool script_header_parse(char *line, unsigned known, bool prefers_name, struct script_header *header);
void script_header_cut(struct script_header *header);
bool script_frame_parse(char *text, struct script_frame *frame);
struct script_source_line script_source_line_parse(char *text);
