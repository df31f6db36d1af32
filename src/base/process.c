#include "base/process.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"

static const char *program_name = "topprof";
static _Atomic(const char *) temporaries[64];

static void remove_temporaries(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(temporaries); i++) {
		const char *path = atomic_exchange(&temporaries[i], NULL);
		if (path)
			unlink(path);
	}
}

static void replace_temporary(const char *old, const char *new)
{
	for (size_t i = 0; i < ARRAY_SIZE(temporaries); i++) {
		const char *expected = old;
		if (atomic_compare_exchange_strong(&temporaries[i], &expected, new))
			return;
	}
}

void process_track_temporary(const char *path)
{
	replace_temporary(NULL, path);
}

void process_forget_temporary(const char *path)
{
	replace_temporary(path, NULL);
}

void process_abort(const char *cause)
{
	remove_temporaries();
	const char *parts[] = {program_name, ": error: ", cause, "\n"};
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (write(STDERR_FILENO, parts[i], strlen(parts[i])) < 0)
			break;
	_exit(1);
}

static void on_termination(int number)
{
	remove_temporaries();
	signal(number, SIG_DFL);
	raise(number);
}

static void on_bus_error(int number)
{
	(void)number;
	process_abort("a file shrank or became unreadable while it was being read");
}

void process_init(const char *name)
{
	static const int terminations[] = {SIGINT, SIGTERM, SIGHUP};
	program_name = name;
	for (size_t i = 0; i < ARRAY_SIZE(terminations); i++)
		if (signal(terminations[i], on_termination) == SIG_IGN)
			signal(terminations[i], SIG_IGN);
	signal(SIGBUS, on_bus_error);
	/* A closed pipe and a file size limit then arrive as write errors. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

double process_seconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

bool process_is_terminal(int descriptor)
{
	return isatty(descriptor) == 1;
}

const char *process_environment(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}
