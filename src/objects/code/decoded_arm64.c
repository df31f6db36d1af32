/* Every arm64 instruction is one word. Bits 25 to 28 give its group, and fixed bits within the group its kind. */
#include "objects/code/decoded.h"

enum { SP = 31, ZERO = 31 }; /* which of the two depends on the instruction */

static uint32_t field(uint32_t word, unsigned low, unsigned bits)
{
	return word >> low & ((1U << bits) - 1);
}

static uint64_t signed_field(uint32_t word, unsigned low, unsigned bits)
{
	return sign_extend(word >> low, bits);
}

static bool matches(uint32_t word, uint32_t mask, uint32_t bits)
{
	return (word & mask) == bits;
}

static void write_result(uint32_t word, enum effect_kind kind, struct decoded *out)
{
	out->effect.kind = (uint8_t)kind;
	out->effect.to = field(word, 0, 5) == ZERO ? NO_REGISTER : (uint8_t)field(word, 0, 5);
	out->effect.base = (uint8_t)field(word, 5, 5);
}

static void decode_add_immediate(uint32_t word, struct decoded *out)
{
	struct effect *e = &out->effect;
	uint32_t number = field(word, 10, 12) << (field(word, 22, 1) * 12);
	bool subtracts = field(word, 30, 1), sets_flags = field(word, 29, 1);
	write_result(word, EFFECT_OFFSET, out);
	e->number = subtracts ? 0 - (uint64_t)number : number;
	if (e->to != NO_REGISTER)
		return;
	if (sets_flags) {
		out->operation = OPERATION_COMPARE;
		e->kind = subtracts ? EFFECT_COMPARE : EFFECT_NONE;
		e->limit = number;
	} else if (e->base == SP) {
		out->stack_growth = (int32_t)(0 - e->number);
	} else {
		e->kind = EFFECT_RESET_STACK;
	}
}

static void decode_immediate(uint32_t word, struct decoded *out)
{
	struct effect *e = &out->effect;
	uint32_t rotation = field(word, 16, 6), top_bit = field(word, 10, 6);
	write_result(word, EFFECT_CLOBBER, out);
	if (matches(word, 0x1f000000, 0x10000000)) { /* adr, adrp */
		uint64_t distance = signed_field(word, 5, 19) << 2 | field(word, 29, 2);
		e->kind = word >> 31 ? EFFECT_NUMBER : EFFECT_ADDRESS;
		e->number = word >> 31 ? ((out->address >> 12) + distance) << 12 : out->address + distance;
	} else if (matches(word, 0x1f800000, 0x11000000)) {
		decode_add_immediate(word, out);
	} else if (matches(word, 0x7f80001f, 0x7200001f)) { /* tst */
		out->operation = OPERATION_COMPARE;
	} else if (matches(word, 0x1f800000, 0x12800000)) { /* movz, movn, movk */
		out->operation = OPERATION_MOVE;
	} else if (matches(word, 0x7f800000, 0x12000000) && !rotation && top_bit < 16) { /* and, with low bits */
		e->kind = top_bit == 7 || top_bit == 15 ? EFFECT_COPY : EFFECT_MASK;
		e->width = (uint8_t)((top_bit + 1) / 8);
		e->number = (2U << top_bit) - 1;
	} else if (matches(word, 0x7f800000, 0x53000000) && top_bit >= rotation) { /* ubfx, lsr */
		e->kind = EFFECT_MASK;
		e->number = ((uint64_t)2 << (top_bit - rotation)) - 1;
	} else if (matches(word, 0xfffffc00, 0x93407c00)) { /* sxtw */
		e->kind = EFFECT_COPY;
		e->width = 4;
		e->is_signed = true;
	}
}

