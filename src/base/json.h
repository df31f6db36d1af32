/* What cJSON lacks: exact 64-bit numbers, and strings that are sure to be UTF-8. */
#pragma once

#include <cJSON.h>
#include <stdint.h>

/* NULL gives JSON's null. */
cJSON *json_text(const char *text);
void json_add_text(cJSON *object, const char *key, const char *text);
void json_add_count(cJSON *object, const char *key, uint64_t count);
/* As a string, "0x1f", since many readers of JSON round numbers above 2^53. */
void json_add_hex(cJSON *object, const char *key, uint64_t value);
cJSON *json_append_object(cJSON *array);

/* These give "" and 0 for a missing key or another type. */
const char *json_get_text(const cJSON *object, const char *key);
uint64_t json_get_hex(const cJSON *object, const char *key);
