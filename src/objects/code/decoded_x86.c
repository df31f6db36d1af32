/* Zydis's minimal mode gives the mnemonic and the raw fields but no operands, which follow here from the opcode. */
#include "base/text.h"
#include "objects/code/decoded.h"
#include "objects/code/x86_decoder.h"

enum { AX = 0, SP = 4, BP = 5, FIRST_VECTOR = 16, MODE_REGISTER = 3, HAS_SIB = 4, NO_INDEX = 4, NO_BASE = 5 };

#define IS(name) case ZYDIS_MNEMONIC_##name:

static bool starts_with_any(const char *name, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (**prefixes == *name && text_starts_with(name, *prefixes))
			return true;
	return false;
}

/* There are over a thousand vector and floating-point mnemonics, but their names are regular. */
static enum operation operation_by_name(const char *name)
{
	static const char *const moves[] = {"mov", "broadcast", "lddqu", "fld", "fst", "fxch", "kmov", NULL};
	static const char *const divisions[] = {"div", "sqrt", "fdiv", "fidiv", "fsqrt", "fprem", NULL};
	static const char *const vectors[] = {"p",      "shuf",    "unpck", "and", "or",  "xor", "blend",
					      "insert", "extract", "aes",   "sha", "gf2", NULL};
	static const char *const scalars[] = {"cmov", "set", "b", "sh", "sa", "ro", "rc", "ad", "lz", "tz", NULL};
	bool is_avx = *name == 'v';
	name += is_avx;
	if (text_starts_with(name, "prefetch") || text_starts_with(name, "zeroupper"))
		return OPERATION_NOP;
	if (starts_with_any(name, moves))
		return OPERATION_MOVE;
	if (starts_with_any(name, divisions))
		return OPERATION_DIVIDE;
	if (starts_with_any(name, vectors))
		return OPERATION_VECTOR;
	size_t length = strlen(name);
	bool has_float_suffix = length > 4 && strchr("sp", name[length - 2]) && strchr("sdh", name[length - 1]);
	if (*name == 'f' || text_starts_with(name, "cvt") || has_float_suffix)
		return OPERATION_FLOAT;
	return is_avx && !starts_with_any(name, scalars) ? OPERATION_VECTOR : OPERATION_SIMPLE;
}

static enum operation operation_by_mnemonic(const ZydisDecodedInstruction *x)
{
	bool is_relative = x->raw.imm[0].is_relative;
	/* clang-format off */
	switch (x->mnemonic) {
	IS(MOV) IS(MOVZX) IS(MOVSX) IS(MOVSXD)
		return OPERATION_MOVE;
	IS(LEA) IS(ADD) IS(SUB) IS(AND) IS(OR) IS(XOR) IS(SHL) IS(SHR) IS(SAR) IS(INC) IS(DEC) IS(NEG) IS(NOT) IS(ANDN)
	IS(CDQE) IS(CMOVS) IS(CMOVNS)
		return OPERATION_SIMPLE;
	IS(CMP) IS(TEST) IS(BT)
		return OPERATION_COMPARE;
	IS(PUSH) IS(POP) IS(LEAVE) IS(PUSHFQ) IS(POPFQ)
		return OPERATION_PUSH_POP;
	IS(NOP) IS(ENDBR64)
		return OPERATION_NOP;
	IS(IMUL) IS(MUL) IS(MULX) IS(POPCNT) IS(PDEP) IS(PEXT) IS(CRC32)
		return OPERATION_MULTIPLY;
	IS(DIV) IS(IDIV)
		return OPERATION_DIVIDE;
	IS(XCHG)
		return x->opcode < 0x90 && x->raw.modrm.mod != MODE_REGISTER ? OPERATION_ATOMIC : OPERATION_MOVE;
	IS(MFENCE) IS(LFENCE) IS(SFENCE)
		return OPERATION_ATOMIC;
	IS(SYSCALL) IS(SYSENTER) IS(PAUSE) IS(CPUID) IS(RDTSC) IS(RDTSCP) IS(RDRAND) IS(RDSEED) IS(XSAVE) IS(XSAVEC)
	IS(XRSTOR) IS(FXSAVE) IS(FXRSTOR) IS(CLFLUSH) IS(XGETBV)
		return OPERATION_UNBOUNDED;
	IS(INT) /* 0x29 is Windows' __fastfail */
		return x->raw.imm[0].value.u == 0x29 ? OPERATION_TRAP : OPERATION_UNBOUNDED;
	IS(JMP)
		return is_relative ? OPERATION_JUMP : OPERATION_INDIRECT_JUMP;
	IS(CALL)
		return is_relative ? OPERATION_CALL : OPERATION_INDIRECT_CALL;
	IS(RET) IS(IRETQ) IS(SYSRET)
		return OPERATION_RETURN;
	IS(INT3) IS(UD0) IS(UD1) IS(UD2) IS(HLT)
		return OPERATION_TRAP;
	default:
		return is_relative ? OPERATION_BRANCH : operation_by_name(ZydisMnemonicGetString(x->mnemonic));
	}
	/* clang-format on */
}

