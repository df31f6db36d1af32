#include "readers/etl/regions.h"

#include <inttypes.h>

enum { IMAGE_UNLOAD = 2, IMAGE_LAST_RUNDOWN = 4, IMAGE_LOAD = 10, ID_IMAGE = 0, CLR_LOAD = 143 };
enum { SCRIPT_FIRST_RUNDOWN = 5, SCRIPT_LAST_RUNDOWN, SCRIPT_LOAD = 9, SCRIPT_UNLOAD, SCRIPT_FIRST_SOURCE = 39 };

enum region_event { LOADED, SEEN, UNLOADED };

/* Any other code is that of a rundown, which lists what is loaded already. */
static enum region_event event_of(unsigned code, unsigned load_code, unsigned unload_code)
{
	if (code == load_code)
		return LOADED;
	return code == unload_code ? UNLOADED : SEEN;
}

static enum region_event clr_event_of(const struct etl_record *record)
{
	if (etl_provider_of(record) == PROVIDER_CLR_RUNDOWN)
		return SEEN;
	return etl_code_of(record) == CLR_LOAD ? LOADED : UNLOADED;
}

/* The PDB's GUID and age, in the digit order of a symbol store. */
static uint32_t take_build_id(struct timeline *t, struct cursor *c)
{
	uint32_t first = cursor_u32(c);
	unsigned second = cursor_u16(c), third = cursor_u16(c);
	uint64_t rest = __builtin_bswap64(cursor_u64(c));
	uint32_t age = cursor_u32(c);
	AUTO_FREE char *text =
		text_format("%08" PRIx32 "%04x%04x%016" PRIx64 "%" PRIx32, first, second, third, rest, age);
	return c->failed || !(first | second | third | rest) ? 0 : intern_text(&t->texts, text);
}

/* An identity shares the timestamp, pid and base of the image event that it describes. */
static void read_identity(struct region_reader *r, const struct etl_record *record)
{
	struct cursor c = record->payload;
	uint64_t base = cursor_word(&c, record->pointer_size);
	cursor_skip(&c, etl_code_of(record) == ID_IMAGE ? record->pointer_size : 0);
	const uint64_t key[] = {record->moment.ticks, cursor_u32(&c), base};
	uint32_t index = intern(&r->identity_keys, key, sizeof key);
	if (index >= r->identities.count)
		vec_push(&r->identities, (struct image_identity){0});
	struct image_identity *identity = &r->identities.items[index];
	if (etl_code_of(record) == ID_IMAGE) {
		identity->timestamp = cursor_u32(&c);
	} else if (!identity->build_id) {
		identity->build_id = take_build_id(r->timeline, &c);
		identity->pdb_name = intern_text(&r->timeline->texts, cursor_string(&c));
	}
}

void region_reader_start(struct region_reader *r, const struct prescan *prescan)
{
	vec_each (record, &prescan->metadata) {
		if (etl_provider_of(record) == PROVIDER_IMAGE_ID) {
			read_identity(r, record);
		} else if (etl_provider_of(record) == PROVIDER_SCRIPT && etl_code_of(record) >= SCRIPT_FIRST_SOURCE) {
			struct cursor c = record->payload;
			uint64_t source = cursor_u64(&c);
			cursor_skip(&c, record->pointer_size + 4U);
			pair_map_put(&r->url_by_source, record->pid, source, timeline_take_text(r->timeline, &c));
		}
	}
}

static struct code_region *region_at(const struct timeline *t, const struct address_space *space, uint64_t address)
{
	const struct mapping *mapping = address_space_find(space, address);
	return mapping ? &t->regions.items[mapping->backing] : NULL;
}

static bool is_same_region(const struct timeline *t, const struct code_region *known, const struct code_region *other)
{
	/* One image's path may be spelled in several ways. */
	return known->base == other->base && known->size == other->size &&
	       text_equal_any_case(path_base_name(timeline_text(t, known->name)),
				   path_base_name(timeline_text(t, other->name)));
}

static struct code_region *note_region(struct timeline *t, uint32_t pid, struct code_region region,
				       enum region_event region_event, struct etl_moment moment)
{
	region.process = timeline_process(t, pid);
	struct lifetime *process = &t->processes.items[region.process];
	struct address_space **space = region.is_method ? &process->methods : &process->images;
	uint64_t end = add_saturating(region.base, region.size);
	struct code_region *known = region_at(t, *space, region.base);
	if (region_event == LOADED || !known || !is_same_region(t, known, &region) ||
	    (known->has_ended && region_event == SEEN)) {
		struct etl_moment begin = region_event == LOADED ? moment : process->begin;
		const struct code_region *earlier[] = {known, region_at(t, *space, region.base + region.size / 2),
						       region_at(t, *space, end - 1)};
		for (size_t i = 0; i < ARRAY_SIZE(earlier); i++)
			if (earlier[i] && etl_moment_compare(earlier[i]->last_seen, begin) > 0)
				begin = earlier[i]->last_seen;
		timeline_add_change(t, begin, CHANGE_MAP, t->regions.count, 0);
		address_space_map(
			space,
			(struct mapping){.start = region.base, .end = end, .backing = (uint32_t)t->regions.count});
		vec_push(&t->regions, region);
		known = vec_last(&t->regions);
	}
	known->last_seen = moment;
	known->has_ended = region_event == UNLOADED;
	return known;
}

