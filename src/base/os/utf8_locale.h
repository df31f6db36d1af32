/*
 * The process stays in the C locale, so that its output does not depend on the user's settings. The few calls that
 * must understand letters beyond ASCII switch their own thread to UTF-8 for a moment.
 */
#pragma once

#include <stdbool.h>

/* Calls `work` in a UTF-8 locale, or in the current one where the system has none. */
void run_in_utf8_locale(void (*work)(void *context), void *context);
/* False if either text is not UTF-8. */
bool utf8_equal_any_case(const char *a, const char *b);
