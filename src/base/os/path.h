/* Paths on the system that we run on. They are UTF-8 on Windows too, and may have either slash there. */
#pragma once

#include "base/text.h"

#ifdef _WIN32
#define HOST_IS_WINDOWS true
#define PATH_SEPARATORS "/\\"
#else
#define HOST_IS_WINDOWS false
#define PATH_SEPARATORS "/"
#endif

bool path_is_separator(char letter);
/* Of the "/" that opens it, or on Windows of its drive or share with the slash after that. 0 for a relative path. */
size_t path_root_length(const char *path);
/* What follows the last slash or backslash, as paths may come from Windows. */
const char *path_base_name(const char *path);
/* These return memory for the caller to free. path_resolve follows links, and gives NULL for a missing file. */
char *path_directory(const char *path);
char *path_join(const char *directory, const char *name);
char *path_resolve(const char *path);

/* Appends what a command's argument names. Windows' shells leave * and ? to the program; with no match they stay. */
void path_expand_argument(const char *argument, string_list *paths);
/*
 * Windows sends the user's credentials to any server that a path names, and inputs are full of paths. So a share counts
 * as missing until it has occurred in the user's own text. Arguments and environment variables are passed here unasked.
 */
void path_trust_shares(const char *text);
