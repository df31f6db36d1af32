#include "profile/module_kind.h"

#include "base/os/file.h"

static bool is_plain_memory(const char *path)
{
	static const char *const prefixes[] = {"//anon",    "//toolong",   "[",     "/anon_hugepage",
					       "/dev/zero", "/dev/ashmem", "/SYSV", "anon_inode:"};
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(path, prefixes[i]))
			return true;
	return !*path;
}

enum module_kind module_kind_of(const char *path, bool in_kernel)
{
	if (!in_kernel && text_starts_with(path, "[vdso"))
		return MODULE_VDSO;
	if (!in_kernel)
		return is_plain_memory(path) ? MODULE_MEMORY : MODULE_FILE;
	const char *name = path_base_name(path);
	if (text_starts_with(path, KERNEL_MODULE_NAME) || (text_starts_with(name, "vmlinu") && !strstr(name, ".ko")))
		return MODULE_KERNEL;
	return path[0] == '/' || path[0] == '[' ? MODULE_KERNEL_MODULE : MODULE_MEMORY;
}

const char *kernel_anchor_of(const char *path)
{
	const char *bracket = strchr(path, ']');
	return bracket && bracket[1] ? bracket + 1 : NULL;
}

bool path_is_shared_library(const char *path)
{
	const char *name = path_base_name(path);
	return text_ends_with(name, ".so") || strstr(name, ".so.") || text_ends_with_any_case(name, ".dll");
}

bool mapping_looks_like_windows(const char *path, const char *build_id)
{
	static const char *const extensions[] = {".dll", ".exe", ".sys", ".pdb", ".pyd", ".ocx", ".drv"};
	for (size_t i = 0; i < ARRAY_SIZE(extensions); i++)
		if (text_ends_with_any_case(path, extensions[i]))
			return true;
	/* A GUID and an age are longer than an MD5 sum and shorter than a SHA-1 sum. */
	size_t digits = strlen(build_id);
	return strchr(path, '\\') || (path[0] && path[1] == ':') || (digits > 32 && digits < 40);
}
