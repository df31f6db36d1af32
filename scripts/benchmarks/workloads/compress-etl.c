/*
 * Usage: compress-etl <PLAIN.etl >COMPRESSED.etl
 * Compresses a 64-bit trace of 64 KiB buffers as Windows does when it merges one: the first buffer is cut to 1 KiB, and
 * each other's records are compressed by themselves with plain LZ77 XPRESS. For little-endian machines.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { BUFFER_SIZE = 1 << 16, HEADER_SIZE = 72, FIRST_BUFFER_SIZE = 1024 };
enum { STORED_SIZE_AT = 0, STATE_AT = 44, USED_SIZE_AT = 48, FLAGS_AT = 52, VERSION_AT = 110, MODE_AT = 136 };
enum { XPRESS = 3, FLAG_COMPRESSED = 0x40, MODE_COMPRESSED = 0x04000000 };
enum { WINDOW = 8192, MIN_MATCH = 3, HASH_BITS = 12 };

struct writer {
	uint8_t *next, *flags, *half_used;
	unsigned tokens;
};

static uint32_t get32(const uint8_t *from)
{
	uint32_t value;
	memcpy(&value, from, sizeof value);
	return value;
}

static void set32(uint8_t *to, uint32_t value)
{
	memcpy(to, &value, sizeof value);
}

static void put(struct writer *w, uint32_t value, size_t size)
{
	set32(w->next, value);
	w->next += size;
}

static void put_flag(struct writer *w, uint32_t is_match)
{
	if (w->tokens % 32 == 0) {
		w->flags = w->next;
		put(w, 0, 4);
	}
	set32(w->flags, get32(w->flags) | is_match << (31 - w->tokens++ % 32));
}

static void put_match(struct writer *w, uint32_t distance, uint32_t length)
{
	put_flag(w, 1);
	put(w, (distance - 1) << 3 | (length < 10 ? length - 3 : 7), 2);
	if (length < 10)
		return;
	uint32_t half = length < 25 ? length - 10 : 15;
	if (w->half_used) {
		*w->half_used |= (uint8_t)(half << 4);
		w->half_used = NULL;
	} else {
		w->half_used = w->next;
		put(w, half, 1);
	}
	if (length >= 280)
		put(w, 255 | (length - 3) << 8, 3);
	else if (length >= 25)
		put(w, length - 25, 1);
}

/* The latest earlier place whose first bytes hash alike. Enters this one in its stead. */
static uint32_t swap_latest(uint16_t *latest, const uint8_t *in, uint32_t position, unsigned bytes)
{
	uint64_t word;
	memcpy(&word, in + position, sizeof word);
	uint16_t *slot = &latest[(word << (64 - 8 * bytes)) * 0x9e3779b97f4a7c15U >> (64 - HASH_BITS)], earlier = *slot;
	*slot = (uint16_t)position;
	return earlier;
}

static uint32_t match_length(const uint8_t *in, uint32_t size, uint32_t position, uint32_t earlier)
{
	uint32_t length = 0;
	if (earlier < position && position - earlier <= WINDOW)
		while (position + length < size && in[earlier + length] == in[position + length])
			length++;
	return length;
}

/* Greedy, with one candidate for a long match and one for a short one. */
static uint32_t compress(const uint8_t *in, uint32_t size, uint8_t *out)
{
	uint16_t by_eight[1 << HASH_BITS] = {0}, by_three[1 << HASH_BITS] = {0};
	struct writer w = {.next = out};
	for (uint32_t position = 0; position < size;) {
		uint32_t earlier = swap_latest(by_eight, in, position, 8);
		uint32_t nearer = swap_latest(by_three, in, position, MIN_MATCH);
		uint32_t length = match_length(in, size, position, earlier);
		if (length < 8)
			length = match_length(in, size, position, earlier = nearer);
		if (length >= MIN_MATCH) {
			put_match(&w, position - earlier, length);
			position += length;
		} else {
			put_flag(&w, 0);
			put(&w, in[position++], 1);
		}
	}
	return (uint32_t)(w.next - out);
}

int main(void)
{
	static uint8_t in[BUFFER_SIZE + sizeof(uint64_t)], out[2 * BUFFER_SIZE];
	if (!fread(in, BUFFER_SIZE, 1, stdin))
		return 1;
	set32(in + STORED_SIZE_AT, FIRST_BUFFER_SIZE);
	set32(in + STATE_AT, XPRESS);
	set32(in + MODE_AT, get32(in + MODE_AT) | MODE_COMPRESSED);
	memcpy(in + VERSION_AT, (uint8_t[]){2, 0}, 2);
	fwrite(in, FIRST_BUFFER_SIZE, 1, stdout);
	while (fread(in, BUFFER_SIZE, 1, stdin)) {
		uint32_t size = compress(in + HEADER_SIZE, get32(in + USED_SIZE_AT) - HEADER_SIZE, out + HEADER_SIZE);
		memcpy(out, in, HEADER_SIZE);
		set32(out + STORED_SIZE_AT, HEADER_SIZE + size);
		out[FLAGS_AT] |= FLAG_COMPRESSED;
		fwrite(out, HEADER_SIZE + size, 1, stdout);
	}
	return ferror(stdin) || fflush(stdout) || ferror(stdout);
}
