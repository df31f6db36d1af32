#include "pdb/identity.h"

#include "base/build_id.h"

char *pdb_identity_text(const struct pdb_identity *identity)
{
	return build_id_of_pdb(identity->guid, identity->age);
}
