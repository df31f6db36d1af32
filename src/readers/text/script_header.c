/*
 * A sample's line is "COMM PID/TID [CPU] MISC TIME: PERIOD EVENT: PAYLOAD IP SYMBOL (DSO)". Any field may be missing,
 * nothing says which, and a thread's name may hold blanks and digits. So each place where the name could end is tried,
 * and the reading that explains the most fields wins. Bare numbers are told apart by the width to which perf pads them.
 */
#include "base/cursor.h"
#include "base/text.h"
#include "readers/text/script_fields.h"

#define DIGITS "0123456789"

enum { ID_WIDTH = 5, PERIOD_WIDTH = 10, ADDRESS_WIDTH = 16, COMM_WIDTH = 16, MAX_COMM_WORDS = 8, NANO_DIGITS = 9 };

struct word {
	char *start, *end;
	size_t width; /* with its padding, but without the blank that ends the field before it */
};

static struct word word_at(char *text, bool is_first)
{
	char *start = text + strspn(text, " \t"), *end = start + strcspn(start, " \t");
	return (struct word){start, end, (size_t)(end - text) - (!is_first && end > text)};
}

static struct word word_after(struct word word)
{
	return word_at(word.end, false);
}

static bool consists_of(struct word word, const char *characters)
{
	return word.start < word.end && word.start + strspn(word.start, characters) == word.end;
}

static bool is_address(struct word word)
{
	return word.width >= ADDRESS_WIDTH && word.end - word.start <= ADDRESS_WIDTH &&
	       (*word.start != '0' || word.end == word.start + 1) && consists_of(word, DIGITS "abcdef");
}

static bool is_event(struct word word)
{
	return word.end - word.start > 1 && word.end[-1] == ':' && !consists_of(word, DIGITS ".:");
}

/* Returns its end, or NULL. perf prints -1 for what it does not know. */
static const char *take_id(const char *text, int32_t *id)
{
	if (text_starts_with(text, "-1")) {
		*id = -1;
		return text + 2;
	}
	size_t digits = strspn(text, DIGITS);
	*id = digits && digits < 10 ? (int32_t)strtol(text, NULL, 10) : -1;
	return *id < 0 ? NULL : text + digits;
}

static unsigned parse_ids(struct word word, struct script_header *header)
{
	int32_t first, second;
	const char *end = take_id(word.start, &first);
	if (end && *end == '/' && take_id(end + 1, &second) == word.end) {
		header->pid = first;
		header->tid = second;
		return FIELD_PID | FIELD_TID;
	}
	if (end != word.end || word.width < ID_WIDTH || word.width >= PERIOD_WIDTH)
		return 0;
	header->tid = first;
	return FIELD_TID;
}

static unsigned parse_cpu(struct word word, struct script_header *header)
{
	int32_t cpu;
	if (*word.start != '[' || word.end - word.start < (int)strlen("[000]") || word.end[-1] != ']')
		return 0;
	if (text_starts_with(word.start, "[-01]"))
		return FIELD_CPU;
	if (take_id(word.start + 1, &cpu) != word.end - 1)
		return 0;
	header->cpu = cpu;
	return FIELD_CPU;
}

static unsigned parse_time(struct word word, struct script_header *header)
{
	size_t whole = strspn(word.start, DIGITS);
	if (!whole || whole > 10 || word.start[whole] != '.')
		return 0;
	const char *fraction = word.start + whole + 1;
	size_t digits = strspn(fraction, DIGITS);
	if (digits < 6 || digits > NANO_DIGITS || fraction + digits + 1 != word.end || fraction[digits] != ':')
		return 0;
	header->time = strtoull(word.start, NULL, 10);
	for (size_t i = 0; i < NANO_DIGITS; i++)
		header->time = header->time * 10 + (i < digits ? (uint64_t)(fraction[i] - '0') : 0);
	return FIELD_TIME;
}

static unsigned parse_period(struct word word, struct script_header *header)
{
	if (!consists_of(word, DIGITS) || word.end - word.start > 19)
		return 0;
	bool is_before_event = is_event(word_after(word));
	bool fits = word.width >= PERIOD_WIDTH && (word.width < ADDRESS_WIDTH || is_before_event);
	if (!fits && !(is_before_event && header->fields & FIELD_TIME))
		return 0;
	header->period = strtoull(word.start, NULL, 10);
	return FIELD_PERIOD;
}

