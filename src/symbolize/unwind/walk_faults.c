#include "symbolize/unwind/walk_faults.h"

#include <elf.h>

#include "profile/finisher.h"
#include "symbolize/unwind/cfi.h"
#include "symbolize/unwind/instructions.h"

static struct instruction instruction_at(const struct code_file *file, uint64_t address)
{
	struct instruction instruction;
	bool ok =
		instruction_decode(file->files.binary->machine, code_file_bytes(file, address), address, &instruction);
	return ok ? instruction : (struct instruction){0};
}

/* Up to Go 1.25, copying and clearing jump into the middle of these, from under a mock frame that stands for theirs. */
static bool is_duff_device(const struct go_function *function)
{
	return text_starts_with(function->name, "runtime.duff");
}

static bool is_under_mock_frame(const struct code_file *file, struct instruction next)
{
	struct go_function callee;
	return next.kind == INSTRUCTION_FOLLOW_FRAME_POINTER ||
	       (next.kind == INSTRUCTION_CALL && go_table_function(file->go, next.operand, &callee) &&
		is_duff_device(&callee));
}

static bool is_between_frames(const struct code_file *file, uint64_t pc, struct instruction next, uint64_t frame_size)
{
	bool is_arm64 = file->files.binary->machine == EM_AARCH64;
	if (next.kind == INSTRUCTION_STORE_FRAME_POINTER)
		next = instruction_at(file, pc + next.size);
	if (next.kind == INSTRUCTION_SET_FRAME_POINTER) /* to the top of the frame, or on arm64 to its bottom */
		return is_arm64 || next.operand == frame_size - 8;
	if (next.kind != INSTRUCTION_RELEASE_STACK)
		return false;
	/* The frame pointer has been restored if this is the last step. */
	return is_arm64 ? instruction_at(file, pc + next.size).kind == INSTRUCTION_RETURN : next.operand == frame_size;
}

static enum walk_fault go_walk_fault(const struct code_file *file, const struct go_function *function, uint64_t pc)
{
	uint16_t machine = file->files.binary->machine;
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

static enum walk_fault cfi_walk_fault(const struct code_file *file, uint64_t pc)
{
	const struct register_roles *roles = register_roles_of(file->files.binary->machine);
	struct arena storage = {0};
	struct cfi_rule rule;
	bool skips = false;
	if (roles && file->cfi && cfi_find(file->cfi, pc, &rule, &storage)) {
		bool sets_it_next = instruction_at(file, pc).kind == INSTRUCTION_SET_FRAME_POINTER;
		/* arm64 code counts from the stack pointer even with a frame. An expression is a stub's, or a realigned
		 * frame's. */
		if (roles->lr != REGISTER_COUNT)
			skips = !cfi_rule_saves(&rule, roles->fp) ||
				(sets_it_next && rule.frame_address.number == roles->sp);
		else
			skips = rule.frame_address.op_count ? !cfi_rule_saves(&rule, roles->fp)
							    : rule.frame_address.number == roles->sp;
		skips &= !rule.is_signal_frame && !rule.is_outermost;
	}
	arena_deinit(&storage);
	return skips ? WALK_SKIPS_CALLER : WALK_IS_SOUND;
}

enum walk_fault walk_fault_at(const struct code_file *file, uint64_t pc)
{
	struct go_function function;
	return file->go && go_table_function(file->go, pc, &function) ? go_walk_fault(file, &function, pc)
								      : cfi_walk_fault(file, pc);
}

bool caller_is_in_link_register(const struct code_file *file, uint64_t pc)
{
	struct go_function function;
	if (walk_fault_at(file, pc) != WALK_SKIPS_CALLER)
		return false;
	if (file->go && go_table_function(file->go, pc, &function)) /* an epilogue may have yet to reload it */
		return !go_table_frame_size(file->go, &function, pc) ||
		       instruction_at(file, pc).kind != INSTRUCTION_RELEASE_STACK;
	/* Code without frame pointers saves it too, and may have made calls since. */
	struct arena storage = {0};
	struct cfi_rule rule;
	bool is_live = cfi_find(file->cfi, pc, &rule, &storage) &&
		       (!cfi_rule_saves(&rule, rule.return_register) ||
			instruction_at(file, pc).kind == INSTRUCTION_SET_FRAME_POINTER);
	arena_deinit(&storage);
	return is_live;
}
