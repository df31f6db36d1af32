#include "profile/event_name.h"

#include "base/text.h"

static bool is_modifiers(const char *text)
{
	return text[strspn(text, "ukhIGHpPSDWebRX")] == '\0';
}

static bool names_core_type(const char *name)
{
	static const char *const prefixes[] = {"cpu_", "armv6_", "armv7_", "armv8_", "armv9_", "apple_"};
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

char *event_name_without_modifiers(const char *name)
{
	char *bare = xstrdup(name);
	char *colon = strrchr(bare, ':');
	if (colon && colon != bare && is_modifiers(colon + 1))
		*colon = '\0';
	char *slash = strrchr(bare, '/');
	if (slash && slash != strchr(bare, '/') && is_modifiers(slash + 1))
		slash[1] = '\0';
	return bare;
}

static bool is_listed(const char *text, size_t length, const char *const *list)
{
	while (*list && (strlen(*list) != length || strncmp(text, *list, length) != 0))
		list++;
	return *list;
}

/* These say how to sample. Any other term, such as "cmask=1", changes what is counted. */
static bool is_sampling_term(const char *term)
{
	static const char *const keys[] = {"period=",     "freq=",      "time=",        "call-graph=",
					   "stack-size=", "max-stack=", "branch_type=", "inherit",
					   "no-inherit",  "overwrite",  "no-overwrite", NULL};
	size_t length = strcspn(term, "=,/");
	return is_listed(term, length + (term[length] == '='), keys);
}

/* Appends the terms, up to a slash or the end, that say what is counted. */
static void append_counting_terms(text_buffer *out, const char *terms)
{
	static const char *const cycles[] = {"cpu-cycles", "cpu_cycles", NULL};
	for (size_t length; *terms && *terms != '/'; terms += length + (terms[length] == ',')) {
		length = strcspn(terms, ",/");
		if (is_sampling_term(terms))
			continue;
		if (out->count)
			text_append(out, ",");
		if (is_listed(terms, length, cycles))
			text_append(out, "cycles");
		else
			text_append_bytes(out, terms, length);
	}
}

/*
 * A name without modifiers is "EVENT", "EVENT/TERMS/" or "PMU/EVENT,TERMS/". Gives "EVENT,TERMS", or NULL if the name
 * needs its PMU: it is not the CPU's, as in "arm_dsu_0/cycles/", or the event is a number, as in "cpu/event=0x3c/".
 */
static char *counted_event(const char *bare)
{
	static const char *const cpu_pmus[] = {"cpu", "default_core", "cpum_cf", "software", NULL};
	const char *slash = strchr(bare, '/');
	if (slash && (strchr(slash + 1, '/') != bare + strlen(bare) - 1 || slash[1] == '/'))
		return NULL;
	text_buffer terms = {0};
	append_counting_terms(&terms, slash ? slash + 1 : bare);
	if (!slash)
		return terms.items;
	bool is_cpu_pmu = is_listed(bare, (size_t)(slash - bare), cpu_pmus);
	if (!is_cpu_pmu && !terms.count)
		append_counting_terms(&terms, bare);
	else if (!is_cpu_pmu || (terms.count && terms.items[strcspn(terms.items, "=,")] == '='))
		vec_free(&terms);
	return terms.items;
}

char *event_name_standard(const char *name)
{
	AUTO_FREE char *bare = event_name_without_modifiers(name);
	AUTO_FREE char *event = counted_event(bare);
	if (!event)
		return xstrdup(name);
	const char *modifiers = name + strlen(bare);
	modifiers += *modifiers == ':';
	return text_format("%s%s%s", event, *modifiers ? ":" : "", modifiers);
}

char *event_name_plain(const char *name)
{
	AUTO_FREE char *any_core = event_name_without_core_type(name);
	AUTO_FREE char *standard = event_name_standard(any_core);
	return event_name_without_modifiers(standard);
}

char *event_name_for_column(const char *name)
{
	AUTO_FREE char *any_core = event_name_without_core_type(name);
	AUTO_FREE char *bare = event_name_without_modifiers(any_core);
	return text_ends_with(bare, "/cycles/") ? event_name_plain(bare) : xstrdup(bare);
}

/* Terms may follow, as in "cycles/cmask=1/". */
static bool is_one_of(const char *name, const char *const *known)
{
	AUTO_FREE char *plain = event_name_plain(name);
	const char *start = text_starts_with(plain, "cpu/") ? plain + strlen("cpu/") : plain;
	return is_listed(start, strcspn(start, "/,"), known);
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
