#include "unwind/calls.h"

enum { LONGEST_RESOLVER = 512 };

typedef VEC(struct call_site) call_site_vec;

static bool grows_stack(struct calls *c, const struct instruction *call)
{
	uint32_t known =
		call->kind == INSTRUCTION_CALL ? pair_map_get(&c->grows_stack_by_entry, 0, call->operand) : false;
	if (known != NO_ID)
		return known;
	struct go_function callee;
	bool grows = c->functions.file->go && go_table_function(c->functions.file->go, call->operand, &callee) &&
		     text_starts_with(callee.name, "runtime.morestack");
	pair_map_put(&c->grows_stack_by_entry, 0, call->operand, grows);
	return grows;
}

static void record_tail_target(const struct calls *c, const struct function_range *from,
			       const struct instruction *instruction, u64_vec *tails)
{
	struct function_range to;
	if ((instruction->operand < from->entry || instruction->operand >= from->end) &&
	    tails->count < MAX_DESTINATIONS && functions_find(&c->functions, instruction->operand, &to) &&
	    (instruction->kind == INSTRUCTION_JUMP || to.entry == instruction->operand) &&
	    !u64_vec_has(tails, to.entry))
		vec_push(tails, to.entry);
}

/* Frees the two lists. */
static struct function_body store_body(struct calls *c, call_site_vec *calls, u64_vec *tails, bool has_frame)
{
	struct function_body body = {
		.calls = arena_copy(&c->storage, calls->items, calls->count * sizeof *calls->items),
		.call_count = calls->count,
		.tail_targets = arena_copy(&c->storage, tails->items, tails->count * sizeof *tails->items),
		.tail_count = tails->count,
		.sets_frame_pointer = has_frame,
	};
	vec_free(calls);
	vec_free(tails);
	return body;
}

static struct function_body decode_body(struct calls *c, const struct function_range *function)
{
	call_site_vec calls = {0};
	u64_vec tails = {0};
	struct cursor code = binary_code_bytes(c->functions.file, function->entry);
	struct instruction next;
	bool has_frame = false,
	     may_be_resolver = !function->is_go && function->end - function->entry <= LONGEST_RESOLVER;
	uint16_t machine = c->functions.file->elf->machine;
	for (uint64_t pc = function->entry;
	     pc < function->end && instruction_recall(&c->memo, machine, &code, pc, &next); pc += next.size) {
		cursor_skip(&code, next.size);
		has_frame |= next.kind == INSTRUCTION_SET_FRAME_POINTER;
		if (next.kind == INSTRUCTION_CALL || next.kind == INSTRUCTION_INDIRECT_CALL)
			vec_push(&calls,
				 (struct call_site){pc + next.size,
						    next.kind == INSTRUCTION_CALL ? next.operand : UNKNOWN_TARGET,
						    has_frame && !grows_stack(c, &next)});
		else if (next.kind == INSTRUCTION_JUMP ||
			 (next.kind == INSTRUCTION_LOAD_ADDRESS && may_be_resolver && !calls.count))
			record_tail_target(c, function, &next, &tails);
	}
	return store_body(c, &calls, &tails, has_frame);
}

/* Only the instructions that are reached, since MSVC puts tables among them. An import goes by its pointer's place. */
static struct function_body decode_x86_body(struct calls *c, const struct function_range *range)
{
	call_site_vec calls = {0};
	u64_vec tails = {0};
	bool has_frame = false;
	struct x86_function function;
	x86_functions_find(c->functions.x86, range->entry, &function);
	for (uint32_t offset = 0; offset < function.size; offset++) {
		struct x86_step step;
		enum ebp_state state = function.states[offset];
		if (state < EBP_CALLERS || !x86_step_at(c->functions.file->x86.image, function.entry + offset, &step))
			continue;
		has_frame |= state == EBP_OWN_FRAME;
		if (step.control == X86_CALL || step.control == X86_INDIRECT_CALL) {
			bool is_known =
				step.control == X86_CALL || x86_functions_import_at(c->functions.x86, step.target);
			vec_push(&calls,
				 (struct call_site){range->entry + offset + step.size,
						    is_known ? step.target : UNKNOWN_TARGET, state == EBP_OWN_FRAME});
		} else if (step.control == X86_JUMP || step.control == X86_BRANCH) {
			record_tail_target(c, range, &(struct instruction){INSTRUCTION_JUMP, step.size, step.target},
					   &tails);
		}
	}
	return store_body(c, &calls, &tails, has_frame);
}

struct function_body calls_body(struct calls *c, uint64_t entry)
{
	uint32_t index = pair_map_get(&c->body_by_entry, 0, entry);
	if (index != NO_ID)
		return c->bodies.items[index];
	struct function_range function;
	bool is_entry = functions_find(&c->functions, entry, &function) && function.entry == entry && !function.is_stub;
	pair_map_put(&c->body_by_entry, 0, entry, c->bodies.count);
	struct function_body body = {0};
	if (is_entry)
		body = c->functions.x86 ? decode_x86_body(c, &function) : decode_body(c, &function);
	vec_push(&c->bodies, body);
	return *vec_last(&c->bodies);
}

const struct call_site *calls_site(struct calls *c, uint64_t entry, uint64_t return_address)
{
	struct function_body body = calls_body(c, entry);
	size_t before = count_up_to(body.calls, body.call_count, sizeof *body.calls, return_address);
	return before && body.calls[before - 1].return_address == return_address ? &body.calls[before - 1] : NULL;
}

/* In Go only wrappers and assembly make tail calls, and decoding every callee would be most of the work. */
static bool may_tail_call(const struct calls *c, uint64_t entry)
{
	const struct go_table *go = c->functions.file->go;
	struct go_function function;
	struct source_frame frame;
	return !go || !go_table_function(go, entry, &function) || function.is_wrapper ||
	       go_table_frames(go, entry, &frame, 1) != 1 || !frame.file || !text_ends_with(frame.file, ".go");
}

void calls_destinations(struct calls *c, uint64_t target, u64_vec *entries)
{
	entries->count = 0;
	vec_push(entries, target);
	for (size_t next = 0; next < entries->count; next++) {
		uint64_t entry = entries->items[next];
		uint32_t tail_calls = pair_map_get(&c->tail_calls_by_entry, 0, entry);
		if (tail_calls == NO_ID)
			pair_map_put(&c->tail_calls_by_entry, 0, entry, tail_calls = may_tail_call(c, entry));
		struct function_body body = tail_calls ? calls_body(c, entry) : (struct function_body){0};
		for (size_t i = 0; i < body.tail_count && entries->count < MAX_DESTINATIONS; i++)
			if (!u64_vec_has(entries, body.tail_targets[i]))
				vec_push(entries, body.tail_targets[i]);
	}
}

void calls_deinit(struct calls *c)
{
	pair_map_deinit(&c->body_by_entry);
	pair_map_deinit(&c->tail_calls_by_entry);
	pair_map_deinit(&c->grows_stack_by_entry);
	instruction_memo_deinit(&c->memo);
	functions_deinit(&c->functions);
	vec_free(&c->bodies);
	arena_deinit(&c->storage);
}