static unsigned parse_event(struct word word, struct script_header *header)
{
	if (!is_event(word))
		return 0;
	header->event = word.start;
	header->event_end = word.end - 1;
	return FIELD_EVENT;
}

/* Passes over the letters of `-F +misc` and the date of `-F +tod`. */
static struct word skip_unused_fields(struct word word, const struct script_header *header)
{
	if (header->fields & (FIELD_TID | FIELD_CPU) && consists_of(word, "KUHGgMESp"))
		word = word_after(word);
	if (word.end - word.start == (int)strlen("2000-01-01") && word.start[4] == '-' &&
	    consists_of(word, DIGITS "-") && consists_of(word_after(word), DIGITS ":."))
		word = word_after(word_after(word));
	return word;
}

/* A data address and weights look the same and come first, but the sampled address is the last with a name after it. */
static char *find_frame(struct word word)
{
	char *named = NULL, *last = NULL;
	for (struct word next; *word.start && !text_starts_with(word.start, "=> "); word = next) {
		next = word_after(word);
		if (!is_address(word))
			continue;
		last = word.start;
		if (*next.start && next.start == word.end + 1 && !is_address(next))
			named = word.start;
	}
	return named ? named : last;
}

/* Reads what follows the thread's name. Returns how well that went, or 0 if it cannot be. */
static unsigned parse_fields(struct word word, struct script_header *header)
{
	static unsigned (*const parsers[])(struct word, struct script_header *) = {parse_ids, parse_cpu, parse_time,
										   parse_period, parse_event};
	unsigned score = 1;
	for (size_t i = 0; i < ARRAY_SIZE(parsers); i++) {
		if (parsers[i] == parse_time)
			word = skip_unused_fields(word, header);
		unsigned fields = parsers[i](word, header);
		header->fields |= fields;
		if (fields) {
			word = word_after(word);
			score += 2;
		}
	}
	bool has_payload = *word.start && !is_address(word);
	if (has_payload && !(header->fields & (FIELD_TIME | FIELD_EVENT)))
		return 0;
	/* perf puts one more blank before an address. Without it, this is a padded name like "cc1", or other text. */
	if (score == 1 && word.width == ADDRESS_WIDTH)
		return 0;
	header->frame = find_frame(word);
	return score + !has_payload;
}

/* A name may end in a colon, as an event does. perf's column for it, or the earlier samples, tell. */
static bool takes_name_for_event(const char *line, unsigned known, const struct script_header *reading)
{
	if ((reading->fields & ~(unsigned)FIELD_COMM) != FIELD_EVENT || reading->event_end - line >= COMM_WIDTH)
		return false;
	return (reading->comm && *line == ' ') || (known & FIELD_COMM && !(known & FIELD_EVENT));
}

bool script_header_parse(char *line, unsigned known, bool prefers_name, struct script_header *header)
{
	unsigned best = 0;
	struct script_header name_alone = {0};
	struct word word = word_at(line, true);
	char *comm = word.start, *comm_end = NULL;
	for (size_t words = 0; words <= MAX_COMM_WORDS; words++) {
		struct script_header reading = {.pid = -1, .tid = -1, .cpu = -1, .comm_end = comm_end};
		reading.fields = words ? FIELD_COMM : 0;
		reading.comm = words ? comm : NULL;
		unsigned score = parse_fields(word, &reading);
		/* Only Android's names are longer than perf's column. */
		if (words && comm_end - line > COMM_WIDTH && !(reading.fields & FIELD_TIME))
			score = 0;
		if (score && reading.fields == FIELD_COMM)
			name_alone = reading;
		if (score > best && !takes_name_for_event(line, known, &reading)) {
			best = score;
			*header = reading;
		}
		if (!*word.start || (score && reading.fields & FIELD_TIME))
			break;
		comm_end = word.end;
		word = word_after(word);
	}
	if (name_alone.comm && prefers_name)
		*header = name_alone;
	else if (name_alone.comm)
		header->may_be_name = header->fields != FIELD_COMM;
	return best > 0;
}

void script_header_cut(struct script_header *header)
{
	if (header->comm)
		*header->comm_end = '\0';
	if (header->event)
		*header->event_end = '\0';
}