/* A path with a drive is best, and then one with a volume, which is longer than one without. */
static size_t spelling_rank(const char *path)
{
	return strstr(path, ":\\") ? SIZE_MAX : strlen(path);
}

static void read_image(struct region_reader *r, const struct etl_record *record)
{
	struct timeline *t = r->timeline;
	unsigned opcode = etl_code_of(record), pointer = record->pointer_size;
	struct cursor c = record->payload;
	struct code_region seen = {.base = cursor_word(&c, pointer)};
	seen.size = cursor_word(&c, pointer);
	uint32_t pid = record->version ? cursor_u32(&c) : record->pid;
	if (record->version >= 2) {
		seen.checksum = cursor_u32(&c);
		seen.timestamp = cursor_u32(&c);
		cursor_skip(&c, 20 + pointer);
	}
	seen.name = timeline_take_text(t, &c);
	if (c.failed || !seen.size || seen.size > UINT32_MAX)
		return;
	struct code_region *region =
		note_region(t, pid, seen, event_of(opcode, IMAGE_LOAD, IMAGE_UNLOAD), record->moment);
	if (spelling_rank(timeline_text(t, seen.name)) > spelling_rank(timeline_text(t, region->name)))
		region->name = seen.name;
	const uint64_t key[] = {record->moment.ticks, pid, seen.base};
	uint32_t index = intern_find(&r->identity_keys, key, sizeof key);
	struct image_identity identity =
		index < r->identities.count ? r->identities.items[index] : (struct image_identity){0};
	if (!region->timestamp)
		region->timestamp = identity.timestamp ? identity.timestamp : seen.timestamp;
	region->checksum = region->checksum ? region->checksum : seen.checksum;
	if (!region->build_id) {
		region->build_id = identity.build_id;
		region->pdb_name = identity.pdb_name;
	}
}

static void read_clr_method(struct timeline *t, const struct etl_record *record)
{
	struct cursor c = cursor_at(record->payload, 16);
	struct code_region method = {.base = cursor_u64(&c), .is_method = true};
	method.size = cursor_u32(&c);
	cursor_skip(&c, 8);
	AUTO_FREE char *type = etl_take_string(&c);
	AUTO_FREE char *own_name = etl_take_string(&c);
	AUTO_FREE char *name = text_format("%s%s%s", type, *type ? "." : "", own_name);
	method.name = intern_text(&t->texts, name);
	if (!c.failed && method.size && *name)
		note_region(t, record->pid, method, clr_event_of(record), record->moment);
}

static void read_script_method(struct region_reader *r, const struct etl_record *record)
{
	struct timeline *t = r->timeline;
	unsigned id = etl_code_of(record);
	struct cursor c = cursor_at(record->payload, record->pointer_size);
	struct code_region method = {.base = cursor_word(&c, record->pointer_size), .is_method = true};
	method.size = cursor_u64(&c);
	cursor_skip(&c, 8);
	uint32_t url = pair_map_get(&r->url_by_source, record->pid, cursor_u64(&c));
	method.file = url == NO_ID ? 0 : url;
	method.line = cursor_u32(&c);
	cursor_skip(&c, 4);
	method.name = timeline_take_text(t, &c);
	method.name = method.name ? method.name : intern_text(&t->texts, "(anonymous)");
	if (!c.failed && method.size)
		note_region(t, record->pid, method, event_of(id, SCRIPT_LOAD, SCRIPT_UNLOAD), record->moment);
}

void region_reader_take(struct region_reader *r, const struct etl_record *record)
{
	enum etl_provider provider = etl_provider_of(record);
	unsigned code = etl_code_of(record);
	if ((provider == PROVIDER_IMAGE || provider == PROVIDER_PROCESS) &&
	    (code == IMAGE_LOAD || (code >= IMAGE_UNLOAD && code <= IMAGE_LAST_RUNDOWN)))
		read_image(r, record);
	else if (provider == PROVIDER_CLR || provider == PROVIDER_CLR_RUNDOWN)
		read_clr_method(r->timeline, record);
	else if (provider == PROVIDER_SCRIPT && (code == SCRIPT_FIRST_RUNDOWN || code == SCRIPT_LAST_RUNDOWN ||
						 code == SCRIPT_LOAD || code == SCRIPT_UNLOAD))
		read_script_method(r, record);
}

void region_reader_finish(struct region_reader *r)
{
	struct timeline *t = r->timeline;
	vec_each (region, &t->regions)
		if (region->has_ended)
			timeline_add_change(t, region->last_seen, CHANGE_UNMAP, (size_t)(region - t->regions.items), 0);
	vec_each (process, &t->processes) {
		address_space_release(process->images);
		address_space_release(process->methods);
		process->images = process->methods = NULL;
	}
	intern_table_deinit(&r->identity_keys);
	vec_free(&r->identities);
	pair_map_deinit(&r->url_by_source);
}
