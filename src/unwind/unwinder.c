#include "unwind/unwinder.h"

#include <elf.h>

#include "binaries/code_fetch.h"
#include "profile/samples.h"
#include "unwind/branches.h"
#include "unwind/callers.h"
#include "unwind/cgo_stacks.h"
#include "unwind/rules.h"
#include "unwind/steps.h"
#include "unwind/walk_faults.h"

struct binary_unwinder {
	struct unwinder unwinder;
	struct unwinder_settings settings;
	struct warnings *warnings;
	struct binaries *binaries;
	struct rule_cache *caches; /* one for each worker */
	atomic_bool has_cgo_stacks;
};

static const struct binary_code *file_at(struct binary_unwinder *u, const struct unwind_request *request,
					 uint64_t address, uint64_t *offset)
{
	struct mapped_code *code = request->locate(request->context, address, offset);
	if (!code || code->opened)
		return code ? code->opened : NULL;
	code_await_turn(u->binaries, request->profile, &code->module, u->settings.turn);
	if (u->unwinder.open)
		*request->wanted = code;
	else
		code->opened = (void *)binaries_code(u->binaries, request->profile, &code->module);
	return code->opened;
}

static void open_wanted(struct unwinder *unwinder, const struct profile *profile, struct mapped_code **codes,
			size_t count)
{
	struct binaries *binaries = ((struct binary_unwinder *)unwinder)->binaries;
	module_refs modules = {0};
	for (size_t i = 0; i < count; i++)
		vec_push(&modules, &codes[i]->module);
	code_fetch(binaries, profile, &modules);
	vec_free(&modules);
	for (size_t i = 0; i < count; i++)
		codes[i]->opened = (void *)binaries_code(binaries, profile, &codes[i]->module);
}

static enum step_result step_by_rule(struct dump_walk *walk, const struct step_rule *rule)
{
	switch (rule->kind) {
	case BY_NOTHING:
		return STEP_OUTERMOST;
	case BY_CFI:
		return step_by_cfi(walk, &rule->cfi);
	case BY_GO_TABLES:
		return step_by_frame_size(walk, rule->frame_size, true);
	case BY_STUB_LAYOUT:
		return step_by_frame_size(walk, rule->frame_size, false);
	default:
		return step_by_frame_pointer(walk);
	}
}

/* `file` is NULL for a leaf in no mapping. */
static enum step_result step_to_caller(struct dump_walk *walk, const struct binary_code *file,
				       const struct step_rule *rule)
{
	bool is_in_missing_vdso = file && file->is_vdso && !file->elf && walk->state.machine == EM_386;
	if (is_in_missing_vdso && step_in_i386_vdso(walk) == STEP_TAKEN)
		return STEP_TAKEN;
	enum step_result step = step_by_rule(walk, rule);
	if (rule->kind == BY_FRAME_POINTER)
		return step;
	/* A rule may fail only because an earlier step lost the stack pointer. The frame pointer can still work. */
	if (step == STEP_FAILED && !user_state_has(&walk->state, walk->roles->sp))
		return step_by_frame_pointer(walk);
	if (step == STEP_TAKEN && rule->interrupts_caller) {
		walk->is_interrupted = true;
		if (walk->roles->lr != REGISTER_COUNT) /* Go's runtime has made a frame of its own there */
			walk->state.known &= ~((uint64_t)1 << walk->roles->sp);
	}
	return step;
}

static void record_cut_dump(struct unwinder *unwinder, size_t size)
{
	size_t longest = 0;
	while (longest < size && !atomic_compare_exchange_weak(&unwinder->longest_cut_dump, &longest, size))
		continue;
}

/*
 * Starts from the sampled registers. Each step looks up the rule for the current address and applies it to the copy of
 * the stack, which yields the caller's registers. The result says why that ended, so that the user can be told whether
 * a longer copy would help.
 */