static bool has_plain_opcode(const ZydisDecodedInstruction *x)
{
	return x->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT;
}

static enum operation operation_of(const ZydisDecodedInstruction *x)
{
	bool is_string = has_plain_opcode(x) && x->opcode >= 0xa4 && x->opcode <= 0xaf;
	for (unsigned i = 0; i < x->raw.prefix_count; i++) {
		uint8_t prefix = x->raw.prefixes[i].value;
		if (prefix == 0xf0)
			return OPERATION_ATOMIC;
		if (is_string && (prefix == 0xf2 || prefix == 0xf3))
			return OPERATION_UNBOUNDED;
	}
	return operation_by_mnemonic(x);
}

static unsigned plain_access(const ZydisDecodedInstruction *x)
{
	unsigned op = x->opcode, group = x->raw.modrm.reg;
	if (op == 0x88 || op == 0x89 || op == 0xc6 || op == 0xc7 || op == 0x8f)
		return MEMORY_WRITE;
	if (op >= 0xd8 && op <= 0xdf) /* x87 */
		return op & 1 && (group == 2 || group == 3 || group == 7) ? MEMORY_WRITE : MEMORY_READ;
	bool updates = (op < 0x38 && (op & 7) < 2) || (op >= 0x80 && op <= 0x83 && group != 7) || op == 0x86 ||
		       op == 0x87 || op == 0xc0 || op == 0xc1 || (op >= 0xd0 && op <= 0xd3) ||
		       (op >= 0xfe && group < 2) || ((op == 0xf6 || op == 0xf7) && (group == 2 || group == 3));
	return updates ? MEMORY_READ | MEMORY_WRITE : MEMORY_READ;
}

/* What is done to the operand in ModRM's r/m field, be it memory or a register. */
static unsigned access_of(const ZydisDecodedInstruction *x)
{
	unsigned op = x->opcode;
	if (has_plain_opcode(x))
		return plain_access(x);
	if (x->opcode_map == ZYDIS_OPCODE_MAP_0F3A)
		return op && strchr("\x14\x15\x16\x17\x19\x1b\x1d\x39\x3b", (int)op) ? MEMORY_WRITE : MEMORY_READ;
	if (x->opcode_map != ZYDIS_OPCODE_MAP_0F || !op)
		return MEMORY_READ;
	if (strchr("\xa4\xa5\xab\xac\xad\xb0\xb1\xb3\xbb\xc0\xc1\xc7", (int)op) ||
	    (op == 0xba && x->mnemonic != ZYDIS_MNEMONIC_BT))
		return MEMORY_READ | MEMORY_WRITE;
	bool is_movd = op == 0x7e &&
		       (x->raw.rex.W || x->mnemonic == ZYDIS_MNEMONIC_MOVD || x->mnemonic == ZYDIS_MNEMONIC_VMOVD);
	bool stores = is_movd || op >> 4 == 9 || strchr("\x11\x13\x17\x29\x2b\x7f\xc3\xd6\xe7", (int)op);
	return stores ? MEMORY_WRITE : MEMORY_READ;
}