static void decode_registers(uint32_t word, struct decoded *out)
{
	struct effect *e = &out->effect;
	write_result(word, EFFECT_CLOBBER, out);
	e->index = (uint8_t)field(word, 16, 5);
	if (matches(word, 0x7fe0ffe0, 0x2a0003e0)) { /* mov */
		out->operation = OPERATION_MOVE;
		e->kind = EFFECT_COPY;
		e->base = e->index;
		e->width = word >> 31 ? 8 : 4;
	} else if (matches(word, 0xffe00000, 0x8b000000)) { /* add, shifted left */
		e->kind = EFFECT_ADD;
		e->shift = (uint8_t)field(word, 10, 6);
	} else if (matches(word, 0xffe00000, 0x8b200000)) { /* add, extended */
		e->kind = EFFECT_ADD;
		e->shift = (uint8_t)field(word, 10, 3);
		e->width = (uint8_t)(1U << field(word, 13, 2));
		e->is_signed = field(word, 15, 1);
	} else if (matches(word, 0x1fe00000, 0x1a400000)) { /* ccmp, whose low bits are flags */
		out->operation = OPERATION_COMPARE;
		e->kind = EFFECT_NONE;
	} else if (matches(word, 0x3e00001f, 0x2a00001f)) { /* cmp, cmn, tst */
		out->operation = OPERATION_COMPARE;
	} else if (matches(word, 0x1f000000, 0x1b000000)) {
		out->operation = OPERATION_MULTIPLY;
	} else if (matches(word, 0x7fe0f800, 0x1ac00800)) {
		out->operation = OPERATION_DIVIDE;
	}
}

static void decode_pair(uint32_t word, struct decoded *out)
{
	bool is_vector = field(word, 26, 1), writes_back = field(word, 23, 1);
	unsigned scale = 2 + (is_vector ? field(word, 30, 2) : field(word, 31, 1));
	if (out->effect.base != SP)
		return;
	out->operation = OPERATION_PUSH_POP;
	if (writes_back)
		out->stack_growth = (int32_t)(0 - (signed_field(word, 15, 7) << scale));
}

static void decode_single(uint32_t word, struct decoded *out)
{
	struct effect *e = &out->effect;
	unsigned scale = field(word, 30, 2), opcode = field(word, 22, 2);
	bool is_vector = field(word, 26, 1), loads = is_vector ? opcode & 1 : opcode;
	out->memory = loads ? MEMORY_READ : MEMORY_WRITE;
	e->kind = loads ? EFFECT_LOAD : EFFECT_STORE;
	e->width = (uint8_t)(1U << scale);
	e->is_signed = opcode >= 2;
	if (field(word, 24, 1)) {
		e->number = (uint64_t)field(word, 10, 12) << scale;
	} else if (!field(word, 21, 1)) {
		e->number = field(word, 10, 2) == 1 ? 0 : signed_field(word, 12, 9);
		if (field(word, 10, 1) && e->base == SP)
			out->stack_growth = (int32_t)(0 - signed_field(word, 12, 9));
	} else if (field(word, 10, 2) == 2) {
		e->index = (uint8_t)field(word, 16, 5);
		e->shift = (uint8_t)(field(word, 12, 1) * scale);
	} else if (!field(word, 10, 2)) {
		out->operation = OPERATION_ATOMIC;
		out->memory = MEMORY_READ | MEMORY_WRITE;
		e->kind = EFFECT_CLOBBER;
		return;
	}
	if (!is_vector && scale == 3 && opcode == 2) { /* prfm */
		out->operation = OPERATION_NOP;
		out->memory = 0;
	}
	if (is_vector || !out->memory || (!loads && scale != 3))
		e->kind = EFFECT_NONE;
}

static void decode_memory(uint32_t word, struct decoded *out)
{
	struct effect *e = &out->effect;
	bool loads = field(word, 22, 1), is_vector = field(word, 26, 1);
	write_result(word, loads && !is_vector ? EFFECT_CLOBBER : EFFECT_NONE, out);
	out->operation = OPERATION_MOVE;
	out->memory = loads ? MEMORY_READ : MEMORY_WRITE;
	if (matches(word, 0x3b000000, 0x18000000)) { /* a literal */
		out->memory = MEMORY_READ | MEMORY_IS_NEAR;
		e->kind = EFFECT_LOAD;
		e->to = is_vector ? NO_REGISTER : e->to;
		e->base = NO_REGISTER;
		e->number = out->address + (signed_field(word, 5, 19) << 2);
	} else if (matches(word, 0x3f000000, 0x08000000)) { /* exclusive, ordered, compare and swap */
		out->operation = OPERATION_ATOMIC;
	} else if (matches(word, 0x38000000, 0x28000000)) {
		decode_pair(word, out);
	} else if (matches(word, 0x38000000, 0x38000000)) {
		decode_single(word, out);
	}
	if (e->base == SP && out->memory)
		out->memory |= MEMORY_IS_NEAR;
}

