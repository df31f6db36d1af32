/* What a run is asked to do. The strings belong to the caller, and must outlive the session. */
#pragma once

#include "collect/selection.h"
#include "profile/labels.h"
#include "symbolize/symbolize.h"
#include "writers/writer.h"

enum { WEIGHT_ONE = 1000000 };

/* An input as the user names it. */
struct input_spec {
	const char *path;    /* of a file or a folder, or "@" and that of a list */
	uint64_t weight;     /* in millionths */
	bool is_from_folder; /* that topprof-fleet walked, so the user may not have meant it */
};

typedef VEC(struct input_spec) input_spec_vec;

enum listing { LIST_NOTHING, LIST_PROCESSES, LIST_THREADS, LIST_MODULES };

enum diff_format { DIFF_TEXT, DIFF_MARKDOWN, DIFF_FLAMEGRAPH, DIFF_PPROF };

struct diff_settings {
	enum diff_format format;
	bool scales_base;
	bool is_report_only;            /* the report takes the text's place on standard output */
	double min_overlap, max_growth; /* percent */
};

struct settings {
	const char *output, *report; /* or NULL */
	const struct writer *writer;
	unsigned gcc_version; /* or 0 */
	enum listing listing;
	bool writes_in_place;
	bool normalize;
	bool stdin_is_terminal; /* then reading "-" is refused, since it would wait for the user */

	struct selection selection;
	const char *sample_types;
	unsigned kept_labels;
	text_vec added_labels;        /* each KEY=VALUE */
	VEC(enum label_key) group_by; /* or GROUP_BY_MODULE */
	bool for_go_pgo, raw_stacks, no_kernel;
	uint64_t max_depth; /* or 0 */
	double trim;        /* percent */

	struct binaries_settings binaries;
	struct symbolize_options symbolize;
	text_vec source_prefixes;

	const char *against; /* the new build, or NULL */
	bool refits, has_min_fit;
	double min_fit; /* percent */

	uint64_t min_samples;
	double min_symbolized; /* percent */
	bool strict;

	struct diff_settings diff;
	unsigned jobs;
};

/* The defaults. */
void settings_init(struct settings *settings);
void settings_deinit(struct settings *settings);

/* Sets the output format, and asks the earlier stages for what it needs. */
void settings_set_writer(struct settings *settings, const struct writer *writer);
/* Whether inputs weigh by their CPU time, as they do for a compiler unless --normalize sets their shares. */
bool settings_weigh_by_time(const struct settings *settings);
/* "-" for standard output. */
const char *settings_output_path(const struct settings *settings);
