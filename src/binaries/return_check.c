#include "binaries/return_check.h"

#include <elf.h>

#include "base/text.h"
#include "binaries/code.h"
#include "objects/code/instructions.h"

enum { MAX_JUDGED_STACKS = 20000, LONGEST_CALL = 8, MIN_WRONG_SAMPLES = 3, MIN_WRONG_SITES = 3 };

/* What is known of a location. */
enum { FOLLOWS_NO_CALL = 1, IS_PLAIN_GO = 2, WAS_COUNTED = 4 };

struct return_check {
	const struct profile *profile;
	const struct module *module;
	struct binary_code *code;
	struct pair_map traits;                      /* by location */
	double judged, wrong_in_go, wrong_elsewhere; /* samples */
	size_t wrong_sites;
};

/* The size of the call at `address`, or 0. */
static unsigned call_size(const struct binary_code *code, uint64_t address)
{
	struct instruction found;
	if (!instruction_decode(code->elf->machine, binary_code_bytes(code, address), address, &found))
		return 0;
	return found.kind == INSTRUCTION_CALL || found.kind == INSTRUCTION_INDIRECT_CALL ? found.size : 0;
}

/* A caller's address is the last byte of its call, or the first if it comes from branch records. */
static bool is_in_call(const struct binary_code *code, uint64_t address)
{
	bool is_arm = code->elf->machine == EM_AARCH64;
	if (is_arm)
		return call_size(code, address - address % 4);
	for (unsigned size = 2; size <= LONGEST_CALL; size++)
		if (call_size(code, address + 1 - size) == size)
			return true;
	return call_size(code, address);
}

/* Go's runtime makes up calls, to preempt and to panic. The rest of a Go program has only real ones. */
static bool is_plain_go(const struct binary_code *code, uint64_t address)
{
	struct source_frame frames[MAX_INLINE_DEPTH];
	size_t count = code->go ? go_table_frames(code->go, address, frames, MAX_INLINE_DEPTH) : 0;
	const char *name = count ? frames[count - 1].linkage_name : NULL;
	return name && strchr(name, '.') && !text_starts_with(name, "runtime.");
}

static uint32_t traits_of(struct return_check *check, uint32_t location)
{
	uint32_t traits = pair_map_get(&check->traits, 0, location);
	if (traits != NO_ID)
		return traits;
	uint64_t address;
	traits = 0;
	if (layout_address(&check->code->segments, check->profile->locations.items[location].offset, &address))
		traits = (is_in_call(check->code, address) ? 0 : FOLLOWS_NO_CALL) |
			 (is_plain_go(check->code, address) ? IS_PLAIN_GO : 0);
	pair_map_put(&check->traits, 0, location, traits);
	return traits;
}

static void count_wrong(struct return_check *check, uint32_t callee, uint32_t caller, double samples)
{
	uint32_t traits = traits_of(check, caller);
	if (traits & traits_of(check, callee) & IS_PLAIN_GO) {
		check->wrong_in_go += samples;
		return;
	}
	check->wrong_elsewhere += samples;
	check->wrong_sites += !(traits & WAS_COUNTED);
	pair_map_put(&check->traits, 0, caller, traits | WAS_COUNTED);
}

/*
 * A frame counts only between a callee in the same file and a caller in some file: a walk that went astray seldom goes
 * on. Nothing counts beyond the first misfit, which may be a signal's trampoline before an interrupted instruction.
 */
static void judge_stack(struct return_check *check, const struct sample *sample)
{
	double samples = (double)MAX(sample->count, (uint64_t)1);
	bool was_judged = false;
	for (uint32_t i = 1; i + 1 < sample->depth; i++) {
		if (profile_module_of(check->profile, sample->frames[i]) != check->module)
			continue;
		const struct module *inner = profile_module_of(check->profile, sample->frames[i - 1]);
		const struct module *outer = profile_module_of(check->profile, sample->frames[i + 1]);
		if (inner && inner->in_kernel) /* this is the interrupted instruction */
			continue;
		bool counts = inner == check->module && outer && outer->kind == MODULE_FILE;
		was_judged |= counts;
		if (traits_of(check, sample->frames[i]) & FOLLOWS_NO_CALL) {
			if (counts)
				count_wrong(check, sample->frames[i - 1], sample->frames[i], samples);
			break;
		}
	}
	check->judged += was_judged ? samples : 0;
}

/* Outside Go a few sites may rightly follow no call: the trampolines of signals and of coroutines. */
static bool is_refuted(const struct return_check *check)
{
	if (check->wrong_in_go >= MIN_WRONG_SAMPLES && check->wrong_in_go > check->judged / 10)
		return true;
	return check->wrong_sites >= MIN_WRONG_SITES && check->wrong_in_go + check->wrong_elsewhere > check->judged / 2;
}

bool return_addresses_fit(const struct elf_file *file, const struct profile *profile, const struct module *module)
{
	if (!module->from_recording || (file->machine != EM_X86_64 && file->machine != EM_AARCH64))
		return true;
	struct return_check check = {.profile = profile, .module = module, .code = binary_code_create(0, false)};
	binary_code_open(check.code, module, file);
	for (size_t i = 0; i < profile->samples.count; i += profile->samples.count / MAX_JUDGED_STACKS + 1)
		judge_stack(&check, &profile->samples.items[i]);
	binary_code_destroy(check.code);
	pair_map_deinit(&check.traits);
	return !is_refuted(&check);
}