static enum operation control_operation(uint32_t word)
{
	static const struct {
		uint32_t mask, bits;
		enum operation operation;
	} patterns[] = {
		{0xfc000000, 0x94000000, OPERATION_CALL},
		{0xfc000000, 0x14000000, OPERATION_JUMP},
		{0xff00000e, 0x5400000e, OPERATION_JUMP},   /* b.al */
		{0xff000000, 0x54000000, OPERATION_BRANCH}, /* b.cond */
		{0x7c000000, 0x34000000, OPERATION_BRANCH}, /* cbz, tbz and their opposites */
		{0xfeff0000, 0xd61f0000, OPERATION_INDIRECT_JUMP},
		{0xfeff0000, 0xd63f0000, OPERATION_INDIRECT_CALL},
		{0xfe000000, 0xd6000000, OPERATION_RETURN},
		{0xffe00000, 0xd4000000, OPERATION_UNBOUNDED}, /* svc */
		{0xff000000, 0xd4000000, OPERATION_TRAP},
		{0xffffffff, 0xd503203f, OPERATION_UNBOUNDED}, /* yield */
		{0xffffffdf, 0xd503205f, OPERATION_UNBOUNDED}, /* wfe, wfi */
		{0xfffff01f, 0xd503201f, OPERATION_NOP},       /* other hints */
		{0xfffff01f, 0xd503301f, OPERATION_ATOMIC},    /* barriers */
	};
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (matches(word, patterns[i].mask, patterns[i].bits))
			return patterns[i].operation;
	return OPERATION_SIMPLE;
}

static void decode_control(uint32_t word, struct decoded *out)
{
	static const uint8_t conditions[16] = {
		[2] = IF_ABOVE_OR_EQUAL, [3] = IF_BELOW, [8] = IF_ABOVE, [9] = IF_BELOW_OR_EQUAL};
	struct effect *e = &out->effect;
	out->operation = (uint8_t)control_operation(word);
	out->may_be_padding = word == 0xd503201f;
	if (out->operation == OPERATION_INDIRECT_JUMP || out->operation == OPERATION_INDIRECT_CALL) {
		e->kind = EFFECT_COPY;
		e->to = TARGET_REGISTER;
		e->base = (uint8_t)field(word, 5, 5);
	} else if (matches(word, 0x7c000000, 0x14000000)) {
		e->number = out->address + (signed_field(word, 0, 26) << 2);
	} else if (decoded_is_direct_jump(out)) {
		e->number =
			out->address + (signed_field(word, 5, matches(word, 0x7e000000, 0x36000000) ? 14 : 19) << 2);
		out->condition = word >> 24 == 0x54 ? conditions[word & 15] : IF_OTHER;
	}
}

static enum operation vector_operation(uint32_t word)
{
	bool is_division = matches(word, 0xff20fc00, 0x1e201800) || matches(word, 0xbfa0fc00, 0x2e20fc00);
	bool is_root = matches(word, 0xff3ffc00, 0x1e21c000) || matches(word, 0xbfbffc00, 0x2ea1f800);
	if (is_division || is_root)
		return OPERATION_DIVIDE;
	if (matches(word, 0xff3ffc00, 0x1e204000) || matches(word, 0x7f36fc00, 0x1e260000)) /* fmov */
		return OPERATION_MOVE;
	bool is_float = matches(word, 0x5e000000, 0x1e000000) || matches(word, 0x9f20c400, 0x0e20c400);
	return is_float ? OPERATION_FLOAT : OPERATION_VECTOR;
}

bool decode_aarch64(struct cursor code, uint64_t address, struct decoded *out)
{
	code.big_endian = false;
	uint32_t word = cursor_u32(&code), group = field(word, 25, 4);
	*out = decoded_blank(address, 4);
	if (word >> 16 == 0) { /* udf */
		out->operation = OPERATION_TRAP;
		out->may_be_padding = true;
	} else if (group >> 1 == 4) {
		decode_immediate(word, out);
	} else if (group >> 1 == 5) {
		decode_control(word, out);
	} else if ((group & 5) == 4) {
		decode_memory(word, out);
	} else if ((group & 7) == 5) {
		decode_registers(word, out);
	} else {
		out->operation = (uint8_t)vector_operation(word); /* SVE and SME too */
	}
	return !code.failed;
}
