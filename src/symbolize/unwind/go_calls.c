#include "symbolize/unwind/go_calls.h"

#include "symbolize/unwind/instructions.h"

enum { MAX_DESTINATIONS = 16 };

static bool grows_stack(struct go_calls *c, const struct instruction *call)
{
	uint32_t known =
		call->kind == INSTRUCTION_CALL ? pair_map_get(&c->grows_stack_by_entry, 0, call->operand) : false;
	if (known != NO_ID)
		return known;
	struct go_function callee;
	bool grows = go_table_function(c->file->go, call->operand, &callee) &&
		     text_starts_with(callee.name, "runtime.morestack");
	pair_map_put(&c->grows_stack_by_entry, 0, call->operand, grows);
	return grows;
}

static struct function_body decode_body(struct go_calls *c, const struct go_function *function)
{
	VEC(struct call_site) calls = {0};
	u64_vec tails = {0};
	struct cursor code = code_file_bytes(c->file, function->entry);
	struct instruction next;
	bool has_frame = false;
	uint16_t machine = c->file->files.binary->machine;
	for (uint64_t pc = function->entry; pc < function->end && instruction_decode(machine, code, pc, &next);
	     pc += next.size) {
		cursor_skip(&code, next.size);
		has_frame |= next.kind == INSTRUCTION_SET_FRAME_POINTER;
		if (next.kind == INSTRUCTION_CALL || next.kind == INSTRUCTION_INDIRECT_CALL)
			vec_push(&calls,
				 (struct call_site){pc + next.size,
						    next.kind == INSTRUCTION_CALL ? next.operand : UNKNOWN_TARGET,
						    has_frame && !grows_stack(c, &next)});
		else if (next.kind == INSTRUCTION_JUMP &&
			 (next.operand < function->entry || next.operand >= function->end))
			vec_push(&tails, next.operand);
	}
	struct function_body body = {
		.calls = arena_copy(&c->storage, calls.items, calls.count * sizeof *calls.items),
		.call_count = calls.count,
		.tail_targets = arena_copy(&c->storage, tails.items, tails.count * sizeof *tails.items),
		.tail_count = tails.count,
	};
	vec_free(&calls);
	vec_free(&tails);
	return body;
}

struct function_body go_calls_body(struct go_calls *c, uint64_t entry)
{
	uint32_t index = pair_map_get(&c->body_by_entry, 0, entry);
	if (index != NO_ID)
		return c->bodies.items[index];
	struct go_function function;
	bool is_entry = go_table_function(c->file->go, entry, &function) && function.entry == entry;
	pair_map_put(&c->body_by_entry, 0, entry, c->bodies.count);
	vec_push(&c->bodies, is_entry ? decode_body(c, &function) : (struct function_body){0});
	return *vec_last(&c->bodies);
}

/* Only wrappers and assembly jump on, and decoding every callee would be most of the work. */
static bool may_jump_on(const struct go_calls *c, uint64_t entry)
{
	struct go_function function;
	struct source_frame frame;
	return go_table_function(c->file->go, entry, &function) &&
	       (function.is_wrapper || go_table_frames(c->file->go, entry, &frame, 1) != 1 || !frame.file ||
		!text_ends_with(frame.file, ".go"));
}

void go_calls_destinations(struct go_calls *c, uint64_t target, u64_vec *entries)
{
	entries->count = 0;
	vec_push(entries, target);
	for (size_t next = 0; next < entries->count; next++) {
		uint64_t entry = entries->items[next];
		uint32_t jumps_on = pair_map_get(&c->jumps_on_by_entry, 0, entry);
		if (jumps_on == NO_ID)
			pair_map_put(&c->jumps_on_by_entry, 0, entry, jumps_on = may_jump_on(c, entry));
		struct function_body body = jumps_on ? go_calls_body(c, entry) : (struct function_body){0};
		for (size_t i = 0; i < body.tail_count && entries->count < MAX_DESTINATIONS; i++)
			if (!u64_vec_has(entries, body.tail_targets[i]))
				vec_push(entries, body.tail_targets[i]);
	}
}

void go_calls_deinit(struct go_calls *c)
{
	pair_map_deinit(&c->body_by_entry);
	pair_map_deinit(&c->jumps_on_by_entry);
	pair_map_deinit(&c->grows_stack_by_entry);
	vec_free(&c->bodies);
	arena_deinit(&c->storage);
}
