#include "objects/code/instructions.h"

#include <elf.h>
#include <stdatomic.h>

#include "base/memory.h"
#include "objects/code/decoded.h"
#include "objects/code/x86_decoder.h"

enum { X86_SP = 4, X86_BP = 5, MODE_REGISTER = 3, NO_INDEX = 4 };
enum { OPCODE_STORE = 0x89, OPCODE_LOAD = 0x8b };

static enum instruction_kind classify_x86_move(const ZydisDecodedInstruction *x)
{
	if (!(x->attributes & ZYDIS_ATTRIB_HAS_MODRM) || x->raw.rex.R || x->raw.rex.B || x->raw.rex.X)
		return INSTRUCTION_OTHER;
	unsigned reg = x->raw.modrm.reg, rm = x->raw.modrm.rm;
	bool is_store = x->opcode == OPCODE_STORE, is_load = x->opcode == OPCODE_LOAD;
	if (x->raw.modrm.mod == MODE_REGISTER) {
		bool copies_sp =
			(is_store && reg == X86_SP && rm == X86_BP) || (is_load && reg == X86_BP && rm == X86_SP);
		if (x->mnemonic == ZYDIS_MNEMONIC_ADD && rm == X86_SP && x->raw.imm[0].size)
			return INSTRUCTION_RELEASE_STACK;
		return copies_sp ? INSTRUCTION_SET_FRAME_POINTER : INSTRUCTION_OTHER;
	}
	if (reg != X86_BP)
		return INSTRUCTION_OTHER;
	if (rm == X86_SP && x->raw.sib.base == X86_SP && x->raw.sib.index == NO_INDEX) {
		if (x->mnemonic == ZYDIS_MNEMONIC_LEA)
			return INSTRUCTION_SET_FRAME_POINTER;
		return is_store ? INSTRUCTION_STORE_FRAME_POINTER : INSTRUCTION_OTHER;
	}
	return is_load && rm == X86_BP && x->raw.modrm.mod && !x->raw.disp.value ? INSTRUCTION_FOLLOW_FRAME_POINTER
										 : INSTRUCTION_OTHER;
}

/* The number of leading bytes that fix its kind and size, as a key for the memo. 0 if it cannot be memoized. */
static unsigned memo_key_size(const ZydisDecodedInstruction *x, enum instruction_kind kind)
{
	bool has_value = kind == INSTRUCTION_STORE_FRAME_POINTER || kind == INSTRUCTION_SET_FRAME_POINTER ||
			 kind == INSTRUCTION_RELEASE_STACK;
	bool may_follow_frame_pointer = x->opcode == OPCODE_LOAD && x->raw.modrm.reg == X86_BP;
	if (has_value || may_follow_frame_pointer || x->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		return 0;
	if (x->raw.disp.size)
		return x->raw.disp.offset;
	return x->raw.imm[0].size ? x->raw.imm[0].offset : x->length;
}

static bool decode_x86(bool is_64_bit, struct cursor code, uint64_t address, struct instruction *instruction,
		       unsigned *key)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction x;
	ZydisDecoderInit(&decoder, is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
			 is_64_bit ? STACK_WIDTH(64) : STACK_WIDTH(32));
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	if (!ZYAN_SUCCESS(DECODE(&decoder, code.data + code.pos, cursor_left(&code), &x)))
		return false;
	*instruction = (struct instruction){.size = x.length};
	if (x.raw.imm[0].is_relative) {
		instruction->kind = x.mnemonic == ZYDIS_MNEMONIC_CALL ? INSTRUCTION_CALL : INSTRUCTION_JUMP;
		instruction->operand = address + x.length + x.raw.imm[0].value.u;
	} else if (x.mnemonic == ZYDIS_MNEMONIC_CALL) {
		instruction->kind = INSTRUCTION_INDIRECT_CALL;
	} else if (x.mnemonic == ZYDIS_MNEMONIC_LEA && is_64_bit && !x.raw.modrm.mod && x.raw.modrm.rm == X86_BP) {
		instruction->kind = INSTRUCTION_LOAD_ADDRESS;
		instruction->operand = address + x.length + (uint64_t)x.raw.disp.value;
	} else if (x.mnemonic == ZYDIS_MNEMONIC_RET) {
		instruction->kind = INSTRUCTION_RETURN;
	} else if (x.mnemonic == ZYDIS_MNEMONIC_MOV || x.mnemonic == ZYDIS_MNEMONIC_LEA ||
		   x.mnemonic == ZYDIS_MNEMONIC_ADD) {
		instruction->kind = classify_x86_move(&x);
		instruction->operand = x.raw.imm[0].size ? x.raw.imm[0].value.u : (uint64_t)x.raw.disp.value;
	}
	*key = memo_key_size(&x, instruction->kind);
	return true;
}

static uint64_t arm64_branch_distance(uint32_t word)
{
	if ((word & 0x7c000000) == 0x14000000) /* b, bl */
		return sign_extend(word, 26) * 4;
	bool tests_a_bit = (word & 0x7e000000) == 0x36000000;
	return sign_extend(word >> 5, tests_a_bit ? 14 : 19) * 4;
}

