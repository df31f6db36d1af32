#include "compare/common_names.h"

#include <inttypes.h>

#include "base/os/file.h"
#include "base/text.h"

/* The copies of one closure in one profile. */
struct closure {
	const char *name; /* the shortest: that of a copy that was not inlined, if one was sampled */
	uint32_t parent;  /* with its file */
	uint64_t start_line;
	uint32_t partner; /* in the other profile, or NO_ID */
};

struct closures {
	VEC(struct closure) list;
	struct pair_map by_place, by_name; /* each within a parent */
	uint32_t *of_function;             /* or NO_ID */
};

struct pairing {
	struct intern_table texts; /* parents and names */
	struct closures base, new;
};

enum likeness { SAME_NAME, SAME_PLACE };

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

static void gather_closures(struct closures *c, struct intern_table *texts, const struct profile *profile)
{
	c->of_function = xcalloc(profile->functions.count, sizeof *c->of_function);
	for (size_t i = 0; i < profile->functions.count; i++) {
		const struct function *function = &profile->functions.items[i];
		AUTO_FREE char *parent_name = parent_of(profile, function);
		c->of_function[i] = NO_ID;
		if (!parent_name)
			continue;
		struct closure found = {profile_text(profile, function->name), intern_text(texts, parent_name),
					(uint64_t)function->start_line, NO_ID};
		uint32_t id = pair_map_get(&c->by_place, found.parent, found.start_line);
		if (id == NO_ID) {
			id = (uint32_t)c->list.count;
			pair_map_put(&c->by_place, found.parent, found.start_line, id);
			vec_push(&c->list, found);
		} else if (is_better_name(found.name, c->list.items[id].name)) {
			c->list.items[id].name = found.name;
		}
		c->of_function[i] = id;
	}
	vec_each (closure, &c->list)
		pair_map_put(&c->by_name, closure->parent, intern_text(texts, closure->name),
			     (uint32_t)(closure - c->list.items));
}

/* The base's closure that is like this one of the new profile, or NO_ID. */
static uint32_t find_like(struct pairing *p, const struct closure *closure, enum likeness likeness)
{
	if (likeness == SAME_PLACE)
		return pair_map_get(&p->base.by_place, closure->parent, closure->start_line);
	return pair_map_get(&p->base.by_name, closure->parent, intern_text(&p->texts, closure->name));
}

static void pair(struct pairing *p, struct closure *closure, uint32_t in_base)
{
	if (in_base == NO_ID || closure->partner != NO_ID || p->base.list.items[in_base].partner != NO_ID)
		return;
	closure->partner = in_base;
	p->base.list.items[in_base].partner = (uint32_t)(closure - p->new.list.items);
}

/* A shift can put one closure on another's line, and inlining can give it another's name. Most of its siblings tell. */
static void pair_by_name_and_place(struct pairing *p)
{
	AUTO_FREE int64_t *votes_for_place = xcalloc(p->texts.entries.count, sizeof *votes_for_place);
	vec_each (closure, &p->new.list)
		votes_for_place[closure->parent] +=
			(find_like(p, closure, SAME_PLACE) != NO_ID) - (find_like(p, closure, SAME_NAME) != NO_ID);
	vec_each (closure, &p->new.list)
		pair(p, closure, find_like(p, closure, votes_for_place[closure->parent] > 0 ? SAME_PLACE : SAME_NAME));
	vec_each (closure, &p->new.list)
		pair(p, closure, find_like(p, closure, votes_for_place[closure->parent] > 0 ? SAME_NAME : SAME_PLACE));
}

static bool were_inlined_alike(const char *name, const char *other)
{
	size_t length = without_closure_suffixes(name);
	return length == without_closure_suffixes(other) && memcmp(name, other, length) == 0;
}

/* A parent's last closure on each side is the same one, if inlining explains the new name. */
static void pair_moved_copies(struct pairing *p)
{
	AUTO_FREE struct {
		uint32_t in_base, in_new, base_closure;
	} *alone = xcalloc(p->texts.entries.count, sizeof *alone);
	vec_each (closure, &p->base.list) {
		if (closure->partner == NO_ID) {
			alone[closure->parent].in_base++;
			alone[closure->parent].base_closure = (uint32_t)(closure - p->base.list.items);
		}
	}
	vec_each (closure, &p->new.list)
		alone[closure->parent].in_new += closure->partner == NO_ID;
	vec_each (closure, &p->new.list) {
		uint32_t in_base = alone[closure->parent].base_closure;
		if (alone[closure->parent].in_base == 1 && alone[closure->parent].in_new == 1 &&
		    !were_inlined_alike(closure->name, p->base.list.items[in_base].name))
			pair(p, closure, in_base);
	}
}

/* A closure of the new profile alone gets its line too, if its name means another in the base. */
static char *new_closure_name(struct pairing *p, const struct closure *closure)
{
	if (closure->partner != NO_ID)
		return xstrdup(p->base.list.items[closure->partner].name);
	if (find_like(p, closure, SAME_NAME) == NO_ID)
		return xstrdup(closure->name);
	return text_format("%s (line %" PRIu64 ")", closure->name, closure->start_line);
}

static void rename_closures(struct pairing *p, struct profile *base, struct profile *new)
{
	for (size_t i = 0; i < base->functions.count; i++)
		if (p->base.of_function[i] != NO_ID)
			base->functions.items[i].name =
				profile_intern(base, p->base.list.items[p->base.of_function[i]].name);
	for (size_t i = 0; i < new->functions.count; i++) {
		if (p->new.of_function[i] == NO_ID)
			continue;
		AUTO_FREE char *name = new_closure_name(p, &p->new.list.items[p->new.of_function[i]]);
		new->functions.items[i].name = profile_intern(new, name);
	}
}

static void closures_deinit(struct closures *c)
{
	vec_free(&c->list);
	pair_map_deinit(&c->by_place);
	pair_map_deinit(&c->by_name);
	free(c->of_function);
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
	struct pairing p = {0};
	gather_closures(&p.base, &p.texts, base);
	gather_closures(&p.new, &p.texts, new);
	pair_by_name_and_place(&p);
	pair_moved_copies(&p);
	rename_closures(&p, base, new);
	closures_deinit(&p.base);
	closures_deinit(&p.new);
	intern_table_deinit(&p.texts);
}
