#include "readers/perf/registers.h"

#include <elf.h>

enum { ABI_NONE, ABI_32_BITS, ABI_64_BITS };
enum { UNUSED = REGISTER_COUNT, ARM64_LINK_REGISTER = 30, X86_USUAL_MASK = 0xff0fff };

/* An unfinished recording does not name its machine, but perf's choice of registers does. */
static uint16_t guess_host(uint64_t mask)
{
	if (mask == X86_USUAL_MASK)
		return EM_X86_64;
	return mask >> ARM64_LINK_REGISTER & 1 ? EM_AARCH64 : EM_NONE;
}

static uint16_t task_machine(uint16_t host, uint64_t abi)
{
	if (host == EM_X86_64 || host == EM_386)
		return abi == ABI_64_BITS ? EM_X86_64 : EM_386;
	return host == EM_AARCH64 && abi == ABI_64_BITS ? EM_AARCH64 : EM_NONE;
}

static unsigned dwarf_number(uint16_t machine, unsigned bit)
{
	/* perf's order is ax, bx, cx, dx, si, di, bp, sp, ip, flags, six segments, r8 to r15. */
	static const uint8_t x86_64[] = {0,      3,      2,      1,      4, 5, 6,  7,  16, UNUSED, UNUSED, UNUSED,
					 UNUSED, UNUSED, UNUSED, UNUSED, 8, 9, 10, 11, 12, 13,     14,     15};
	static const uint8_t x86[] = {0, 3, 1, 2, 6, 7, 5, 4, 8};
	if (machine == EM_X86_64)
		return bit < sizeof x86_64 ? x86_64[bit] : UNUSED;
	if (machine == EM_386)
		return bit < sizeof x86 ? x86[bit] : UNUSED;
	return machine == EM_AARCH64 ? bit : UNUSED;
}

void registers_parse(struct cursor *sample, uint64_t mask, uint16_t host_machine, struct user_state *state)
{
	uint64_t abi = cursor_u64(sample);
	state->machine = task_machine(host_machine ? host_machine : guess_host(mask), abi);
	state->known = 0;
	for (uint64_t rest = abi == ABI_NONE ? 0 : mask; rest; rest &= rest - 1) {
		unsigned number = dwarf_number(state->machine, (unsigned)__builtin_ctzll(rest));
		uint64_t value = cursor_u64(sample);
		if (number < REGISTER_COUNT) {
			state->registers[number] = abi == ABI_32_BITS ? (uint32_t)value : value;
			state->known |= (uint64_t)1 << number;
		}
	}
}
