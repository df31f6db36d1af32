/*
 * A definition is the name, then parentheses, then a brace before any semicolon. The search goes up from a line near
 * the start of the body, and a body that ends before that line belongs to an overload.
 */
#include "writers/source_text.h"

#include <ctype.h>

enum { MAX_LINES_UP = 100, MAX_BYTES_UP = 8192, MAX_HEAD_SIZE = 4096, MAX_CANDIDATES = 16 };

static const char *past(const char *at, const char *end)
{
	const char *found = strstr(at, end);
	return found ? found + strlen(end) : at + strlen(at);
}

/* The end of the comment or literal that starts at `at`, or else `at`. */
static const char *past_comment_or_literal(const char *at)
{
	if (at[0] == '/' && at[1] == '/')
		return past(at, "\n");
	if (at[0] == '/' && at[1] == '*')
		return past(at + 2, "*/");
	/* Rust's lifetimes and C++'s digit separators are single quotes that nothing closes. */
	if (at[0] != '"' && !(at[0] == '\'' && at[1] && (at[1] == '\\' || at[2] == '\'')))
		return at;
	const char *c = at + 1;
	while (*c && *c != *at && *c != '\n')
		c += c[0] == '\\' && c[1] ? 2 : 1;
	return *c ? c + 1 : c;
}

void source_text_init(struct source_text *text, const uint8_t *bytes, size_t size)
{
	*text = (struct source_text){0};
	text_append_bytes(&text->code, (const char *)bytes, MIN(size, (size_t)MAX_SOURCE_SIZE));
	char *code = text->code.items;
	const char *blank_until = code;
	vec_push(&text->line_starts, 0);
	for (char *c = code; *c; c++) {
		if (c >= blank_until)
			blank_until = past_comment_or_literal(c);
		if (*c == '\n')
			vec_push(&text->line_starts, (uint32_t)(c + 1 - code));
		else if (c < blank_until)
			*c = ' ';
	}
}

void source_text_deinit(struct source_text *text)
{
	vec_free(&text->code);
	vec_free(&text->line_starts);
}

static bool is_in_word(char letter)
{
	return isalnum((unsigned char)letter) || letter == '_' || letter == '~' || letter & 0x80;
}

/* The brace that opens the body, if what follows a name is the rest of a definition's head; or else NULL. */
static const char *find_body(const char *rest, bool is_operator)
{
	rest += strspn(rest, " \t\r\n");
	if (!is_operator && *rest != '(' && *rest != '<')
		return NULL;
	int depth = 0;
	bool has_parameters = false;
	for (const char *c = rest; *c && c - rest < MAX_HEAD_SIZE && depth >= 0; c++) {
		if (!depth && strchr("{};", *c))
			return *c == '{' && has_parameters ? c : NULL;
		has_parameters |= *c == '(';
		depth += (*c == '(') - (*c == ')');
	}
	return NULL;
}

/* A constructor's initializers may have braces too, after which a comma or the body follows. */
static bool ends_before(const char *body, const char *limit)
{
	int depth = 0;
	for (const char *c = body; c < limit; c++) {
		depth += (*c == '{') - (*c == '}');
		if (!depth && *c == '}' && !strspn(c + 1 + strspn(c + 1, " \t\r\n"), ",{"))
			return true;
	}
	return false;
}

uint32_t source_text_find_definition(const struct source_text *text, const char *name, uint64_t line)
{
	size_t length = 0, candidates = 0;
	while (is_in_word(name[length]))
		length++;
	if (!length || !line || line > text->line_starts.count)
		return 0;
	bool is_operator = length == strlen("operator") && text_starts_with(name, "operator");
	const char *code = text->code.items, *limit = code + text->line_starts.items[line - 1];
	for (uint64_t at = line; at && line - at < MAX_LINES_UP; at--) {
		const char *start = code + text->line_starts.items[at - 1];
		if (limit - start > MAX_BYTES_UP)
			break;
		for (const char *c = start; *c && *c != '\n' && c - start < MAX_BYTES_UP; c++) {
			if ((c > start && is_in_word(c[-1])) || strncmp(c, name, length) != 0 || is_in_word(c[length]))
				continue;
			if (++candidates > MAX_CANDIDATES)
				return 0;
			const char *body = find_body(c + length, is_operator);
			if (body)
				return ends_before(body, limit) ? 0 : (uint32_t)at;
		}
	}
	return 0;
}
