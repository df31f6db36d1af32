/* libdw calls glibc's error() only to exit when memory has run out. */
#include <config.h>

#include <stdio.h>
#include <system.h>

void error(int status, int number, const char *text, ...)
{
	fprintf(stderr, "%s: %s\n", text, strerror(number));
	exit(status);
}
