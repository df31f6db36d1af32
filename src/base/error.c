#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/os/process.h"

bool error_set(struct error *err, enum error_kind kind, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	vsnprintf(err->text, sizeof err->text, format, args);
	va_end(args);
	err->kind = kind;
	return false;
}

bool error_from_errno(struct error *err, const char *format, ...)
{
	int number = errno;
	char what[sizeof err->text];
	va_list args;
	va_start(args, format);
	vsnprintf(what, sizeof what, format, args);
	va_end(args);
	char cause[256];
	process_describe_error(number, cause, sizeof cause);
	return error_set(err, number == ENOENT ? ERR_NOT_FOUND : ERR_IO, "%s: %s", what, cause);
}

bool error_prefix(struct error *err, const char *format, ...)
{
	struct error cause = *err;
	char context[sizeof err->text];
	va_list args;
	va_start(args, format);
	vsnprintf(context, sizeof context, format, args);
	va_end(args);
	return error_set(err, cause.kind, "%s: %s", context, cause.text);
}
