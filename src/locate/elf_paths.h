/* The local places where a module's files may lie. The add_ functions append paths, which need not exist. */
#pragma once

#include "binaries/elf_search.h"

/* For the caller to free. */
char *path_under(const char *root, const char *path);
/* The places whose file is believed if the recording has no build id. */
void add_likely_paths(const struct file_search *search, const char *path, string_list *paths);
/* The places whose file must prove itself by its build id. */
void add_possible_paths(const struct file_search *search, const char *path, const char *build_id, string_list *paths);
/* The .build-id folders and perf's cache. */
void add_paths_by_id(const struct file_search *search, const char *build_id, string_list *paths);
