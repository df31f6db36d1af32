#include "objects/pe/pe_extents.h"

#include <elf.h>

#include "objects/code/x86_decoder.h"

enum { UNWIND_IS_CHAINED = 0x20, MAX_CHAIN_LENGTH = 32, MAX_FOLLOWED_SIZE = 1 << 16 };

/* Takes an entry and follows it to that of the function's first part. */
static struct pe_extent read_x64_entry(const struct pe_file *file, struct cursor entry)
{
	struct pe_extent extent = {0};
	for (unsigned depth = 0; depth < MAX_CHAIN_LENGTH && !entry.failed; depth++) {
		extent.function = cursor_u32(&entry);
		uint32_t end = cursor_u32(&entry);
		uint32_t unwind = cursor_u32(&entry);
		if (!depth)
			extent = (struct pe_extent){extent.function, end, extent.function};
		entry = pe_file_bytes_at(file, unwind & ~1U);
		if (unwind & 1)
			continue;
		uint32_t header = cursor_u32(&entry);
		if (!(header & UNWIND_IS_CHAINED))
			return extent;
		uint64_t code_count = header >> 16 & 0xff;
		cursor_skip(&entry, (code_count + code_count % 2) * 2);
	}
	extent.function = extent.begin;
	return extent;
}

static struct pe_extent read_arm64_entry(const struct pe_file *file, struct cursor entry)
{
	uint64_t begin = cursor_u32(&entry);
	uint32_t word = cursor_u32(&entry);
	uint64_t instructions = word >> 2 & 0x7ff;
	if (!(word & 3)) {
		struct cursor unwind = pe_file_bytes_at(file, word);
		instructions = cursor_u32(&unwind) & 0x3ffff;
	}
	return (struct pe_extent){begin, begin + instructions * 4, begin};
}

pe_extent_vec pe_read_extents(const struct pe_file *file)
{
	pe_extent_vec extents = {0};
	bool is_x64 = file->machine == EM_X86_64;
	if (!is_x64 && file->machine != EM_AARCH64)
		return extents;
	struct cursor entries = cursor_range(pe_file_bytes_at(file, file->exceptions.rva), 0, file->exceptions.size);
	while (cursor_left(&entries)) {
		struct cursor entry = cursor_split(&entries, is_x64 ? 12 : 8);
		struct pe_extent extent = is_x64 ? read_x64_entry(file, entry) : read_arm64_entry(file, entry);
		if (extent.begin < extent.end)
			vec_push(&extents, extent);
	}
	vec_sort_by_key(&extents);
	return extents;
}

enum control_flow { FLOW_ONWARD, FLOW_PADDING, FLOW_CALL, FLOW_BRANCH, FLOW_STOP };

struct flow_instruction {
	enum control_flow flow;
	size_t size;      /* 0 if it is no instruction */
	int64_t distance; /* of a branch, from the instruction's start */
};

static struct flow_instruction decode_x86(const ZydisDecoder *decoder, struct cursor code)
{
	ZydisDecodedInstruction decoded;
	if (!ZYAN_SUCCESS(DECODE(decoder, code.data + code.pos, cursor_left(&code), &decoded)))
		return (struct flow_instruction){0};
	struct flow_instruction instruction = {.size = decoded.length};
	ZydisInstructionCategory category = decoded.meta.category;
	if (category == ZYDIS_CATEGORY_COND_BR) {
		instruction.flow = FLOW_BRANCH;
		instruction.distance = decoded.length + decoded.raw.imm[0].value.s;
	} else if (category == ZYDIS_CATEGORY_RET || category == ZYDIS_CATEGORY_UNCOND_BR ||
		   category == ZYDIS_CATEGORY_INTERRUPT || decoded.mnemonic == ZYDIS_MNEMONIC_UD2) {
		instruction.flow = FLOW_STOP;
	} else if (category == ZYDIS_CATEGORY_CALL) {
		instruction.flow = FLOW_CALL;
	} else if (decoded.mnemonic == ZYDIS_MNEMONIC_NOP) {
		instruction.flow = FLOW_PADDING;
	}
	return instruction;
}

static int64_t arm64_distance(uint32_t word, unsigned bits)
{
	int64_t field = word >> 5 & ((1U << bits) - 1);
	return (field >> (bits - 1) ? field - ((int64_t)1 << bits) : field) * 4;
}

static struct flow_instruction decode_arm64(struct cursor code)
{
	uint32_t word = cursor_u32(&code);
	if (word >> 16 == 0) /* udf, or the end */
		return (struct flow_instruction){0};
	if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz, cbnz */
		return (struct flow_instruction){FLOW_BRANCH, 4, arm64_distance(word, 19)};
	if ((word & 0x7e000000) == 0x36000000) /* tbz, tbnz */
		return (struct flow_instruction){FLOW_BRANCH, 4, arm64_distance(word, 14)};
	if (word >> 26 == 5 || (word & 0xfe200000) == 0xd6000000 || word >> 21 == 0x6a1) /* b; br, ret; brk */
		return (struct flow_instruction){FLOW_STOP, 4, 0};
	return (struct flow_instruction){word == 0xd503201f ? FLOW_PADDING : FLOW_ONWARD, 4, 0};
}

uint64_t pe_reachable_end(const struct pe_file *file, uint32_t rva, uint64_t limit)
{
	ZydisDecoder decoder;
	if (file->machine == EM_X86_64)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, STACK_WIDTH(64));
	else if (file->machine == EM_386)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LEGACY_32, STACK_WIDTH(32));
	else if (file->machine != EM_AARCH64)
		return (uint64_t)rva + 1;
	struct cursor code = pe_file_bytes_at(file, rva);
	code = cursor_range(code, 0, MIN(MIN(limit - rva, (uint64_t)code.size), (uint64_t)MAX_FOLLOWED_SIZE));
	AUTO_FREE bool *is_target = xcalloc(code.size + 1, sizeof *is_target);
	enum control_flow previous = FLOW_ONWARD;
	size_t end = 0;
	while (cursor_left(&code)) {
		struct flow_instruction instruction =
			file->machine == EM_AARCH64 ? decode_arm64(code) : decode_x86(&decoder, code);
		if (!instruction.size)
			break;
		if (instruction.flow == FLOW_PADDING) {
			/* Padding after a call suggests that it never returns. */
			previous = previous == FLOW_CALL ? FLOW_STOP : previous;
			cursor_skip(&code, instruction.size);
			continue;
		}
		if (previous == FLOW_STOP && !is_target[code.pos])
			break;
		if (instruction.flow == FLOW_BRANCH && instruction.distance > 0 &&
		    (uint64_t)instruction.distance < cursor_left(&code))
			is_target[code.pos + (size_t)instruction.distance] = true;
		previous = instruction.flow;
		cursor_skip(&code, instruction.size);
		end = code.pos;
	}
	return (uint64_t)rva + end;
}