/* The bits that extend ModRM's and SIB's fields. VEX and EVEX store them inverted. */
struct extension {
	unsigned r, x, b;
};

static struct extension extension_of(const ZydisDecodedInstruction *x)
{
	if (x->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX)
		return (struct extension){x->raw.vex.R ? 0 : 8, x->raw.vex.X ? 0 : 8, x->raw.vex.B ? 0 : 8};
	if (x->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX)
		return (struct extension){x->raw.evex.R ? 0 : 8, x->raw.evex.X ? 0 : 8, x->raw.evex.B ? 0 : 8};
	return (struct extension){x->raw.rex.R ? 8 : 0, x->raw.rex.X ? 8 : 0, x->raw.rex.B ? 8 : 0};
}

static void read_memory_operand(const ZydisDecodedInstruction *x, struct extension extension, struct decoded *out)
{
	struct effect *e = &out->effect;
	bool has_sib = x->raw.modrm.rm == HAS_SIB;
	unsigned base = has_sib ? x->raw.sib.base : x->raw.modrm.rm;
	e->number = (uint64_t)x->raw.disp.value;
	if (x->raw.modrm.mod || base != NO_BASE)
		e->base = (uint8_t)(base | extension.b);
	else if (!has_sib)
		e->number += out->address + x->length;
	if (has_sib && (x->raw.sib.index | extension.x) != NO_INDEX) {
		e->index = (uint8_t)(x->raw.sib.index | extension.x);
		e->shift = x->raw.sib.scale;
	}
	if (x->mnemonic == ZYDIS_MNEMONIC_LEA || out->operation == OPERATION_NOP)
		return;
	bool is_near = e->base == SP || (e->index == NO_REGISTER && (e->base == BP || e->base == NO_REGISTER));
	out->memory = (uint8_t)(access_of(x) | (is_near ? MEMORY_IS_NEAR : 0));
}

/* The operands of an instruction with a ModRM byte. `rm` is NO_REGISTER for memory. */
struct operands {
	uint8_t reg, rm, written, read;
};

static void set_effect(struct effect *e, enum effect_kind kind, uint8_t to)
{
	e->kind = (uint8_t)kind;
	e->to = to;
}

static void describe_fetch(struct effect *e, uint8_t to, uint8_t from, unsigned width)
{
	set_effect(e, from == NO_REGISTER ? EFFECT_LOAD : EFFECT_COPY, to);
	e->width = (uint8_t)width;
	if (from != NO_REGISTER)
		e->base = from;
}

static void describe_move(const ZydisDecodedInstruction *x, struct operands o, struct effect *e)
{
	if (x->raw.imm[0].size) {
		set_effect(e, EFFECT_NUMBER, o.rm);
		e->number = x->raw.imm[0].value.u;
	} else if (o.written == NO_REGISTER) {
		set_effect(e, x->operand_width == 64 ? EFFECT_STORE : EFFECT_NONE, o.reg);
	} else {
		describe_fetch(e, o.written, o.read, x->operand_width / 8U);
	}
}

static void describe_extension(const ZydisDecodedInstruction *x, struct operands o, struct effect *e)
{
	unsigned width = x->mnemonic == ZYDIS_MNEMONIC_MOVSXD ? 4 : 1U + (x->opcode & 1);
	describe_fetch(e, o.reg, o.rm, width);
	e->is_signed = x->mnemonic != ZYDIS_MNEMONIC_MOVZX;
	bool is_high_byte = width == 1 && o.rm >= 4 && o.rm < 8 && !(x->attributes & ZYDIS_ATTRIB_HAS_REX);
	if (is_high_byte) {
		e->kind = EFFECT_MASK;
		e->number = UINT8_MAX;
	}
}

