#include "locate/windows_paths.h"

#include "base/os/file.h"
#include "locate/any_case.h"

static void offer_in(struct search *search, const char *folder, const char *path)
{
	if (*path && !search_is_over(search))
		search_offer_new(search, path_find_any_case(folder, path));
}

void locate_windows_path(const char *path, struct search *search)
{
	offer_in(search, NULL, path);
}

void locate_beside(const char *neighbour, const char *name, struct search *search)
{
	AUTO_FREE char *path = text_format("%.*s%s", (int)(path_base_name(neighbour) - neighbour), neighbour, name);
	offer_in(search, NULL, path);
}

void locate_nearby(const struct locator *locator, const text_vec *recorded, const char *name, struct search *search)
{
	vec_each (folder, &locator->input_folders.entries)
		offer_in(search, folder->data, name);
	vec_each (path, recorded)
		locate_beside(*path, name, search);
	if (locator->symfs)
		offer_in(search, locator->symfs, name);
}
