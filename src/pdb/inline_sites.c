/* Turns the annotations of a procedure's inline sites into one sorted table of ranges. */
#include "pdb/module.h"

enum {
	OP_END,
	OP_SET_POSITION,
	OP_SET_CHUNK,
	OP_STEP,
	OP_LENGTH,
	OP_SET_FILE,
	OP_ADD_LINE,
	OP_STEP_AND_ADD_LINE = 11,
	OP_LENGTH_AND_STEP,
	OP_LAST = 13,
};
enum { MAX_DEPTH = 1024 };

struct annotation_decoder {
	struct pdb_module *module;
	uint32_t procedure, parent;
	struct pdb_span chunk;
	uint64_t position;
	struct pdb_source_position place;
	bool knows_lines, is_open;
	uint64_t open_start;
	struct pdb_inline_range open;
};

static uint32_t read_number(struct cursor *c)
{
	uint32_t value = cursor_u8(c);
	if (value < 0x80)
		return value;
	if (value < 0xc0)
		return (value & 0x3f) << 8 | cursor_u8(c);
	c->failed |= value >= 0xe0;
	value &= 0x1f;
	for (int i = 0; i < 3; i++)
		value = value << 8 | cursor_u8(c);
	return value;
}

static void add_line(struct annotation_decoder *d, uint32_t encoded)
{
	d->place.line += encoded & 1 ? -(encoded >> 1) : encoded >> 1;
}

static void close_range(struct annotation_decoder *d, uint64_t end)
{
	end = MIN(end, d->chunk.size);
	if (d->is_open && end > d->open_start && d->chunk.start + end <= UINT32_MAX) {
		d->open.key = (uint64_t)d->parent << 32 | (d->chunk.start + d->open_start);
		d->open.size = (uint32_t)(end - d->open_start);
		vec_push(&d->module->procedures.items[d->procedure].inline_ranges, d->open);
	}
	d->is_open = false;
}

static void step_and_open(struct annotation_decoder *d, uint32_t step)
{
	d->position += step;
	close_range(d, d->position);
	d->is_open = true;
	d->open_start = d->position;
	d->open.place = d->knows_lines ? (struct pdb_source_position){d->place.file, pdb_source_line(d->place.line)}
				       : (struct pdb_source_position){NO_ID, 0};
}

static void enter_chunk(struct annotation_decoder *d, uint32_t number)
{
	const struct pdb_module *module = d->module;
	const struct pdb_procedure *procedure = &module->procedures.items[d->procedure];
	uint32_t cold = number ? pair_map_get(&module->cold_chunk_of, d->procedure, number) : NO_ID;
	close_range(d, d->chunk.size);
	d->position = 0;
	d->chunk = cold != NO_ID ? module->cold_chunks.items[cold]
				 : (struct pdb_span){.start = procedure->rva, .size = number ? 0 : procedure->size};
}

static bool decode(struct annotation_decoder *d, struct cursor *code)
{
	for (uint32_t op, previous = OP_END; cursor_left(code) && (op = read_number(code)) != OP_END; previous = op) {
		uint32_t operand = read_number(code), step = op == OP_LENGTH_AND_STEP ? read_number(code) : 0;
		if (code->failed || op > OP_LAST)
			return false;
		/* Older LLVM leaves out a step of no bytes. */
		if (previous == OP_ADD_LINE && (op == OP_LENGTH || op == OP_ADD_LINE || op == OP_STEP_AND_ADD_LINE))
			step_and_open(d, 0);
		switch (op) {
		case OP_SET_POSITION:
			d->position = operand;
			break;
		case OP_SET_CHUNK:
			enter_chunk(d, operand);
			break;
		case OP_STEP:
			step_and_open(d, operand);
			break;
		case OP_LENGTH:
			close_range(d, d->open_start + operand);
			d->position += operand;
			break;
		case OP_SET_FILE:
			d->place.file = operand;
			break;
		case OP_ADD_LINE:
			add_line(d, operand);
			break;
		case OP_STEP_AND_ADD_LINE:
			add_line(d, operand >> 4);
			step_and_open(d, operand & 15);
			break;
		case OP_LENGTH_AND_STEP:
			/* The position stays at the start of this range. */
			step_and_open(d, step);
			close_range(d, d->position + operand);
			break;
		default:
			break;
		}
	}
	return !code->failed;
}

static bool read_site(struct annotation_decoder d, struct cv_record *record)
{
	cursor_seek(&record->body, 12);
	d.open.inlinee = cursor_u32(&record->body);
	if (record->kind == S_INLINESITE2)
		cursor_skip(&record->body, 4);
	uint32_t start = pair_map_get(&d.module->inlinee_start_of, 0, d.open.inlinee);
	if (start != NO_ID) {
		d.place = d.module->inlinee_starts.items[start];
		d.knows_lines = d.place.file != NO_ID;
		d.open.start_line = pdb_source_line(d.place.line);
	}
	enter_chunk(&d, 0);
	return decode(&d, &record->body);
}

static int compare_ranges(const void *left, const void *right)
{
	const struct pdb_inline_range *a = left, *b = right;
	return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(b->site, a->site);
}

static bool read_sites(struct pdb_module *module, uint32_t index)
{
	struct pdb_procedure *procedure = &module->procedures.items[index];
	struct cursor records = cursor_range(module->symbols, procedure->children_start,
					     procedure->children_end - procedure->children_start);
	uint32_t enclosing[MAX_DEPTH + 1], depth = 0, site = 0;
	enclosing[0] = 0;
	bool ok = true;
	for (struct cv_record record; cv_next_record(&records, &record);) {
		if (record.kind == S_INLINESITE || record.kind == S_INLINESITE2) {
			if (depth++ >= MAX_DEPTH)
				continue;
			struct annotation_decoder decoder = {.module = module,
							     .procedure = index,
							     .parent = enclosing[depth - 1],
							     .open.site = ++site};
			ok &= read_site(decoder, &record);
			enclosing[depth] = site;
		} else if (record.kind == S_INLINESITE_END && depth) {
			depth--;
		}
	}
	vec_sort(&procedure->inline_ranges, compare_ranges);
	return ok && !records.failed && !depth;
}

const struct pdb_inline_range *pdb_inline_at(struct pdb_module *module, uint32_t procedure, uint32_t site, uint32_t rva)
{
	struct pdb_procedure *owner = &module->procedures.items[procedure];
	if (!owner->has_read_sites && !read_sites(module, procedure))
		module->is_damaged = true;
	owner->has_read_sites = true;
	uint64_t key = (uint64_t)site << 32 | rva;
	size_t count = vec_count_up_to(&owner->inline_ranges, key);
	const struct pdb_inline_range *range = count ? &owner->inline_ranges.items[count - 1] : NULL;
	return range && key - range->key < range->size ? range : NULL;
}
