/* Of libebl, libdw needs only each processor's default rules for call frames. The Elf itself serves as the handle. */
#include <config.h>

#include <libebl.h>

typedef int default_rules(Ebl *ebl, Dwarf_CIE *rules);
default_rules aarch64_abi_cfi, arm_abi_cfi, i386_abi_cfi, riscv_abi_cfi, x86_64_abi_cfi;

Ebl *ebl_openbackend(Elf *elf)
{
	return (Ebl *)elf;
}

void ebl_closebackend(Ebl *ebl)
{
	(void)ebl;
}

int ebl_abi_cfi(Ebl *ebl, Dwarf_CIE *rules)
{
	GElf_Ehdr header;
	switch (gelf_getehdr((Elf *)ebl, &header) ? header.e_machine : EM_NONE) {
	case EM_386:
		return i386_abi_cfi(ebl, rules);
	case EM_AARCH64:
		return aarch64_abi_cfi(ebl, rules);
	case EM_ARM:
		return arm_abi_cfi(ebl, rules);
	case EM_RISCV:
		return riscv_abi_cfi(ebl, rules);
	case EM_X86_64:
		return x86_64_abi_cfi(ebl, rules);
	default:
		return -1;
	}
}
