#include "locate/elf_paths.h"

#include "base/build_id.h"

static void add_store_paths(string_list *paths, const char *root, const char *build_id, const char *suffix)
{
	string_list ids = {0};
	build_id_spellings(build_id, &ids);
	vec_each (id, &ids)
		vec_push(paths, text_format("%s/.build-id/%.2s/%s%s", root, *id, *id + 2, suffix));
	string_list_deinit(&ids);
}

void file_search_cache_paths(const struct file_search *search, const char *build_id, const char *name,
			     string_list *paths)
{
	AUTO_FREE char *suffix = text_format("/%s", name);
	if (search->perf_cache)
		add_store_paths(paths, search->perf_cache, build_id, suffix);
	if (search->options->symfs) {
		AUTO_FREE char *cache = path_join(search->options->symfs, ".debug");
		add_store_paths(paths, cache, build_id, suffix);
	}
	vec_each (folder, &search->folders)
		add_store_paths(paths, *folder, build_id, suffix);
}

void add_paths_by_id(const struct file_search *search, const char *build_id, string_list *paths)
{
	const string_list *stores[] = {&search->folders, &search->debug_roots};
	for (size_t i = 0; i < ARRAY_SIZE(stores); i++) {
		vec_each (root, stores[i]) {
			add_store_paths(paths, *root, build_id, "");
			add_store_paths(paths, *root, build_id, ".debug");
		}
	}
	static const char *const cached_names[] = {"elf", "debug", "vdso"};
	for (size_t i = 0; i < ARRAY_SIZE(cached_names); i++)
		file_search_cache_paths(search, build_id, cached_names[i], paths);
	if (search->perf_cache) /* old caches link straight to the file */
		add_store_paths(paths, search->perf_cache, build_id, "");
}

char *path_under(const char *root, const char *path)
{
	return path_join(root, path + strspn(path, "/"));
}

void add_likely_paths(const struct file_search *search, const char *path, string_list *paths)
{
	if (search->options->symfs)
		vec_push(paths, path_under(search->options->symfs, path));
	vec_each (folder, &search->folders) {
		vec_push(paths, path_under(*folder, path));
		vec_push(paths, path_join(*folder, path_base_name(path)));
	}
	if (!search->options->symfs && *path != '[')
		vec_push(paths, xstrdup(path));
}

void add_possible_paths(const struct file_search *search, const char *path, const char *build_id, string_list *paths)
{
	const char *name = path_base_name(path);
	if (search->options->symfs) {
		vec_push(paths, path_join(search->options->symfs, name));
		vec_push(paths, xstrdup(path));
	}
	string_list ids = {0};
	build_id_spellings(build_id, &ids);
	vec_each (folder, &search->folders) {
		vec_each (id, &ids)
			vec_push(paths, text_format("%s/%s/%s", *folder, *id, name));
		vec_push(paths, text_format("%s/%s.debug", *folder, name));
	}
	string_list_deinit(&ids);
	vec_each (folder, &search->options->input_folders) {
		vec_push(paths, path_join(*folder, name));
		vec_push(paths, text_format("%s/%s.debug", *folder, name));
	}
	vec_each (root, &search->debug_roots) {
		vec_push(paths, path_under(*root, path));
		vec_push(paths, text_format("%s%s.debug", *root, path));
	}
}
