#include "objects/pe/x86_step.h"

#include "objects/code/x86_decoder.h"

struct full_instruction {
	ZydisDecodedInstruction head;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode_fully(struct cursor code, struct full_instruction *x)
{
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LEGACY_32, STACK_WIDTH(32));
#ifdef ZYDIS_MAX_OPERAND_COUNT_VISIBLE
	return ZYAN_SUCCESS(
		ZydisDecoderDecodeFull(&decoder, code.data + code.pos, cursor_left(&code), &x->head, x->operands));
#else
	if (!ZYAN_SUCCESS(DECODE(&decoder, code.data + code.pos, cursor_left(&code), &x->head)))
		return false;
	memcpy(x->operands, x->head.operands, sizeof x->operands);
	return true;
#endif
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister name)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == name;
}

static bool is_based_on(const ZydisDecodedOperand *operand, ZydisRegister name)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == name;
}

static enum ebp_effect effect_of(const struct full_instruction *x)
{
	ZydisMnemonic mnemonic = x->head.mnemonic;
	bool names_ebp = x->head.operand_count && is_register(&x->operands[0], ZYDIS_REGISTER_EBP);
	if (mnemonic == ZYDIS_MNEMONIC_PUSH && names_ebp)
		return EBP_PUSHED;
	if (mnemonic == ZYDIS_MNEMONIC_LEAVE || (mnemonic == ZYDIS_MNEMONIC_POP && names_ebp))
		return EBP_POPPED;
	if (mnemonic == ZYDIS_MNEMONIC_ENTER ||
	    (mnemonic == ZYDIS_MNEMONIC_MOV && names_ebp && is_register(&x->operands[1], ZYDIS_REGISTER_ESP)))
		return EBP_SET_TO_ESP;
	if (mnemonic == ZYDIS_MNEMONIC_LEA && names_ebp && is_based_on(&x->operands[1], ZYDIS_REGISTER_ESP))
		return EBP_SET_NEAR_ESP;
	for (const ZydisDecodedOperand *operand = x->operands; operand < x->operands + x->head.operand_count; operand++)
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
		    (is_register(operand, ZYDIS_REGISTER_EBP) || is_register(operand, ZYDIS_REGISTER_BP)))
			return EBP_OVERWRITTEN;
	return EBP_UNTOUCHED;
}

static void read_indirect_transfer(const struct pe_file *file, const struct full_instruction *x, struct x86_step *step)
{
	const ZydisDecodedOperand *pointer = &x->operands[0];
	bool is_call = x->head.mnemonic == ZYDIS_MNEMONIC_CALL;
	step->control = is_call ? X86_INDIRECT_CALL : X86_INDIRECT_JUMP;
	if (!is_based_on(pointer, ZYDIS_REGISTER_NONE))
		return;
	uint32_t place = (uint32_t)x->head.raw.disp.value - (uint32_t)file->preferred_base;
	if (pointer->mem.index == ZYDIS_REGISTER_NONE) {
		step->target = place;
	} else if (!is_call && pointer->mem.scale == sizeof(uint32_t)) {
		step->control = X86_TABLE_JUMP;
		step->target = place;
	}
}

static void read_control(const struct pe_file *file, const struct full_instruction *x, uint32_t rva,
			 struct x86_step *step)
{
	ZydisMnemonic mnemonic = x->head.mnemonic;
	if (x->head.raw.imm[0].is_relative) {
		step->target = rva + step->size + (uint32_t)x->head.raw.imm[0].value.s;
		step->control = mnemonic == ZYDIS_MNEMONIC_JMP ? X86_JUMP : X86_BRANCH;
		/* A call to the next instruction only pushes its address. */
		if (mnemonic == ZYDIS_MNEMONIC_CALL)
			step->control = x->head.raw.imm[0].value.s ? X86_CALL : X86_ONWARD;
	} else if (mnemonic == ZYDIS_MNEMONIC_CALL || mnemonic == ZYDIS_MNEMONIC_JMP) {
		read_indirect_transfer(file, x, step);
	} else if (mnemonic == ZYDIS_MNEMONIC_RET) {
		step->control = X86_RETURN;
	} else if (x->head.meta.category == ZYDIS_CATEGORY_INTERRUPT || x->head.meta.category == ZYDIS_CATEGORY_RET ||
		   mnemonic == ZYDIS_MNEMONIC_UD2 || mnemonic == ZYDIS_MNEMONIC_HLT) {
		step->control = X86_TRAP;
	}
}

bool x86_step_at(const struct pe_file *file, uint32_t rva, struct x86_step *step)
{
	const struct pe_section *section = pe_file_section_at(file, rva);
	struct full_instruction x;
	if (!section || !(section->flags & PE_SECTION_EXECUTE) || !decode_fully(pe_file_bytes_at(file, rva), &x))
		return false;
	*step = (struct x86_step){.size = x.head.length, .effect = effect_of(&x)};
	read_control(file, &x, rva, step);
	for (size_t i = 0; i < x.head.operand_count && x.head.mnemonic != ZYDIS_MNEMONIC_NOP; i++)
		step->addresses_by_ebp |= is_based_on(&x.operands[i], ZYDIS_REGISTER_EBP);
	return true;
}
