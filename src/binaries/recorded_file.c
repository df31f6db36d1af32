#include "binaries/recorded_file.h"

#include <elf.h>
#include <zlib.h>

#include "base/build_id.h"
#include "binaries/mapping_check.h"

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

bool recorded_file_is_at_its_path(const text_vec *paths, const struct elf_file *file)
{
	vec_each (path, paths)
		if (files_are_same(*path, file->path))
			return true;
	return false;
}

uint32_t elf_file_checksum(const struct elf_file *file)
{
	uint32_t checksum = (uint32_t)crc32_z(0, file->bytes.data, file->bytes.size);
	return checksum ? checksum : 1;
}

static bool same_bytes(struct cursor a, struct cursor b)
{
	return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

bool elf_files_have_same_code(const struct elf_file *a, const struct elf_file *b)
{
	const struct elf_section *ours = elf_file_section(a, ".text");
	const struct elf_section *theirs = elf_file_section(b, ".text");
	return !ours || !theirs || same_bytes(ours->data, theirs->data);
}

static bool have_same_section(const struct elf_file *a, const struct elf_file *b, const char *name)
{
	const struct elf_section *ours = elf_file_section(a, name);
	const struct elf_section *theirs = elf_file_section(b, name);
	return ours && theirs && same_bytes(ours->data, theirs->data);
}

/* The same code may have other names. So the names must agree too, unless the original has no lines of its own. */
static bool can_stand_for(const struct elf_file *named, const struct elf_file *original)
{
	if ((*named->build_id && text_equal(named->build_id, original->build_id)) ||
	    same_bytes(named->bytes, original->bytes))
		return true;
	/* Stripping a Go program moves its data, and so changes its code, but not its table of functions and lines. */
	if (elf_file_section(original, ".go.buildinfo"))
		return have_same_section(named, original, ".gopclntab");
	if (!elf_files_have_same_code(named, original))
		return false;
	return !elf_file_has_dwarf(original) || have_same_section(named, original, ".strtab");
}

bool recorded_file_is_unchanged(const struct host_hints *host, const char *path)
{
	return recorded_file_has_inode(host, path) && file_status_of(path).modified_nanos <= host->recorded_nanos;
}

bool recorded_file_outranks(const struct recorded_file *recorded, const struct elf_file *named)
{
	const char *path = recorded->paths.count ? recorded->paths.items[0] : "";
	if (elf_file_is_debug_only(named) || !recorded_file_is_unchanged(&recorded->host, path) ||
	    files_are_same(path, named->path))
		return false;
	struct error ignored;
	struct elf_file *original = elf_file_open(path, &ignored);
	bool outranks =
		original && mapping_end_fits(original, recorded->mapping_end) && !can_stand_for(named, original);
	elf_file_close(original);
	return outranks;
}

/* For the file at the recorded path. What an earlier run saw there counts for more than times, which copies change. */
static bool has_taken_its_place(const struct recorded_file *recorded, const struct elf_file *file)
{
	if (recorded->host.checksum)
		return recorded->host.checksum != elf_file_checksum(file);
	if (*recorded->refusal && !recorded_file_has_inode(&recorded->host, file->path))
		return true;
	return recorded_file_was_replaced(&recorded->host, file->path);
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
	if (!is_named && recorded_file_is_at_its_path(&recorded->paths, file) && has_taken_its_place(recorded, file))
		return text_format("%s was replaced after the recording", file->path);
	if (!recorded_file_is_unchanged(&recorded->host, file->path) && !mapping_end_fits(file, recorded->mapping_end))
		return text_format("%s is not the file that ran: its code has another size than was mapped",
				   file->path);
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
