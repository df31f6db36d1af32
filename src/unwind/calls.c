#include "unwind/calls.h"

enum { LONGEST_RESOLVER = 512 };

typedef VEC(struct call_site) call_site_vec;

void decoded_bodies_init(struct decoded_bodies *decoded)
{
	*decoded = (struct decoded_bodies){.memo = instruction_memo_create()};
	mutex_init(&decoded->lock);
}

static void body_table_deinit(struct body_table *table)
{
	pair_map_deinit(&table->by_entry);
	vec_free(&table->list);
}

void decoded_bodies_clear(struct decoded_bodies *decoded)
{
	body_table_deinit(&decoded->table);
	arena_deinit(&decoded->storage);
}

void decoded_bodies_deinit(struct decoded_bodies *decoded)
{
	decoded_bodies_clear(decoded);
	instruction_memo_destroy(decoded->memo);
	mutex_deinit(&decoded->lock);
}

enum { GROWS_STACK = 1, MAKES_NO_TAIL_CALLS = 2 };

/* In Go only wrappers and assembly make tail calls, and decoding every callee would be most of the work. */
static uint32_t go_traits_of(const struct go_table *go, uint64_t entry)
{
	struct go_function function;
	if (!go_table_function(go, entry, &function))
		return 0;
	const char *file = function.is_wrapper ? NULL : go_table_own_file(go, &function, entry);
	return (text_starts_with(function.name, "runtime.morestack") ? GROWS_STACK : 0U) |
	       (file && text_ends_with(file, ".go") ? MAKES_NO_TAIL_CALLS : 0U);
}

static uint32_t traits_of(struct calls *c, uint64_t entry)
{
	const struct go_table *go = c->functions->file->go;
	uint32_t traits = go ? pair_map_get(&c->traits_by_entry, 0, entry) : 0;
	if (traits == NO_ID)
		pair_map_put(&c->traits_by_entry, 0, entry, traits = go_traits_of(go, entry));
	return traits;
}

static struct call_site call_site_of(struct calls *c, const struct instruction *call, uint64_t pc, bool has_frame)
{
	uint64_t target = call->kind == INSTRUCTION_CALL ? call->operand : UNKNOWN_TARGET;
	uint32_t traits = call->kind == INSTRUCTION_CALL ? traits_of(c, target) : 0;
	return (struct call_site){pc + call->size, target, has_frame && !(traits & GROWS_STACK),
				  traits & MAKES_NO_TAIL_CALLS};
}

static void record_tail_target(const struct calls *c, const struct function_range *from,
			       const struct instruction *instruction, u64_vec *tails)
{
	struct function_range to;
	if ((instruction->operand < from->entry || instruction->operand >= from->end) &&
	    tails->count < MAX_DESTINATIONS && functions_find(c->functions, instruction->operand, &to) &&
	    (instruction->kind == INSTRUCTION_JUMP || to.entry == instruction->operand) &&
	    !u64_vec_has(tails, to.entry))
		vec_push(tails, to.entry);
}

/* Returns whether it sets the frame pointer. */
static bool decode_body(struct calls *c, const struct function_range *function, call_site_vec *calls, u64_vec *tails)
{
	struct cursor code = binary_code_bytes(c->functions->file, function->entry);
	struct instruction next;
	bool has_frame = false,
	     may_be_resolver = !function->is_go && function->end - function->entry <= LONGEST_RESOLVER;
	uint16_t machine = c->functions->file->elf->machine;
	for (uint64_t pc = function->entry;
	     pc < function->end && instruction_recall(c->decoded->memo, machine, &code, pc, &next); pc += next.size) {
		cursor_skip(&code, next.size);
		has_frame |= next.kind == INSTRUCTION_SET_FRAME_POINTER;
		if (next.kind == INSTRUCTION_CALL || next.kind == INSTRUCTION_INDIRECT_CALL)
			vec_push(calls, call_site_of(c, &next, pc, has_frame));
		else if (next.kind == INSTRUCTION_JUMP ||
			 (next.kind == INSTRUCTION_LOAD_ADDRESS && may_be_resolver && !calls->count))
			record_tail_target(c, function, &next, tails);
	}
	return has_frame;
}

