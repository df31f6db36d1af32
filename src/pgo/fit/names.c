#include "pgo/fit/names.h"

#include <ctype.h>

#include "base/text.h"

static const char digits[] = "0123456789";

uint32_t intern_file_name(struct intern_table *names, const char *path)
{
	const char *name = path ? path : "";
	for (const char *c = name; *c; c++)
		if (*c == '/' || *c == '\\')
			name = c + 1;
	return intern_text(names, name);
}

/* Rust's legacy mangling has dots inside names, so only the optimizers' own suffixes go. */
static size_t length_without_clone_suffix(const char *name)
{
	static const char *const suffixes[] = {".llvm.",      ".part.",     ".isra.",       ".cold",
					       ".constprop.", ".lto_priv.", ".specialized."};
	size_t length = strlen(name);
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		const char *found = strstr(name, suffixes[i]);
		if (found)
			length = MIN(length, (size_t)(found - name));
	}
	return length;
}

struct listed_function list_function(struct intern_table *names, const struct profile *profile, uint32_t function,
				     enum fit_compiler compiler)
{
	const struct function *known = &profile->functions.items[function];
	const char *shown = profile_text(profile, known->name), *name = profile_text(profile, known->system_name);
	/* GCC gives such a function its linker's name only where it was not inlined. */
	bool is_local = text_starts_with(name, "_ZL") || strstr(name, "_GLOBAL__N_");
	if (compiler == FIT_GO || !*name || (compiler == FIT_GCC && is_local))
		name = shown;
	return (struct listed_function){
		.name = intern(names, name, compiler == FIT_GO ? strlen(name) : length_without_clone_suffix(name)),
		.shown_name = intern_text(names, shown),
		.file = intern_file_name(names, profile_text(profile, known->filename)),
		.start_line = known->start_line};
}

/* The length of one step such as ".func1" at the start of `text`, or 0. */
static size_t closure_step_length(const char *text)
{
	static const char *const steps[] = {".func", "-range", ".gowrap", ".deferwrap", "."};
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		size_t length = strlen(steps[i]);
		if (text_starts_with(text, steps[i]) && isdigit((unsigned char)text[length]))
			return length + strspn(text + length, digits);
	}
	return 0;
}

/* What follows the package's path and its dot. Type arguments may hold paths of their own. */
static const char *after_package(const char *name)
{
	const char *start = name;
	for (const char *c = name; *c && *c != '['; c++)
		if (*c == '/')
			start = c;
	const char *dot = strchr(start, '.');
	return dot ? dot + 1 : name;
}

/* The next dot or dash outside brackets, or the end. */
static const char *next_separator(const char *text)
{
	for (size_t depth = 0; *text && (depth || (*text != '.' && *text != '-')); text++) {
		depth += *text == '[';
		depth -= *text == ']' && depth;
	}
	return text;
}

/* The length of the name of the declared function that a closure lies in; for any other, that of its own. */
static size_t parent_length(const char *name)
{
	const char *c = next_separator(after_package(name));
	while (*c && !closure_step_length(c))
		c = next_separator(c + 1);
	return (size_t)(c - name);
}

bool go_is_closure(const char *name)
{
	return name[parent_length(name)];
}

bool go_are_sibling_closures(const char *a, const char *b)
{
	size_t length = parent_length(a);
	if (!a[length] || strncmp(a, b, length) != 0)
		return false;
	for (a += length, b += length; *a && *a == *b; b += 1 + strspn(b + 1, digits))
		a += 1 + strspn(a + 1, digits);
	return !*a && !*b;
}

bool go_is_closure_copy(const struct call_table *table, const char *name)
{
	if (!go_is_closure(name))
		return false;
	bool is_in_function = false;
	for (const char *c = next_separator(after_package(name)); *c; c = next_separator(c + 1)) {
		uint32_t prefix = intern_find(table->names, name, (size_t)(c - name));
		is_in_function |= prefix != NO_ID && call_table_find(table, prefix) != NO_ID;
		if (is_in_function && !closure_step_length(c))
			return true;
	}
	return false;
}

bool go_is_method_or_closure(const char *name)
{
	return *next_separator(after_package(name));
}

bool go_have_same_type_arguments(const char *a, const char *b)
{
	const char *left = strchr(a, '['), *right = strchr(b, '[');
	if (!left || !right)
		return left == right;
	const char *end = strrchr(left, ']');
	return end && strncmp(left, right, (size_t)(end - left) + 1) == 0;
}

bool go_is_entered_without_call(const char *name)
{
	/* Assembly without a package is reached by a jump from the function that was called. */
	return !strchr(name, '.') || text_starts_with(name, "runtime.asyncPreempt") ||
	       text_starts_with(name, "runtime.sigpanic") || text_equal(name, "runtime.sigtramp");
}

bool go_is_implicit_call(const char *caller, const char *callee)
{
	static const char *const never_written[] = {"runtime.morestack", "runtime.duff", "runtime.gcWriteBarrier",
						    "type:"};
	for (size_t i = 0; i < ARRAY_SIZE(never_written); i++)
		if (text_starts_with(callee, never_written[i]))
			return true;
	if (text_starts_with(caller, "type:"))
		return true;
	return text_starts_with(callee, "runtime.") && islower((unsigned char)callee[strlen("runtime.")]) &&
	       !text_starts_with(caller, "runtime.");
}

bool go_is_rare_call(const char *callee)
{
	return text_starts_with(callee, "runtime.panic") || text_starts_with(callee, "runtime.morestack") ||
	       text_starts_with(callee, "runtime.gcWriteBarrier");
}
