// Runs a script with Duktape, and prints what its main(seed, rounds) returns. Usage: PROGRAM SCRIPT SEED ROUNDS
#include <duktape.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

// Duktape seeds its choice of pivots for sorting from the clock, which would make two runs' counts differ.
int gettimeofday(struct timeval *now, void *zone)
{
	(void)zone;
	*now = (struct timeval){0};
	return 0;
}

int main(int argc, char **argv)
{
	static char script[1 << 16];
	FILE *file = argc == 4 ? fopen(argv[1], "rb") : NULL;
	if (!file)
		return 2;
	size_t size = fread(script, 1, sizeof(script), file);
	fclose(file);
	duk_context *context = duk_create_heap_default();
	duk_eval_lstring_noresult(context, script, size);
	duk_get_global_string(context, "main");
	duk_push_int(context, atoi(argv[2]));
	duk_push_int(context, atoi(argv[3]));
	int failed = duk_pcall(context, 2);
	fprintf(failed ? stderr : stdout, "%s\n", duk_safe_to_string(context, -1));
	duk_destroy_heap(context);
	return failed;
}
