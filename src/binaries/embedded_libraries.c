#include "binaries/embedded_libraries.h"

#include <elf.h>
#include <inttypes.h>

#include "base/os/thread.h"
#include "base/zip_directory.h"
#include "binaries/mapping_check.h"
#include "locate/elf_paths.h"
#include "profile/module_kind.h"

enum { SMALLEST_PAGE = 4096, LARGEST_PAGE = 64 << 10 };

/* The answer for one mapping. */
struct placement {
	char *path; /* NULL if it is of no library that we have */
	uint64_t start;
	char *zip;
	uint32_t guess; /* the named file that it was taken for, or NO_ID */
};

/* Of a library that was named without its zip file. */
struct library_claim {
	char *place; /* the first that it fitted, or NULL */
	bool is_ambiguous;
};

struct embedded_libraries {
	const struct locator *locator;
	const named_file_vec *named;
	struct mutex lock; /* guards the rest */
	struct intern_table mappings;
	VEC(struct placement) placements; /* one for each mapping */
	struct library_claim *claims;     /* one for each named file */
};

struct embedded_libraries *embedded_libraries_create(const struct locator *locator, const named_file_vec *named)
{
	struct embedded_libraries *libraries = xcalloc(1, sizeof *libraries);
	libraries->locator = locator;
	libraries->named = named;
	libraries->claims = xcalloc(named->count + 1, sizeof *libraries->claims);
	mutex_init(&libraries->lock);
	return libraries;
}

void embedded_libraries_destroy(struct embedded_libraries *libraries)
{
	if (!libraries)
		return;
	vec_each (placement, &libraries->placements) {
		free(placement->path);
		free(placement->zip);
	}
	for (size_t i = 0; i < libraries->named->count; i++)
		free(libraries->claims[i].place);
	free(libraries->claims);
	vec_free(&libraries->placements);
	intern_table_deinit(&libraries->mappings);
	mutex_deinit(&libraries->lock);
	free(libraries);
}

/* Opens the stored member of that name or, without a name, the one that holds `*offset`, which is set to its start. */
static struct elf_file *open_stored(const char *zip, const char *name, uint64_t *offset, struct error *err)
{
	struct mapped_file file;
	if (!file_map(zip, &file, err))
		return NULL;
	stored_members members = {0};
	zip_list_stored(cursor_over(file.data, file.size), &members);
	struct elf_file *library = NULL;
	error_set(err, ERR_NOT_FOUND, "%s holds no uncompressed %s", zip, name ? name : "library there");
	vec_each (member, &members) {
		bool is_wanted =
			name ? member->name.size == strlen(name) && cursor_starts_with(member->name, name, strlen(name))
			     : *offset - member->offset < member->size;
		if (!is_wanted)
			continue;
		AUTO_FREE char *title =
			text_format("%s" EMBEDDED_MARK "%.*s", zip, (int)member->name.size, member->name.data);
		*offset = member->offset;
		library = elf_file_open_part(title, &file, member->offset, member->size, err);
		break;
	}
	vec_free(&members);
	file_unmap(&file);
	return library;
}

struct elf_file *embedded_library_open(const char *zip, const char *path, struct error *err)
{
	return open_stored(zip, strstr(path, EMBEDDED_MARK) + strlen(EMBEDDED_MARK), &(uint64_t){0}, err);
}

static uint64_t largest_page(const struct elf_file *file)
{
	return file->machine == EM_386 ? SMALLEST_PAGE : LARGEST_PAGE;
}

/* Another release of the zip file has other things at that offset. A loader maps whole segments. */
static bool mapping_fits(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	bool starts_segment = false;
	vec_each (segment, &file->segments)
		for (uint64_t page = SMALLEST_PAGE; page <= largest_page(file); page *= 4)
			starts_segment |= segment->type == PT_LOAD && segment->offset / page * page == offset;
	return starts_segment && mapping_end_fits(file, offset + size);
}

struct zip_attempt {
	const char *path;
	uint64_t offset, size;
	struct placement *placement;
};

static bool accept_zip(void *context, const char *zip)
{
	const struct zip_attempt *a = context;
	struct error ignored;
	uint64_t start = a->offset;
	struct elf_file *library = open_stored(zip, NULL, &start, &ignored);
	bool fits = library && mapping_fits(library, a->offset - start, a->size);
	if (fits)
		*a->placement = (struct placement){text_format("%s%s", a->path, library->path + strlen(zip)), start,
						   xstrdup(zip), NO_ID};
	elf_file_close(library);
	return fits;
}

