/* What the formats for BOLT and for linkers share: they describe one linked binary, by the names of its symbols. */
#pragma once

#include "writers/writer.h"

/* Whether a format can hold a symbol's name, which is not empty. */
typedef bool symbol_test(const char *name);

/* FATE_WRITTEN if the format can name the part. */
enum sample_fate linked_binary_judge_part(const struct profile *profile, const struct executed_part *part,
					  symbol_test *can_hold);
/* The part itself, or its function if it has no symbol, as is so of those that MSVC splits off. */
const struct executed_part *linked_binary_named_part(const struct execution *execution,
						     const struct executed_part *part);
void linked_binary_judge_leaves(const struct profile *profile, const struct write_request *request,
				symbol_test *can_hold, enum sample_fate *fates);

/*
 * The one module that was counted. Fails if there are several, if it has no samples of its own, or if the format can
 * name none of its counted code.
 */
const struct module *linked_binary_find(const struct profile *profile, const struct execution *execution,
					const char *format, symbol_test *can_hold, struct error *err);
