/* The info stream, and the string table that it leads to. */
#include "pdb/streams.h"

enum { FEATURE_VC110 = 20091201, FEATURE_VC140 = 20140508, FEATURE_FASTLINK = 0x494e494d };
#define NAMES_SIGNATURE 0xeffeeffeU

static void find_names_stream(struct pdb *pdb, struct cursor *info)
{
	struct cursor names = cursor_split(info, cursor_u32(info));
	uint32_t count = cursor_u32(info);
	cursor_skip(info, 4);
	for (int bit_set = 0; bit_set < 2; bit_set++)
		cursor_skip(info, (uint64_t)cursor_u32(info) * 4);
	struct cursor pairs = cursor_split_array(info, count, 8);
	pdb->names_stream = STREAM_ABSENT;
	while (cursor_left(&pairs)) {
		struct cursor name = cursor_at(names, cursor_u32(&pairs));
		uint32_t stream = cursor_u32(&pairs);
		if (cursor_starts_with(name, "/names", sizeof "/names"))
			pdb->names_stream = stream;
	}
}

bool pdb_read_info(struct pdb *pdb, struct error *err)
{
	struct msf_stream stream;
	msf_read(&pdb->msf, STREAM_INFO, &stream);
	struct cursor info = cursor_at(stream.bytes, 12);
	const uint8_t *guid = cursor_take(&info, sizeof pdb->facts.identity.guid);
	if (guid)
		memcpy(pdb->facts.identity.guid, guid, sizeof pdb->facts.identity.guid);
	find_names_stream(pdb, &info);
	while (cursor_left(&info) >= 4) {
		uint32_t feature = cursor_u32(&info);
		pdb->has_ids |= feature == FEATURE_VC110 || feature == FEATURE_VC140;
		pdb->facts.is_fastlink |= feature == FEATURE_FASTLINK;
	}
	msf_stream_deinit(&stream);
	return !info.failed || error_set(err, ERR_CORRUPT, "the PDB's info stream is damaged");
}

bool pdb_load_names(struct pdb *pdb)
{
	msf_read(&pdb->msf, pdb->names_stream, &pdb->names);
	struct cursor header = pdb->names.bytes;
	if (cursor_u32(&header) != NAMES_SIGNATURE)
		header.failed = true;
	cursor_skip(&header, 4);
	pdb->names.bytes = cursor_split(&header, cursor_u32(&header));
	return !header.failed;
}

const char *pdb_name_at(const struct pdb *pdb, uint32_t offset)
{
	struct cursor at = cursor_at(pdb->names.bytes, offset);
	const char *name = cursor_string(&at);
	return *name ? name : NULL;
}
