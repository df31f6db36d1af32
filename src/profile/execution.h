/*
 * How often a program's code ran: counted from branch records, or inferred from samples. pgo/counts makes it just
 * before a profile is written, for the formats that compilers, BOLT and linkers read. It covers the functions that have
 * samples or records and whose code was at hand.
 */
#pragma once

#include "profile/profile.h"

/* The code of one symbol: a function, or a part that the compiler split off from one. */
struct executed_part {
	uint32_t module;
	uint64_t size;
	string_id symbol;      /* as the linker knows it, or 0 */
	string_id source_file; /* of a local symbol, as the symbol table gives it, or 0 */
	bool is_local;
	uint32_t earlier_namesakes; /* of a local symbol: the local symbols of its name at lower addresses */
	uint64_t address;           /* as linked */
	uint32_t function;          /* the index of the part that has the entry */
	uint32_t entry;             /* the location of its first instruction */
	uint64_t entries;           /* calls and tail calls to it; 0 for a part that was split off */
	uint64_t samples;           /* whose leaf is in it */
	bool is_counted;            /* else it is only called, and has no instructions or branches here */
};

struct executed_instruction {
	uint32_t location;
	uint32_t size; /* in bytes */
	uint64_t count;
};

enum branch_kind { BRANCH_FALL_THROUGH, BRANCH_JUMP, BRANCH_CALL, BRANCH_TAIL_CALL };

/* From a block's last instruction to another's first, or from a call to a function's entry. */
struct executed_branch {
	uint32_t from, to;           /* locations */
	uint32_t from_part, to_part; /* `to` and `to_part` are NO_ID for a call that leaves the program */
	enum branch_kind kind;
	bool is_direct; /* a call or tail call whose instruction names its target */
	uint64_t count; /* never 0 */
};

/* Zeroed when empty. */
struct execution {
	VEC(struct executed_part) parts; /* by module and address */
	/* All of the counted parts', also those that did not run. Only for writers with COUNTS_BY_LINE. */
	VEC(struct executed_instruction) instructions;
	VEC(struct executed_branch) branches;
	bool is_recorded; /* by the processor */
	/*
	 * For each of the locations that samples refer to, whether it lies in a counted part. Of the samples elsewhere,
	 * each is worth `count_per_sample`. That is 1 if nothing was counted, and 0 beside branch records.
	 */
	VEC(bool) covers;
	double count_per_sample;
};

/* How far `location` lies into `part`. */
static inline uint64_t execution_offset(const struct execution *execution, const struct profile *profile, uint32_t part,
					uint32_t location)
{
	const struct location *locations = profile->locations.items;
	return locations[location].offset - locations[execution->parts.items[part].entry].offset;
}

static inline void execution_deinit(struct execution *execution)
{
	vec_free(&execution->parts);
	vec_free(&execution->instructions);
	vec_free(&execution->branches);
	vec_free(&execution->covers);
}
