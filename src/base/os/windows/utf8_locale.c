#include "base/os/utf8_locale.h"

#include "base/os/windows/wide.h"

/* Windows' C runtime has no such locale, and libraries there convert through UTF-16. */
void run_in_utf8_locale(void (*work)(void *context), void *context)
{
	work(context);
}

bool utf8_equal_any_case(const char *a, const char *b)
{
	AUTO_FREE wchar_t *left = wide_from_text(a);
	AUTO_FREE wchar_t *right = wide_from_text(b);
	return text_is_utf8(a, strlen(a)) && text_is_utf8(b, strlen(b)) &&
	       CompareStringOrdinal(left, -1, right, -1, TRUE) == CSTR_EQUAL;
}