static void describe_lea(struct operands o, struct effect *e)
{
	if (e->index == NO_REGISTER)
		set_effect(e, e->base == NO_REGISTER ? EFFECT_ADDRESS : EFFECT_OFFSET, o.reg);
	else if (!e->number)
		set_effect(e, EFFECT_ADD, o.reg);
}

/* For add, sub, and, cmp. */
static void describe_with_immediate(const ZydisDecodedInstruction *x, uint8_t operand, struct effect *e)
{
	uint64_t number = x->raw.imm[0].value.u;
	if (x->mnemonic == ZYDIS_MNEMONIC_CMP) {
		e->kind = operand == NO_REGISTER ? EFFECT_COMPARE_MEMORY : EFFECT_COMPARE;
		e->base = operand == NO_REGISTER ? e->base : operand;
		e->limit = (uint32_t)(x->operand_width == 8 ? number & UINT8_MAX : number);
	} else if (operand != NO_REGISTER) {
		set_effect(e, x->mnemonic == ZYDIS_MNEMONIC_AND ? EFFECT_MASK : EFFECT_OFFSET, operand);
		e->base = operand;
		e->number = x->mnemonic == ZYDIS_MNEMONIC_SUB ? 0 - number : number;
	}
}

static void describe_arithmetic(const ZydisDecodedInstruction *x, struct operands o, struct effect *e)
{
	if (x->raw.imm[0].size) {
		describe_with_immediate(x, o.rm, e);
	} else if (x->mnemonic == ZYDIS_MNEMONIC_ADD && o.written != NO_REGISTER) {
		set_effect(e, o.read == NO_REGISTER ? EFFECT_ADD_LOADED : EFFECT_ADD, o.written);
		if (o.read != NO_REGISTER) {
			e->base = o.written;
			e->index = o.read;
		}
	}
}

static void describe_vector_move(const ZydisDecodedInstruction *x, struct operands o, struct effect *e)
{
	if (x->opcode == 0x6e)
		describe_fetch(e, FIRST_VECTOR + o.reg, o.rm, 8);
	else if (x->opcode == 0x7e && o.rm != NO_REGISTER && (x->raw.rex.W || x->raw.vex.W))
		describe_fetch(e, o.rm, FIRST_VECTOR + o.reg, 8);
}

static bool writes_general_register(const ZydisDecodedInstruction *x, enum operation operation)
{
	if (has_plain_opcode(x) && (x->opcode == 0xf6 || x->opcode == 0xf7))
		return operation == OPERATION_SIMPLE; /* for the others, `reg` is part of the opcode */
	return operation == OPERATION_SIMPLE || operation == OPERATION_MULTIPLY ||
	       (operation == OPERATION_MOVE && has_plain_opcode(x) && x->opcode < 0xd8);
}

static void describe_operands(const ZydisDecodedInstruction *x, struct operands o, struct decoded *out)
{
	struct effect *e = &out->effect;
	if (writes_general_register(x, out->operation))
		set_effect(e, EFFECT_CLOBBER, o.written);
	/* clang-format off */
	switch (x->mnemonic) {
	IS(MOV) describe_move(x, o, e); break;
	IS(MOVZX) IS(MOVSX) IS(MOVSXD) describe_extension(x, o, e); break;
	IS(LEA) describe_lea(o, e); break;
	IS(ADD) IS(SUB) IS(AND) IS(CMP) describe_arithmetic(x, o, e); break;
	IS(MOVQ) IS(VMOVQ) describe_vector_move(x, o, e); break;
	IS(JMP) IS(CALL) describe_fetch(e, TARGET_REGISTER, o.rm, 8); break;
	default: break;
	}
	/* clang-format on */
}

