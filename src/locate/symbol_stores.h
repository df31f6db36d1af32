/* Finds Windows files along a symbol path: folders, symbol stores, caches and servers. Threads may share one. */
#pragma once

#include "base/text.h"

/* `paths` are in _NT_SYMBOL_PATH's syntax. That variable and _NT_ALT_SYMBOL_PATH follow them. Touches no network. */
struct symbol_path *symbol_path_create(const text_vec *paths);
void symbol_path_destroy(struct symbol_path *symbol_path);

struct store_request {
	const char *name; /* untrusted; only its last component is used */
	/* Untrusted. A PDB's build id, or an image's timestamp and size; "" searches only plain folders. */
	const char *key;
	const char *image_extension; /* "dll", for the subfolders of a plain folder; or NULL */
	/* Called with each local file that might be the one, expanded, until it returns true. */
	bool (*accept)(void *context, const char *path);
	void *context;
};

/*
 * Returns whether a file was accepted. Only accepted files are left in caches. Appends to `troubles` what the user
 * should hear if none is: failed downloads, unreadable cabinets, a store's own messages. A plain "not there" is no
 * trouble.
 */
bool symbol_path_find(struct symbol_path *symbol_path, const struct store_request *request, string_list *troubles);

/*
 * The regular file that a path from Windows or Linux means here, in any letter case and with either slash; under WSL,
 * C:\ is /mnt/c. For the caller to free, or NULL. A relative path is taken from `folder`, which may be NULL.
 */
char *path_find_any_case(const char *folder, const char *path);
