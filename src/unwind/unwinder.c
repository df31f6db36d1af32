#include "unwind/unwinder.h"

#include "profile/samples.h"
#include "unwind/branches.h"
#include "unwind/callers.h"
#include "unwind/steps.h"
#include "unwind/walk_faults.h"

/* How to step from one address to its caller. */
struct step_rule {
	enum { BY_FRAME_POINTER, BY_NOTHING, BY_GO_TABLES, BY_STUB_LAYOUT, BY_CFI } kind;
	uint32_t frame_size;
	bool interrupts_caller; /* it was not called: its return address is the instruction to resume */
	struct cfi_rule cfi;
};

struct rule_cache {
	struct pair_map by_offset; /* grouped by file */
	VEC(struct step_rule) rules;
	struct arena storage;
};

struct binary_unwinder {
	struct unwinder unwinder;
	struct warnings *warnings;
	struct code_files files;
	struct rule_cache *caches; /* one for each worker */
};

static const struct binary_code *file_at(struct binary_unwinder *u, const struct unwind_request *request,
					 uint64_t address, uint64_t *offset)
{
	struct mapped_code *code = request->locate(request->context, address, offset);
	if (code && !code->opened)
		code->opened = (void *)code_files_open(&u->files, request->profile, &code->module);
	return code ? code->opened : NULL;
}

static struct step_rule go_rule(const struct binary_code *file, const struct go_function *function, uint64_t address)
{
	/* One that writes the stack pointer switches stacks, and the dump holds only one. cgocallback has a frame on
	 * both. */
	if (function->is_top_frame || (function->writes_sp && !text_equal(function->name, "runtime.cgocallback")))
		return (struct step_rule){.kind = BY_NOTHING};
	int32_t frame_size = go_table_frame_size(file->go, function, address);
	bool interrupts =
		text_equal(function->name, "runtime.asyncPreempt") || text_equal(function->name, "runtime.sigpanic");
	return (struct step_rule){frame_size < 0 ? BY_FRAME_POINTER : BY_GO_TABLES, (uint32_t)frame_size,
				  .interrupts_caller = interrupts};
}

/* Some linkers describe no stubs. A stub has no frame, except for the words that lazy binding pushes on x86. */
static struct step_rule stub_rule(const struct elf_file *binary, uint64_t address)
{
	enum { STUB_SIZE = 16, AFTER_PUSH = 11, AFTER_HEADER_PUSH = 6 };
	vec_each (section, &binary->sections) {
		uint64_t offset = address - section->address;
		if (offset >= section->size || !(section->flags & SHF_EXECINSTR) || !strstr(section->name, "plt"))
			continue;
		unsigned pushes =
			offset < STUB_SIZE ? 1U + (offset >= AFTER_HEADER_PUSH) : offset % STUB_SIZE >= AFTER_PUSH;
		bool is_lazy = text_equal(section->name, ".plt") && binary->machine != EM_AARCH64;
		return (struct step_rule){BY_STUB_LAYOUT,
					  .frame_size = is_lazy ? pushes * (binary->is_64_bit ? 8 : 4) : 0};
	}
	return (struct step_rule){.kind = BY_FRAME_POINTER};
}

static struct step_rule find_rule(const struct binary_code *file, uint64_t offset, struct arena *storage)
{
	uint64_t address;
	struct go_function function;
	struct step_rule rule = {.kind = BY_CFI};
	if (!layout_address(&file->segments, offset, &address))
		return (struct step_rule){.kind = BY_FRAME_POINTER};
	if (file->go && go_table_function(file->go, address, &function))
		return go_rule(file, &function, address);
	return file->cfi && cfi_find(file->cfi, address, &rule.cfi, storage) ? rule : stub_rule(file->elf, address);
}

static const struct step_rule *rule_at(struct rule_cache *cache, const struct binary_code *file, uint64_t offset)
{
	uint32_t index = pair_map_get(&cache->by_offset, file->number, offset);
	if (index != NO_ID)
		return &cache->rules.items[index];
	pair_map_put(&cache->by_offset, file->number, offset, cache->rules.count);
	vec_push(&cache->rules, find_rule(file, offset, &cache->storage));
	return vec_last(&cache->rules);
}

static enum step take_step(struct walk *walk, const struct step_rule *rule)
{
	enum step step = rule->kind == BY_NOTHING ? STEP_OUTERMOST : STEP_FAILED;
	if (rule->kind == BY_CFI)
		step = step_by_cfi(walk, &rule->cfi);
	else if (rule->kind == BY_GO_TABLES || rule->kind == BY_STUB_LAYOUT)
		step = step_by_frame_size(walk, rule->frame_size, rule->kind == BY_GO_TABLES);
	if (step == STEP_TAKEN && rule->interrupts_caller) {
		walk->is_interrupted = true;
		if (walk->roles->lr != REGISTER_COUNT) /* Go's runtime has made a frame of its own there */
			walk->state.known &= ~((uint64_t)1 << walk->roles->sp);
	}
	/* Where the code is described, its frame pointer is worth following only if the description needs what was
	 * lost. */
	bool may_fall_back = rule->kind == BY_FRAME_POINTER || !user_state_has(&walk->state, walk->roles->sp);
	return step == STEP_FAILED && may_fall_back ? step_by_frame_pointer(walk) : step;
}

