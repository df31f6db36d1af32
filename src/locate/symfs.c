#include "locate/symfs.h"

#include "base/os/file.h"
#include "base/os/root.h"

bool offer_in_root(struct search *search, const char *root, char *path)
{
	if (!root)
		return search_offer_new(search, path);
	bool is_taken = !search_is_over(search) && search_offer_new(search, path_in_root(root, path));
	free(path);
	return is_taken;
}

bool offer_from_folder(const struct locator *locator, const char *folder, const char *path, struct search *search)
{
	AUTO_FREE char *inside = locator->symfs ? path_seen_from_root(locator->symfs, folder) : NULL;
	return offer_in_root(search, inside ? locator->symfs : NULL, path_join(inside ? inside : folder, path));
}
