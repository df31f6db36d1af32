#include "base/codec.h"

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
