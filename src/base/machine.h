/* Processor architectures, which are known throughout by ELF's e_machine numbers. */
#pragma once

#include <stdint.h>

/* From a name as `uname -m` prints it. 0 if unknown. */
uint16_t machine_from_name(const char *name);
/* NULL if unknown. */
const char *machine_name(uint16_t machine);
/* From the number in a PE header or a PDB. 0 if unknown. */
uint16_t machine_from_pe(uint16_t machine);

/* Registers go by their DWARF numbers. Unwinding tracks those below this. */
enum { REGISTER_COUNT = 33 };

struct register_roles {
	unsigned pc, sp, fp;
	unsigned lr; /* REGISTER_COUNT where calls push their return address */
	unsigned word_size;
};

/* NULL for a machine whose stacks cannot be followed. */
const struct register_roles *register_roles_of(uint16_t machine);
