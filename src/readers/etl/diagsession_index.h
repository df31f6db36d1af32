/* The two lists that say what the streams of a .diagsession are. Both parsers keep what they can of damaged input. */
#pragma once

#include "base/cursor.h"
#include "base/vec.h"

/* A Resource element of metadata.xml. A missing attribute is "". */
struct session_resource {
	char *name, *prefix;
	bool is_trace, is_uncompressed;
};

typedef VEC(struct session_resource) session_resources;
void session_resources_parse(struct cursor xml, session_resources *resources);
void session_resources_deinit(session_resources *resources);

/* What a storage's property set calls one of its entries: by a resource's prefix in the root, else by a file name. */
struct session_alias {
	char *entry, *alias;
};

typedef VEC(struct session_alias) session_aliases;
void session_aliases_parse(struct cursor property_set, session_aliases *aliases);
void session_aliases_deinit(session_aliases *aliases);
