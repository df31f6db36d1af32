#include "pdb/pdb.h"

#include "base/os/thread.h"
#include "pdb/streams.h"

#define PORTABLE_MAGIC "BSJB"
#define OLD_MAGIC "Microsoft C/C++ program database 2.00"

enum { MACHINE_MANAGED = 0xc0ee };

static bool opens_with(struct cursor head, const char *magic)
{
	return cursor_starts_with(head, magic, strlen(magic));
}

bool pdb_probe(struct cursor head)
{
	return opens_with(head, MSF_MAGIC) || opens_with(head, MSFZ_MAGIC) || opens_with(head, PORTABLE_MAGIC) ||
	       opens_with(head, OLD_MAGIC);
}

static bool is_native(const struct pdb *pdb, struct error *err)
{
	return pdb->facts.machine != MACHINE_MANAGED ||
	       error_set(err, ERR_UNSUPPORTED, "a PDB of managed (.NET) code, which has no native symbols");
}

struct pdb *pdb_open(struct cursor bytes, struct error *err)
{
	if (opens_with(bytes, PORTABLE_MAGIC)) {
		error_set(err, ERR_UNSUPPORTED, "a portable PDB (.NET), which has no native symbols");
		return NULL;
	}
	if (opens_with(bytes, OLD_MAGIC)) {
		error_set(err, ERR_UNSUPPORTED, "a PDB in the obsolete 2.00 format");
		return NULL;
	}
	struct pdb *pdb = xcalloc(1, sizeof *pdb);
	mutex_init(&pdb->lock);
	if (msf_open(&pdb->msf, bytes, err) && pdb_read_info(pdb, err) && pdb_read_dbi(pdb, err) && is_native(pdb, err))
		return pdb;
	pdb_close(pdb);
	return NULL;
}

void pdb_close(struct pdb *pdb)
{
	if (!pdb)
		return;
	struct msf_stream *streams[] = {&pdb->dbi,         &pdb->omap_to_source, &pdb->omap_from_source,
					&pdb->names,       &pdb->publics.stream, &pdb->ids.stream,
					&pdb->types.stream};
	for (size_t i = 0; i < sizeof streams / sizeof(struct msf_stream *); i++)
		msf_stream_deinit(streams[i]);
	vec_free(&pdb->sections);
	vec_free(&pdb->modules);
	vec_free(&pdb->contributions);
	vec_free(&pdb->publics.sorted);
	vec_free(&pdb->ids.offsets);
	vec_free(&pdb->types.offsets);
	msf_close(&pdb->msf);
	mutex_deinit(&pdb->lock);
	free(pdb);
}

const struct pdb_facts *pdb_facts_of(const struct pdb *pdb)
{
	return &pdb->facts;
}