static enum unwind_result unwind_dump(struct binary_unwinder *u, struct rule_cache *cache,
				      const struct unwind_request *request, const struct register_roles *roles,
				      u64_vec *addresses)
{
	struct walk walk = {*request->state, roles, request->state->registers[roles->sp], true};
	for (addresses->count = 0; addresses->count < MAX_STACK_DEPTH;) {
		uint64_t pc = walk.state.registers[roles->pc], address = pc - !walk.is_interrupted, offset;
		const struct binary_code *file = file_at(u, request, address, &offset);
		if (!file && addresses->count)
			return pc ? UNWIND_STUCK : UNWIND_COMPLETE;
		const struct step_rule *rule = file ? rule_at(cache, file, offset) : &(const struct step_rule){0};
		/* A handler returns to the very start of the code that ends it. */
		vec_push(addresses, rule->cfi.is_signal_frame ? pc : address);
		bool is_unseen_vdso = file && file->is_vdso && !file->elf && walk.state.machine == EM_386;
		enum step step =
			is_unseen_vdso && step_in_i386_vdso(&walk) == STEP_TAKEN ? STEP_TAKEN : take_step(&walk, rule);
		if (step == STEP_DUMP_ENDED)
			for (size_t longest = 0; longest < walk.state.stack.size &&
						 !atomic_compare_exchange_weak(&u->unwinder.longest_cut_dump, &longest,
									       walk.state.stack.size);)
				continue;
		if (step != STEP_TAKEN)
			return step == STEP_OUTERMOST    ? UNWIND_COMPLETE
			       : step == STEP_DUMP_ENDED ? UNWIND_DUMP_ENDED
							 : UNWIND_STUCK;
	}
	return UNWIND_STUCK;
}

static enum unwind_result add_linked_caller(struct binary_unwinder *u, const struct unwind_request *request,
					    uint64_t link, u64_vec *addresses)
{
	uint64_t offset, pc;
	const struct binary_code *file = file_at(u, request, addresses->items[0], &offset);
	if (!file || !layout_address(&file->segments, offset, &pc) || !caller_is_in_link_register(file, pc))
		return UNWIND_UNTOUCHED;
	vec_push(addresses, 0);
	memmove(addresses->items + 2, addresses->items + 1, (addresses->count - 2) * sizeof *addresses->items);
	addresses->items[1] = address_without_signature(link) - 1;
	return UNWIND_RECOVERED_CALLER;
}

static enum unwind_result unwind(struct unwinder *unwinder, unsigned worker, const struct unwind_request *request,
				 u64_vec *addresses)
{
	struct binary_unwinder *u = (struct binary_unwinder *)unwinder;
	const struct user_state *state = request->state;
	const struct register_roles *roles = register_roles_of(state->machine);
	if (!roles)
		return UNWIND_UNTOUCHED;
	if (user_state_has(state, roles->pc) && user_state_has(state, roles->sp) &&
	    (state->stack.size || !addresses->count))
		return unwind_dump(u, &u->caches[worker], request, roles, addresses);
	if (unwinder->recover_callers && user_state_has(state, roles->lr) && state->registers[roles->lr] &&
	    addresses->count)
		return add_linked_caller(u, request, state->registers[roles->lr], addresses);
	return UNWIND_UNTOUCHED;
}

static void recover_callers(struct unwinder *unwinder, struct profile *profile, struct caller_counts *counts)
{
	struct binary_unwinder *u = (struct binary_unwinder *)unwinder;
	callers_recover(profile, &u->files, counts, u->warnings);
}

static void trace_branches(struct unwinder *unwinder, struct profile *profile, const struct branch_counts *branches,
			   const struct branch_counts *ranges)
{
	branches_trace(profile, &((struct binary_unwinder *)unwinder)->files, branches, ranges);
}

struct unwinder *unwinder_create(const struct symbolize_options *options, bool recovers_callers,
				 struct warnings *warnings, struct error *err)
{
	struct binary_unwinder *u = xcalloc(1, sizeof *u);
	u->unwinder =
		(struct unwinder){unwind, recovers_callers ? recover_callers : NULL, trace_branches, options->jobs, 0};
	u->warnings = warnings;
	u->caches = xcalloc(options->jobs, sizeof *u->caches);
	if (code_files_init(&u->files, options, err))
		return &u->unwinder;
	unwinder_destroy(&u->unwinder);
	return NULL;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	struct binary_unwinder *u = (struct binary_unwinder *)unwinder;
	if (!u)
		return;
	for (unsigned i = 0; i < unwinder->jobs; i++) {
		pair_map_deinit(&u->caches[i].by_offset);
		vec_free(&u->caches[i].rules);
		arena_deinit(&u->caches[i].storage);
	}
	free(u->caches);
	code_files_deinit(&u->files);
	free(u);
}
