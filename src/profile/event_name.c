#include "profile/event_name.h"

#include "base/text.h"

static bool is_modifiers(const char *text)
{
	return text[strspn(text, "ukhIGHpPSDWebRX")] == '\0';
}

static bool names_core_type(const char *name)
{
	static const char *const prefixes[] = {"cpu_", "armv7_", "armv8_", "armv9_", "apple_"};
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(name, prefixes[i]))
			return true;
	return false;
}

char *event_name_without_core_type(const char *name)
{
	const char *first = strchr(name, '/'), *last = strrchr(name, '/');
	if (!names_core_type(name) || !first || !last || last - first < 2)
		return xstrdup(name);
	const char *modifiers = last + 1 + (last[1] == ':');
	return text_format("%.*s%s%s", (int)(last - first - 1), first + 1, *modifiers ? ":" : "", modifiers);
}

char *event_name_plain(const char *name)
{
	char *plain = event_name_without_core_type(name);
	char *colon = strrchr(plain, ':');
	if (colon && colon != plain && is_modifiers(colon + 1))
		*colon = '\0';
	char *slash = strrchr(plain, '/');
	if (slash && slash != strchr(plain, '/') && is_modifiers(slash + 1))
		slash[1] = '\0';
	return plain;
}

/* Terms may follow, as in "cpu-clock/period=1000/". */
static bool is_one_of(const char *name, const char *const *known)
{
	AUTO_FREE char *plain = event_name_plain(name);
	char *start = text_starts_with(plain, "cpu/") ? plain + strlen("cpu/") : plain;
	start[strcspn(start, "/,")] = '\0';
	while (*known && !text_equal(start, *known))
		known++;
	return *known;
}

bool event_name_is_clock(const char *name)
{
	return is_one_of(name, (const char *const[]){"cpu", "cpu-clock", "task-clock", "Timer", NULL});
}

bool event_name_is_cpu_time(const char *name)
{
	return event_name_is_clock(name) ||
	       is_one_of(name, (const char *const[]){"cycles", "cpu-cycles", "cpu_cycles", "ref-cycles", "TotalCycles",
						     "UnhaltedCoreCycles", NULL});
}
