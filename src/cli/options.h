/* The command line. One table describes the options, for parsing and for --help. */
#pragma once

#include "cli/command.h"
#include "collect/selection.h"
#include "profile/labels.h"
#include "symbolize/symbolize.h"
#include "writers/writer.h"

enum { WEIGHT_ONE = 1000000 };

struct input {
	const char *path; /* of a file or a folder, or "@" and that of a list */
	uint64_t weight;  /* in millionths */
};

enum listing { LIST_NOTHING, LIST_PROCESSES, LIST_MODULES };

/* Strings point into argv. */
struct options {
	const struct command *command;
	VEC(struct input) inputs;
	const char *output, *report; /* or NULL */
	const struct writer *writer;
	unsigned gcc_version; /* or 0 */
	enum listing listing;
	char *chosen_output; /* owns `output` if the command chose it */
	bool writes_in_place;
	bool normalize;

	struct selection selection;
	const char *sample_types;
	unsigned kept_labels;
	VEC(enum label_key) group_by;
	bool for_go_pgo, raw_stacks, no_kernel;
	uint64_t max_depth; /* or 0 */
	double trim;        /* percent */

	struct symbolize_options symbolize;
	text_vec source_prefixes;

	uint64_t min_samples;
	double min_symbolized; /* percent */
	bool strict;

	unsigned jobs;
	bool quiet, verbose, show_help, show_version;
};

struct option_spec {
	const char *name;     /* NULL for a heading, whose text is `help` */
	char letter;          /* or 0 */
	const char *argument; /* its name in the help, or NULL if it takes none */
	const char *help;
	/* Says in `err` only what is wrong with the argument. */
	bool (*apply)(struct options *options, void *field, const char *argument, struct error *err);
	size_t field; /* offset in struct options */
};

/* Ends with an entry that has no help. */
extern const struct option_spec option_table[];

/* The defaults. */
void options_init(struct options *options, const struct command *command);
/* Release `options` also on failure. */
bool options_parse(struct options *options, const struct command *command, int argc, char **argv, struct error *err);
void options_deinit(struct options *options);
void options_print_help(const struct command *command);
