#include "base/build_id.h"

#include <inttypes.h>
#include <strings.h>

#include "base/cursor.h"

enum { RECORDED_DIGITS = 40, GUID_DIGITS = 32, MAX_AGE_DIGITS = 8 };

static bool only_zeros(const char *digits)
{
	return !digits[strspn(digits, "0")];
}

static bool elf_ids_match(const char *a, const char *b)
{
	size_t shared = MIN(strlen(a), strlen(b));
	if (!shared || strncasecmp(a, b, shared) != 0)
		return false;
	return shared == RECORDED_DIGITS || (only_zeros(a + shared) && only_zeros(b + shared));
}

char *build_id_of_pdb(const uint8_t guid[16], uint32_t age)
{
	struct cursor fields = cursor_over(guid, 16);
	uint32_t first = cursor_u32(&fields);
	uint16_t second = cursor_u16(&fields);
	uint16_t third = cursor_u16(&fields);
	fields.big_endian = true;
	return text_format("%08" PRIx32 "%04x%04x%016" PRIx64 "%" PRIx32, first, second, third, cursor_u64(&fields),
			   age);
}

bool build_id_is_of_pdb(const char *id)
{
	size_t length = strlen(id);
	return length > GUID_DIGITS && length <= GUID_DIGITS + MAX_AGE_DIGITS &&
	       strspn(id, "0123456789abcdefABCDEF") == length;
}

static bool pdb_ids_match(const char *recorded, const char *found)
{
	if (!build_id_is_of_pdb(recorded) || !build_id_is_of_pdb(found) ||
	    strncasecmp(recorded, found, GUID_DIGITS) != 0)
		return false;
	uint64_t age = strtoull(found + GUID_DIGITS, NULL, 16);
	return !age || age == strtoull(recorded + GUID_DIGITS, NULL, 16);
}

bool build_id_matches(enum build_id_kind kind, const char *recorded, const char *found)
{
	return kind == BUILD_ID_PDB ? pdb_ids_match(recorded, found) : elf_ids_match(recorded, found);
}

void build_id_spellings(const char *id, string_list *spellings)
{
	static const size_t usual_lengths[] = {RECORDED_DIGITS, 32, 16};
	size_t length = strlen(id);
	if (length < 4 || strspn(id, "0123456789abcdef") != length)
		return;
	vec_push(spellings, xstrdup(id));
	for (size_t i = 0; i < ARRAY_SIZE(usual_lengths); i++) {
		size_t cut = usual_lengths[i];
		if (cut < length && (cut == RECORDED_DIGITS || only_zeros(id + cut)))
			vec_push(spellings, xstrndup(id, cut));
	}
	if (length < RECORDED_DIGITS)
		vec_push(spellings, text_format("%s%0*d", id, (int)(RECORDED_DIGITS - length), 0));
}
