/* Build ids as hex text. Recorders cut longer ids to 20 bytes, and some pad shorter ones with zeros. */
#pragma once

#include "base/text.h"

/* An empty id matches nothing. */
bool build_ids_match(const char *a, const char *b);
/* Appends the forms under which a store may have filed `id`; none if it is not hex, so all are safe in a path. */
void build_id_spellings(const char *id, string_list *spellings);
