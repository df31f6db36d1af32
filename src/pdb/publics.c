/* Public symbols. The records are scanned, since the index of an NGEN PDB leaves some out. */
#include "pdb/streams.h"

enum { S_PUB32 = 0x110e, PUBLIC_CODE_OR_FUNCTION = 3 };

static int compare_publics(const void *left, const void *right)
{
	const struct pdb_public *a = left, *b = right;
	return a->rva != b->rva ? COMPARE(a->rva, b->rva) : strcmp(a->name, b->name);
}

bool pdb_load_publics(struct pdb *pdb)
{
	struct pdb_publics *publics = &pdb->publics;
	bool ok = msf_read(&pdb->msf, pdb->symbols_stream, &publics->stream);
	struct cursor records = publics->stream.bytes;
	for (struct cv_record record; cv_next_record(&records, &record);) {
		if (record.kind != S_PUB32)
			continue;
		uint32_t flags = cursor_u32(&record.body), offset = cursor_u32(&record.body), rva;
		uint16_t section = cursor_u16(&record.body);
		const char *name = cursor_string(&record.body);
		ok &= !record.body.failed;
		if (!*name || !pdb_rva_of(pdb, section, offset, &rva))
			continue;
		/* Labels in assembly have no flags. */
		bool is_code = pdb->sections.items[section - 1].is_code || (flags & PUBLIC_CODE_OR_FUNCTION);
		vec_push(&publics->sorted, (struct pdb_public){rva, name, section, is_code});
	}
	vec_sort(&publics->sorted, compare_publics);
	return ok && !records.failed;
}

const struct pdb_public *pdb_public_before(const struct pdb *pdb, uint32_t rva, bool *is_alone)
{
	size_t end = vec_count_up_to(&pdb->publics.sorted, rva);
	if (!end)
		return NULL;
	const struct pdb_public *last = &pdb->publics.sorted.items[end - 1];
	*is_alone = end == 1 || last[-1].rva != last->rva;
	if (*is_alone)
		return last;
	return &pdb->publics.sorted.items[last->rva ? vec_count_up_to(&pdb->publics.sorted, last->rva - 1) : 0];
}
