#include "binaries/dwarf_source.h"

#include "base/os/thread.h"
#include "binaries/recorded_file.h"
#include "locate/debuginfod.h"
#include "locate/dwarf_paths.h"
#include "objects/dwarf/dwarf.h"
#include "objects/elf/elf_object.h"

/* Opening DWARF may mean decompressing all of it, so that waits until it is needed. */
struct lazy_dwarf {
	const struct binaries *binaries;
	const struct object *object;
	const char *owners[2]; /* the paths of the debug file and of the binary */
	uint64_t text_address;
	unsigned jobs;

	struct mutex lock;
	bool was_opened;
	struct dwarf_source *source; /* NULL if it failed, with `err` */
	struct error err;
};

static bool accept_path(void *context, const char *path)
{
	const struct dwarf_file_request *request = context;
	struct error ignored; /* the DWARF reports what stays missing */
	struct object *candidate = object_open_elf(path, &ignored);
	return candidate && request->accept(request->context, candidate);
}

static void find_file(void *context, const struct dwarf_file_request *request)
{
	struct lazy_dwarf *dwarf = context;
	const struct locator *locator = binaries_locator(dwarf->binaries);
	text_vec owners = {.items = dwarf->owners, .count = ARRAY_SIZE(dwarf->owners)};
	struct intern_table tried = {0};
	struct search search = {.accept = accept_path, .context = (void *)request, .tried = &tried};
	switch (request->kind) {
	case DWARF_SUPPLEMENT:
		vec_each (named, binaries_named(dwarf->binaries))
			if (search_offer(&search, named->path))
				named->was_used = true;
		locate_dwarf_supplement(locator, dwarf->object->path, request->path, request->id, &search);
		locate_on_debuginfod(locator, request->id, "debuginfo", is_elf_file_of_build, &search);
		break;
	case DWARF_PACKAGE:
		locate_dwarf_packages(locator, &owners, &search);
		break;
	case DWARF_SPLIT_UNIT:
		locate_split_unit(locator, &owners, request->directory, request->path, &search);
		break;
	}
	intern_table_deinit(&tried);
}

void dwarf_fetch_supplement(const struct binaries *binaries, const struct elf_file *file)
{
	struct object *object = object_of_elf(file);
	struct lazy_dwarf dwarf = {.binaries = binaries, .object = object};
	dwarf_look_for_supplement(object, (struct dwarf_file_finder){find_file, &dwarf});
	object_close(object);
}

static void open_dwarf(struct lazy_dwarf *dwarf)
{
	dwarf->source = dwarf_source_open(
		dwarf->object, (struct dwarf_file_finder){find_file, dwarf}, dwarf->text_address,
		read_ahead_take_dwarf(binaries_read_ahead(dwarf->binaries), dwarf->object), dwarf->jobs, &dwarf->err);
	dwarf->was_opened = true;
}

static bool is_answered(const struct frame_batch *batch)
{
	for (size_t i = 0; i < batch->count; i++)
		if (frame_batch_wants_dwarf(batch, i))
			return false;
	return true;
}

static void resolve_dwarf(void *state, struct frame_batch *batch)
{
	struct lazy_dwarf *dwarf = state;
	if (is_answered(batch))
		return;
	mutex_lock(&dwarf->lock);
	if (!dwarf->was_opened)
		open_dwarf(dwarf);
	mutex_unlock(&dwarf->lock);
	if (dwarf->source)
		dwarf_source_resolve(dwarf->source, batch);
}

static const char *dwarf_problem(const void *state)
{
	const struct lazy_dwarf *dwarf = state;
	return dwarf->source ? dwarf_source_problem(dwarf->source) : dwarf->err.text;
}

static void close_dwarf(void *state)
{
	struct lazy_dwarf *dwarf = state;
	dwarf_source_close(dwarf->source);
	mutex_deinit(&dwarf->lock);
	free(dwarf);
}

struct symbol_source dwarf_symbol_source(const struct module_symbols *symbols, const struct object *object,
					 const char *binary_path, uint64_t text_address)
{
	static const struct symbol_source_ops ops = {resolve_dwarf, dwarf_problem, close_dwarf};
	struct lazy_dwarf *dwarf = xmalloc(sizeof *dwarf);
	*dwarf = (struct lazy_dwarf){.binaries = symbols->binaries,
				     .object = object,
				     .owners = {object->path, binary_path},
				     .text_address = text_address,
				     .jobs = symbols->jobs};
	mutex_init(&dwarf->lock);
	return (struct symbol_source){&ops, dwarf, "dwarf", object->path, false};
}
