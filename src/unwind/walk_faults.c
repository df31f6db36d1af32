/*
 * A walk is sound if the frame pointer is the leaf's own at the sampled instruction. Go's tables tell that through the
 * size of the frame there, and call-frame information through the register that it counts from. The instructions
 * settle what those leave open.
 */
#include "unwind/walk_faults.h"

#include <elf.h>

#include "base/machine.h"
#include "objects/code/instructions.h"
#include "objects/dwarf/cfi.h"

static struct instruction instruction_at(const struct binary_code *file, uint64_t address)
{
	struct instruction instruction;
	bool ok = instruction_decode(file->elf->machine, binary_code_bytes(file, address), address, &instruction);
	return ok ? instruction : (struct instruction){0};
}

/* Up to Go 1.25, copying and clearing jump into the middle of these, from under a mock frame that stands for theirs. */
static bool is_duff_device(const struct go_function *function)
{
	return text_starts_with(function->name, "runtime.duff");
}

static bool is_under_mock_frame(const struct binary_code *file, struct instruction next)
{
	struct go_function callee;
	return next.kind == INSTRUCTION_FOLLOW_FRAME_POINTER ||
	       (next.kind == INSTRUCTION_CALL && go_table_function(file->go, next.operand, &callee) &&
		is_duff_device(&callee));
}

static bool is_between_frames(const struct binary_code *file, uint64_t pc, struct instruction next, uint64_t frame_size)
{
	bool is_arm64 = file->elf->machine == EM_AARCH64;
	if (next.kind == INSTRUCTION_STORE_FRAME_POINTER)
		next = instruction_at(file, pc + next.size);
	if (next.kind == INSTRUCTION_SET_FRAME_POINTER) /* to the top of the frame, or on arm64 to its bottom */
		return is_arm64 || next.operand == frame_size - 8;
	if (next.kind != INSTRUCTION_RELEASE_STACK)
		return false;
	/* The frame pointer has been restored if this is the last step. */
	return is_arm64 ? instruction_at(file, pc + next.size).kind == INSTRUCTION_RETURN : next.operand == frame_size;
}

enum walk_fault walk_fault_in_go(const struct binary_code *file, const struct go_function *function, uint64_t pc)
{
	uint16_t machine = file->elf->machine;
	int32_t frame_size = go_table_frame_size(file->go, function, pc);
	if ((machine != EM_X86_64 && machine != EM_AARCH64) || frame_size < 0 || is_duff_device(function) ||
	    function->is_top_frame)
		return WALK_IS_SOUND;
	struct instruction next = instruction_at(file, pc);
	if (machine == EM_X86_64 && !function->writes_sp && frame_size && is_under_mock_frame(file, next))
		return WALK_ADDS_FRAME;
	return !frame_size || is_between_frames(file, pc, next, (uint64_t)frame_size) ? WALK_SKIPS_CALLER
										      : WALK_IS_SOUND;
}

/* Whether the rule shows no frame pointer in use. */
static bool rule_lacks_frame(const struct binary_code *file, const struct register_roles *roles,
			     const struct cfi_rule *rule, uint64_t pc)
{
	if (rule->is_signal_frame || rule->is_outermost)
		return false;
	/* arm64 code counts from the stack pointer even with a frame. */
	if (roles->lr != REGISTER_COUNT)
		return !cfi_rule_saves(rule, roles->fp) ||
		       (rule->frame_address.number == roles->sp &&
			instruction_at(file, pc).kind == INSTRUCTION_SET_FRAME_POINTER);
	/* An expression is a stub's, or a realigned frame's. */
	return rule->frame_address.op_count ? !cfi_rule_saves(rule, roles->fp)
					    : rule->frame_address.number == roles->sp;
}

/* As go_table_frame_size, by a rule. 0 also if that does not count from the stack pointer. */
static uint64_t rule_frame_size(const struct binary_code *file, const struct cfi_rule *rule)
{
	uint16_t machine = file->elf->machine;
	int64_t return_address_size = machine == EM_X86_64 ? 8 : 0;
	if (rule->frame_address.op_count || rule->frame_address.number != register_roles_of(machine)->sp ||
	    rule->frame_address.offset < return_address_size)
		return 0;
	return (uint64_t)(rule->frame_address.offset - return_address_size);
}