/* Every arm64 instruction is one word, so the few of interest are told by their fixed bits. */
static bool decode_arm64(struct cursor code, uint64_t address, struct instruction *instruction)
{
	static const struct {
		uint32_t mask, bits;
		enum instruction_kind kind;
	} patterns[] = {
		{0xfc000000, 0x94000000, INSTRUCTION_CALL},                /* bl */
		{0xfc000000, 0x14000000, INSTRUCTION_JUMP},                /* b */
		{0xff000000, 0x54000000, INSTRUCTION_JUMP},                /* b.cond */
		{0x7c000000, 0x34000000, INSTRUCTION_JUMP},                /* cbz, cbnz, tbz, tbnz */
		{0xfefff000, 0xd63f0000, INSTRUCTION_INDIRECT_CALL},       /* blr, also authenticated */
		{0xfffff000, 0xd65f0000, INSTRUCTION_RETURN},              /* ret, also authenticated */
		{0xffffffff, 0xf81f83fd, INSTRUCTION_STORE_FRAME_POINTER}, /* stur x29, [sp, #-8] */
		{0xffffffff, 0xd10023fd, INSTRUCTION_SET_FRAME_POINTER},   /* sub x29, sp, #8 */
		{0xffc003ff, 0x910003fd, INSTRUCTION_SET_FRAME_POINTER},   /* add x29, sp, #n */
		{0xff8003ff, 0x910003ff, INSTRUCTION_RELEASE_STACK},       /* add sp, sp, #n */
		{0xffe00fff, 0xf84007fe, INSTRUCTION_RELEASE_STACK},       /* ldr x30, [sp], #n */
	};
	code.big_endian = false;
	uint32_t word = cursor_u32(&code);
	*instruction = (struct instruction){.size = 4};
	for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
		if ((word & patterns[i].mask) == patterns[i].bits)
			instruction->kind = patterns[i].kind;
	if (instruction->kind == INSTRUCTION_CALL || instruction->kind == INSTRUCTION_JUMP)
		instruction->operand = address + arm64_branch_distance(word);
	return !code.failed;
}

bool instruction_decode(uint16_t machine, struct cursor code, uint64_t address, struct instruction *instruction)
{
	unsigned key;
	if (machine == EM_AARCH64)
		return decode_arm64(code, address, instruction);
	return (machine == EM_X86_64 || machine == EM_386) &&
	       decode_x86(machine == EM_X86_64, code, address, instruction, &key);
}

enum { NODE_SIZE = 256, MAX_NODES = 4096 };

/* An instruction if it has a size; or else the node for the next byte, or 0. */
struct memo_entry {
	uint16_t node;
	uint8_t kind, size;
};

struct instruction_memo {
	atomic_uint last_node;
	/* For each node, an entry for each value of the next byte. Each entry is written once, and says all by itself.
	 */
	_Atomic struct memo_entry tree[MAX_NODES * NODE_SIZE];
};

struct instruction_memo *instruction_memo_create(void)
{
	return xcalloc(1, sizeof(struct instruction_memo));
}

void instruction_memo_destroy(struct instruction_memo *memo)
{
	free(memo);
}

static void remember(struct instruction_memo *memo, const uint8_t *key, unsigned size,
		     const struct instruction *instruction)
{
	size_t place = key[0];
	for (unsigned i = 1; i < size; i++) {
		struct memo_entry entry = memo->tree[place];
		if (!entry.node) {
			unsigned node = memo->last_node < MAX_NODES ? ++memo->last_node : MAX_NODES;
			struct memo_entry link = {.node = (uint16_t)node};
			if (node >= MAX_NODES || !atomic_compare_exchange_strong(&memo->tree[place], &entry, link))
				return;
			entry = link;
		}
		place = (size_t)entry.node * NODE_SIZE + key[i];
	}
	memo->tree[place] = (struct memo_entry){0, (uint8_t)instruction->kind, (uint8_t)instruction->size};
}

static bool look_up(struct instruction_memo *memo, struct cursor code, uint64_t address,
		    struct instruction *instruction)
{
	size_t start = code.pos;
	struct memo_entry entry = {0};
	do
		entry = atomic_load_explicit(&memo->tree[entry.node * NODE_SIZE + cursor_u8(&code)],
					     memory_order_relaxed);
	while (entry.node && !code.failed);
	struct cursor rest = cursor_split(&code, start + entry.size - code.pos);
	if (!entry.size || code.failed)
		return false;
	*instruction = (struct instruction){entry.kind, entry.size, address + entry.size};
	rest.big_endian = false;
	if (rest.size == 1)
		instruction->operand += (uint64_t)(int8_t)cursor_u8(&rest);
	else if (rest.size == 2)
		instruction->operand += (uint64_t)(int16_t)cursor_u16(&rest);
	else
		instruction->operand += (uint64_t)(int32_t)cursor_u32(&rest);
	return true;
}

bool instruction_recall(struct instruction_memo *memo, uint16_t machine, const struct cursor *code, uint64_t address,
			struct instruction *instruction)
{
	if (machine != EM_X86_64)
		return instruction_decode(machine, *code, address, instruction);
	if (look_up(memo, *code, address, instruction))
		return true;
	unsigned key;
	if (!decode_x86(true, *code, address, instruction, &key))
		return false;
	if (key)
		remember(memo, code->data + code->pos, key, instruction);
	return true;
}
