#include "base/os/root.h"

#include "base/os/file.h"
#include "base/os/native.h"

enum { MAX_LINKS = 40, MAX_PATH_SIZE = 4096 };

struct walk {
	text_buffer done; /* the root, and then components that are not links */
	size_t root_length;
	char *pending;
	const char *next; /* in `pending` */
	unsigned links;
};

static void cut_to(struct walk *walk, size_t length)
{
	walk->done.count = length;
	walk->done.items[length] = '\0';
}

static void go_up(struct walk *walk)
{
	const char *slash = strrchr(walk->done.items + walk->root_length, '/');
	if (slash)
		cut_to(walk, (size_t)(slash - walk->done.items));
}

/* Puts the target of the last component in its place. */
static bool follow_link(struct walk *walk, const char *target)
{
	if (++walk->links > MAX_LINKS)
		return false;
	char *pending = text_format("%s%s", target, walk->next);
	free(walk->pending);
	walk->next = walk->pending = pending;
	if (*target == '/')
		cut_to(walk, walk->root_length);
	else
		go_up(walk);
	return true;
}

static bool step(struct walk *walk)
{
	const char *start = walk->next + strspn(walk->next, PATH_SEPARATORS);
	AUTO_FREE char *name = xstrndup(start, strcspn(start, PATH_SEPARATORS));
	walk->next = start + strlen(name);
	if (text_equal(name, ".."))
		go_up(walk);
	if (!*name || text_equal(name, ".") || text_equal(name, ".."))
		return true;
	text_append(&walk->done, "/%s", name);
	AUTO_FREE char *target = native_read_link(walk->done.items);
	if (target)
		return follow_link(walk, target);
	enum file_kind kind = file_status_of(walk->done.items).kind;
	return kind == FILE_DIRECTORY || (kind != FILE_MISSING && !*walk->next);
}

static size_t length_without_slash(const char *folder)
{
	size_t length = strlen(folder);
	return length - (length && path_is_separator(folder[length - 1]));
}

char *path_in_root(const char *root, const char *path)
{
	if (strlen(path) >= MAX_PATH_SIZE)
		return NULL;
	struct walk walk = {.root_length = length_without_slash(root), .pending = xstrdup(path)};
	walk.next = walk.pending;
	text_append_bytes(&walk.done, root, walk.root_length);
	bool ok = true;
	while (ok && *walk.next)
		ok = step(&walk);
	/* The name as given is kept if it leads to the same file: other files are named after it. */
	AUTO_FREE char *as_given = path_join(root, path);
	char *found = ok ? xstrdup(files_are_same(walk.done.items, as_given) ? as_given : walk.done.items) : NULL;
	free(walk.pending);
	vec_free(&walk.done);
	return found;
}

char *path_seen_from_root(const char *root, const char *path)
{
	AUTO_FREE char *real_root = path_resolve(root);
	AUTO_FREE char *real_path = path_resolve(path);
	if (!real_root || !real_path || !text_starts_with(real_path, real_root))
		return NULL;
	const char *rest = real_path + length_without_slash(real_root);
	if (!*rest)
		return xstrdup("/");
	return path_is_separator(*rest) ? xstrdup(rest) : NULL;
}