static enum unwind_result unwind_dump(struct binary_unwinder *u, struct rule_cache *cache,
				      const struct unwind_request *request, const struct register_roles *roles,
				      u64_vec *addresses)
{
	static const struct step_rule unmapped = {.kind = BY_FRAME_POINTER};
	struct dump_walk walk = {*request->state, roles, request->state->registers[roles->sp], true};
	for (addresses->count = 0; addresses->count < MAX_STACK_DEPTH;) {
		uint64_t pc = walk.state.registers[roles->pc], address = pc - !walk.is_interrupted, offset;
		const struct binary_code *file = file_at(u, request, address, &offset);
		if (u->unwinder.open && *request->wanted)
			return UNWIND_UNTOUCHED;
		if (!file && addresses->count)
			return pc ? UNWIND_STUCK : UNWIND_COMPLETE;
		const struct step_rule *rule = file ? rule_cache_find(cache, file, offset) : &unmapped;
		/* A signal handler returns to the first byte of its trampoline, which follows no call. */
		vec_push(addresses, rule->cfi.is_signal_frame ? pc : address);
		switch (step_to_caller(&walk, file, rule)) {
		case STEP_TAKEN:
			break;
		case STEP_OUTERMOST:
			if (rule->switches_to_c)
				u->has_cgo_stacks = true;
			return UNWIND_COMPLETE;
		case STEP_DUMP_ENDED:
			record_cut_dump(&u->unwinder, walk.state.stack.size);
			return UNWIND_DUMP_ENDED;
		case STEP_FAILED:
			return UNWIND_STUCK;
		}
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
	bool has_chain = addresses->count;
	bool can_start = user_state_has(state, roles->pc) && user_state_has(state, roles->sp);
	if (can_start && (state->stack.size || !has_chain))
		return unwind_dump(u, &u->caches[worker], request, roles, addresses);
	bool has_link = user_state_has(state, roles->lr) && state->registers[roles->lr];
	if (u->settings.recovers_callers && has_chain && has_link)
		return add_linked_caller(u, request, state->registers[roles->lr], addresses);
	return UNWIND_UNTOUCHED;
}

static void recover_callers(struct unwinder *unwinder, struct profile *profile, struct caller_counts *counts)
{
	struct binary_unwinder *u = (struct binary_unwinder *)unwinder;
	stage_times_enter(u->settings.times, "recovering callers");
	if (u->has_cgo_stacks) {
		turn_wait(u->settings.turn);
		cgo_stacks_extend(profile, u->binaries);
	}
	unwinder->has_blamed_frame_pointers |= callers_recover(profile, u->binaries, &u->settings, counts, u->warnings);
	stage_times_enter(u->settings.times, "reading");
}

static void trace_branches(struct unwinder *unwinder, struct profile *profile, const struct branch_counts *branches,
			   const struct branch_counts *ranges)
{
	const struct binary_unwinder *u = (struct binary_unwinder *)unwinder;
	turn_wait(u->settings.turn);
	branches_trace(profile, u->binaries, branches, ranges);
}

static void expect(struct unwinder *unwinder, const char *build_id, bool is_kernel)
{
	const struct binary_unwinder *u = (struct binary_unwinder *)unwinder;
	if (!is_kernel || u->settings.reads_kernel_ahead)
		read_ahead_expect(binaries_read_ahead(u->binaries), build_id, is_kernel, u->settings.jobs);
}

struct unwinder *unwinder_create(struct binaries *binaries, struct unwinder_settings settings,
				 struct warnings *warnings)
{
	struct binary_unwinder *u = xcalloc(1, sizeof *u);
	u->unwinder = (struct unwinder){.unwind = unwind,
					.recover_callers = settings.recovers_callers ? recover_callers : NULL,
					.trace_branches = trace_branches,
					.open = binaries_searches_at_once(binaries) ? open_wanted : NULL,
					.expect = settings.reads_ahead ? expect : NULL,
					.jobs = settings.jobs};
	u->settings = settings;
	u->warnings = warnings;
	u->caches = xcalloc(settings.jobs, sizeof *u->caches);
	u->binaries = binaries;
	return &u->unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	struct binary_unwinder *u = (struct binary_unwinder *)unwinder;
	if (!u)
		return;
	for (unsigned i = 0; i < unwinder->jobs; i++)
		rule_cache_deinit(&u->caches[i]);
	free(u->caches);
	free(u);
}
