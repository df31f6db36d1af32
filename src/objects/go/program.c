#include "objects/go/program.h"

#include "objects/go/release.h"

static const struct object_section *either_section(const struct object *object, const char *name, const char *other)
{
	const struct object_section *section = object_section(object, name);
	return section ? section : object_section(object, other);
}

/* Windows images have none. Before Go 1.26, an external linker also merges the tables of a PIE into another section. */
static const struct object_section *table_section(const struct object *object)
{
	return either_section(object, ".gopclntab", ".data.rel.ro.gopclntab");
}

/* In a Windows image it lies among the writable data, also when that is stripped or has no build id. */
struct cursor go_build_info_of(const struct object *object)
{
	const struct object_section *section =
		object_section(object, object->format == OBJECT_PE ? ".data" : ".go.buildinfo");
	return section ? go_build_info_find(section->data) : cursor_over(NULL, 0);
}

bool go_is_linker_of(const struct object *object)
{
	if (object->format == OBJECT_PE)
		return go_build_info_of(object).size;
	return table_section(object) || either_section(object, ".note.go.buildid", ".go.buildinfo");
}

static bool is_loaded(const struct object *object, const struct object_section *section)
{
	vec_each (segment, &object->segments)
		if (section->address >= segment->address &&
		    !cursor_range(segment->bytes, section->address - segment->address, section->data.size).failed)
			return true;
	return false;
}

/* The runtime's moduledata may have its pointers only once the loader has filled them in. */
static struct go_table *open_as_loaded(const struct object *object, uint64_t table_address, struct error *err)
{
	const struct object_section *module = either_section(object, ".go.module", ".noptrdata");
	if (!object->copy_as_loaded || !module || !is_loaded(object, module))
		return NULL;
	AUTO_FREE uint8_t *copy = object->copy_as_loaded(object, module);
	struct cursor bytes = module->data;
	bytes.data = copy;
	/* The copy comes after a segment that covers it, so it is searched, but the table never points into it. */
	VEC(struct object_segment) segments = {0};
	vec_append(&segments, object->segments.items, object->segments.count);
	vec_push(&segments, (struct object_segment){module->address, bytes, true});
	struct go_table *table = go_table_open(segments.items, segments.count, table_address, err);
	vec_free(&segments);
	return table;
}

struct go_table *go_table_of(const struct object *object, struct error *err)
{
	if (object->is_debug_only || !go_is_linker_of(object)) {
		error_set(err, ERR_NOT_FOUND, "%s has no Go tables", object->path);
		return NULL;
	}
	const struct object_section *section = table_section(object);
	uint64_t address = section ? section->address : 0;
	struct go_table *table = go_table_open(object->segments.items, object->segments.count, address, err);
	if (!table)
		table = open_as_loaded(object, address, err);
	if (table)
		return table;
	if (err->kind == ERR_NOT_FOUND)
		err->kind = ERR_UNSUPPORTED;
	error_prefix(err, "%s", object->path);
	return NULL;
}
