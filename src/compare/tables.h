/* A comparison for people: the overlaps and the largest changes, for a terminal or for a pull request. */
#pragma once

#include "base/text.h"
#include "compare/comparison.h"

/* What was compared. */
struct compared_input {
	const char *path;
	const struct profile *profile;
	const struct side_totals *totals;
};

/* These take an input for each side. */
void tables_as_text(text_buffer *out, const struct comparison *comparison, const struct compared_input *inputs);
void tables_as_markdown(text_buffer *out, const struct comparison *comparison, const struct compared_input *inputs);
