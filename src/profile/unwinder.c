#include "profile/unwinder.h"

#include <elf.h>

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
