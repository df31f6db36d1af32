#include "unwind/steps.h"

#include <dwarf.h>

enum { MAX_EXPRESSION_DEPTH = 16 };

static void set_register(struct user_state *state, unsigned number, uint64_t value)
{
	state->registers[number] = value;
	state->known |= (uint64_t)1 << number;
}

static uint64_t as_word(const struct dump_walk *walk, uint64_t value)
{
	return walk->roles->word_size == 8 ? value : (uint32_t)value;
}

static enum step_result read_word(const struct dump_walk *walk, uint64_t address, uint64_t *value)
{
	enum { FARTHEST_FRAME = 8 << 20 };
	uint64_t position = as_word(walk, address) - walk->dump_start;
	struct cursor slot = cursor_at(walk->state.stack, position);
	*value = cursor_word(&slot, walk->roles->word_size);
	if (!slot.failed)
		return STEP_TAKEN;
	/* An address far above the dump is no part of the stack, so a longer dump would not have helped. */
	return position < FARTHEST_FRAME ? STEP_DUMP_ENDED : STEP_FAILED;
}

static bool apply_binary(uint8_t opcode, uint64_t *left, uint64_t right)
{
	switch (opcode) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_or:
		*left |= right;
		return true;
	case DW_OP_shl:
		*left = right < 64 ? *left << right : 0;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	default:
		return false;
	}
}

static bool register_plus(const struct dump_walk *walk, uint64_t number, uint64_t offset, uint64_t *value)
{
	if (number >= REGISTER_COUNT || !user_state_has(&walk->state, (unsigned)number))
		return false;
	*value = walk->state.registers[number] + offset;
	return true;
}

/* False if the operation is not one that only pushes, or needs a register that is not known. */
static bool pushed_value(const struct dump_walk *walk, const struct cfi_op *op, uint64_t frame_address, uint64_t *value)
{
	if (op->opcode >= DW_OP_breg0 && op->opcode <= DW_OP_breg31)
		return register_plus(walk, (uint64_t)op->opcode - DW_OP_breg0, op->operand, value);
	if (op->opcode == DW_OP_bregx)
		return register_plus(walk, op->operand, op->second_operand, value);
	if (op->opcode == DW_OP_regx)
		return register_plus(walk, op->operand, 0, value);
	if (op->opcode >= DW_OP_lit0 && op->opcode <= DW_OP_lit31)
		*value = (uint64_t)op->opcode - DW_OP_lit0;
	else if (op->opcode >= DW_OP_const1u && op->opcode <= DW_OP_consts)
		*value = op->operand;
	else if (op->opcode == DW_OP_call_frame_cfa)
		*value = frame_address;
	else
		return false;
	return true;
}

/* Knows the operations of PLT stubs, signal frames and realigned stacks. */
static enum step_result evaluate(const struct dump_walk *walk, const struct cfi_place *place, uint64_t frame_address,
				 uint64_t *result)
{
	uint64_t stack[MAX_EXPRESSION_DEPTH];
	size_t depth = 0;
	for (const struct cfi_op *op = place->ops; op < place->ops + place->op_count; op++) {
		enum step_result outcome = STEP_TAKEN;
		if (depth < MAX_EXPRESSION_DEPTH && pushed_value(walk, op, frame_address, &stack[depth]))
			depth++;
		else if (depth && op->opcode == DW_OP_deref)
			outcome = read_word(walk, stack[depth - 1], &stack[depth - 1]);
		else if (depth && op->opcode == DW_OP_plus_uconst)
			stack[depth - 1] += op->operand;
		else if (depth > 1 &&
			 (op->opcode == DW_OP_drop || apply_binary(op->opcode, &stack[depth - 2], stack[depth - 1])))
			depth--;
		else if (op->opcode != DW_OP_stack_value && op->opcode != DW_OP_nop)
			outcome = STEP_FAILED;
		if (outcome != STEP_TAKEN)
			return outcome;
	}
	*result = depth ? as_word(walk, stack[depth - 1]) : 0;
	return depth ? STEP_TAKEN : STEP_FAILED;
}

static enum step_result saved_value(const struct dump_walk *walk, const struct cfi_place *place, uint64_t frame_address,
				    uint64_t *value)
{
	*value = frame_address + (uint64_t)place->offset;
	enum step_result outcome = place->op_count ? evaluate(walk, place, frame_address, value) : STEP_TAKEN;
	uint8_t last = place->op_count ? place->ops[place->op_count - 1].opcode : 0;
	if (outcome != STEP_TAKEN || last == DW_OP_stack_value || last == DW_OP_regx)
		return outcome;
	/* Below the stack pointer: an epilogue has restored it already, or a leaf keeps it there, outside the dump. */
	if (*value < walk->dump_start && user_state_has(&walk->state, place->number) &&
	    place->number != walk->roles->pc) {
		*value = walk->state.registers[place->number];
		return STEP_TAKEN;
	}
	return read_word(walk, *value, value);
}

static void return_to(struct dump_walk *walk, uint64_t address, bool is_interrupted)
{
	/* arm64 may sign a return address in its upper bits. */
	bool may_be_signed = walk->roles->lr != REGISTER_COUNT;
	set_register(&walk->state, walk->roles->pc, may_be_signed ? address_without_signature(address) : address);
	walk->is_interrupted = is_interrupted;
}