/* The address of the instruction that sets the frame pointer in a function's prologue, or 0. */
static uint64_t find_frame_setup(const struct binary_code *file, uint64_t entry, struct instruction *setup)
{
	enum { LONGEST_PROLOGUE = 3, LONGEST_GO_PROLOGUE = 12 }; /* Go's starts with a check of the stack's size */
	uint64_t pc = entry;
	for (int left = file->has_go_code ? LONGEST_GO_PROLOGUE : LONGEST_PROLOGUE; left; left--) {
		*setup = instruction_at(file, pc);
		if (setup->kind == INSTRUCTION_SET_FRAME_POINTER)
			return pc;
		pc += setup->size;
	}
	return 0;
}

/*
 * Go's call-frame information never mentions the frame pointer, and that of some x86 assembly never counts from it.
 * Taking such a function for frameless would put a caller, often the function itself, into a stack that misses none.
 * It has a frame if its prologue points the register at the saved one while the rules take no notice.
 */
static bool has_undescribed_frame(const struct binary_code *file, uint64_t entry, uint64_t pc, uint64_t frame_size,
				  struct arena *storage)
{
	uint16_t machine = file->elf->machine;
	if (!frame_size || !(machine == EM_X86_64 || (machine == EM_AARCH64 && file->has_go_code)))
		return false;
	struct instruction setup;
	uint64_t setup_pc = find_frame_setup(file, entry, &setup);
	struct cfi_rule after;
	return setup_pc && setup_pc < pc && cfi_find(file->cfi, setup_pc + setup.size, &after, storage) &&
	       rule_lacks_frame(file, register_roles_of(machine), &after, setup_pc + setup.size) &&
	       is_between_frames(file, setup_pc, setup, rule_frame_size(file, &after)) &&
	       !is_between_frames(file, pc, instruction_at(file, pc), frame_size);
}

/* As is_under_mock_frame, without knowing the callee's name. */
static bool may_be_under_mock_frame(const struct binary_code *file, uint64_t pc)
{
	struct instruction next = instruction_at(file, pc);
	if (next.kind == INSTRUCTION_CALL)
		next = instruction_at(file, pc + next.size);
	return next.kind == INSTRUCTION_FOLLOW_FRAME_POINTER;
}

static enum walk_fault cfi_walk_fault(const struct binary_code *file, uint64_t entry, uint64_t pc,
				      struct arena *storage)
{
	const struct register_roles *roles = register_roles_of(file->elf->machine);
	struct cfi_rule rule;
	if (!roles || !file->cfi || !cfi_find(file->cfi, pc, &rule, storage))
		return binary_code_lacks_go_tables(file) ? WALK_IS_UNKNOWN : WALK_IS_SOUND;
	if (!rule_lacks_frame(file, roles, &rule, pc))
		return WALK_IS_SOUND;
	if (!has_undescribed_frame(file, entry, pc, rule_frame_size(file, &rule), storage))
		return WALK_SKIPS_CALLER;
	return file->has_go_code && may_be_under_mock_frame(file, pc) ? WALK_IS_UNKNOWN : WALK_IS_SOUND;
}

enum walk_fault walk_fault_by_cfi(const struct binary_code *file, uint64_t entry, uint64_t pc)
{
	struct arena storage = {0};
	enum walk_fault fault = cfi_walk_fault(file, entry, pc, &storage);
	arena_deinit(&storage);
	return fault;
}

enum walk_fault walk_fault_in_x86(struct x86_functions *functions, uint64_t pc)
{
	struct x86_function function;
	enum ebp_state state =
		x86_functions_find(functions, pc, &function) ? function.states[pc - function.entry] : EBP_UNSURE;
	if (state == EBP_CALLERS || state == EBP_CALLERS_SAVED)
		return WALK_SKIPS_CALLER;
	return state == EBP_SCRATCH ? WALK_IS_UNKNOWN : WALK_IS_SOUND;
}

bool caller_is_in_link_register(const struct binary_code *file, uint64_t pc)
{
	struct go_function function;
	if (file->go && go_table_function(file->go, pc, &function)) /* an epilogue may have yet to reload it */
		return walk_fault_in_go(file, &function, pc) == WALK_SKIPS_CALLER &&
		       (!go_table_frame_size(file->go, &function, pc) ||
			instruction_at(file, pc).kind != INSTRUCTION_RELEASE_STACK);
	/* Code without frame pointers saves it too, and may have made calls since. */
	const struct register_roles *roles = register_roles_of(file->elf->machine);
	struct arena storage = {0};
	struct cfi_rule rule;
	bool is_live = roles && file->cfi && cfi_find(file->cfi, pc, &rule, &storage) &&
		       rule_lacks_frame(file, roles, &rule, pc) &&
		       (!cfi_rule_saves(&rule, rule.return_register) ||
			instruction_at(file, pc).kind == INSTRUCTION_SET_FRAME_POINTER);
	arena_deinit(&storage);
	return is_live;
}
