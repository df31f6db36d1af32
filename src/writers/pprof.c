/*
 * Gzipped pprof. A large profile is cut into pieces at fixed places, and each is packed and compressed on its own, as
 * a part of the file's one gzip member.
 */
#include "writers/pprof.h"

#include "base/gzip.h"
#include "base/os/parallel.h"
#include "profile/samples.h"
#include "writers/pprof_tables.h"
#include "writers/pprof_wire.h"

enum { FRAMES_PER_PIECE = 1 << 18, LOCATIONS_PER_PIECE = 1 << 14 };
enum { FAST_LEVEL = 1, SMALL_LEVEL = 6, SMALL_PROFILE_BYTES = 256 << 10 };

/* Its parts, in the order of the file. */
struct piece {
	bool opens_tables;
	size_t first_location, end_location;
	bool closes_tables;
	size_t first_sample, end_sample;

	u32_vec new_locations; /* all that its samples are the first to use, in order, and perhaps others */
	struct gzip_part compressed;
};

struct encoder {
	const struct profile *profile;
	struct pprof_tables tables;
	_Atomic uint32_t *pieces_left; /* for each location: from one that uses it to the last; 0 if none has yet */
	uint64_t *packed_ids;          /* for each location in use, from pack_id */
	VEC(struct piece) pieces;
	size_t first_of_wave;
	byte_vec *buffers; /* one for each worker */
};

static void cut_samples(struct encoder *e)
{
	const struct profile *profile = e->profile;
	AUTO_FREE bool *has_numbered_labels = xcalloc(profile->label_sets.entries.count, sizeof *has_numbered_labels);
	size_t frames = 0, first = 0;
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct sample *sample = &profile->samples.items[i];
		if (!has_numbered_labels[sample->labels])
			pprof_tables_number_labels(&e->tables, sample->labels);
		has_numbered_labels[sample->labels] = true;
		frames += sample->depth + profile->columns.count;
		if (frames >= FRAMES_PER_PIECE) {
			vec_push(&e->pieces, (struct piece){.first_sample = first, .end_sample = i + 1});
			first = i + 1;
			frames = 0;
		}
	}
	vec_push(&e->pieces, (struct piece){.first_sample = first, .end_sample = profile->samples.count});
}

/* A piece passes over a location only if it or an earlier one has listed that, however the threads interleave. */
static void list_new_locations(void *context, size_t index, unsigned worker)
{
	const struct encoder *e = context;
	struct piece *piece = &e->pieces.items[index];
	(void)worker;
	_Atomic uint32_t *pieces_left = e->pieces_left;
	uint32_t own = (uint32_t)(e->pieces.count - index);
	for (size_t i = piece->first_sample; i < piece->end_sample; i++) {
		const struct sample *sample = &e->profile->samples.items[i];
		profile_prefetch_frames(e->profile, sample);
		for (const uint32_t *frame = sample->frames, *end = frame + sample->depth; frame < end; frame++) {
			if (atomic_load_explicit(&pieces_left[*frame], memory_order_relaxed) >= own)
				continue;
			atomic_store_explicit(&pieces_left[*frame], own, memory_order_relaxed);
			vec_push(&piece->new_locations, *frame);
		}
	}
}

static void number_locations(struct encoder *e, unsigned jobs)
{
	e->pieces_left = xcalloc_resident(e->profile->locations.count, sizeof *e->pieces_left);
	parallel_for(jobs, e->pieces.count, list_new_locations, e);
	free((void *)e->pieces_left);
	vec_each (piece, &e->pieces) {
		vec_each (location, &piece->new_locations)
			number_of(&e->tables.locations, *location);
		vec_free(&piece->new_locations);
	}
}

/* The tables go before the last samples. */
static void cut_tables(struct encoder *e)
{
	struct piece last = e->pieces.items[--e->pieces.count];
	size_t first = 0, count = e->tables.locations.used.count;
	for (; count - first > LOCATIONS_PER_PIECE; first += LOCATIONS_PER_PIECE)
		vec_push(&e->pieces, (struct piece){!first, first, .end_location = first + LOCATIONS_PER_PIECE});
	vec_push(&e->pieces,
		 (struct piece){!first, first, count, true, last.first_sample, .end_sample = last.end_sample});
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
	vec_each (index, &e->tables.locations.used)
		e->packed_ids[*index] = pack_id(e->tables.locations.numbers[*index]);
}

/* Without a branch, as the lengths of ids cannot be predicted. Writes 8 bytes. */
static uint8_t *put_id(uint8_t *next, uint64_t packed)
{
	memcpy(next, &packed, sizeof packed);
	return next + ((const uint8_t *)&packed)[sizeof packed - 1];
}

static uint8_t *put_label(uint8_t *next, const struct label *label, const uint32_t *strings)
{
	enum { LABEL = 3 };
	enum { KEY = 1, TEXT, NUMBER, UNIT };
	uint8_t *content = start_field(next, LABEL);
	next = put_number(content, KEY, strings[label->key] - 1);
	next = put_number(next, TEXT, strings[label->text] - 1);
	next = put_number(next, NUMBER, (uint64_t)label->number);
	return end_field(content, put_number(next, UNIT, strings[label->unit] - 1));
}

