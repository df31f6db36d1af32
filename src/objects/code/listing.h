/* A function's instructions in order of address, and what is learnt of them on the way to its flow graph. */
#pragma once

#include "objects/code/decoded.h"
#include "objects/code/function_map.h"

struct listed_part {
	uint64_t address;
	struct cursor bytes;
	uint8_t *marks; /* one for each byte */
	uint32_t index; /* in the function map */
};

enum {
	MARK_LABEL = 1,        /* a direct jump leads here, or it is the entry */
	MARK_SECOND_LABEL = 2, /* more than one does */
	MARK_CASE = 4,         /* a table leads here */
	MARK_DATA = 8,         /* data starts here, and lasts until the next label or case */
};

/* What is known of one instruction. */
struct listed {
	struct decoded decoded; /* first, as its address is the key for searches */
	uint32_t part;          /* in `parts` */
	uint32_t target;        /* the instruction that a direct jump leads to, the part that a call enters, or NO_ID */
	uint32_t table;         /* of an indirect jump, or NO_ID */
	bool goes_on;           /* the next of the listing may follow it */
	bool is_tail_call, is_fixed_call, never_returns;
	bool is_dead; /* padding that no instruction runs into; a label or case revives it */
};

/* A run of `cases`. */
struct jump_table {
	uint32_t first, count;
};

struct listing {
	const struct object *object;
	const struct function_map *map;
	uint64_t entry;
	VEC(struct listed_part) parts; /* by address */
	VEC(struct listed) code;
	VEC(struct jump_table) tables;
	u32_vec cases;     /* instructions */
	bool has_new_data; /* data was found among the code, so it must be listed again */
};

/* False if the function has no code, or too much. Needs listing_deinit either way. */
bool listing_init(struct listing *listing, const struct object *object, const struct function_map *map,
		  uint32_t function);
/* Decodes all but what is marked as data, and resolves direct jumps and calls. */
void listing_fill(struct listing *listing);
void listing_deinit(struct listing *listing);

/* NULL outside the function. */
uint8_t *listing_mark(const struct listing *listing, uint64_t address);
/* The instruction that starts at `address`, or NO_ID. */
uint32_t listing_find(const struct listing *listing, uint64_t address);

static inline uint8_t listing_marks_of(const struct listing *listing, const struct listed *listed)
{
	const struct listed_part *part = &listing->parts.items[listed->part];
	return part->marks[listed->decoded.address - part->address];
}
