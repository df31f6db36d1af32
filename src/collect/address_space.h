/*
 * What is mapped where, at one moment. A space is a pointer to a search tree whose nodes are shared until they
 * change, so a fork costs nothing and a mapping costs a logarithm. NULL is the empty space.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct mapping {
	uint64_t start, end;
	uint64_t offset;  /* in the backing, of `start` */
	uint32_t backing; /* what is mapped, as an index into a table of the caller's; NO_ID once unmapped */
	bool executable;
	uint32_t symbol; /* a run of lines that names all of it, or 0 */
};

struct address_space;

/* Replaces whatever `mapping` overlaps. Other holders of the space do not see the change. */
void address_space_map(struct address_space **space, struct mapping mapping);
/* NULL if unmapped. Valid until the space is changed or released. */
const struct mapping *address_space_find(const struct address_space *space, uint64_t address);
/* As address_space_find, or else the nearest mapping above. */
const struct mapping *address_space_next(const struct address_space *space, uint64_t address);
/* Equal versions mean equal mappings, and a change gives one above all others. The empty space has version 0. */
uint32_t address_space_version(const struct address_space *space);
/* A copy, to be released separately. */
struct address_space *address_space_share(struct address_space *space);
void address_space_release(struct address_space *space);
