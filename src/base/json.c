#include "base/json.h"

#include <inttypes.h>

#include "base/text.h"

/* On its own, cJSON answers a failed allocation by leaving out a key. */
__attribute__((constructor)) static void use_our_allocator(void)
{
	cJSON_InitHooks(&(cJSON_Hooks){xmalloc, free});
}

cJSON *json_text(const char *text)
{
	if (!text)
		return cJSON_CreateNull();
	text_buffer valid = {0};
	text_append_utf8(&valid, text, strlen(text));
	cJSON *item = cJSON_CreateString(valid.items);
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
	cJSON_AddRawToObject(object, key, digits);
}

void json_add_hex(cJSON *object, const char *key, uint64_t value)
{
	AUTO_FREE char *digits = text_format("0x%" PRIx64, value);
	json_add_text(object, key, digits);
}

cJSON *json_append_object(cJSON *array)
{
	cJSON *object = cJSON_CreateObject();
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
