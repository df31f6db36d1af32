#include "base/os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "base/os/native.h"
#include "base/os/native_process.h"

static void (*clean_up)(void);

unsigned native_process_id(void)
{
	return (unsigned)getpid();
}

void native_unlink(const void *native_path)
{
	unlink(native_path);
}

void native_unlink_directory(const void *native_path)
{
	rmdir(native_path);
}

void native_exit(const char *const *parts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (write(STDERR_FILENO, parts[i], strlen(parts[i])) < 0)
			break;
	_exit(1);
}

void native_sleep_forever(void)
{
	for (;;)
		pause();
}

static void on_signal(int number)
{
	clean_up();
	signal(number, SIG_DFL);
	raise(number);
}

static void on_bus_error(int number)
{
	(void)number;
	/* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): it only unlinks, writes and exits */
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

void native_start(void (*on_termination)(void))
{
	static const int terminations[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU};
	clean_up = on_termination;
	occupy_closed_streams();
	for (size_t i = 0; i < ARRAY_SIZE(terminations); i++)
		if (signal(terminations[i], on_signal) == SIG_IGN)
			signal(terminations[i], SIG_IGN);
	signal(SIGBUS, on_bus_error);
	/* A closed pipe and a file size limit then arrive as write errors. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

static double seconds_on(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double process_seconds(void)
{
	return seconds_on(CLOCK_MONOTONIC);
}

/* glibc's threshold otherwise rises to 32 MiB, and what lies below it stays in the arena of the thread that had it. */
void process_return_large_blocks(void)
{
#ifdef M_MMAP_THRESHOLD
	mallopt(M_MMAP_THRESHOLD, 128 << 10);
#endif
}

double process_cpu_seconds(void)
{
	return seconds_on(CLOCK_PROCESS_CPUTIME_ID);
}

void process_sleep(double seconds)
{
	if (seconds <= 0)
		return;
	struct timespec left = {(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
	while (nanosleep(&left, &left) != 0 && errno == EINTR)
		continue;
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

void process_print(FILE *stream, const char *text)
{
	fputs(text, stream);
}

void process_describe_error(int number, char *text, size_t size)
{
	snprintf(text, size, "%s", strerror(number));
}
