#include "binaries/read_ahead.h"

#include "base/build_id.h"
#include "base/os/parallel.h"
#include "base/os/thread.h"
#include "binaries/running_kernel.h"
#include "locate/elf_paths.h"
#include "objects/elf/elf_object.h"

/* What is read ahead stays in memory until it is used, if it ever is. The size is that of the files as stored. */
enum { MAX_BUILDS = 64, MAX_BYTES = 32 << 20 };

struct expected_build {
	char *id;
	bool is_kernel;
	struct file_status file; /* of its debug file, once that is found */
	bool is_loading;
	struct debug_sections sections;
};

struct read_ahead {
	const struct locator *locator;
	struct kallsyms_files *kallsyms;
	struct mutex start_lock; /* guards `reader` */
	struct background reader;

	struct mutex lock; /* guards the rest */
	struct condition loaded;
	struct expected_build builds[MAX_BUILDS];
	size_t count, next;
	uint64_t bytes;
	bool is_running;
};

struct read_ahead *read_ahead_create(const struct locator *locator, struct kallsyms_files *kallsyms)
{
	struct read_ahead *ahead = xcalloc(1, sizeof *ahead);
	ahead->locator = locator;
	ahead->kallsyms = kallsyms;
	mutex_init(&ahead->start_lock);
	mutex_init(&ahead->lock);
	condition_init(&ahead->loaded);
	return ahead;
}

static bool is_compressed_dwarf(void *context, const char *path)
{
	struct error ignored;
	struct object *object = object_open_elf(path, &ignored);
	const struct object_section *info = object ? object_section(object, ".debug_info") : NULL;
	if (info && info->is_compressed && object->is_debug_only && object->mapping && !object->relocate) {
		*(struct object **)context = object;
		return true;
	}
	object_close(object);
	return false;
}

/* The caller has the lock, so that no search is under way after read_ahead_stop. */
static void load_dwarf(struct read_ahead *ahead, struct expected_build *build)
{
	struct object *object = NULL;
	locate_by_build_id(ahead->locator, build->id,
			   &(struct search){.accept = is_compressed_dwarf, .context = &object});
	bool fits = object && object->bytes.size <= MAX_BYTES - ahead->bytes;
	if (fits) {
		ahead->bytes += object->bytes.size;
		build->file = object->mapping->status;
		build->is_loading = true;
	}
	mutex_unlock(&ahead->lock);
	struct error ignored; /* the symbolizer meets it again */
	struct debug_sections sections = {0};
	if (fits && !debug_sections_load(&sections, object, "", 1, &ignored))
		debug_sections_deinit(&sections);
	object_close(object);
	mutex_lock(&ahead->lock);
	memcpy(build->sections.copies, sections.copies, sizeof sections.copies);
	build->is_loading = false;
	condition_wake_all(&ahead->loaded);
}

/* In the order of kallsyms_choose. The caller has the lock here too, and both let go of it for their slow part. */
static void load_kallsyms(struct read_ahead *ahead, const char *build_id)
{
	AUTO_FREE char *cached = NULL;
	locate_in_perf_cache(ahead->locator, build_id, "kallsyms",
			     &(struct search){.accept = search_copy_path, .context = &cached});
	mutex_unlock(&ahead->lock);
	struct error ignored;
	AUTO_FREE char *running_id = running_kernel_build_id(NULL);
	if (cached || (running_id && build_id_matches(BUILD_ID_ELF, build_id, running_id)))
		kallsyms_files_get(ahead->kallsyms, cached ? cached : RUNNING_KALLSYMS, &ignored);
	mutex_lock(&ahead->lock);
}

static void load_expected(void *context)
{
	struct read_ahead *ahead = context;
	mutex_lock(&ahead->lock);
	while (ahead->next < ahead->count) {
		struct expected_build *build = &ahead->builds[ahead->next++];
		if (build->is_kernel)
			load_kallsyms(ahead, build->id);
		else
			load_dwarf(ahead, build);
	}
	ahead->is_running = false;
	mutex_unlock(&ahead->lock);
}

void read_ahead_expect(struct read_ahead *ahead, const char *build_id, bool is_kernel, unsigned jobs)
{
	mutex_lock(&ahead->lock);
	bool is_new = ahead->count < MAX_BUILDS;
	for (size_t i = 0; i < ahead->count && is_new; i++)
		is_new = !text_equal(ahead->builds[i].id, build_id);
	if (is_new)
		ahead->builds[ahead->count++] = (struct expected_build){xstrdup(build_id), .is_kernel = is_kernel};
	bool must_start = is_new && !ahead->is_running;
	ahead->is_running |= is_new;
	mutex_unlock(&ahead->lock);
	if (!must_start)
		return;
	mutex_lock(&ahead->start_lock);
	background_wait(&ahead->reader);
	background_start(&ahead->reader, jobs, load_expected, ahead);
	mutex_unlock(&ahead->start_lock);
}

void read_ahead_stop(struct read_ahead *ahead)
{
	mutex_lock(&ahead->lock);
	ahead->next = ahead->count;
	mutex_unlock(&ahead->lock);
}

struct debug_sections read_ahead_take_dwarf(struct read_ahead *ahead, const struct object *object)
{
	struct debug_sections taken = {0};
	mutex_lock(&ahead->lock);
	for (struct expected_build *build = ahead->builds; object->mapping && build < ahead->builds + ahead->count;
	     build++) {
		if (!text_equal(build->id, object->build_id) ||
		    !file_is_unchanged(&build->file, &object->mapping->status))
			continue;
		while (build->is_loading)
			condition_wait(&ahead->loaded, &ahead->lock);
		taken = build->sections;
		build->sections = (struct debug_sections){0};
		break;
	}
	mutex_unlock(&ahead->lock);
	return taken;
}

void read_ahead_destroy(struct read_ahead *ahead)
{
	if (!ahead)
		return;
	read_ahead_stop(ahead);
	background_wait(&ahead->reader);
	for (size_t i = 0; i < ahead->count; i++) {
		free(ahead->builds[i].id);
		debug_sections_deinit(&ahead->builds[i].sections);
	}
	condition_deinit(&ahead->loaded);
	mutex_deinit(&ahead->lock);
	mutex_deinit(&ahead->start_lock);
	free(ahead);
}
