#include "base/build_id.h"

#include <strings.h>

enum { RECORDED_DIGITS = 40 };

static bool only_zeros(const char *digits)
{
	return !digits[strspn(digits, "0")];
}

bool build_ids_match(const char *a, const char *b)
{
	size_t shared = MIN(strlen(a), strlen(b));
	if (!shared || strncasecmp(a, b, shared) != 0)
		return false;
	return shared == RECORDED_DIGITS || (only_zeros(a + shared) && only_zeros(b + shared));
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
