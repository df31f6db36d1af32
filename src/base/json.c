#include "base/json.h"

#include <errno.h>
#include <inttypes.h>

#include "base/text.h"

static cJSON *add_item(cJSON *object, const char *key, cJSON *item)
{
	/* Adding copies the key, which can fail too. */
	return require_memory(cJSON_AddItemToObject(object, key, require_memory(item)) ? item : NULL);
}

static cJSON *append_item(cJSON *array, cJSON *item)
{
	cJSON_AddItemToArray(array, require_memory(item));
	return item;
}

static cJSON *create_text(const char *text)
{
	if (!text)
		return cJSON_CreateNull();
	text_buffer valid = {0};
	text_append_utf8(&valid, text, strlen(text));
	cJSON *item = cJSON_CreateString(valid.items);
	vec_free(&valid);
	return item;
}

cJSON *json_create_object(void)
{
	return require_memory(cJSON_CreateObject());
}

cJSON *json_add_object(cJSON *object, const char *key)
{
	return add_item(object, key, cJSON_CreateObject());
}

cJSON *json_add_array(cJSON *object, const char *key)
{
	return add_item(object, key, cJSON_CreateArray());
}

void json_add_bool(cJSON *object, const char *key, bool value)
{
	add_item(object, key, cJSON_CreateBool(value));
}

void json_add_number(cJSON *object, const char *key, double value)
{
	add_item(object, key, cJSON_CreateNumber(value));
}

void json_add_text(cJSON *object, const char *key, const char *text)
{
	add_item(object, key, create_text(text));
}

void json_add_count(cJSON *object, const char *key, uint64_t count)
{
	AUTO_FREE char *digits = text_format("%" PRIu64, count);
	add_item(object, key, cJSON_CreateRaw(digits));
}

void json_add_hex(cJSON *object, const char *key, uint64_t value)
{
	AUTO_FREE char *digits = text_format("0x%" PRIx64, value);
	json_add_text(object, key, digits);
}

cJSON *json_append_object(cJSON *array)
{
	return append_item(array, cJSON_CreateObject());
}

void json_append_text(cJSON *array, const char *text)
{
	append_item(array, create_text(text));
}

cJSON *json_parse(const char *text)
{
	/* cJSON gives NULL both for bad syntax and for a failed allocation. Only malloc's errno tells them apart. */
	errno = 0;
	cJSON *parsed = cJSON_Parse(text);
	return errno == ENOMEM && !parsed ? require_memory(NULL) : parsed;
}

const char *json_get_text(const cJSON *object, const char *key)
{
	const char *text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));
	return text ? text : "";
}

uint64_t json_get_hex(const cJSON *object, const char *key)
{
	return strtoull(json_get_text(object, key), NULL, 16);
}
