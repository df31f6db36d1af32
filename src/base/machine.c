#include "base/machine.h"

#include <elf.h>

#include "base/text.h"

/* Names match by prefix, so longer ones come first. A machine's first name is its usual one. */
static const struct {
	const char *name;
	uint16_t machine;
} machines[] = {
	{"x86_64", EM_X86_64}, {"i386", EM_386},    {"i486", EM_386},        {"i586", EM_386},
	{"i686", EM_386},      {"x86", EM_386},     {"aarch64", EM_AARCH64}, {"arm64", EM_AARCH64},
	{"arm", EM_ARM},       {"ppc64", EM_PPC64}, {"ppc", EM_PPC},         {"s390", EM_S390},
	{"riscv", EM_RISCV},   {"mips", EM_MIPS},   {"sparc64", EM_SPARCV9},
};

uint16_t machine_from_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++)
		if (text_starts_with(name, machines[i].name))
			return machines[i].machine;
	return EM_NONE;
}

const char *machine_name(uint16_t machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++)
		if (machines[i].machine == machine)
			return machines[i].name;
	return NULL;
}

uint16_t machine_from_pe(uint16_t machine)
{
	switch (machine) {
	case 0x14c:
		return EM_386;
	case 0x1c4:
		return EM_ARM;
	case 0x8664:
		return EM_X86_64;
	case 0xaa64:
		return EM_AARCH64;
	default:
		return 0;
	}
}

const struct register_roles *register_roles_of(uint16_t machine)
{
	static const struct register_roles x86_64 = {.pc = 16, .sp = 7, .fp = 6, .lr = REGISTER_COUNT, .word_size = 8};
	static const struct register_roles x86 = {.pc = 8, .sp = 4, .fp = 5, .lr = REGISTER_COUNT, .word_size = 4};
	static const struct register_roles arm64 = {.pc = 32, .sp = 31, .fp = 29, .lr = 30, .word_size = 8};
	switch (machine) {
	case EM_X86_64:
		return &x86_64;
	case EM_386:
		return &x86;
	case EM_AARCH64:
		return &arm64;
	default:
		return NULL;
	}
}
