#include "objects/pe/x86_frames.h"

struct frame_analysis {
	const struct pe_file *file;
	uint32_t entry, size;
	uint8_t *states;
	u32_vec pending;    /* offsets whose state has changed */
	size_t table_reads; /* bounded, since many jumps may share one long table */
};

/* MSVC's __SEH_prolog and its like put up their caller's frame: they point EBP into the stack, and return with it so.
 */
static bool puts_up_callers_frame(const struct pe_file *file, uint32_t rva)
{
	enum { LONGEST_HELPER = 32 };
	bool has_set = false;
	struct x86_step step;
	for (int left = LONGEST_HELPER; left && x86_step_at(file, rva, &step); left--, rva += step.size) {
		if (step.control != X86_ONWARD)
			return has_set && step.control == X86_RETURN;
		if (step.effect == EBP_SET_NEAR_ESP)
			has_set = true;
		else if (step.effect != EBP_UNTOUCHED)
			return false;
	}
	return false;
}

static bool is_callers(enum ebp_state state)
{
	return state == EBP_CALLERS || state == EBP_CALLERS_SAVED;
}

static enum ebp_state state_after(const struct pe_file *file, const struct x86_step *step, enum ebp_state before)
{
	switch (step->effect) {
	case EBP_PUSHED:
		return before == EBP_CALLERS ? EBP_CALLERS_SAVED : before;
	case EBP_POPPED:
		return before == EBP_UNSURE ? EBP_UNSURE : EBP_CALLERS;
	case EBP_SET_TO_ESP:
		return EBP_OWN_FRAME;
	case EBP_SET_NEAR_ESP:
		return EBP_UNSURE;
	case EBP_OVERWRITTEN:
		return before == EBP_CALLERS_SAVED || before == EBP_SCRATCH ? EBP_SCRATCH : EBP_UNSURE;
	default:
		return step->control == X86_CALL && is_callers(before) && puts_up_callers_frame(file, step->target)
			       ? EBP_OWN_FRAME
			       : before;
	}
}

/* Where paths meet. A state changes at most three times, which bounds the work. */
static enum ebp_state join_states(enum ebp_state old, enum ebp_state new)
{
	if (old == EBP_NOT_REACHED || old == new)
		return new;
	bool are_saved =
		(old == EBP_CALLERS_SAVED || old == EBP_SCRATCH) && (new == EBP_CALLERS_SAVED || new == EBP_SCRATCH);
	return are_saved ? EBP_SCRATCH : EBP_UNSURE;
}

/* False outside the function. */
static bool flow_to(struct frame_analysis *a, uint32_t rva, enum ebp_state state)
{
	uint32_t offset = rva - a->entry;
	if (offset >= a->size)
		return false;
	enum ebp_state joined = join_states(a->states[offset], state);
	if (joined != a->states[offset])
		vec_push(&a->pending, offset);
	a->states[offset] = (uint8_t)joined;
	return true;
}

/* The table is taken to end at its first address outside the function. */
static void flow_through_table(struct frame_analysis *a, uint32_t place, enum ebp_state state)
{
	enum { READS_PER_BYTE = 16 };
	struct cursor table = pe_file_bytes_at(a->file, place);
	while (a->table_reads++ < (size_t)a->size * READS_PER_BYTE && cursor_left(&table) >= sizeof(uint32_t))
		if (!flow_to(a, cursor_u32(&table) - (uint32_t)a->file->preferred_base, state))
			break;
}

static void follow_step(struct frame_analysis *a, uint32_t offset)
{
	struct x86_step step;
	enum ebp_state before = a->states[offset];
	/* A second prologue is another function's, after a call that never returns. */
	if (!x86_step_at(a->file, a->entry + offset, &step) ||
	    (step.effect == EBP_SET_TO_ESP && before == EBP_OWN_FRAME))
		return;
	enum ebp_state after = state_after(a->file, &step, before);
	if (step.control == X86_BRANCH || step.control == X86_JUMP)
		flow_to(a, step.target, after);
	if (step.control == X86_TABLE_JUMP)
		flow_through_table(a, step.target, after);
	if (x86_step_goes_on(&step))
		flow_to(a, a->entry + offset + step.size, after);
}

/* Code that uses or pops a frame that it has not put up is a handler, a helper, or only a part of a function. */
static bool borrows_frame(const struct x86_step *step, enum ebp_state state)
{
	return (is_callers(state) && step->addresses_by_ebp) || (state == EBP_CALLERS && step->effect == EBP_POPPED);
}

static void finish_states(struct frame_analysis *a)
{
	bool is_borrowed = false;
	for (uint32_t offset = 0; offset < a->size; offset++) {
		struct x86_step step;
		if (a->states[offset] < EBP_CALLERS || !x86_step_at(a->file, a->entry + offset, &step))
			continue;
		is_borrowed |= borrows_frame(&step, a->states[offset]);
		/* However it was restored, every calling convention has it restored by now. */
		if (step.control == X86_RETURN)
			a->states[offset] = EBP_CALLERS;
		for (uint32_t later = offset + 1; later < MIN(offset + step.size, a->size); later++)
			if (a->states[later] == EBP_NOT_REACHED)
				a->states[later] = EBP_MID_INSTRUCTION;
	}
	for (uint32_t offset = 0; is_borrowed && offset < a->size; offset++)
		if (a->states[offset] >= EBP_CALLERS)
			a->states[offset] = EBP_UNSURE;
}

void x86_frames_follow(const struct pe_file *file, uint32_t entry, uint32_t size, uint8_t *states)
{
	struct frame_analysis a = {.file = file, .entry = entry, .size = size};
	a.states = states;
	flow_to(&a, entry, EBP_CALLERS);
	while (a.pending.count)
		follow_step(&a, a.pending.items[--a.pending.count]);
	vec_free(&a.pending);
	finish_states(&a);
}
