#include "locate/debuginfod.h"

#include "base/build_id.h"
#include "base/os/file.h"
#include "base/os/http.h"
#include "locate/cache.h"

struct debuginfod_request {
	const struct locator *locator;
	const char *build_id, *kind;
	build_check *check;
	const char *path; /* in the cache */
};

/* Returns whether the server's file was taken. */
static bool ask_server(const struct debuginfod_request *request, const char *url, struct search *search)
{
	AUTO_FREE char *folder = path_directory(request->path);
	struct output scratch;
	struct error err;
	enum download_result result = downloader_get(request->locator->downloader,
						     (struct download){url, folder, MAX_STORED_SIZE}, &scratch, &err);
	if (result == DOWNLOAD_NOT_FOUND)
		return false;
	if (result == DOWNLOAD_DONE && !request->check(scratch.temporary_path, request->build_id)) {
		output_discard(&scratch);
		AUTO_FREE char *shown = url_printable(url);
		return search_fail(search, "DEBUGINFOD_URLS: %s is not an ELF file with that build id", shown);
	}
	if (result != DOWNLOAD_DONE || !output_commit_as(&scratch, request->path, &err))
		return search_fail(search, "DEBUGINFOD_URLS: %s", err.text);
	return search_offer_again(search, request->path);
}

static void ask_servers(const struct debuginfod_request *request, const string_list *ids, struct search *search)
{
	size_t earlier_failures = search->failures ? search->failures->count : 0;
	bool is_found = false;
	vec_each (server, &request->locator->debuginfod_urls) {
		vec_each (id, ids) {
			AUTO_FREE char *resource = text_format("buildid/%s/%s", *id, request->kind);
			AUTO_FREE char *url = url_join(*server, resource);
			is_found = is_found || ask_server(request, url, search);
		}
	}
	/* One server's failure costs nothing if another had the file. */
	while (is_found && search->failures && search->failures->count > earlier_failures)
		free(search->failures->items[--search->failures->count]);
}

void locate_on_debuginfod(const struct locator *locator, const char *build_id, const char *kind, build_check *check,
			  struct search *search)
{
	if (!locator->debuginfod_urls.count || search_is_over(search))
		return;
	if (!locator->download_cache) {
		search_fail(search, "DEBUGINFOD_URLS: downloads need %s or XDG_CACHE_HOME to be set", HOME_VARIABLE);
		return;
	}
	string_list ids = {0}; /* only hex, and so fit for paths and URLs */
	build_id_spellings(build_id, &ids);
	AUTO_FREE char *path =
		ids.count ? text_format("%s/debuginfod/%s.%s", locator->download_cache, ids.items[0], kind) : NULL;
	if (path && search_is_first_try(search, path) && !search_offer_again(search, path))
		ask_servers(&(struct debuginfod_request){locator, build_id, kind, check, path}, &ids, search);
	string_list_deinit(&ids);
}
