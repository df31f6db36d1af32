#include "locate/locator.h"

#include "base/os/file.h"

static void add_symbol_paths(struct locator *locator, const struct locate_settings *settings)
{
	const struct locate_environment *environment = &settings->environment;
	vec_each (path, &settings->symbol_paths)
		place_list_parse(&locator->places, *path, HOLDS_ELF | HOLDS_WINDOWS);
	place_list_parse(&locator->places, environment->pprof_binary_path, HOLDS_ELF);
	place_list_parse(&locator->places, environment->nt_symbol_path, HOLDS_ELF | HOLDS_WINDOWS);
	place_list_parse(&locator->places, environment->nt_alt_symbol_path, HOLDS_WINDOWS);
	vec_each (place, &locator->places)
		if ((place->contents & HOLDS_ELF) && place->kind != PLACE_SERVER && *place->location)
			vec_push(&locator->elf_folders, place->location);
}

static char *perf_cache_of(const struct locate_environment *environment)
{
	if (environment->perf_buildid_dir)
		return xstrdup(environment->perf_buildid_dir);
	return environment->home ? path_join(environment->home, ".debug") : NULL;
}

static char *download_cache_of(const struct locate_environment *environment)
{
	if (environment->xdg_cache_home && path_root_length(environment->xdg_cache_home))
		return path_join(environment->xdg_cache_home, "topprof/symbols");
	if (environment->local_app_data)
		return path_join(environment->local_app_data, "topprof\\symbols");
	return environment->home ? path_join(environment->home, ".cache/topprof/symbols") : NULL;
}

void locator_init(struct locator *locator, const struct locate_settings *settings)
{
	const struct locate_environment *environment = &settings->environment;
	*locator = (struct locator){.symfs = settings->symfs,
				    .perf_cache = perf_cache_of(environment),
				    .download_cache = download_cache_of(environment),
				    .downloader = downloader_create(environment->server_timeout)};
	add_symbol_paths(locator, settings);
	if (settings->symfs)
		vec_push(&locator->roots, settings->symfs);
	vec_push(&locator->roots, NULL);
	if (environment->debuginfod_urls)
		string_list_split(&locator->debuginfod_urls, environment->debuginfod_urls, " \t\r\n");
}

void locator_deinit(struct locator *locator)
{
	place_list_deinit(&locator->places);
	vec_free(&locator->elf_folders);
	intern_table_deinit(&locator->input_folders);
	vec_free(&locator->roots);
	string_list_deinit(&locator->debuginfod_urls);
	free(locator->perf_cache);
	free(locator->download_cache);
	downloader_destroy(locator->downloader);
}

void locator_add_input_folder(struct locator *locator, const char *folder)
{
	intern_text(&locator->input_folders, folder);
}
