/* What Go's linker leaves in an executable or library. */
#pragma once

#include "objects/go/table.h"

/* Whether Go's linker had a part in the file, which may be a debug file without the tables. */
bool go_is_linker_of(const struct object *object);
/* The build information, which names Go's release; empty if there is none. */
struct cursor go_build_info_of(const struct object *object);
/* As go_table_open, and quick to say that a file is not Go. The object's file must outlive the table. */
struct go_table *go_table_of(const struct object *object, struct error *err);
