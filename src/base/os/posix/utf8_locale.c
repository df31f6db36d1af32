#include "base/os/utf8_locale.h"

#include <locale.h>
#include <string.h>
#include <wchar.h>

#include "base/memory.h"
#include "base/os/thread.h"

static locale_t utf8_locale;

static void make_locale(void)
{
	utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Returns the thread's previous locale. */
static locale_t switch_to_utf8(void)
{
	static struct once once = ONCE_INITIALIZER;
	run_once(&once, make_locale);
	return uselocale(utf8_locale);
}

void run_in_utf8_locale(void (*work)(void *context), void *context)
{
	locale_t previous = switch_to_utf8();
	work(context);
	uselocale(previous);
}

bool utf8_equal_any_case(const char *a, const char *b)
{
	locale_t previous = switch_to_utf8();
	size_t room = MAX(strlen(a), strlen(b)) + 1;
	AUTO_FREE wchar_t *wide = xcalloc(room, 2 * sizeof *wide);
	bool is_equal = mbstowcs(wide, a, room) < room && mbstowcs(wide + room, b, room) < room &&
			wcscasecmp(wide, wide + room) == 0;
	uselocale(previous);
	return is_equal;
}
