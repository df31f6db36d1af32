#include "writers/pprof_tables.h"

#include "base/text.h"
#include "profile/main_module.h"
#include "profile/module_comment.h"
#include "writers/pprof_wire.h"

static void numbering_init(struct numbering *numbering, size_t count)
{
	*numbering = (struct numbering){.numbers = xcalloc(count, sizeof *numbering->numbers)};
}

static void numbering_deinit(struct numbering *numbering)
{
	free(numbering->numbers);
	vec_free(&numbering->used);
}

/* The string table counts from 0. */
static int64_t string_index(struct pprof_tables *tables, string_id id)
{
	return (int64_t)number_of(&tables->strings, id) - 1;
}

void pprof_tables_number_labels(struct pprof_tables *tables, uint32_t set)
{
	size_t count;
	const struct label *labels = profile_labels(tables->profile, set, &count);
	for (size_t i = 0; i < count; i++) {
		string_index(tables, labels[i].key);
		string_index(tables, labels[i].text);
		string_index(tables, labels[i].unit);
	}
}

static void pack_field(byte_vec *out, unsigned field, const ProtobufCMessage *message)
{
	protobuf_c_message_pack(message, open_field(out, field, protobuf_c_message_get_packed_size(message)));
}

/*
 * The bias comes from the lowest address at which any part of the file was loaded. Applied to an earlier part it can
 * give an address below zero; file offsets then serve as addresses.
 */
static uint64_t bias_of(const struct module *module)
{
	bool wraps = module->range.first_offset <= module->range.end_offset &&
		     module->range.bias + module->range.first_offset > module->range.bias + module->range.end_offset;
	return wraps ? 0 : module->range.bias;
}

static uint64_t address_of(const struct location *location, const struct module *module)
{
	if (!module)
		return location->offset;
	return location->offset == NO_OFFSET ? 0 : location->offset + bias_of(module);
}

static void pack_mappings(struct pprof_tables *tables, byte_vec *out)
{
	const struct profile *profile = tables->profile;
	uint32_t program = profile_main_module(profile);
	if (program != NO_ID)
		number_of(&tables->modules, program);
	AUTO_FREE bool *in_use = xcalloc(profile->modules.count, sizeof *in_use);
	vec_each (location, &tables->locations.used)
		if (profile->locations.items[*location].module != NO_ID)
			in_use[profile->locations.items[*location].module] = true;
	/* Mappings that came in a profile stay even if unused. */
	for (uint32_t i = 0; i < profile->modules.count; i++)
		if (in_use[i] || !profile->modules.items[i].from_recording)
			number_of(&tables->modules, i);
	vec_each (index, &tables->modules.used) {
		const struct module *module = &profile->modules.items[*index];
		pprof_mapping message = PPROF_INIT(MAPPING);
		message.id = tables->modules.numbers[*index];
		message.memory_start = bias_of(module) + module->range.first_offset;
		message.memory_limit = bias_of(module) + module->range.end_offset;
		message.file_offset = module->range.first_offset + module->range.stated_offset_excess;
		message.filename = string_index(tables, module->path);
		message.build_id = string_index(tables, module->build_id);
		message.has_functions = module->outcome.has_functions;
		message.has_filenames = module->outcome.has_filenames;
		message.has_line_numbers = module->outcome.has_line_numbers;
		message.has_inline_frames = module->outcome.has_inline_frames;
		pack_field(out, PPROF_MAPPING, &message.base);
	}
}

/*
 * Locations are packed in order of first use, so each step from one to its lines would miss the cache. Always inlined,
 * since GCC drops a call to a function that only prefetches.
 */
__attribute__((always_inline)) static inline void prefetch_lines(const struct pprof_tables *tables,
								 const uint32_t *current)
{
	enum { DATA_AHEAD = 4, RUN_AHEAD = 8, LOCATION_AHEAD = 16 };
	if (vec_last(&tables->locations.used) - current < LOCATION_AHEAD)
		return;
	const struct location *locations = tables->profile->locations.items;
	const struct interned *runs = tables->profile->line_runs.entries.items;
	__builtin_prefetch(&locations[current[LOCATION_AHEAD]]);
	__builtin_prefetch(&runs[locations[current[RUN_AHEAD]].lines]);
	__builtin_prefetch(runs[locations[current[DATA_AHEAD]].lines].data);
}

static void number_functions(struct pprof_tables *tables)
{
	vec_each (index, &tables->locations.used) {
		prefetch_lines(tables, index);
		size_t count;
		const struct line *lines =
			profile_lines(tables->profile, &tables->profile->locations.items[*index], &count);
		for (size_t i = 0; i < count; i++)
			number_of(&tables->functions, lines[i].function);
	}
}

