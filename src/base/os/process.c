#include "base/os/process.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/macros.h"

static const char *program_name = "topprof";
static _Atomic(const char *) temporaries[64];

/* The paths stay listed, as a second thread that ends the process may overtake this one. */
static void remove_temporaries(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(temporaries); i++) {
		const char *path = temporaries[i];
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
	/* Threads run out of memory together, and one message is enough. */
	static atomic_flag is_ending = ATOMIC_FLAG_INIT;
	while (atomic_flag_test_and_set(&is_ending))
		pause();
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

/* Otherwise the next file to be opened would get what is meant for that stream. Using the stand-in fails. */
static void occupy_closed_streams(void)
{
	for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
		if (fcntl(descriptor, F_GETFD) < 0 &&
		    open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
			return;
}

void process_init(const char *name)
{
	static const int terminations[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU};
	program_name = name;
	occupy_closed_streams();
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