static void pack_sample(const struct encoder *e, size_t index, byte_vec *out)
{
	enum { LOCATION_IDS = 1, VALUES = 2 };
	const struct profile *profile = e->profile;
	const struct sample *sample = &profile->samples.items[index];
	profile_prefetch_frames(profile, sample);
	size_t label_count, column_count = profile->columns.count;
	const struct label *labels = profile_labels(profile, sample->labels, &label_count);
	size_t fields = 3 + sample->depth + column_count + 5 * label_count;
	uint8_t *content = start_field(room_in(out, fields * LONGEST_FIELD), PPROF_SAMPLE), *next = content;
	if (sample->depth) {
		const uint64_t *ids = e->packed_ids;
		uint8_t *start = next = start_field(next, LOCATION_IDS);
		for (const uint32_t *frame = sample->frames, *end = frame + sample->depth; frame < end; frame++)
			next = put_id(next, ids[*frame]);
		next = end_field(start, next);
	}
	if (column_count) {
		const int64_t *values = profile_values(profile, index);
		uint8_t *start = next = start_field(next, VALUES);
		for (size_t i = 0; i < column_count; i++)
			next = put_varint(next, (uint64_t)values[i]);
		next = end_field(start, next);
	}
	for (size_t i = 0; i < label_count; i++)
		next = put_label(next, &labels[i], e->tables.strings.numbers);
	out->count = (size_t)(end_field(content, next) - out->items);
}

static void encode_piece(struct encoder *e, size_t index, byte_vec *buffer)
{
	struct piece *piece = &e->pieces.items[index];
	const struct pprof_tables *tables = &e->tables;
	byte_vec packed = *buffer;
	packed.count = 0;
	if (piece->opens_tables)
		vec_append(&packed, tables->before_locations.items, tables->before_locations.count);
	pprof_tables_pack_locations(tables, piece->first_location, piece->end_location, &packed);
	if (piece->closes_tables)
		vec_append(&packed, tables->after_locations.items, tables->after_locations.count);
	for (size_t i = piece->first_sample; i < piece->end_sample; i++)
		pack_sample(e, i, &packed);
	bool is_small = e->pieces.count == 1 && packed.count < SMALL_PROFILE_BYTES;
	piece->compressed = gzip_compress_part(packed.items, packed.count, is_small ? SMALL_LEVEL : FAST_LEVEL,
					       piece->closes_tables);
	*buffer = packed;
}

/* The last piece may hold very many strings, so it is started first. */
static void encode_in_wave(void *context, size_t task, unsigned worker)
{
	struct encoder *e = context;
	size_t place = e->first_of_wave + task;
	encode_piece(e, place ? place - 1 : e->pieces.count - 1, &e->buffers[worker]);
}

static bool write_piece(struct piece *piece, struct gzip_trailer *trailer, struct output *output, struct error *err)
{
	gzip_trailer_add(trailer, &piece->compressed);
	bool ok = output_write(output, piece->compressed.bytes.items, piece->compressed.bytes.count, err);
	vec_free(&piece->compressed.bytes);
	return ok;
}

static bool write_pieces(struct encoder *e, unsigned jobs, struct output *output, struct error *err)
{
	enum { PIECES_PER_WAVE = 128 };
	struct gzip_trailer trailer = {0};
	if (!output_write(output, gzip_header, sizeof gzip_header, err))
		return false;
	for (size_t written = 0; e->first_of_wave < e->pieces.count;) {
		size_t count = MIN(e->pieces.count - e->first_of_wave, PIECES_PER_WAVE);
		parallel_for(jobs, count, encode_in_wave, e);
		for (e->first_of_wave += count; written + 1 < e->first_of_wave; written++)
			if (!write_piece(&e->pieces.items[written], &trailer, output, err))
				return false;
	}
	if (!write_piece(vec_last(&e->pieces), &trailer, output, err))
		return false;
	uint8_t packed[GZIP_TRAILER_SIZE];
	gzip_trailer_pack(trailer, packed);
	return output_write(output, packed, sizeof packed, err);
}

static bool pprof_write(const struct profile *profile, const struct write_request *request, struct output *output,
			struct error *err)
{
	unsigned jobs = MAX(request->jobs, 1U);
	struct encoder e = {.profile = profile, .buffers = xcalloc(jobs, sizeof *e.buffers)};
	pprof_tables_init(&e.tables, profile);
	cut_samples(&e);
	number_locations(&e, jobs);
	pprof_tables_finish(&e.tables);
	cut_tables(&e);
	pack_ids(&e);
	bool ok = write_pieces(&e, jobs, output, err);
	vec_each (piece, &e.pieces)
		vec_free(&piece->compressed.bytes);
	for (unsigned i = 0; i < jobs; i++)
		vec_free(&e.buffers[i]);
	free(e.buffers);
	pprof_tables_deinit(&e.tables);
	vec_free(&e.pieces);
	free(e.packed_ids);
	return ok;
}

const struct writer pprof_writer = {.name = "pprof", .extension = ".pprof", .is_binary = true, .write = pprof_write};
