#include "compare/common_names.h"

#include "base/os/file.h"
#include "base/text.h"

/* The closures of both profiles that start at one place. */
struct closure {
	const char *name;    /* the shortest: that of a copy that was not inlined, if one was sampled */
	uint32_t parent;     /* with its file */
	unsigned sides;      /* a bit for each profile that has it */
	uint32_t moved_from; /* for one of the new profile alone: the base's that it stands for, or NO_ID */
};

struct closures {
	struct intern_table parents;
	struct pair_map by_place;
	VEC(struct closure) list;
};

enum { IN_BASE = 1, IN_NEW = 2 };

static size_t without_number(const char *name, size_t end)
{
	while (end && name[end - 1] >= '0' && name[end - 1] <= '9')
		end--;
	return end;
}

/* Cuts off ".func1", ".2" and "-range1", however many there are. */
static size_t without_closure_suffixes(const char *name)
{
	static const char *const marks[] = {".func", ".gowrap", ".deferwrap", "-range", "."};
	size_t end = strlen(name);
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		size_t digits = without_number(name, end), size = strlen(marks[i]);
		if (digits < end && digits > size && memcmp(name + digits - size, marks[i], size) == 0) {
			end = digits - size;
			i = SIZE_MAX;
		}
	}
	return end;
}

/* "iter.go Values" for slices.Values[go.shape.int].func1. NULL for a function that is no Go closure. */
static char *parent_of(const struct profile *profile, const struct function *function)
{
	const char *name = profile_text(profile, function->name), *file = profile_text(profile, function->filename);
	size_t end = without_closure_suffixes(name);
	if (!name[end] || !function->start_line || !text_ends_with(file, ".go"))
		return NULL;
	for (size_t depth = 0; end && (depth || name[end - 1] == ']'); end--)
		depth += (size_t)((name[end - 1] == ']') - (name[end - 1] == '['));
	size_t start = end;
	while (start && name[start - 1] != '.')
		start--;
	return text_format("%s %.*s", path_base_name(file), (int)(end - start), name + start);
}

static bool is_better_name(const char *name, const char *other)
{
	return strlen(name) != strlen(other) ? strlen(name) < strlen(other) : strcmp(name, other) < 0;
}

/* Returns the closure of each function, or NO_ID. */
static uint32_t *gather_closures(struct closures *c, const struct profile *profile, unsigned side)
{
	uint32_t *ids = xcalloc(profile->functions.count, sizeof *ids);
	for (size_t i = 0; i < profile->functions.count; i++) {
		const struct function *function = &profile->functions.items[i];
		AUTO_FREE char *parent_name = parent_of(profile, function);
		ids[i] = NO_ID;
		if (!parent_name)
			continue;
		const char *name = profile_text(profile, function->name);
		uint32_t parent = intern_text(&c->parents, parent_name);
		ids[i] = pair_map_get(&c->by_place, parent, (uint64_t)function->start_line);
		if (ids[i] == NO_ID) {
			ids[i] = (uint32_t)c->list.count;
			pair_map_put(&c->by_place, parent, (uint64_t)function->start_line, ids[i]);
			vec_push(&c->list, (struct closure){name, parent, .moved_from = NO_ID});
		}
		struct closure *closure = &c->list.items[ids[i]];
		closure->sides |= side;
		closure->name = is_better_name(name, closure->name) ? name : closure->name;
	}
	return ids;
}

/* A parent's only closure that moved is the same one, even if inlining renamed it too. */
static void follow_moved_closures(struct closures *c)
{
	AUTO_FREE struct {
		uint32_t in_base, in_new, base_closure;
	} *alone = xcalloc(c->parents.entries.count, sizeof *alone);
	vec_each (closure, &c->list) {
		alone[closure->parent].in_new += closure->sides == IN_NEW;
		alone[closure->parent].in_base += closure->sides == IN_BASE;
		if (closure->sides == IN_BASE)
			alone[closure->parent].base_closure = (uint32_t)(closure - c->list.items);
	}
	vec_each (closure, &c->list)
		if (closure->sides == IN_NEW && alone[closure->parent].in_base == 1 &&
		    alone[closure->parent].in_new == 1)
			closure->moved_from = alone[closure->parent].base_closure;
}

static void rename_closures(struct profile *profile, const struct closures *c, const uint32_t *ids)
{
	for (size_t i = 0; i < profile->functions.count; i++) {
		if (ids[i] == NO_ID)
			continue;
		const struct closure *closure = &c->list.items[ids[i]];
		const struct closure *named =
			closure->moved_from == NO_ID ? closure : &c->list.items[closure->moved_from];
		profile->functions.items[i].name = profile_intern(profile, named->name);
	}
}

/* A symbol table has "f.constprop.0" and "g(int) [clone .cold]" where DWARF has the function itself. */
static void drop_clone_suffixes(struct profile *profile)
{
	static const char *const marks[] = {" [clone .",  ".constprop.", ".isra.",   ".part.",
					    ".lto_priv.", ".llvm.",      ".__uniq.", ".cold"};
	vec_each (function, &profile->functions) {
		const char *name = profile_text(profile, function->name);
		/* Only C's and C++'s compilers do this, and in Go "cold" is a name like any other. */
		if (text_ends_with(profile_text(profile, function->filename), ".go"))
			continue;
		size_t end = strlen(name);
		for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
			const char *mark = strstr(name, marks[i]), *rest = mark ? mark + strlen(marks[i]) : NULL;
			bool is_suffix = mark && mark > name && (*mark == ' ' || strchr(".0123456789", *rest));
			end = is_suffix ? MIN(end, (size_t)(mark - name)) : end;
		}
		AUTO_FREE char *plain = xstrndup(name, end);
		function->name = profile_intern(profile, plain);
	}
}

void give_common_names(struct profile *base, struct profile *new)
{
	drop_clone_suffixes(base);
	drop_clone_suffixes(new);
	struct closures c = {0};
	AUTO_FREE uint32_t *base_ids = gather_closures(&c, base, IN_BASE);
	AUTO_FREE uint32_t *new_ids = gather_closures(&c, new, IN_NEW);
	follow_moved_closures(&c);
	rename_closures(base, &c, base_ids);
	rename_closures(new, &c, new_ids);
	intern_table_deinit(&c.parents);
	pair_map_deinit(&c.by_place);
	vec_free(&c.list);
}