static void describe_modrm(const ZydisDecodedInstruction *x, struct decoded *out)
{
	struct extension extension = extension_of(x);
	struct operands o = {.reg = (uint8_t)(x->raw.modrm.reg | extension.r), .rm = NO_REGISTER};
	if (x->raw.modrm.mod == MODE_REGISTER)
		o.rm = (uint8_t)(x->raw.modrm.rm | extension.b);
	else
		read_memory_operand(x, extension, out);
	bool writes_rm = access_of(x) & MEMORY_WRITE;
	o.written = writes_rm ? o.rm : o.reg;
	o.read = writes_rm ? o.reg : o.rm;
	describe_operands(x, o, out);
}

static void describe_without_modrm(const ZydisDecodedInstruction *x, struct effect *e)
{
	uint8_t in_opcode = (uint8_t)((x->opcode & 7) | (x->raw.rex.B ? 8 : 0));
	if (!has_plain_opcode(x))
		return;
	if (x->opcode >= 0xb8 && x->opcode <= 0xbf) {
		set_effect(e, EFFECT_NUMBER, in_opcode);
		e->number = x->raw.imm[0].value.u;
	} else if (x->mnemonic == ZYDIS_MNEMONIC_POP) {
		set_effect(e, EFFECT_CLOBBER, in_opcode);
	} else if (x->mnemonic == ZYDIS_MNEMONIC_CDQE) {
		describe_fetch(e, AX, AX, 4);
		e->is_signed = true;
	} else if (x->mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		e->kind = EFFECT_RESET_STACK;
	} else if (x->mnemonic == ZYDIS_MNEMONIC_CMP || x->mnemonic == ZYDIS_MNEMONIC_AND) {
		describe_with_immediate(x, AX, e);
	} else if (x->opcode < 0x40) {
		set_effect(e, EFFECT_CLOBBER, AX);
	}
}

static void describe_stack(const ZydisDecodedInstruction *x, struct decoded *out)
{
	struct effect *e = &out->effect;
	if (x->mnemonic == ZYDIS_MNEMONIC_PUSH || x->mnemonic == ZYDIS_MNEMONIC_POP)
		out->stack_growth = x->mnemonic == ZYDIS_MNEMONIC_PUSH ? 8 : -8;
	if (e->to != SP || e->kind == EFFECT_STORE)
		return;
	if (e->kind == EFFECT_OFFSET && e->base == SP)
		out->stack_growth = (int32_t)(0 - e->number);
	else if (e->kind == EFFECT_OFFSET || e->kind == EFFECT_COPY)
		e->kind = EFFECT_RESET_STACK;
}

static enum branch_condition condition_of(ZydisMnemonic mnemonic)
{
	/* clang-format off */
	switch (mnemonic) {
	IS(JNBE) return IF_ABOVE;
	IS(JNB) return IF_ABOVE_OR_EQUAL;
	IS(JB) return IF_BELOW;
	IS(JBE) return IF_BELOW_OR_EQUAL;
	default: return IF_OTHER;
	}
	/* clang-format on */
}

bool decode_x86_64(struct cursor code, uint64_t address, struct decoded *out)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction x;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, STACK_WIDTH(64));
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	if (!ZYAN_SUCCESS(DECODE(&decoder, code.data + code.pos, cursor_left(&code), &x)))
		return false;
	*out = decoded_blank(address, x.length);
	out->operation = (uint8_t)operation_of(&x);
	out->may_be_padding = x.mnemonic == ZYDIS_MNEMONIC_NOP || x.mnemonic == ZYDIS_MNEMONIC_INT3;
	if (x.raw.imm[0].is_relative) {
		out->effect.number = address + x.length + x.raw.imm[0].value.u;
		out->condition = (uint8_t)condition_of(x.mnemonic);
		return true;
	}
	if (x.attributes & ZYDIS_ATTRIB_HAS_MODRM)
		describe_modrm(&x, out);
	else
		describe_without_modrm(&x, &out->effect);
	describe_stack(&x, out);
	return true;
}
