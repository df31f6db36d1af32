/*
 * One instruction in terms that x86-64 and arm64 share: what it costs, where control goes, and as much of its effect on
 * registers as finding a jump's table needs. Threads may decode at once.
 */
#pragma once

#include "objects/code/operations.h"
#include "objects/object.h"

/* Registers 0 to 31 are arm64's, or x86's general ones and then its vector ones, where compilers park addresses. */
enum { TARGET_REGISTER = 32, NO_REGISTER, REGISTER_COUNT };

/* "Memory" is at `base` + (`index` << `shift`) + `number`. */
enum effect_kind {
	EFFECT_NONE,
	EFFECT_CLOBBER,        /* to = something unknown */
	EFFECT_ADDRESS,        /* to = number, which is an address */
	EFFECT_NUMBER,         /* to = number, which may be one, or the page of one */
	EFFECT_COPY,           /* to = the low `width` bytes of base */
	EFFECT_MASK,           /* to = something up to `number` */
	EFFECT_OFFSET,         /* to = base + number */
	EFFECT_ADD,            /* to = base + (the low `width` bytes of index << shift) */
	EFFECT_LOAD,           /* to = `width` bytes of memory */
	EFFECT_ADD_LOADED,     /* to += memory */
	EFFECT_STORE,          /* memory = to */
	EFFECT_COMPARE,        /* base with `limit` */
	EFFECT_COMPARE_MEMORY, /* with `limit` */
	EFFECT_RESET_STACK,    /* from the frame pointer */
};

/* An indirect jump or call copies or loads to TARGET_REGISTER. */
struct effect {
	uint64_t number;
	uint32_t limit;
	uint8_t kind, to, base, index, shift, width;
	bool is_signed;
};

/* When a branch is taken, if it tests an unsigned comparison. */
enum branch_condition { IF_OTHER, IF_ABOVE, IF_ABOVE_OR_EQUAL, IF_BELOW, IF_BELOW_OR_EQUAL };

struct decoded {
	uint64_t address;
	struct effect effect; /* `number` is also the target of a direct branch, jump or call */
	int32_t stack_growth;
	uint8_t size, operation, memory, condition;
	bool may_be_padding;
};

/* False for bytes that are no instruction. */
bool decode_x86_64(struct cursor code, uint64_t address, struct decoded *out);
bool decode_aarch64(struct cursor code, uint64_t address, struct decoded *out);

static inline bool decode_for(const struct object *object, struct cursor code, uint64_t address, struct decoded *out)
{
	enum { MACHINE_X86_64 = 62 };
	return object->machine == MACHINE_X86_64 ? decode_x86_64(code, address, out)
						 : decode_aarch64(code, address, out);
}

static inline struct decoded decoded_blank(uint64_t address, uint8_t size)
{
	return (struct decoded){.address = address,
				.size = size,
				.effect = {.to = NO_REGISTER, .base = NO_REGISTER, .index = NO_REGISTER, .width = 8}};
}

static inline bool decoded_is_call(const struct decoded *d)
{
	return d->operation == OPERATION_CALL || d->operation == OPERATION_INDIRECT_CALL;
}

static inline bool decoded_is_direct_jump(const struct decoded *d)
{
	return d->operation == OPERATION_BRANCH || d->operation == OPERATION_JUMP;
}

/* Whether the next instruction never follows it. */
static inline bool decoded_stops(const struct decoded *d)
{
	return d->operation == OPERATION_JUMP || d->operation == OPERATION_INDIRECT_JUMP ||
	       d->operation == OPERATION_RETURN || d->operation == OPERATION_TRAP;
}

static inline uint64_t sign_extend(uint64_t value, unsigned bits)
{
	uint64_t sign = (uint64_t)1 << (bits - 1);
	return ((value & (sign + (sign - 1))) ^ sign) - sign;
}
