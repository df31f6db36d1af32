#include "base/os/root.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/file.h"

enum { MAX_LINKS = 40 };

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
static bool follow_link(struct walk *walk)
{
	char target[PATH_MAX];
	ssize_t length = readlink(walk->done.items, target, sizeof target);
	if (length <= 0 || length == sizeof target || ++walk->links > MAX_LINKS)
		return false;
	char *pending = text_format("%.*s%s", (int)length, target, walk->next);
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
	const char *start = walk->next + strspn(walk->next, "/");
	AUTO_FREE char *name = xstrndup(start, strcspn(start, "/"));
	walk->next = start + strlen(name);
	if (text_equal(name, ".."))
		go_up(walk);
	if (!*name || text_equal(name, ".") || text_equal(name, ".."))
		return true;
	text_append(&walk->done, "/%s", name);
	struct stat st;
	if (lstat(walk->done.items, &st) != 0)
		return false;
	return S_ISLNK(st.st_mode) ? follow_link(walk) : S_ISDIR(st.st_mode) || !*walk->next;
}

char *path_in_root(const char *root, const char *path)
{
	if (strlen(path) >= PATH_MAX)
		return NULL;
	struct walk walk = {.root_length = strlen(root) - text_ends_with(root, "/"), .pending = xstrdup(path)};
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
	const char *rest = real_path + strlen(real_root) - text_ends_with(real_root, "/");
	if (!*rest)
		return xstrdup("/");
	return *rest == '/' ? xstrdup(rest) : NULL;
}
