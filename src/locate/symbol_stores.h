/* Windows files along a symbol path: folders, symbol stores, caches and servers. docs/windows-symbols.md has the rules.
 */
#pragma once

#include "locate/locator.h"
#include "locate/search.h"

struct store_request {
	const char *name; /* untrusted; only its last component is used */
	/* Untrusted. A PDB's build id, or an image's timestamp and size; "" searches only plain folders. */
	const char *key;
	const char *image_extension; /* "dll", for the subfolders of a plain folder; or NULL */
	/* Also passes over their caches, so that what is found does not depend on earlier downloads. */
	bool skips_servers;
};

/* Cabinets are unpacked before they are offered. Only a file that was taken is left in any cache. */
void locate_on_symbol_path(const struct locator *locator, const struct store_request *request, struct search *search);
