/*
 * The output formats. Each is a `struct writer` with a line in registry.c. A writer gets a finished profile and only
 * encodes it. What it needs from earlier stages it declares in its fields, so those stages know no format by name.
 */
#pragma once

#include "base/os/output.h"
#include "base/warnings.h"
#include "profile/execution.h"

struct write_request {
	unsigned jobs;
	const bool *is_program;            /* for each module, if the writer describes one program */
	const struct execution *execution; /* if the writer needs counts */
	unsigned gcc_version;              /* as --gcc-version gives it, or 0 */
	struct warnings *warnings;
};

/* Whether a format holds a sample, or why not. */
enum sample_fate {
	FATE_WRITTEN,
	FATE_OUTSIDE_PROGRAM,
	FATE_NO_VALUE, /* in the one column that the format holds */
	FATE_NO_LINE,
	FATE_NO_START_LINE,
	FATE_UNSAFE_NAME,
	FATE_INLINED_TOO_DEEP,
	FATE_NO_SYMBOL, /* or none whose code could be decoded */
	FATE_COUNT,
};

/* Which counts of how often code ran a format holds. For any, branch records are added up while reading. */
enum count_need {
	COUNTS_NONE,
	COUNTS_BY_LINE,   /* so the counted instructions are symbolized */
	COUNTS_BY_SYMBOL, /* so there is nothing to write without the binary's code */
};

struct writer {
	const char *name; /* as --format takes it */
	const char *extension;
	bool is_binary;
	bool describes_one_program; /* so it needs write_request.is_program */
	bool needs_discriminators;  /* which tell apart the basic blocks of one line */
	enum count_need counts;
	/* NULL if the format holds every column. */
	uint32_t (*only_column)(const struct profile *profile);
	/* If it describes one program: sets, for each location, the fate of the samples whose leaf that is. */
	void (*judge_leaves)(const struct profile *profile, const struct write_request *request,
			     enum sample_fate *fates);
	/* The same profile gives the same bytes, whatever `jobs` is. */
	bool (*write)(const struct profile *profile, const struct write_request *request, struct output *output,
		      struct error *err);
};

/* Ends with NULL. The first is the default. */
extern const struct writer *const writers[];

/* NULL if there is none of that name. */
const struct writer *writer_named(const char *name);
