/*
 * Does the slowest parts of opening symbols while a recording is still being read: reading the kernel's list,
 * and decompressing the local debug file of a build. It only fills caches, so no search can come out differently for
 * it. Threads may share it.
 */
#pragma once

#include "locate/locator.h"
#include "objects/dwarf/sections.h"
#include "objects/kallsyms.h"

/* Its arguments must outlive it. */
struct read_ahead *read_ahead_create(const struct locator *locator, struct kallsyms_files *kallsyms);
/* Waits for the work that is under way. Takes NULL too. */
void read_ahead_destroy(struct read_ahead *ahead);

/* Says that the symbols of that build will be wanted. */
void read_ahead_expect(struct read_ahead *ahead, const char *build_id, bool is_kernel, unsigned jobs);
/* Drops what has not been started. */
void read_ahead_stop(struct read_ahead *ahead);
/* Hands over the decompressed sections of that file, as debug_sections_load takes them, or else zeroed ones. */
struct debug_sections read_ahead_take_dwarf(struct read_ahead *ahead, const struct object *object);
