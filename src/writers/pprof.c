/*
 * Gzipped pprof. A large profile is cut into pieces at fixed places, and each is packed and compressed on its own, as
 * a part of the file's one gzip member.
 */
#include "writers/pprof.h"

#include "base/gzip.h"
#include "base/os/parallel.h"
#include "base/text.h"
#include "profile/main_module.h"
#include "profile/module_comment.h"
#include "profile/pprof_schema.h"
#include "profile/samples.h"

enum { FRAMES_PER_PIECE = 1 << 18, FAST_LEVEL = 1, SMALL_LEVEL = 6, SMALL_PROFILE_BYTES = 256 << 10 };

/* Numbers the things that are in use, from 1, in order of first use. */
struct numbering {
	uint32_t *numbers;
	u32_vec used;
};

struct piece {
	size_t first_sample, end_sample;
	bool has_tables;
	struct gzip_part compressed;
};

struct encoder {
	const struct profile *profile;
	struct numbering strings, modules, functions, locations;
	uint64_t *packed_ids; /* for each location in use, from pack_id */
	VEC(struct piece) pieces;
	size_t first_of_wave;
};

static void numbering_init(struct numbering *numbering, size_t count)
{
	*numbering = (struct numbering){.numbers = xcalloc(count, sizeof *numbering->numbers)};
}

static void numbering_deinit(struct numbering *numbering)
{
	free(numbering->numbers);
	vec_free(&numbering->used);
}

static uint32_t number_of(struct numbering *numbering, uint32_t index)
{
	if (!numbering->numbers[index]) {
		vec_push(&numbering->used, index);
		numbering->numbers[index] = (uint32_t)numbering->used.count;
	}
	return numbering->numbers[index];
}

/* The string table counts from 0. */
static int64_t string_index(struct encoder *e, string_id id)
{
	return (int64_t)number_of(&e->strings, id) - 1;
}

static void number_labels(struct encoder *e, uint32_t set)
{
	size_t count;
	const struct label *labels = profile_labels(e->profile, set, &count);
	for (size_t i = 0; i < count; i++) {
		string_index(e, labels[i].key);
		string_index(e, labels[i].text);
		string_index(e, labels[i].unit);
	}
}

/* Numbers all that samples refer to, so that pieces of samples only read the numberings. */
static void plan_pieces(struct encoder *e)
{
	const struct profile *profile = e->profile;
	string_index(e, 0);
	AUTO_FREE bool *has_numbered_labels = xcalloc(profile->label_sets.entries.count, sizeof *has_numbered_labels);
	size_t frames = 0, first = 0;
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct sample *sample = &profile->samples.items[i];
		profile_prefetch_frames(profile, sample);
		for (uint32_t f = 0; f < sample->depth; f++)
			number_of(&e->locations, sample->frames[f]);
		if (!has_numbered_labels[sample->labels])
			number_labels(e, sample->labels);
		has_numbered_labels[sample->labels] = true;
		frames += sample->depth + profile->columns.count;
		if (frames >= FRAMES_PER_PIECE) {
			vec_push(&e->pieces, (struct piece){.first_sample = first, .end_sample = i + 1});
			first = i + 1;
			frames = 0;
		}
	}
	/* The piece with the tables takes longest, so it is started first. It is written last, which is cheaper. */
	vec_push(&e->pieces, (struct piece){0});
	memmove(e->pieces.items + 1, e->pieces.items, (e->pieces.count - 1) * sizeof *e->pieces.items);
	e->pieces.items[0] =
		(struct piece){.first_sample = first, .end_sample = profile->samples.count, .has_tables = true};
}

enum { LENGTH_DELIMITED = 2, LONGEST_VARINT = 10, LONGEST_PREFIX = 1 + LONGEST_VARINT };

static uint8_t *put_varint(uint8_t *next, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*next++ = (uint8_t)(value | 0x80);
	*next++ = (uint8_t)value;
	return next;
}

/* Appends the key and length of a field, and returns room for its content. */
static uint8_t *open_field(byte_vec *out, unsigned field, size_t size)
{
	vec_reserve(out, out->count + LONGEST_PREFIX + size);
	uint8_t *next = out->items + out->count;
	*next++ = (uint8_t)(field << 3 | LENGTH_DELIMITED);
	next = put_varint(next, size);
	out->count = (size_t)(next - out->items) + size;
	return next;
}

