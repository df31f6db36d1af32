#include "locate/elf_paths.h"

#include "base/build_id.h"
#include "base/os/file.h"

static void offer_in_store(struct search *search, const char *root, const char *build_id, const char *suffix)
{
	string_list ids = {0};
	build_id_spellings(build_id, &ids);
	vec_each (id, &ids)
		search_offer_new(search, text_format("%s/.build-id/%.2s/%s%s", root, *id, *id + 2, suffix));
	string_list_deinit(&ids);
}

void locate_in_perf_cache(const struct locator *locator, const char *build_id, const char *name, struct search *search)
{
	AUTO_FREE char *suffix = text_format("/%s", name);
	if (locator->perf_cache)
		offer_in_store(search, locator->perf_cache, build_id, suffix);
	if (locator->symfs) {
		AUTO_FREE char *cache = path_join(locator->symfs, ".debug");
		offer_in_store(search, cache, build_id, suffix);
	}
	vec_each (folder, &locator->elf_folders)
		offer_in_store(search, *folder, build_id, suffix);
}

static void offer_binary_and_debug_file(struct search *search, const char *root, const char *build_id)
{
	offer_in_store(search, root, build_id, "");
	offer_in_store(search, root, build_id, ".debug");
}

void locate_by_build_id(const struct locator *locator, const char *build_id, struct search *search)
{
	static const char *const cached_names[] = {"elf", "debug", "vdso"};
	if (search_is_over(search))
		return;
	vec_each (folder, &locator->elf_folders)
		offer_binary_and_debug_file(search, *folder, build_id);
	vec_each (root, &locator->debug_roots)
		offer_binary_and_debug_file(search, *root, build_id);
	for (size_t i = 0; i < ARRAY_SIZE(cached_names); i++)
		locate_in_perf_cache(locator, build_id, cached_names[i], search);
	if (locator->perf_cache) /* old caches link straight to the file */
		offer_in_store(search, locator->perf_cache, build_id, "");
}

void locate_likely_paths(const struct locator *locator, const char *recorded, struct search *search)
{
	if (locator->symfs)
		search_offer_new(search, path_join(locator->symfs, recorded));
	vec_each (folder, &locator->elf_folders) {
		search_offer_new(search, path_join(*folder, recorded));
		search_offer_new(search, path_join(*folder, path_base_name(recorded)));
	}
	if (!locator->symfs && *recorded != '[')
		search_offer(search, recorded);
}

void locate_possible_paths(const struct locator *locator, const char *recorded, const char *build_id,
			   struct search *search)
{
	const char *name = path_base_name(recorded);
	if (locator->symfs) {
		search_offer_new(search, path_join(locator->symfs, name));
		search_offer(search, recorded);
	}
	string_list ids = {0};
	build_id_spellings(build_id, &ids);
	vec_each (folder, &locator->elf_folders) {
		vec_each (id, &ids)
			search_offer_new(search, text_format("%s/%s/%s", *folder, *id, name));
		search_offer_new(search, text_format("%s/%s.debug", *folder, name));
	}
	string_list_deinit(&ids);
	vec_each (folder, &locator->input_folders.entries) {
		search_offer_new(search, path_join(folder->data, name));
		search_offer_new(search, text_format("%s/%s.debug", (const char *)folder->data, name));
	}
	vec_each (root, &locator->debug_roots) {
		search_offer_new(search, path_join(*root, recorded));
		search_offer_new(search, text_format("%s%s.debug", *root, recorded));
	}
}

char *path_in_process(int32_t pid, const char *recorded)
{
	return pid > 0 && *recorded == '/' ? text_format("/proc/%d/root%s", pid, recorded) : NULL;
}

void locate_in_process(int32_t pid, const text_vec *recorded, struct search *search)
{
	bool has_path = false;
	vec_each (path, recorded) {
		char *inside = path_in_process(pid, *path);
		has_path |= inside != NULL;
		search_offer_new(search, inside);
	}
	if (has_path)
		search_offer_new(search, text_format("/proc/%d/exe", pid));
}

/* Where gdb looks. */
static void offer_near_binary(const struct locator *locator, const char *binary, const char *name,
			      struct search *search)
{
	AUTO_FREE char *folder = path_directory(binary);
	search_offer_new(search, path_join(folder, name));
	search_offer_new(search, text_format("%s/.debug/%s", folder, name));
	vec_each (root, &locator->debug_roots)
		search_offer_new(search, text_format("%s%s/%s", *root, folder, name));
}

void locate_debug_link(const struct locator *locator, const char *binary, const text_vec *recorded, const char *name,
		       struct search *search)
{
	AUTO_FREE char *real_path = path_resolve(binary);
	offer_near_binary(locator, real_path ? real_path : binary, name, search);
	vec_each (path, recorded)
		offer_near_binary(locator, *path, name, search);
	vec_each (folder, &locator->elf_folders)
		search_offer_new(search, path_join(*folder, name));
	vec_each (folder, &locator->input_folders.entries)
		search_offer_new(search, path_join(folder->data, name));
}

void locate_jit_file(const struct locator *locator, const char *recorded, const char *beside, struct search *search)
{
	if (locator->symfs)
		search_offer_new(search, path_join(locator->symfs, recorded));
	if (beside)
		search_offer_new(search, path_join(beside, path_base_name(recorded)));
	search_offer(search, recorded);
}

char *running_kernel_notes_path(const char *module)
{
	return module ? text_format("/sys/module/%s/notes/.note.gnu.build-id", module) : xstrdup("/sys/kernel/notes");
}

void vmlinux_paths(const char *release, string_list *recorded)
{
	vec_push(recorded, text_format("/boot/vmlinux-%s", release));
	vec_push(recorded, text_format("/lib/modules/%s/vmlinux", release));
	vec_push(recorded, text_format("/lib/modules/%s/build/vmlinux", release));
	vec_push(recorded, xstrdup("/boot/vmlinux"));
}
