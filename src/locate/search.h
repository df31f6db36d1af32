/*
 * The files under src/locate know where a file might be, and nothing of what is in it.
 *
 * Every search has one shape. A locate_ function offers candidates, which are paths of local files, in its order of
 * preference, and the caller's `accept` opens and judges each. What a server has is downloaded and then offered like
 * any other. Offering does nothing once the search is over, so a caller can simply list its steps.
 */
#pragma once

#include "base/intern.h"
#include "base/text.h"

/* For one thread at a time. */
struct search {
	/* True if it takes the file. */
	bool (*accept)(void *context, const char *path);
	/* Optional. Without it, the first file that is taken ends the search. */
	bool (*has_enough)(const void *context);
	void *context;
	/* Optional. What it holds is not tried again, so a later search can go on where an earlier one stopped. */
	struct intern_table *tried;
	/* Optional. Gets what the user should hear if nothing is found, such as failed downloads. */
	string_list *failures;
	bool has_accepted;
};

/* An `accept` that takes the first file. Its context is a `char *`, which gets a copy of the path. */
bool search_copy_path(void *context, const char *path);

bool search_is_over(const struct search *search);
/* True only the first time that it is asked about this path or URL. */
bool search_is_first_try(struct search *search, const char *name);
/* These return whether the file was taken. */
bool search_offer(struct search *search, const char *path);
/* Frees `path`, which may be NULL. */
bool search_offer_new(struct search *search, char *path);
/* For a file that has just been written, whatever stood at its path before. */
bool search_offer_again(struct search *search, const char *path);
/* Always returns false. */
bool search_fail(struct search *search, const char *format, ...) PRINTF_LIKE(2);