static void pack_field(byte_vec *out, unsigned field, const ProtobufCMessage *message)
{
	protobuf_c_message_pack(message, open_field(out, field, protobuf_c_message_get_packed_size(message)));
}

/* Eight bytes: the varint, and in the last one its length. */
static uint64_t pack_id(uint32_t id)
{
	uint8_t bytes[sizeof(uint64_t)] = {0};
	bytes[sizeof bytes - 1] = (uint8_t)(put_varint(bytes, id) - bytes);
	uint64_t packed;
	memcpy(&packed, bytes, sizeof packed);
	return packed;
}

/* A location is in many stacks, so its id is packed only once. */
static void pack_ids(struct encoder *e)
{
	e->packed_ids = xcalloc(e->profile->locations.count, sizeof *e->packed_ids);
	vec_each (index, &e->locations.used)
		e->packed_ids[*index] = pack_id(e->locations.numbers[*index]);
}

/* Without a branch, as the lengths of ids cannot be predicted. Writes 8 bytes. */
static uint8_t *put_id(uint8_t *next, uint64_t packed)
{
	memcpy(next, &packed, sizeof packed);
	return next + ((const uint8_t *)&packed)[sizeof packed - 1];
}

static void pack_numbers(byte_vec *out, unsigned field, const uint8_t *start, const uint8_t *end)
{
	if (end > start)
		memcpy(open_field(out, field, (size_t)(end - start)), start, (size_t)(end - start));
}

/* Ids and values are nearly all of a large profile, and protobuf-c walks them twice: for size, then to pack. */
static void pack_sample(const struct encoder *e, size_t index, byte_vec *numbers, byte_vec *out)
{
	enum { LOCATION_IDS = 1, VALUES = 2, LABEL = 3 };
	const struct profile *profile = e->profile;
	const struct sample *sample = &profile->samples.items[index];
	profile_prefetch_frames(profile, sample);
	vec_reserve(numbers, (sample->depth + profile->columns.count) * LONGEST_VARINT);
	uint8_t *next = numbers->items;
	const uint64_t *ids = e->packed_ids;
	for (const uint32_t *frame = sample->frames, *end = frame + sample->depth; frame < end; frame++)
		next = put_id(next, ids[*frame]);
	pack_numbers(out, LOCATION_IDS, numbers->items, next);
	next = numbers->items;
	for (size_t i = 0; i < profile->columns.count; i++)
		next = put_varint(next, (uint64_t)profile_values(profile, index)[i]);
	pack_numbers(out, VALUES, numbers->items, next);
	size_t count;
	const struct label *labels = profile_labels(profile, sample->labels, &count);
	for (size_t i = 0; i < count; i++) {
		pprof_label label = PPROF_INIT(LABEL);
		label.key = e->strings.numbers[labels[i].key] - 1;
		label.str = e->strings.numbers[labels[i].text] - 1;
		label.num_unit = e->strings.numbers[labels[i].unit] - 1;
		label.num = labels[i].number;
		pack_field(out, LABEL, &label.base);
	}
}

