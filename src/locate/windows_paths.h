/* The places outside the symbol path where a Windows file may lie. Letter case does not matter. */
#pragma once

#include "locate/locator.h"
#include "locate/search.h"

/* A whole path, as Windows or Linux wrote it. */
void locate_windows_path(const char *path, struct search *search);
/* `name` in the folder of the file `neighbour`. */
void locate_beside(const struct locator *locator, const char *neighbour, const char *name, struct search *search);
/* `name` beside the inputs, beside the module's recorded paths, and in --symfs. */
void locate_nearby(const struct locator *locator, const text_vec *recorded, const char *name, struct search *search);
