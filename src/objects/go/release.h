/* The release of Go that built a program, from the build information that its linker leaves. */
#pragma once

#include "base/cursor.h"

/* The build information within `data`, to its end; empty if there is none. */
struct cursor go_build_info_find(struct cursor data);
/* A warning to be freed if the release is newer than any known, else NULL. */
char *go_release_warning(struct cursor build_info, const char *path);
/* The import path of the main package, to be freed; NULL if it is not stated. */
char *go_main_package(struct cursor build_info);
