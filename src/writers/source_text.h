/* Finds where a function is defined in C, C++ or Rust source, without parsing it. */
#pragma once

#include "base/text.h"

enum { MAX_SOURCE_SIZE = 64 << 20 };

struct source_text {
	text_buffer code;    /* with comments and literals blanked */
	u32_vec line_starts; /* from line 1 */
};

void source_text_init(struct source_text *text, const uint8_t *bytes, size_t size);
void source_text_deinit(struct source_text *text);

/* The line of the name in the definition of `name` whose head or body holds `line`, or else 0. `name` has no scopes. */
uint32_t source_text_find_definition(const struct source_text *text, const char *name, uint64_t line);
