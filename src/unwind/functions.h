/* Where a binary's functions start and end, also if it is stripped, and where its stubs lead. Threads may share it. */
#pragma once

#include "base/intern.h"
#include "binaries/code.h"
#include "objects/symbol_table.h"
#include "unwind/x86_functions.h"

struct function_range {
	uint64_t entry, end;
	bool is_go, is_stub;
	struct go_function go; /* if `is_go` */
};

struct functions {
	const struct binary_code *file;
	u64_vec entries; /* from the index of .eh_frame */
	struct symbol_table symbols, stubs;
	struct intern_table export_names;
	u64_vec export_addresses;
	struct x86_functions *x86; /* for a 32-bit Windows image, which has only this and `entries`; else NULL */
};

void functions_init(struct functions *functions, const struct binary_code *file);
/* Pushes the symbols of the section of that type, if there is one. */
void functions_read_symbols(const struct elf_file *file, uint32_t type, struct symbol_table *table);
void functions_deinit(struct functions *functions);
bool functions_find(const struct functions *functions, uint64_t address, struct function_range *range);
/* The address in `library` of what the stub at `target` calls, or 0. */
uint64_t functions_follow_stub(const struct functions *functions, uint64_t target, const struct functions *library);
