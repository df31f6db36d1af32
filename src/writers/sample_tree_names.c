#include "writers/sample_tree_names.h"

#include <ctype.h>

#include "base/text.h"

/* Such a name could be taken for another kind of line in LLVM's text format. */
static bool is_unsafe(const char *name)
{
	for (const char *c = name; *c; c++)
		if (iscntrl((unsigned char)*c) || (*c == ':' && isdigit((unsigned char)c[1])))
			return true;
	return !*name || isdigit((unsigned char)*name) || strchr(" [#!", *name);
}

/* The length of "operator<" and the like at the start of `name`, whose angle brackets enclose nothing; or else 0. */
static size_t operator_length(const char *name)
{
	if (!text_starts_with(name, "operator"))
		return 0;
	const char *sign = name + strlen("operator");
	if (*sign == ' ') /* a conversion, whose type may have scopes of its own */
		return strlen(name);
	return strlen("operator") + strspn(sign, *sign == '<' ? "<=>" : "->=");
}

const char *name_without_scopes(const char *name)
{
	size_t depth = 0;
	for (const char *c = name + operator_length(name); *c;) {
		if (!depth && text_starts_with(c, "::")) {
			name = c + 2;
			c = name + operator_length(name);
			continue;
		}
		depth += *c == '<';
		depth -= *c == '>' && depth;
		c++;
	}
	return name;
}

/*
 * A PDB gives inlined functions no linker's name, nor does GCC to C++ functions that no other file can call. A copy
 * that was not inlined has one, though. In a PDB the two have different start lines, so there overloads cannot be told
 * apart.
 */
static void gather_linker_names(struct compiler_names *names)
{
	vec_each (function, &names->profile->functions) {
		const char *symbol = profile_text(names->profile, function->system_name);
		bool is_itanium = names->dialect != FOR_LLVM && text_starts_with(symbol, "_Z") && function->start_line;
		if (*symbol != '?' && !is_itanium)
			continue;
		uint64_t line = is_itanium ? (uint64_t)function->start_line : 0;
		uint32_t known = pair_map_get(&names->linker_names, function->name, line);
		pair_map_put(&names->linker_names, function->name, line,
			     known == NO_ID || known == function->system_name ? function->system_name : 0);
	}
}

/* A function that has only its plain name takes the linker's name of its namesake, if there is exactly one. */
static const char *linker_name_of(const struct compiler_names *names, const struct function *function)
{
	if (function->system_name && function->system_name != function->name)
		return profile_text(names->profile, function->system_name);
	uint32_t known = pair_map_get(&names->linker_names, function->name, (uint64_t)function->start_line);
	if (known == NO_ID)
		known = pair_map_get(&names->linker_names, function->name, 0);
	return profile_text(names->profile, known != NO_ID && known ? known : function->name);
}

/* The length up to the first dot, apart from those of a suffix that the compiler has added by the time it looks. */
static size_t stem_length(const char *name, enum tree_dialect dialect)
{
	const char *kept = strstr(name, dialect == FOR_GCC_16 ? "._omp_" : ".__uniq."), *rest = name;
	if (kept && strchr(kept + 1, '.'))
		rest = strchr(kept + 1, '.') + 1;
	return (size_t)(rest - name) + strcspn(rest, ".");
}

/* The length without a final `suffix` and its number. */
static size_t length_without(const char *name, size_t length, const char *suffix)
{
	size_t end = length, size = strlen(suffix);
	while (end && isdigit((unsigned char)name[end - 1]))
		end--;
	return end < length && end >= size && !memcmp(name + end - size, suffix, size) ? end - size : length;
}

static const char *store(struct compiler_names *names, const char *name, size_t length)
{
	uint32_t index = intern(names->storage, name, length);
	const char *stored = interned_text(names->storage, index);
	return !length || (names->dialect == FOR_LLVM && is_unsafe(stored)) ? NULL : stored;
}

/*
 * LLVM cuts the name of the function that it is compiling at the first dot, but not the names of its callees. Rust's
 * legacy mangling has dots in the middle of a method's name.
 */
static struct compiler_name llvm_name(struct compiler_names *names, const struct function *function)
{
	const char *name = linker_name_of(names, function);
	size_t whole = length_without(name, length_without(name, strlen(name), ".llvm."), ".part.");
	const char *outermost = store(names, name, stem_length(name, FOR_LLVM));
	return (struct compiler_name){outermost, store(names, name, whole), true};
}

/* GCC knows a function that has no linker's name as DWARF does. */
static struct compiler_name gcc_name(struct compiler_names *names, const struct function *function)
{
	const char *name = name_without_scopes(linker_name_of(names, function));
	name = store(names, name, stem_length(name, names->dialect));
	return (struct compiler_name){name, name, true};
}

const struct compiler_name *compiler_name_of(struct compiler_names *names, uint32_t function)
{
	struct compiler_name *name = &names->by_function[function];
	const struct function *known = &names->profile->functions.items[function];
	if (!name->is_known)
		*name = names->dialect == FOR_LLVM ? llvm_name(names, known) : gcc_name(names, known);
	return name;
}

void compiler_names_init(struct compiler_names *names, const struct profile *profile, enum tree_dialect dialect,
			 struct intern_table *storage)
{
	*names = (struct compiler_names){profile, dialect, storage,
					 .by_function = xcalloc(profile->functions.count, sizeof *names->by_function)};
	gather_linker_names(names);
}

void compiler_names_deinit(struct compiler_names *names)
{
	free(names->by_function);
	pair_map_deinit(&names->linker_names);
}