/* Where the file would start if a mapping of that size were of its code, or 0. */
static uint64_t start_if_code_of(const char *path, uint64_t offset, uint64_t size)
{
	struct error ignored;
	struct elf_file *file = elf_file_open(path, &ignored);
	uint64_t start = 0;
	for (size_t i = 0; file && !elf_file_is_debug_only(file) && i < file->segments.count; i++) {
		const struct elf_segment *code = &file->segments.items[i];
		for (uint64_t page = SMALLEST_PAGE; !start && page <= largest_page(file); page *= 4) {
			uint64_t lead = code->offset % page, first = code->offset - lead;
			if (code->type == PT_LOAD && (code->flags & PF_X) && first < offset && offset % page == 0 &&
			    (page == SMALLEST_PAGE || page <= code->alignment) &&
			    (lead + code->file_size + page - 1) / page * page == size)
				start = offset - first;
		}
	}
	elf_file_close(file);
	return start;
}

/* Returns whether the named file has fitted no other place. Takes over `place`. */
static bool claim(struct library_claim *earlier, char *place)
{
	earlier->is_ambiguous |= earlier->place && !text_equal(earlier->place, place);
	if (earlier->place)
		free(place);
	else
		earlier->place = place;
	return !earlier->is_ambiguous;
}

static bool may_be_guessed(const struct named_file *named)
{
	return named->kind == NAMED_ELF && path_is_shared_library(named->path);
}

bool embedded_libraries_may_guess(const struct embedded_libraries *libraries)
{
	bool may_guess = false;
	vec_each (named, libraries->named)
		may_guess |= may_be_guessed(named);
	return may_guess;
}

/* Without the zip file, only the size of its code ties a library to a mapping. So each must fit no other. */
static void guess_from_named(struct embedded_libraries *libraries, const struct zip_attempt *a)
{
	struct placement guess = {.guess = NO_ID};
	bool is_only_one = true;
	for (uint32_t i = 0; i < libraries->named->count; i++) {
		const struct named_file *named = &libraries->named->items[i];
		uint64_t start = may_be_guessed(named) ? start_if_code_of(named->path, a->offset, a->size) : 0;
		if (!start || !claim(&libraries->claims[i], text_format("%" PRIu64 " %s", start, a->path)))
			continue;
		if (guess.guess == NO_ID)
			guess = (struct placement){.start = start, .guess = i};
		else
			is_only_one &= *named->build_id &&
				       text_equal(named->build_id, libraries->named->items[guess.guess].build_id);
	}
	if (guess.guess == NO_ID || !is_only_one)
		return;
	guess.path = text_format("%s" EMBEDDED_MARK "%s", a->path,
				 path_base_name(libraries->named->items[guess.guess].path));
	*a->placement = guess;
}

/* A named library that is known to lie elsewhere is not what any guess took it for. */
static void claim_namesakes(struct embedded_libraries *libraries, const char *path)
{
	for (size_t i = 0; i < libraries->named->count; i++)
		if (text_equal(path_base_name(libraries->named->items[i].path), path_base_name(path)))
			claim(&libraries->claims[i], xstrdup(""));
}

/* A zip file may have any extension, but opening every program and library to see would cost too much. */
static bool may_be_zip(const char *path)
{
	return strchr(path_base_name(path), '.') && !path_is_shared_library(path) && !strstr(path, EMBEDDED_MARK);
}

static const struct placement *placement_of(struct embedded_libraries *libraries, const char *path, uint64_t offset,
					    uint64_t size)
{
	AUTO_FREE char *key = text_format("%" PRIu64 " %" PRIu64 " %s", offset, size, path);
	uint32_t id = intern_text(&libraries->mappings, key);
	if (id < libraries->placements.count)
		return &libraries->placements.items[id];
	vec_push(&libraries->placements, (struct placement){.guess = NO_ID});
	struct zip_attempt attempt = {path, offset, size, vec_last(&libraries->placements)};
	locate_zip(libraries->locator, path, &(struct search){.accept = accept_zip, .context = &attempt});
	if (attempt.placement->path)
		claim_namesakes(libraries, attempt.placement->path);
	else if (path_is_named_as_zip(path))
		guess_from_named(libraries, &attempt);
	return attempt.placement;
}

const char *embedded_libraries_place(struct embedded_libraries *libraries, const char *path, uint64_t offset,
				     uint64_t size, uint64_t *start)
{
	const char *library = NULL;
	mutex_lock(&libraries->lock);
	if (offset && may_be_zip(path)) {
		const struct placement *placement = placement_of(libraries, path, offset, size);
		library = placement->path;
		*start = placement->start;
	} else {
		claim_namesakes(libraries, path);
	}
	mutex_unlock(&libraries->lock);
	return library;
}

struct embedding embedded_libraries_origin(struct embedded_libraries *libraries, const char *path)
{
	struct embedding origin = {0};
	if (!strstr(path, EMBEDDED_MARK))
		return origin;
	mutex_lock(&libraries->lock);
	vec_each (placement, &libraries->placements) {
		if (!placement->path || !text_equal(placement->path, path))
			continue;
		origin.zip = origin.zip ? origin.zip : placement->zip;
		if (placement->guess != NO_ID && libraries->claims[placement->guess].is_ambiguous)
			origin.ambiguous = libraries->named->items[placement->guess].path;
	}
	mutex_unlock(&libraries->lock);
	return origin;
}
