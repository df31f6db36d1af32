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

/* GCC knows a function without a linkage name as DWARF does: "step<a::b>", not "Box<a::b>::step<a::b>". */
static const char *without_scopes(const char *name)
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

/* A function that has only its plain name takes the linker's name of its namesake, if there is exactly one. */
static string_id linker_name_of(struct compiler_names *names, const struct function *function)
{
	if (!function->system_name)
		return function->name;
	if (function->system_name != function->name)
		return function->system_name;
	uint32_t known = pair_map_get(&names->linker_name_by_name, 0, function->name);
	return known != NO_ID && known ? known : function->name;
}

/* A PDB gives inlined functions no linker's name, but a copy that was not inlined may have one. 0 marks overloads. */
static void gather_linker_names(struct compiler_names *names)
{
	vec_each (function, &names->profile->functions) {
		if (*profile_text(names->profile, function->system_name) != '?')
			continue;
		uint32_t known = pair_map_get(&names->linker_name_by_name, 0, function->name);
		pair_map_put(&names->linker_name_by_name, 0, function->name,
			     known == NO_ID || known == function->system_name ? function->system_name : 0);
	}
}

/* The length without the suffix that marks a compiler's copy of the function, such as ".part.0". */
static size_t stem_length(const char *name)
{
	const char *unique = strstr(name, ".__uniq.");
	const char *rest = unique ? unique + strlen(".__uniq.") : name;
	return (size_t)(rest - name) + strcspn(rest, ".");
}

/* Rust's legacy mangling writes "::" as ".." inside a path's parts, each of which follows its length. */
static size_t rust_path_length(const char *name)
{
	if (!text_starts_with(name, "_ZN"))
		return 0;
	size_t end = strlen("_ZN"), size = strlen(name);
	while (isdigit((unsigned char)name[end])) {
		char *part;
		unsigned long long length = strtoull(name + end, &part, 10);
		end = (size_t)(part - name);
		if (length > size - end)
			return 0;
		end += (size_t)length;
	}
	return end;
}

static const char *store(struct compiler_names *names, const char *name, size_t length)
{
	uint32_t index = intern(names->storage, name, length);
	const char *stored = interned_text(names->storage, index);
	return !length || (names->dialect == FOR_LLVM && is_unsafe(stored)) ? NULL : stored;
}

/* LLVM cuts the name of the function that it is compiling at the first dot, but not the names of its callees. */
static struct compiler_name find_name(struct compiler_names *names, const struct function *function)
{
	const char *name = profile_text(names->profile, linker_name_of(names, function));
	if (names->dialect != FOR_LLVM)
		name = without_scopes(name);
	size_t path = names->dialect == FOR_LLVM ? rust_path_length(name) : 0;
	const char *outermost = store(names, name, stem_length(name));
	return (struct compiler_name){outermost, store(names, name, path + stem_length(name + path)), true};
}

const struct compiler_name *compiler_name_of(struct compiler_names *names, uint32_t function)
{
	struct compiler_name *name = &names->by_function[function];
	if (!name->is_known)
		*name = find_name(names, &names->profile->functions.items[function]);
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
	pair_map_deinit(&names->linker_name_by_name);
}
