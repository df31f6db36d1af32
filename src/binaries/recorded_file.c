#include "binaries/recorded_file.h"

#include <elf.h>

#include "base/build_id.h"

/* A file system reuses inodes, and tells their uses apart by a generation where it can. */
static bool generation_differs(const struct host_hints *host, const char *path)
{
	uint32_t generation = host->generation ? file_generation(path) : 0;
	return generation && generation != (uint32_t)host->generation;
}

/* Another inode alone proves nothing: an overlay file system shows the recorder a different one than it shows us. */
bool recorded_file_was_replaced(const struct host_hints *host, const char *path)
{
	struct file_status status = file_status_of(path);
	if (!host->inode || status.modified_nanos <= host->recorded_nanos)
		return false;
	if (host->is_generated) /* the next `perf inject --jit` for that pid writes over it in place */
		return true;
	if (status.inode != host->inode)
		return host->recorded_nanos != 0;
	return generation_differs(host, path);
}

bool recorded_file_has_inode(const struct host_hints *host, const char *path)
{
	return host->inode && file_status_of(path).inode == host->inode && !generation_differs(host, path);
}

/* A recording names its host's architecture, on which 32-bit programs run too. */
static uint16_t machine_family(uint16_t machine)
{
	switch (machine) {
	case EM_386:
		return EM_X86_64;
	case EM_ARM:
		return EM_AARCH64;
	case EM_PPC:
		return EM_PPC64;
	default:
		return machine;
	}
}

static bool is_at_recorded_path(const struct recorded_file *recorded, const struct elf_file *file)
{
	vec_each (path, &recorded->paths)
		if (files_are_same(*path, file->path))
			return true;
	return false;
}

char *recorded_file_mismatch(const struct recorded_file *recorded, const char *build_id, const struct elf_file *file,
			     bool is_named)
{
	if (*build_id) {
		if (build_id_matches(BUILD_ID_ELF, build_id, file->build_id))
			return NULL;
		return text_format("%s has %s%s, but %s was recorded", file->path,
				   *file->build_id ? "build id " : "no build id", file->build_id, build_id);
	}
	if (recorded->machine && machine_family(recorded->machine) != machine_family(file->machine))
		return text_format("%s is for another architecture than was recorded", file->path);
	if (!is_named && is_at_recorded_path(recorded, file) && recorded_file_was_replaced(&recorded->host, file->path))
		return text_format("%s was replaced after the recording", file->path);
	return NULL;
}

bool is_elf_file_of_build(const char *path, const char *build_id)
{
	struct error ignored;
	struct elf_file *file = elf_file_open(path, &ignored);
	bool matches = file && build_id_matches(BUILD_ID_ELF, build_id, file->build_id);
	elf_file_close(file);
	return matches;
}