enum step_result step_by_cfi(struct dump_walk *walk, const struct cfi_rule *rule)
{
	struct user_state *state = &walk->state;
	const struct cfi_place *base = &rule->frame_address;
	uint64_t frame_address = 0, values[REGISTER_COUNT];
	enum step_result outcome = base->op_count ? evaluate(walk, base, 0, &frame_address) : STEP_FAILED;
	if (rule->is_outermost)
		return STEP_OUTERMOST;
	if (!base->op_count && user_state_has(state, base->number))
		frame_address = as_word(walk, state->registers[base->number] + (uint64_t)base->offset);
	else if (outcome != STEP_TAKEN)
		return outcome;
	uint64_t lost = 0;
	bool has_return = walk->is_interrupted && rule->return_register == walk->roles->lr &&
			  user_state_has(state, walk->roles->lr);
	for (size_t i = 0; i < rule->saved_count; i++) {
		outcome = saved_value(walk, &rule->saved[i], frame_address, &values[i]);
		bool is_return = rule->saved[i].number == rule->return_register;
		if (outcome != STEP_TAKEN && is_return)
			return outcome;
		lost |= (uint64_t)(outcome != STEP_TAKEN) << rule->saved[i].number;
		has_return |= is_return;
	}
	/* Stacks grow down, but a signal handler may have one of its own. */
	bool climbs = !user_state_has(state, walk->roles->sp) ||
		      frame_address >= state->registers[walk->roles->sp] + !walk->is_interrupted;
	if (!has_return || !(climbs || rule->is_signal_frame))
		return STEP_FAILED;
	set_register(state, walk->roles->sp, frame_address);
	for (size_t i = 0; i < rule->saved_count; i++)
		set_register(state, rule->saved[i].number, values[i]);
	state->known &= ~lost;
	return_to(walk, state->registers[rule->return_register], rule->is_signal_frame);
	return STEP_TAKEN;
}

enum step_result step_by_frame_size(struct dump_walk *walk, uint32_t size, bool saves_frame_pointer)
{
	const struct register_roles *roles = walk->roles;
	struct user_state *state = &walk->state;
	/* A call pushes its return address above the frame; or else the callee saves it at the frame's bottom. */
	bool calls_push = roles->lr == REGISTER_COUNT, is_in_register = !calls_push && !size;
	if (!user_state_has(state, roles->sp) ||
	    (is_in_register && !(walk->is_interrupted && user_state_has(state, roles->lr))))
		return STEP_FAILED;
	uint64_t sp = state->registers[roles->sp], address = is_in_register ? state->registers[roles->lr] : 0,
		 frame_pointer;
	enum step_result outcome =
		is_in_register ? STEP_TAKEN : read_word(walk, sp + (calls_push ? size : 0), &address);
	if (outcome != STEP_TAKEN)
		return outcome;
	if (saves_frame_pointer && size &&
	    read_word(walk, sp + (calls_push ? size : 0) - roles->word_size, &frame_pointer) == STEP_TAKEN)
		set_register(state, roles->fp, frame_pointer);
	set_register(state, roles->sp, sp + size + (calls_push ? roles->word_size : 0));
	return_to(walk, address, false);
	return STEP_TAKEN;
}

enum step_result step_by_frame_pointer(struct dump_walk *walk)
{
	const struct register_roles *roles = walk->roles;
	struct user_state *state = &walk->state;
	uint64_t frame = state->registers[roles->fp], outer, address;
	if (!user_state_has(state, roles->fp) || frame % roles->word_size || frame < state->registers[roles->sp])
		return STEP_FAILED;
	enum step_result outcome = read_word(walk, frame + roles->word_size, &address);
	if (outcome != STEP_TAKEN || (outcome = read_word(walk, frame, &outer)) != STEP_TAKEN)
		return outcome;
	state->known = 0;
	set_register(state, roles->fp, outer);
	/* On arm64 the pair can lie anywhere in its frame, so this is only a lower bound. */
	state->registers[roles->sp] = frame + 2 * (uint64_t)roles->word_size;
	state->known |= (uint64_t)(roles->lr == REGISTER_COUNT) << roles->sp;
	return_to(walk, address, false);
	return STEP_TAKEN;
}

static bool word_is(const struct dump_walk *walk, uint64_t address, uint64_t expected)
{
	uint64_t value;
	return read_word(walk, address, &value) == STEP_TAKEN && value == expected;
}

enum step_result step_in_i386_vdso(struct dump_walk *walk)
{
	enum {
		CX = 1,
		DX = 2,
		INFO = 12,
		RT_CONTEXT = INFO + 128 + 20,
		PLAIN_CONTEXT = 4,
		SAVED_CS = 60,
		USER_CS = 0x23
	};
	/* Where a signal's context keeps each register, by DWARF number. */
	static const uint8_t saved_at[] = {44, 40, 36, 32, 28, 24, 20, 16, 56};
	struct user_state *state = &walk->state;
	uint64_t sp = state->registers[walk->roles->sp], value;
	if (walk->is_interrupted) { /* the system call entry pushes cx, dx and bp */
		if (!word_is(walk, sp + 4, state->registers[DX]) || !word_is(walk, sp + 8, state->registers[CX]) ||
		    read_word(walk, sp, &value) != STEP_TAKEN)
			return STEP_FAILED;
		set_register(state, walk->roles->fp, value);
		return step_by_frame_size(walk, 12, false);
	}
	uint64_t context = sp + (word_is(walk, sp + 4, sp + INFO) ? RT_CONTEXT : PLAIN_CONTEXT);
	if (read_word(walk, context + SAVED_CS, &value) != STEP_TAKEN || (uint16_t)value != USER_CS)
		return STEP_FAILED;
	for (unsigned number = 0; number < sizeof saved_at; number++)
		if (read_word(walk, context + saved_at[number], &value) == STEP_TAKEN)
			set_register(state, number, value);
	walk->is_interrupted = true;
	return STEP_TAKEN;
}
