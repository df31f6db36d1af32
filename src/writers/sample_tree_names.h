/* The names by which compilers look functions up in a sample profile. */
#pragma once

#include "writers/sample_tree.h"

/* Either is NULL if the format cannot hold it. */
struct compiler_name {
	const char *outermost; /* of the function's own entry in the profile */
	const char *as_callee; /* where it is inlined or called */
	bool is_known;
};

struct compiler_names {
	const struct profile *profile;
	enum tree_dialect dialect;
	struct intern_table *storage; /* so equal names are equal pointers */
	struct compiler_name *by_function;
	struct pair_map linker_names; /* by name and start line; 0 if there are several */
};

void compiler_names_init(struct compiler_names *names, const struct profile *profile, enum tree_dialect dialect,
			 struct intern_table *storage);
void compiler_names_deinit(struct compiler_names *names);
const struct compiler_name *compiler_name_of(struct compiler_names *names, uint32_t function);

/* A name as DWARF has it: "step<a::b>", not "Box<a::b>::step<a::b>". */
const char *name_without_scopes(const char *name);
