/* What paths that were written on Windows mean here: on Linux, letter case matters and there are no drives. */
#pragma once

#include <stdbool.h>

/* Whether it opens with a drive or is a network path. */
bool path_is_from_windows(const char *path);
/* The folder need not exist. For the caller to free; NULL for a network path or a drive that is not mounted. */
char *folder_from_windows(const char *path);
/* `path` under `folder`, spelled like the entries that exist as far as they do. For the caller to free. */
char *path_join_any_case(const char *folder, const char *path);
/*
 * The regular file that a path from Windows or Linux means here, in any letter case and with either slash; under WSL,
 * C:\ is /mnt/c. For the caller to free, or NULL. A relative path is taken from `folder`, which may be NULL.
 */
char *path_find_any_case(const char *folder, const char *path);
