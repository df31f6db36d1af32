/*
 * The input formats. Each is a table of functions with a line in registry.c, and is recognised by its leading bytes,
 * never by its name. A reader of recordings (perf, ETW) puts their events into time order and reports them to a
 * collector. A reader of finished profiles (pprof, gperftools) fills the model directly. Neither looks up symbols.
 */
#pragma once

#include "base/source.h"
#include "base/warnings.h"
#include "collect/selection.h"
#include "collect/tally.h"
#include "profile/profile.h"
#include "readers/span.h"

struct read_request {
	const struct selection *selection;
	struct unwinder *unwinder;        /* or NULL */
	struct source *const *companions; /* the other files of a split recording */
	size_t companion_count;
	/*
	 * Finds a perf map or jitdump, whose path the caller frees; NULL if there is none. `beside` is the recording's
	 * folder, or NULL. Without this function, JIT code stays unnamed.
	 */
	char *(*find_jit_file)(const void *context, const char *recorded, const char *beside);
	/* May be NULL. Sees each mapping of a user's code, and may say which library in a zip file it is of, and where
	 * that starts. */
	const char *(*place_mapping)(const void *context, const char *path, uint64_t offset, uint64_t size,
				     uint64_t *start);
	const void *find_context;
	const char *symfs; /* or NULL */
	/* For the names that a recording carries; or NULL. Gives what the caller frees, or NULL to keep the name. */
	char *(*demangle)(const char *name);
	unsigned jobs;
	bool is_from_folder; /* so the user may not have meant it as an input */
	struct warnings *warnings;
	/* May be NULL. Called on the caller's thread, with bytes; `total` is 0 if unknown. */
	void (*progress)(void *context, uint64_t done, uint64_t total);
	void *progress_context;
};

struct read_result {
	struct profile *profile;
	struct tally tally; /* on failure, as far as it got */
	bool damaged;       /* some of the input was lost; a warning says what */
	bool is_foreign;    /* on failure: it only looked like this format, as a zip file may */
};

struct reader {
	const char *name;      /* as in the report */
	bool reads_recordings; /* as against finished profiles */
	const char *text_name; /* for messages, if it reads names without addresses from text; else NULL */
	/* Judges the leading bytes only, and reports nothing. */
	bool (*probe)(struct cursor head);
	/* For a format whose recordings can be split over files; else NULL. */
	bool (*span_of)(struct cursor head, struct recording_span *span);
	/* Fills a zeroed result, which the caller releases also on failure. Messages name the input. */
	bool (*read)(struct source *input, const struct read_request *request, struct read_result *result,
		     struct error *err);
};

/* NULL, with an error that says what the input seems to be, if no reader takes it. */
const struct reader *reader_for(const struct source *input, struct error *err);

/* If the folder is one recording, the file in it to open, for the caller to free. Otherwise NULL. */
char *reader_folder_entry(const char *folder);
