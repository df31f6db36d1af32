/* Paths in a folder that stands for another system's "/", as after chroot. */
#pragma once

/*
 * Our path of what `path` names inside `root`: ".." stops at the root, and absolute links start from it. For the caller
 * to free. NULL if there is no such file, or the way to it has too many links.
 */
char *path_in_root(const char *root, const char *path);
/* The reverse: what an existing file or folder is called inside `root`. For the caller to free. NULL if outside. */
char *path_seen_from_root(const char *root, const char *path);