static void pack_samples(const struct encoder *e, const struct piece *piece, byte_vec *out)
{
	byte_vec numbers = {0}, sample = {0};
	vec_reserve(&sample, 1);
	for (size_t i = piece->first_sample; i < piece->end_sample; i++) {
		sample.count = 0;
		pack_sample(e, i, &numbers, &sample);
		memcpy(open_field(out, PPROF_SAMPLE, sample.count), sample.items, sample.count);
	}
	vec_free(&numbers);
	vec_free(&sample);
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

static void pack_mappings(struct encoder *e, byte_vec *out)
{
	const struct profile *profile = e->profile;
	uint32_t program = profile_main_module(profile);
	if (program != NO_ID)
		number_of(&e->modules, program);
	AUTO_FREE bool *in_use = xcalloc(profile->modules.count, sizeof *in_use);
	vec_each (location, &e->locations.used)
		if (profile->locations.items[*location].module != NO_ID)
			in_use[profile->locations.items[*location].module] = true;
	/* Mappings that came in a profile stay even if unused. */
	for (uint32_t i = 0; i < profile->modules.count; i++)
		if (in_use[i] || !profile->modules.items[i].from_recording)
			number_of(&e->modules, i);
	vec_each (index, &e->modules.used) {
		const struct module *module = &profile->modules.items[*index];
		pprof_mapping message = PPROF_INIT(MAPPING);
		message.id = e->modules.numbers[*index];
		message.memory_start = bias_of(module) + module->range.first_offset;
		message.memory_limit = bias_of(module) + module->range.end_offset;
		message.file_offset = module->range.first_offset + module->range.stated_offset_excess;
		message.filename = string_index(e, module->path);
		message.build_id = string_index(e, module->build_id);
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
__attribute__((always_inline)) static inline void prefetch_lines(const struct encoder *e, const uint32_t *current)
{
	enum { DATA_AHEAD = 4, RUN_AHEAD = 8, LOCATION_AHEAD = 16 };
	if (vec_last(&e->locations.used) - current < LOCATION_AHEAD)
		return;
	const struct location *locations = e->profile->locations.items;
	const struct interned *runs = e->profile->line_runs.entries.items;
	__builtin_prefetch(&locations[current[LOCATION_AHEAD]]);
	__builtin_prefetch(&runs[locations[current[RUN_AHEAD]].lines]);
	__builtin_prefetch(runs[locations[current[DATA_AHEAD]].lines].data);
}

static void pack_locations(struct encoder *e, byte_vec *out)
{
	const struct profile *profile = e->profile;
	VEC(pprof_line) lines = {0};
	VEC(pprof_line *) line_pointers = {0};
	vec_each (index, &e->locations.used) {
		prefetch_lines(e, index);
		const struct location *location = &profile->locations.items[*index];
		const struct module *module = profile_module_of(profile, *index);
		pprof_location message = PPROF_INIT(LOCATION);
		message.id = e->locations.numbers[*index];
		message.mapping_id = module ? e->modules.numbers[location->module] : 0;
		message.address = address_of(location, module);
		message.is_folded = location->is_folded;
		const struct line *own = profile_lines(profile, location, &message.n_line);
		vec_reserve(&lines, message.n_line);
		vec_reserve(&line_pointers, message.n_line);
		for (size_t i = 0; i < message.n_line; i++) {
			pprof_line *line = line_pointers.items[i] = &lines.items[i];
			*line = (pprof_line)PPROF_INIT(LINE);
			line->function_id = number_of(&e->functions, own[i].function);
			line->line = own[i].line;
			line->column = own[i].column;
		}
		message.line = line_pointers.items;
		pack_field(out, PPROF_LOCATION, &message.base);
	}
	vec_free(&lines);
	vec_free(&line_pointers);
}

static void pack_functions(struct encoder *e, byte_vec *out)
{
	vec_each (index, &e->functions.used) {
		const struct function *function = &e->profile->functions.items[*index];
		pprof_function message = PPROF_INIT(FUNCTION);
		message.id = e->functions.numbers[*index];
		message.name = string_index(e, function->name);
		message.system_name = string_index(e, function->system_name);
		message.filename = string_index(e, function->filename);
		message.start_line = function->start_line;
		pack_field(out, PPROF_FUNCTION, &message.base);
	}
}

static pprof_value_type value_type_of(struct encoder *e, struct value_type type)
{
	pprof_value_type message = PPROF_INIT(VALUE_TYPE);
	message.type = string_index(e, type.type);
	message.unit = string_index(e, type.unit);
	return message;
}

/* Packs the short fields. The module comments follow all other strings, so this is the last to number any. */
static void pack_header(struct encoder *e, size_t module_comments, byte_vec *out)
{
	const struct profile *profile = e->profile;
	pprof_profile message = PPROF_INIT(PROFILE);
	AUTO_FREE pprof_value_type *columns = xcalloc(profile->columns.count, sizeof *columns);
	VEC(pprof_value_type *) column_pointers = {0};
	for (size_t i = 0; i < profile->columns.count; i++) {
		columns[i] = value_type_of(e, profile->columns.items[i]);
		vec_push(&column_pointers, &columns[i]);
	}
	message.sample_type = column_pointers.items;
	message.n_sample_type = column_pointers.count;
	pprof_value_type period_type = value_type_of(e, profile->period_type);
	message.period_type = period_type.type || period_type.unit ? &period_type : NULL;
	message.period = profile->period;
	message.time_nanos = profile->time_nanos;
	message.duration_nanos = profile->duration_nanos;
	message.drop_frames = string_index(e, profile->drop_frames);
	message.keep_frames = string_index(e, profile->keep_frames);
	message.default_sample_type = string_index(e, profile->default_column);
	message.doc_url = string_index(e, profile->doc_url);
	VEC(int64_t) comments = {0};
	vec_each (comment, &profile->comments)
		vec_push(&comments, string_index(e, *comment));
	for (size_t i = 0; i < module_comments; i++)
		vec_push(&comments, (int64_t)(e->strings.used.count + i));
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

static void pack_tables(struct encoder *e, byte_vec *out)
{
	const struct profile *profile = e->profile;
	byte_vec tables = {0};
	pack_mappings(e, &tables);
	pack_locations(e, &tables);
	pack_functions(e, &tables);
	string_list comments = {0};
	vec_each (index, &e->modules.used)
		if (profile->modules.items[*index].from_recording)
			vec_push(&comments, module_comment_format(profile, &profile->modules.items[*index]));
	pack_header(e, comments.count, out);
	vec_append(out, tables.items, tables.count);
	vec_each (index, &e->strings.used)
		pack_string(profile_text(profile, *index), profile->strings.entries.items[*index].size, out);
	vec_each (comment, &comments)
		pack_string(*comment, strlen(*comment), out);
	string_list_deinit(&comments);
	vec_free(&tables);
}

static void encode_piece(void *context, size_t index, unsigned worker)
{
	(void)worker;
	struct encoder *e = context;
	struct piece *piece = &e->pieces.items[e->first_of_wave + index];
	byte_vec packed = {0};
	if (piece->has_tables)
		pack_tables(e, &packed);
	pack_samples(e, piece, &packed);
	bool is_small = e->pieces.count == 1 && packed.count < SMALL_PROFILE_BYTES;
	piece->compressed =
		gzip_compress_part(packed.items, packed.count, is_small ? SMALL_LEVEL : FAST_LEVEL, piece->has_tables);
	vec_free(&packed);
}

static bool write_piece(const struct piece *piece, struct gzip_trailer *trailer, struct output *output,
			struct error *err)
{
	gzip_trailer_add(trailer, &piece->compressed);
	return output_write(output, piece->compressed.bytes.items, piece->compressed.bytes.count, err);
}

static bool write_pieces(struct encoder *e, unsigned jobs, struct output *output, struct error *err)
{
	enum { PIECES_PER_WAVE_AND_JOB = 16 };
	struct gzip_trailer trailer = {0};
	if (!output_write(output, gzip_header, sizeof gzip_header, err))
		return false;
	while (e->first_of_wave < e->pieces.count) {
		size_t count = MIN(e->pieces.count - e->first_of_wave, (size_t)jobs * PIECES_PER_WAVE_AND_JOB);
		parallel_for(jobs, count, encode_piece, e);
		for (; count; count--) {
			struct piece *piece = &e->pieces.items[e->first_of_wave++];
			if (piece->has_tables)
				continue;
			if (!write_piece(piece, &trailer, output, err))
				return false;
			vec_free(&piece->compressed.bytes);
		}
	}
	if (!write_piece(&e->pieces.items[0], &trailer, output, err))
		return false;
	uint8_t packed[GZIP_TRAILER_SIZE];
	gzip_trailer_pack(trailer, packed);
	return output_write(output, packed, sizeof packed, err);
}

static bool pprof_write(const struct profile *profile, const struct write_request *request, struct output *output,
			struct error *err)
{
	struct encoder e = {.profile = profile};
	numbering_init(&e.strings, profile->strings.entries.count);
	numbering_init(&e.modules, profile->modules.count);
	numbering_init(&e.functions, profile->functions.count);
	numbering_init(&e.locations, profile->locations.count);
	plan_pieces(&e);
	pack_ids(&e);
	bool ok = write_pieces(&e, request->jobs, output, err);
	vec_each (piece, &e.pieces)
		vec_free(&piece->compressed.bytes);
	numbering_deinit(&e.strings);
	numbering_deinit(&e.modules);
	numbering_deinit(&e.functions);
	numbering_deinit(&e.locations);
	vec_free(&e.pieces);
	free(e.packed_ids);
	return ok;
}

const struct writer pprof_writer = {.name = "pprof", .extension = ".pprof", .is_binary = true, .write = pprof_write};
