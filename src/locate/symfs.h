/* Every candidate under --symfs is offered through these, so that none leads out of it. */
#pragma once

#include "locate/locator.h"
#include "locate/search.h"

/* Offers `path` as seen inside `root`, or with NULL as it is. Frees `path`. */
bool offer_in_root(struct search *search, const char *root, char *path);
/* Offers `path` from the folder of a file that was found. If that lies under --symfs, the path stays there. */
bool offer_from_folder(const struct locator *locator, const char *folder, const char *path, struct search *search);
