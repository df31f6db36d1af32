#include "symbolize/unwind/unwinder.h"

#include "profile/samples.h"
#include "symbolize/unwind/callers.h"
#include "symbolize/unwind/go_frames.h"

/* How to step from one address to its caller. */
struct step_rule {
	enum { STEP_UNKNOWN, STEP_NONE_LEFT, STEP_GO_FRAME } kind;
	uint32_t frame_size;
	bool interrupts_caller; /* it was not called: its return address is the instruction to resume */
};

struct rule_cache {
	struct pair_map by_offset; /* grouped by file */
	VEC(struct step_rule) rules;
};

struct unwinder {
	struct stack_finisher finisher;
	struct code_files files;
	struct rule_cache *caches; /* one for each worker */
};

static const struct code_file *file_at(struct unwinder *u, const struct unwind_request *request, uint64_t address,
				       uint64_t *offset)
{
	struct mapped_code *code = request->locate(request->context, address, offset);
	if (code && !code->opened)
		code->opened = (void *)code_files_open(&u->files, request->profile, &code->module);
	return code ? code->opened : NULL;
}

static struct step_rule find_rule(const struct code_file *file, uint64_t offset)
{
	uint64_t address;
	struct go_function function;
	if (!file->go || !layout_address(&file->segments, offset, &address) ||
	    !go_table_function(file->go, address, &function))
		return (struct step_rule){.kind = STEP_UNKNOWN};
	/* A function that writes the stack pointer switches stacks, and the dump holds only one. */
	if (function.is_top_frame || function.writes_sp)
		return (struct step_rule){.kind = STEP_NONE_LEFT};
	int32_t frame_size = go_table_frame_size(file->go, &function, address);
	bool interrupts =
		text_equal(function.name, "runtime.asyncPreempt") || text_equal(function.name, "runtime.sigpanic");
	return (struct step_rule){frame_size < 0 ? STEP_UNKNOWN : STEP_GO_FRAME, (uint32_t)frame_size, interrupts};
}

static const struct step_rule *rule_at(struct rule_cache *cache, const struct code_file *file, uint64_t offset)
{
	uint32_t index = pair_map_get(&cache->by_offset, file->number, offset);
	if (index != NO_ID)
		return &cache->rules.items[index];
	pair_map_put(&cache->by_offset, file->number, offset, cache->rules.count);
	vec_push(&cache->rules, find_rule(file, offset));
	return vec_last(&cache->rules);
}

static enum unwind_result unwind_dump(struct unwinder *u, struct rule_cache *cache,
				      const struct unwind_request *request, const struct register_roles *roles,
				      u64_vec *addresses)
{
	const struct user_state *state = request->state;
	uint64_t position = 0; /* of the stack pointer, in the dump */
	bool has_link_register = user_state_has(state, roles->lr);
	addresses->count = 0;
	for (uint64_t address = state->registers[roles->pc]; addresses->count < MAX_STACK_DEPTH;
	     has_link_register = false) {
		uint64_t offset;
		const struct code_file *file = file_at(u, request, address, &offset);
		if (!file && addresses->count)
			return UNWIND_STUCK;
		vec_push(addresses, address);
		const struct step_rule *rule = file ? rule_at(cache, file, offset) : &(const struct step_rule){0};
		if (rule->kind != STEP_GO_FRAME)
			return rule->kind == STEP_NONE_LEFT ? UNWIND_COMPLETE : UNWIND_STUCK;
		/* A call pushes its return address above the frame; or else the callee saves it at the frame's bottom.
		 */
		bool calls_push = roles->lr == REGISTER_COUNT;
		struct cursor slot = cursor_at(state->stack, position + (calls_push ? rule->frame_size : 0));
		if (calls_push || rule->frame_size)
			address = cursor_word(&slot, roles->word_size);
		else if (has_link_register)
			address = state->registers[roles->lr];
		else
			return UNWIND_STUCK;
		if (slot.failed)
			return UNWIND_DUMP_ENDED;
		if (!address)
			return UNWIND_COMPLETE;
		if (rule->interrupts_caller && !calls_push) { /* the runtime has made a frame of its own there */
			vec_push(addresses, address);
			return UNWIND_STUCK;
		}
		address -= !rule->interrupts_caller;
		position += rule->frame_size + (calls_push ? roles->word_size : 0);
	}
	return UNWIND_STUCK;
}

static enum unwind_result add_linked_caller(struct unwinder *u, const struct unwind_request *request, uint64_t link,
					    u64_vec *addresses)
{
	uint64_t offset, pc;
	const struct code_file *file = file_at(u, request, addresses->items[0], &offset);
	if (!file || !file->go || !layout_address(&file->segments, offset, &pc) ||
	    !go_caller_is_in_link_register(file, pc))
		return UNWIND_UNTOUCHED;
	vec_push(addresses, 0);
	memmove(addresses->items + 2, addresses->items + 1, (addresses->count - 2) * sizeof *addresses->items);
	addresses->items[1] = link - 1;
	return UNWIND_RECOVERED_CALLER;
}

static enum unwind_result unwind(struct stack_finisher *finisher, unsigned worker, const struct unwind_request *request,
				 u64_vec *addresses)
{
	struct unwinder *u = (struct unwinder *)finisher;
	const struct user_state *state = request->state;
	const struct register_roles *roles = register_roles_of(state->machine);
	if (!roles)
		return UNWIND_UNTOUCHED;
	if (user_state_has(state, roles->pc) && user_state_has(state, roles->sp) &&
	    (state->stack.size || !addresses->count))
		return unwind_dump(u, &u->caches[worker], request, roles, addresses);
	if (finisher->recover_callers && user_state_has(state, roles->lr) && state->registers[roles->lr] &&
	    addresses->count)
		return add_linked_caller(u, request, state->registers[roles->lr], addresses);
	return UNWIND_UNTOUCHED;
}

static void recover_callers(struct stack_finisher *finisher, struct profile *profile, struct caller_counts *counts)
{
	callers_recover(profile, &((struct unwinder *)finisher)->files, counts);
}

struct stack_finisher *unwinder_create(const struct symbolize_options *options, bool recovers_callers,
				       struct error *err)
{
	struct unwinder *u = xcalloc(1, sizeof *u);
	u->finisher = (struct stack_finisher){unwind, recovers_callers ? recover_callers : NULL, options->jobs};
	u->caches = xcalloc(options->jobs, sizeof *u->caches);
	if (code_files_init(&u->files, options, err))
		return &u->finisher;
	unwinder_destroy(&u->finisher);
	return NULL;
}

void unwinder_destroy(struct stack_finisher *finisher)
{
	struct unwinder *u = (struct unwinder *)finisher;
	if (!u)
		return;
	for (unsigned i = 0; i < finisher->jobs; i++) {
		pair_map_deinit(&u->caches[i].by_offset);
		vec_free(&u->caches[i].rules);
	}
	free(u->caches);
	code_files_deinit(&u->files);
	free(u);
}