/* Only the instructions that are reached, since MSVC puts tables among them. An import goes by its pointer's place. */
static bool decode_x86_body(struct calls *c, const struct function_range *range, call_site_vec *calls, u64_vec *tails)
{
	bool has_frame = false;
	struct x86_function function;
	x86_functions_find(c->functions->x86, range->entry, &function);
	for (uint32_t offset = 0; offset < function.size; offset++) {
		struct x86_step step;
		enum ebp_state state = function.states[offset];
		if (state < EBP_CALLERS || !x86_step_at(c->functions->file->x86.image, function.entry + offset, &step))
			continue;
		has_frame |= state == EBP_OWN_FRAME;
		if (step.control == X86_CALL || step.control == X86_INDIRECT_CALL) {
			bool is_known =
				step.control == X86_CALL || x86_functions_import_at(c->functions->x86, step.target);
			vec_push(calls, (struct call_site){range->entry + offset + step.size,
							   is_known ? step.target : UNKNOWN_TARGET,
							   state == EBP_OWN_FRAME, false});
		} else if (step.control == X86_JUMP || step.control == X86_BRANCH) {
			record_tail_target(c, range, &(struct instruction){INSTRUCTION_JUMP, step.size, step.target},
					   tails);
		}
	}
	return has_frame;
}

static const struct function_body *find_body(const struct body_table *table, uint32_t binary, uint64_t entry)
{
	uint32_t index = pair_map_get(&table->by_entry, binary, entry);
	return index == NO_ID ? NULL : table->list.items[index];
}

static void add_body(struct body_table *table, uint32_t binary, uint64_t entry, const struct function_body *body)
{
	pair_map_put(&table->by_entry, binary, entry, table->list.count);
	vec_push(&table->list, body);
}

/* Two threads may both decode a function, which does no harm. */
static const struct function_body *add_decoded(struct calls *c, uint64_t entry)
{
	call_site_vec calls = {0};
	u64_vec tails = {0};
	struct function_range function;
	bool has_frame = false;
	if (functions_find(c->functions, entry, &function) && function.entry == entry && !function.is_stub)
		has_frame = (c->functions->x86 ? decode_x86_body : decode_body)(c, &function, &calls, &tails);
	struct decoded_bodies *decoded = c->decoded;
	mutex_lock(&decoded->lock);
	struct function_body *body = arena_alloc(&decoded->storage, sizeof *body);
	*body = (struct function_body){
		.calls = arena_copy(&decoded->storage, calls.items, calls.count * sizeof *calls.items),
		.call_count = calls.count,
		.tail_targets = arena_copy(&decoded->storage, tails.items, tails.count * sizeof *tails.items),
		.tail_count = tails.count,
		.sets_frame_pointer = has_frame,
	};
	add_body(&decoded->table, c->functions->file->number, entry, body);
	mutex_unlock(&decoded->lock);
	vec_free(&calls);
	vec_free(&tails);
	return body;
}

struct function_body calls_body(struct calls *c, uint64_t entry)
{
	uint32_t binary = c->functions->file->number;
	const struct function_body *body = find_body(&c->known, binary, entry);
	if (body)
		return *body;
	mutex_lock(&c->decoded->lock);
	body = find_body(&c->decoded->table, binary, entry);
	mutex_unlock(&c->decoded->lock);
	if (!body)
		body = add_decoded(c, entry);
	add_body(&c->known, binary, entry, body);
	return *body;
}

const struct call_site *calls_site(struct calls *c, uint64_t entry, uint64_t return_address)
{
	struct function_body body = calls_body(c, entry);
	size_t before = count_up_to(body.calls, body.call_count, sizeof *body.calls, return_address);
	return before && body.calls[before - 1].return_address == return_address ? &body.calls[before - 1] : NULL;
}

void calls_destinations(struct calls *c, uint64_t target, u64_vec *entries)
{
	entries->count = 0;
	vec_push(entries, target);
	for (size_t next = 0; next < entries->count; next++) {
		uint64_t entry = entries->items[next];
		if (traits_of(c, entry) & MAKES_NO_TAIL_CALLS)
			continue;
		struct function_body body = calls_body(c, entry);
		for (size_t i = 0; i < body.tail_count && entries->count < MAX_DESTINATIONS; i++)
			if (!u64_vec_has(entries, body.tail_targets[i]))
				vec_push(entries, body.tail_targets[i]);
	}
}

void calls_deinit(struct calls *c)
{
	body_table_deinit(&c->known);
	pair_map_deinit(&c->traits_by_entry);
}