void pprof_tables_pack_locations(const struct pprof_tables *tables, size_t first, size_t end, byte_vec *out)
{
	enum { ID = 1, MAPPING_ID, ADDRESS, LINE, IS_FOLDED };
	enum { FUNCTION_ID = 1, LINE_NUMBER, COLUMN };
	const struct profile *profile = tables->profile;
	for (; first < end; first++) {
		const uint32_t *index = &tables->locations.used.items[first];
		prefetch_lines(tables, index);
		const struct location *location = &profile->locations.items[*index];
		const struct module *module = profile_module_of(profile, *index);
		size_t count;
		const struct line *lines = profile_lines(profile, location, &count);
		uint8_t *content = start_field(room_in(out, (5 + 4 * count) * LONGEST_FIELD), PPROF_LOCATION);
		uint8_t *next = put_number(content, ID, first + 1);
		next = put_number(next, MAPPING_ID, module ? tables->modules.numbers[location->module] : 0);
		next = put_number(next, ADDRESS, address_of(location, module));
		for (size_t i = 0; i < count; i++) {
			uint8_t *line = start_field(next, LINE);
			next = put_number(line, FUNCTION_ID, tables->functions.numbers[lines[i].function]);
			next = put_number(next, LINE_NUMBER, (uint64_t)lines[i].line);
			next = end_field(line, put_number(next, COLUMN, (uint64_t)lines[i].column));
		}
		out->count =
			(size_t)(end_field(content, put_number(next, IS_FOLDED, location->is_folded)) - out->items);
	}
}

static void pack_functions(struct pprof_tables *tables, byte_vec *out)
{
	vec_each (index, &tables->functions.used) {
		const struct function *function = &tables->profile->functions.items[*index];
		pprof_function message = PPROF_INIT(FUNCTION);
		message.id = tables->functions.numbers[*index];
		message.name = string_index(tables, function->name);
		message.system_name = string_index(tables, function->system_name);
		message.filename = string_index(tables, function->filename);
		message.start_line = function->start_line;
		pack_field(out, PPROF_FUNCTION, &message.base);
	}
}

static pprof_value_type value_type_of(struct pprof_tables *tables, struct value_type type)
{
	pprof_value_type message = PPROF_INIT(VALUE_TYPE);
	message.type = string_index(tables, type.type);
	message.unit = string_index(tables, type.unit);
	return message;
}

/* Packs the short fields. The module comments follow all other strings, so this is the last to number any. */
static void pack_header(struct pprof_tables *tables, size_t module_comments, byte_vec *out)
{
	const struct profile *profile = tables->profile;
	pprof_profile message = PPROF_INIT(PROFILE);
	AUTO_FREE pprof_value_type *columns = xcalloc(profile->columns.count, sizeof *columns);
	VEC(pprof_value_type *) column_pointers = {0};
	for (size_t i = 0; i < profile->columns.count; i++) {
		columns[i] = value_type_of(tables, profile->columns.items[i]);
		vec_push(&column_pointers, &columns[i]);
	}
	message.sample_type = column_pointers.items;
	message.n_sample_type = column_pointers.count;
	pprof_value_type period_type = value_type_of(tables, profile->period_type);
	message.period_type = period_type.type || period_type.unit ? &period_type : NULL;
	message.period = profile->period;
	message.time_nanos = profile->time_nanos;
	message.duration_nanos = profile->duration_nanos;
	message.drop_frames = string_index(tables, profile->drop_frames);
	message.keep_frames = string_index(tables, profile->keep_frames);
	message.default_sample_type = string_index(tables, profile->default_column);
	message.doc_url = string_index(tables, profile->doc_url);
	VEC(int64_t) comments = {0};
	vec_each (comment, &profile->comments)
		vec_push(&comments, string_index(tables, *comment));
	for (size_t i = 0; i < module_comments; i++)
		vec_push(&comments, (int64_t)(tables->strings.used.count + i));
	message.comment = comments.items;
	message.n_comment = comments.count;
	vec_reserve(out, out->count + protobuf_c_message_get_packed_size(&message.base));
	out->count += protobuf_c_message_pack(&message.base, out->items + out->count);
	vec_free(&column_pointers);
	vec_free(&comments);
}

static void pack_string(const char *text, size_t size, byte_vec *out)
{
	text_buffer valid = {0};
	if (!text_is_utf8(text, size)) {
		text_append_utf8(&valid, text, size);
		text = valid.items;
		size = valid.count;
	}
	memcpy(open_field(out, PPROF_STRING, size), text, size);
	vec_free(&valid);
}

void pprof_tables_init(struct pprof_tables *tables, const struct profile *profile)
{
	*tables = (struct pprof_tables){.profile = profile};
	numbering_init(&tables->strings, profile->strings.entries.count);
	numbering_init(&tables->modules, profile->modules.count);
	numbering_init(&tables->functions, profile->functions.count);
	numbering_init(&tables->locations, profile->locations.count);
	string_index(tables, 0);
}

void pprof_tables_finish(struct pprof_tables *tables)
{
	const struct profile *profile = tables->profile;
	byte_vec mappings = {0}, *after = &tables->after_locations;
	pack_mappings(tables, &mappings);
	number_functions(tables);
	pack_functions(tables, after);
	string_list comments = {0};
	vec_each (index, &tables->modules.used)
		if (profile->modules.items[*index].from_recording)
			vec_push(&comments, module_comment_format(profile, &profile->modules.items[*index]));
	pack_header(tables, comments.count, &tables->before_locations);
	vec_append(&tables->before_locations, mappings.items, mappings.count);
	vec_each (index, &tables->strings.used)
		pack_string(profile_text(profile, *index), profile->strings.entries.items[*index].size, after);
	vec_each (comment, &comments)
		pack_string(*comment, strlen(*comment), after);
	string_list_deinit(&comments);
	vec_free(&mappings);
}

void pprof_tables_deinit(struct pprof_tables *tables)
{
	numbering_deinit(&tables->strings);
	numbering_deinit(&tables->modules);
	numbering_deinit(&tables->functions);
	numbering_deinit(&tables->locations);
	vec_free(&tables->before_locations);
	vec_free(&tables->after_locations);
}
