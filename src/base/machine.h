/* Processor architectures, which are known throughout by ELF's e_machine numbers. */
#pragma once

#include <stdint.h>

/* From a name as `uname -m` prints it. 0 if unknown. */
uint16_t machine_from_name(const char *name);
/* NULL if unknown. */
const char *machine_name(uint16_t machine);
/* From the number in a PE header or a PDB. 0 if unknown. */
uint16_t machine_from_pe(uint16_t machine);
