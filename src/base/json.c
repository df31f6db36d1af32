#include "base/json.h"

#include <inttypes.h>

#include "base/text.h"

cJSON *json_text(const char *text)
{
	if (!text)
		return require_memory(cJSON_CreateNull());
	text_buffer valid = {0};
	text_append_utf8(&valid, text, strlen(text));
	cJSON *item = require_memory(cJSON_CreateString(valid.items));
	vec_free(&valid);
	return item;
}

void json_add_text(cJSON *object, const char *key, const char *text)
{
	cJSON_AddItemToObject(object, key, json_text(text));
}

void json_add_count(cJSON *object, const char *key, uint64_t count)
{
	AUTO_FREE char *digits = text_format("%" PRIu64, count);
	require_memory(cJSON_AddRawToObject(object, key, digits));
}

void json_add_hex(cJSON *object, const char *key, uint64_t value)
{
	AUTO_FREE char *digits = text_format("0x%" PRIx64, value);
	json_add_text(object, key, digits);
}

cJSON *json_append_object(cJSON *array)
{
	cJSON *object = require_memory(cJSON_CreateObject());
	cJSON_AddItemToArray(array, object);
	return object;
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
