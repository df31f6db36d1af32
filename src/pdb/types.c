/* The id and type streams (IPI and TPI), as far as they name inlined functions. */
#include "pdb/streams.h"

enum {
	LF_CLASS = 0x1504,
	LF_STRUCTURE = 0x1505,
	LF_UNION = 0x1506,
	LF_ENUM = 0x1507,
	LF_INTERFACE = 0x1519,
	LF_FUNC_ID = 0x1601,
	LF_MFUNC_ID = 0x1602,
	LF_SUBSTR_LIST = 0x1604,
	LF_STRING_ID = 0x1605,
	LF_CLASS2 = 0x1608,
	LF_STRUCTURE2 = 0x1609,
	LF_NUMERIC = 0x8000,
};
/* A string's parts are strings too, and may form a cycle. */
enum { MAX_STRING_PARTS = 64 };

/* Of kind 0 if there is none. */
static struct cv_record record_of(const struct pdb_types *types, uint32_t index)
{
	struct cv_record record = {.body = cursor_over(NULL, 0)};
	if (index >= types->first_index && index - types->first_index < types->offsets.count) {
		struct cursor at = cursor_at(types->stream.bytes, types->offsets.items[index - types->first_index]);
		cv_next_record(&at, &record);
	}
	return record;
}

static bool append_string(struct cursor *body, text_buffer *name)
{
	const char *text = cursor_string(body);
	text_append_bytes(name, text, strlen(text));
	return !body->failed;
}

static bool append_string_id(const struct pdb *pdb, uint32_t id, unsigned *parts, text_buffer *name)
{
	struct cv_record record = record_of(&pdb->ids, id);
	if (record.kind != LF_STRING_ID || ++*parts > MAX_STRING_PARTS)
		return false;
	uint32_t prefix = cursor_u32(&record.body);
	if (prefix) {
		struct cv_record list = record_of(&pdb->ids, prefix);
		if (list.kind != LF_SUBSTR_LIST)
			return false;
		for (uint32_t count = cursor_u32(&list.body); count; count--)
			if (!append_string_id(pdb, cursor_u32(&list.body), parts, name))
				return false;
	}
	return append_string(&record.body, name);
}

static void skip_numeric(struct cursor *body, size_t position)
{
	static const uint8_t sizes[] = {1, 2, 2, 4, 4, 4, 8, 10, 16, 8, 8};
	cursor_seek(body, position);
	size_t kind = cursor_u16(body);
	if (kind >= LF_NUMERIC)
		cursor_skip(body, kind - LF_NUMERIC < sizeof sizes ? sizes[kind - LF_NUMERIC] : UINT64_MAX);
}

static bool append_class(struct pdb *pdb, uint32_t index, text_buffer *name)
{
	pdb_load_part(pdb, PART_TYPES);
	struct cv_record record = record_of(&pdb->types, index);
	switch (record.kind) {
	case LF_CLASS:
	case LF_STRUCTURE:
	case LF_INTERFACE:
		skip_numeric(&record.body, 20);
		break;
	case LF_CLASS2:
	case LF_STRUCTURE2:
		skip_numeric(&record.body, 22);
		break;
	case LF_UNION:
		skip_numeric(&record.body, 12);
		break;
	case LF_ENUM:
		cursor_seek(&record.body, 16);
		break;
	default:
		/* Rust has methods of built-in types, which have no record to name them. */
		return record.kind || index < pdb->types.first_index;
	}
	return append_string(&record.body, name);
}

bool pdb_append_function_name(struct pdb *pdb, uint32_t id, text_buffer *name)
{
	pdb_load_part(pdb, PART_IDS);
	struct cv_record record = record_of(&pdb->ids, id);
	if (record.kind != LF_FUNC_ID && record.kind != LF_MFUNC_ID)
		return false;
	uint32_t scope = cursor_u32(&record.body);
	cursor_skip(&record.body, 4);
	size_t start = name->count;
	unsigned parts = 0;
	if (scope &&
	    !(record.kind == LF_MFUNC_ID ? append_class(pdb, scope, name) : append_string_id(pdb, scope, &parts, name)))
		return false;
	if (name->count > start)
		text_append_bytes(name, "::", 2);
	return append_string(&record.body, name) && name->count > start;
}
