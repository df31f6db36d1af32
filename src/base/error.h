/* An error lives with the caller, so reporting one never allocates. Libraries fill it in; commands print it. */
#pragma once

#include <stdbool.h>

/* To MinGW's GCC, plain "printf" means Microsoft's old dialect. */
#if defined(__MINGW32__) && !defined(__clang__)
#define PRINTF_DIALECT gnu_printf
#else
#define PRINTF_DIALECT printf
#endif
#define PRINTF_LIKE(format_index) __attribute__((format(PRINTF_DIALECT, format_index, (format_index) + 1)))

enum error_kind { ERR_NONE, ERR_IO, ERR_CORRUPT, ERR_UNSUPPORTED, ERR_NOT_FOUND, ERR_TOO_LARGE, ERR_USAGE, ERR_GATE };

struct error {
	enum error_kind kind;
	char text[2048];
};

/* These always return false, so that a failing path is one return statement. */
bool error_set(struct error *err, enum error_kind kind, const char *format, ...) PRINTF_LIKE(3);
/* Describes errno: "what: No such file or directory". */
bool error_from_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2);
/* Puts "context: " in front of the text. */
bool error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2);
