#include "locate/debuginfod.h"

#include "base/build_id.h"
#include "base/os/file.h"
#include "base/os/http.h"
#include "locate/cache.h"

/* Returns whether the server's file was taken. It is judged at `path`, where it is to stay. */
static bool ask_server(const struct locator *locator, const char *url, const char *path, struct search *search)
{
	AUTO_FREE char *folder = path_directory(path);
	struct output scratch;
	struct error err;
	enum download_result result =
		downloader_get(locator->downloader, (struct download){url, folder, MAX_STORED_SIZE}, &scratch, &err);
	if (result == DOWNLOAD_NOT_FOUND)
		return false;
	if (result != DOWNLOAD_DONE || !output_commit_as(&scratch, path, &err))
		return search_fail(search, "DEBUGINFOD_URLS: %s", err.text);
	if (search_offer_again(search, path))
		return true;
	file_remove(path);
	AUTO_FREE char *shown = url_printable(url);
	return search_fail(search, "DEBUGINFOD_URLS: %s is not an ELF file with that build id", shown);
}

static void ask_servers(const struct locator *locator, const string_list *ids, const char *kind, const char *path,
			struct search *search)
{
	vec_each (server, &locator->debuginfod_urls) {
		vec_each (id, ids) {
			AUTO_FREE char *resource = text_format("buildid/%s/%s", *id, kind);
			AUTO_FREE char *url = url_join(*server, resource);
			if (ask_server(locator, url, path, search))
				return;
		}
	}
}

void locate_on_debuginfod(const struct locator *locator, const char *build_id, const char *kind, struct search *search)
{
	if (!locator->debuginfod_urls.count || search_is_over(search))
		return;
	if (!locator->download_cache) {
		search_fail(search, "DEBUGINFOD_URLS: downloads need HOME or XDG_CACHE_HOME to be set");
		return;
	}
	string_list ids = {0}; /* only hex, and so fit for paths and URLs */
	build_id_spellings(build_id, &ids);
	AUTO_FREE char *path =
		ids.count ? text_format("%s/debuginfod/%s.%s", locator->download_cache, ids.items[0], kind) : NULL;
	if (path && search_is_first_try(search, path) && !search_offer_again(search, path))
		ask_servers(locator, &ids, kind, path, search);
	string_list_deinit(&ids);
}
