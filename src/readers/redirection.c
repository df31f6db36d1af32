#include "readers/redirection.h"

#include "base/text.h"

enum { EXAMINED = 2048, BEYOND_ASCII = '?' };

/* The start of a text, with one '?' for each character beyond ASCII, as `-Encoding ascii` writes too. */
struct ascii_text {
	uint8_t characters[EXAMINED];
	size_t count;
};

static void read_utf16(struct cursor bytes, struct ascii_text *text)
{
	while (text->count < EXAMINED && cursor_left(&bytes) >= 2) {
		uint16_t unit = cursor_u16(&bytes);
		text->characters[text->count++] = unit < 0x80 ? (uint8_t)unit : BEYOND_ASCII;
	}
}

static void read_utf8(struct cursor bytes, struct ascii_text *text)
{
	while (text->count < EXAMINED && cursor_left(&bytes)) {
		uint8_t byte = cursor_u8(&bytes);
		if ((byte & 0xc0) != 0x80)
			text->characters[text->count++] = byte < 0x80 ? byte : BEYOND_ASCII;
	}
}

/* Of gzip, zip and perf.data. A double-byte code page swallows the byte after gzip's second. */
static bool has_binary_magic(struct cursor text)
{
	return cursor_starts_with(text, "\x1f?", 2) || cursor_starts_with(text, "PK\3\4", 4) ||
	       cursor_starts_with(text, "PERFILE2h\0", 10) || cursor_starts_with(text, "PERFILE2\x10\0", 10);
}

/* The other formats open with small numbers. NULs alone prove nothing, as they fill UTF-32 text. */
static bool is_full_of_controls(const struct ascii_text *text)
{
	enum { FEWEST = 4, LEAST_SHARE = 16 };
	size_t nuls = 0, controls = 0;
	for (size_t i = 0; i < text->count; i++) {
		uint8_t character = text->characters[i];
		nuls += !character;
		controls += character < ' ' && !strchr("\a\b\t\n\v\f\r\x1b", character);
	}
	return controls >= FEWEST && (controls + nuls) * LEAST_SHARE >= text->count;
}

bool redirection_has_damaged(struct cursor head)
{
	struct ascii_text text = {0};
	bool is_big_endian = cursor_starts_with(head, "\xfe\xff", 2);
	size_t mark = text_byte_order_mark_size(head.data, head.size);
	if (is_big_endian || cursor_starts_with(head, "\xff\xfe", 2)) {
		mark = 2;
		head.big_endian = is_big_endian;
		read_utf16(cursor_at(head, mark), &text);
	} else {
		read_utf8(cursor_at(head, mark), &text);
	}
	struct cursor characters = cursor_over(text.characters, text.count);
	/* Later PowerShells write no mark. Then only a changed gzip header is proof. */
	if (!mark)
		return cursor_starts_with(characters, "\x1f?\b", 3);
	return has_binary_magic(characters) || is_full_of_controls(&text);
}
