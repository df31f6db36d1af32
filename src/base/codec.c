#include "base/codec.h"

#include "base/varint.h"

static uint8_t *room_for(byte_vec *out, size_t numbers)
{
	vec_reserve(out, out->count + numbers * LONGEST_VARINT);
	return out->items + out->count;
}

uint64_t codec_number(struct codec *c, uint64_t value)
{
	if (!c->out)
		return cursor_uleb(&c->in);
	uint8_t *start = room_for(c->out, 1);
	c->out->count += (size_t)(put_varint(start, value) - start);
	return value;
}

void codec_numbers(struct codec *c, uint32_t *values, size_t count)
{
	if (c->out) {
		uint8_t *start = room_for(c->out, count), *next = start;
		for (size_t i = 0; i < count; i++)
			next = put_varint(next, values[i]);
		c->out->count += (size_t)(next - start);
		return;
	}
	struct cursor in = c->in; /* a copy can stay in registers */
	for (size_t i = 0; i < count; i++)
		values[i] = (uint32_t)cursor_uleb(&in);
	c->in = in;
}

size_t codec_count(struct codec *c, size_t count, size_t least_size)
{
	uint64_t stated = codec_number(c, count);
	if (c->out || stated <= cursor_left(&c->in) / least_size)
		return (size_t)stated;
	c->in.failed = true;
	return 0;
}

double codec_double(struct codec *c, double value)
{
	uint64_t bits;
	memcpy(&bits, &value, sizeof bits);
	CODEC_FIELD(c, bits);
	memcpy(&value, &bits, sizeof bits);
	return value;
}

struct cursor codec_bytes(struct codec *c, const void *data, size_t size)
{
	size = codec_count(c, size, 1);
	if (!c->out)
		return cursor_split(&c->in, size);
	vec_append(c->out, (const uint8_t *)data, size);
	return cursor_over(data, size);
}

const char *codec_text(struct codec *c, const char *text, struct arena *storage)
{
	if (!codec_number(c, text != NULL))
		return NULL;
	struct cursor bytes = codec_bytes(c, text ? text : "", text ? strlen(text) : 0);
	return c->out ? text : arena_strndup(storage, (const char *)bytes.data, bytes.size);
}

void codec_owned_text(struct codec *c, char **text)
{
	struct cursor bytes = codec_bytes(c, *text ? *text : "", *text ? strlen(*text) : 0);
	if (!c->out)
		*text = xstrndup((const char *)bytes.data, bytes.size);
}
