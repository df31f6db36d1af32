/*
 * What cJSON lacks: exact 64-bit numbers, and strings that are sure to be UTF-8. Build and parse documents only with
 * these functions: cJSON's own answer a failed allocation by leaving out a key, and these end with "out of memory".
 */
#pragma once

#include <cJSON.h>
#include <stdbool.h>
#include <stdint.h>

/* Release it with cJSON_Delete, which also releases all that was added to it. */
cJSON *json_create_object(void);
cJSON *json_add_object(cJSON *object, const char *key);
cJSON *json_add_array(cJSON *object, const char *key);
void json_add_bool(cJSON *object, const char *key, bool value);
void json_add_number(cJSON *object, const char *key, double value);
/* NULL gives JSON's null. */
void json_add_text(cJSON *object, const char *key, const char *text);
void json_add_count(cJSON *object, const char *key, uint64_t count);
/* As a string, "0x1f", since many readers of JSON round numbers above 2^53. */
void json_add_hex(cJSON *object, const char *key, uint64_t value);
cJSON *json_append_object(cJSON *array);
void json_append_text(cJSON *array, const char *text);

/* NULL if the text is not JSON. */
cJSON *json_parse(const char *text);

/* These give "" and 0 for a missing key or another type. */
const char *json_get_text(const cJSON *object, const char *key);
uint64_t json_get_hex(const cJSON *object, const char *key);
