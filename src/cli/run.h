/* One run of the pipeline, and all that the summary and the report say about it. */
#pragma once

#include "cli/options.h"
#include "cli/progress.h"
#include "session/statistics.h"
#include "collect/tally.h"
#include "transform/trim.h"
#include "transform/weights.h"

struct input_outcome {
	char *path;
	const char *format; /* NULL if it was not recognised */
	bool damaged;
};

struct run {
	const struct options *options;
	struct progress progress;
	VEC(struct input_outcome) inputs;
	struct profile *profile; /* of all inputs so far, or NULL */
	bool has_many_inputs, has_profile_input;
	struct intern_table input_folders;
	struct symbolize_options symbolize; /* the options', with what the inputs add */
	struct unwinder *unwinder;
	char *program; /* that a PGO profile is for, or NULL */
	struct normalizer normalizer;
	struct tally tally;
	struct trim_outcome trimming;
	struct warnings warnings;
	struct statistics statistics;
};

/* pipeline.c: does all that the options ask for, and prints all but the error. */
bool run_pipeline(const struct options *options, struct error *err);
/* inputs.c: reads and merges them all. */
bool run_read_inputs(struct run *run, struct error *err);
/* gates.c: fails with ERR_GATE. */
bool run_check_gates(const struct run *run, struct error *err);
/* report.c: `failure` is NULL on success. */
bool run_write_report(const struct run *run, const struct error *failure, struct error *err);
/* listing.c */
bool run_write_listing(struct run *run, struct output *output, struct error *err);
/* summary.c */
void run_add_symbol_warnings(struct run *run);
void run_print_summary(const struct run *run, bool succeeded);
/* The status with which to end after printing. */
enum exit_status command_flush_output(const struct command *command);
void command_say(const struct command *command, const char *format, ...) PRINTF_LIKE(2);
