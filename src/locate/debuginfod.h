/* Downloads ELF files by build id from the servers in DEBUGINFOD_URLS, and keeps them. Threads may share a client. */
#pragma once

#include "objects/elf/elf_file.h"

/* NULL if the variable is not set. The other functions accept that, and then find nothing. */
struct debuginfod *debuginfod_create(void);
void debuginfod_destroy(struct debuginfod *client);

/*
 * `kind` is "executable" or "debuginfo". Gives a file that has the build id, or NULL. If the cause was other than that
 * no server has it, and `*failure` is NULL, sets that for the caller to free.
 */
struct elf_file *debuginfod_fetch(struct debuginfod *client, const char *build_id, const char *kind, char **failure);
