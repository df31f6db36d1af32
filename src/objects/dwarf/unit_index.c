#include "objects/dwarf/unit_index.h"

#include "base/hash.h"
#include "objects/dwarf/lines.h"

/* Strict DWARF 2 cannot state a unit of several ranges, but its line table shows them. */
static bool ranges_from_lines(const struct debug_sections *sections, const struct unit *unit, range_vec *ranges)
{
	struct line_table lines = {0};
	bool sound = line_table_read(&lines, sections, unit);
	vec_each (sequence, &lines.sequences)
		vec_push(ranges, sequence->range);
	line_table_deinit(&lines);
	return sound;
}

static bool add_unit(struct unit_index *index, const struct debug_reader *reader, Dwarf_Die *entry,
		     const range_vec *code)
{
	int tag = dwarf_tag(entry);
	if (tag != DW_TAG_compile_unit && tag != DW_TAG_skeleton_unit)
		return tag == DW_TAG_partial_unit || tag == DW_TAG_type_unit;
	struct unit unit;
	struct entry_place place;
	if (!unit_read(&unit, reader, entry, code) || !entry_place_read(&place, entry))
		return false;
	range_vec ranges = {0};
	bool sound = place.ranges.valp || place.high_pc.valp
			     ? entry_place_ranges(&place, reader, &unit, &ranges, &unit.discarded_end)
			     : ranges_from_lines(reader->sections, &unit, &ranges);
	/* Each range takes bytes of its own, unless units are made to share one long list. */
	const struct cursor *sections = reader->sections->data;
	size_t max_spans = sections[SECTION_INFO].size + sections[SECTION_LINE].size + unit.range_lists.size;
	sound = sound && index->spans.count + ranges.count <= max_spans;
	if (sound && ranges.count) {
		vec_each (range, &ranges)
			vec_push(&index->spans, (struct unit_span){*range, (uint32_t)index->units.count});
		vec_push(&index->units, unit);
	}
	vec_free(&ranges);
	return sound;
}

static int compare_spans(const void *a, const void *b)
{
	const struct unit_span *left = a, *right = b;
	return left->range.start != right->range.start ? COMPARE(left->range.start, right->range.start)
						       : COMPARE(left->unit, right->unit);
}

/* Several units may claim one copy of an inline or folded function. Linkers keep the first unit's. */
static void remove_overlaps(struct unit_index *index)
{
	vec_sort(&index->spans, compare_spans);
	size_t kept = 0;
	uint64_t covered = 0;
	vec_each (span, &index->spans) {
		if (span->range.end <= covered)
			continue;
		span->range.start = MAX(span->range.start, covered);
		covered = span->range.end;
		index->spans.items[kept++] = *span;
	}
	index->spans.count = kept;
}

bool unit_index_build(struct unit_index *index, const struct debug_reader *reader, const range_vec *code)
{
	bool sound = true;
	Dwarf_CU *unit = NULL;
	Dwarf_Die entry;
	int status;
	while ((status = dwarf_get_units(reader->dwarf, unit, &unit, NULL, NULL, &entry, NULL)) == 0)
		if (!entry.addr || !add_unit(index, reader, &entry, code))
			sound = false;
	remove_overlaps(index);
	return sound && status > 0;
}

uint32_t unit_index_find(const struct unit_index *index, uint64_t address)
{
	size_t before = vec_count_up_to(&index->spans, address);
	const struct unit_span *span = before ? &index->spans.items[before - 1] : NULL;
	return span && address < span->range.end ? span->unit : NO_ID;
}

void unit_index_deinit(struct unit_index *index)
{
	vec_free(&index->units);
	vec_free(&index->spans);
}
