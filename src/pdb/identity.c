#include "pdb/identity.h"

#include <inttypes.h>

#include "base/cursor.h"
#include "base/text.h"

char *pdb_identity_text(const struct pdb_identity *identity)
{
	struct cursor guid = cursor_over(identity->guid, sizeof identity->guid);
	uint32_t first = cursor_u32(&guid);
	uint16_t second = cursor_u16(&guid);
	uint16_t third = cursor_u16(&guid);
	guid.big_endian = true;
	return text_format("%08" PRIx32 "%04x%04x%016" PRIx64 "%" PRIx32, first, second, third, cursor_u64(&guid),
			   identity->age);
}
