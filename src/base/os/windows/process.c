#include "base/os/process.h"

#include <fcntl.h>
#include <io.h>

#include "base/os/descriptor.h"
#include "base/os/native.h"
#include "base/os/native_process.h"
#include "base/os/path.h"
#include "base/os/windows/handle.h"

int main(int argc, char **argv);
int wmain(int argc, wchar_t **wide_argv);

/* The linker's -municode makes this the entry. The arguments that main would get have lost most letters. */
int wmain(int argc, wchar_t **wide_argv)
{
	string_list arguments = {0};
	for (int i = 0; i < argc; i++) {
		vec_push(&arguments, text_from_wide(wide_argv[i]));
		path_trust_shares(arguments.items[i]);
	}
	vec_push(&arguments, NULL);
	int status = main(argc, arguments.items);
	string_list_deinit(&arguments);
	return status;
}

static void (*clean_up)(void);

unsigned native_process_id(void)
{
	return GetCurrentProcessId();
}

void native_unlink(const void *native_path)
{
	DeleteFileW(native_path);
}

void native_unlink_directory(const void *native_path)
{
	RemoveDirectoryW(native_path);
}

void native_exit(const char *const *parts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		WriteFile(GetStdHandle(STD_ERROR_HANDLE), parts[i], (DWORD)strlen(parts[i]), &(DWORD){0}, NULL);
	TerminateProcess(GetCurrentProcess(), 1);
	native_sleep_forever();
}

void native_sleep_forever(void)
{
	for (;;)
		Sleep(INFINITE);
}

/* Windows' own handler would flush the streams, and wait for ever if a write to one is blocked. */
static BOOL WINAPI on_console_event(DWORD event)
{
	(void)event;
	clean_up();
	return TerminateProcess(GetCurrentProcess(), STATUS_CONTROL_C_EXIT);
}

static LONG WINAPI on_exception(EXCEPTION_POINTERS *exception)
{
	if (exception->ExceptionRecord->ExceptionCode == EXCEPTION_IN_PAGE_ERROR)
		process_abort("a file shrank or became unreadable while it was being read");
	return EXCEPTION_CONTINUE_SEARCH;
}

void native_start(void (*on_termination)(void))
{
	clean_up = on_termination;
	FILE *streams[] = {stdin, stdout, stderr};
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++)
		_setmode(_fileno(streams[i]), _O_BINARY);
	/* A path from a trace may name an empty drive, and nobody is there to close the dialog. */
	SetErrorMode(SEM_FAILCRITICALERRORS);
	SetConsoleCtrlHandler(on_console_event, TRUE);
	AddVectoredExceptionHandler(0, on_exception);
}

double process_seconds(void)
{
	LARGE_INTEGER now, frequency;
	QueryPerformanceCounter(&now);
	QueryPerformanceFrequency(&frequency);
	return (double)now.QuadPart / (double)frequency.QuadPart;
}

static double seconds_in(FILETIME time)
{
	enum { TICKS_PER_SECOND = 10000000 };
	return (double)((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) / TICKS_PER_SECOND;
}

void process_return_large_blocks(void)
{
	/* Its heap does so by itself. */
}

double process_cpu_seconds(void)
{
	FILETIME created, exited, kernel = {0}, user = {0};
	GetProcessTimes(GetCurrentProcess(), &created, &exited, &kernel, &user);
	return seconds_in(kernel) + seconds_in(user);
}

void process_sleep(double seconds)
{
	if (seconds > 0)
		Sleep((DWORD)(seconds * 1000) + 1);
}

/* _isatty alone takes NUL for a terminal too. */
bool process_is_terminal(int descriptor)
{
	return _isatty(descriptor) && GetConsoleMode(handle_of(descriptor), &(DWORD){0});
}

void process_print(FILE *stream, const char *text)
{
	if (!process_is_terminal(_fileno(stream))) {
		fputs(text, stream);
		return;
	}
	fflush(stream);
	descriptor_write_all(_fileno(stream), text, strlen(text));
}

/* The value is never freed. Only a few are read, once for each run. */
const char *process_environment(const char *name)
{
	AUTO_FREE wchar_t *wide_name = wide_from_text(name);
	const wchar_t *wide = _wgetenv(wide_name);
	if (!wide || !*wide)
		return NULL;
	char *value = text_from_wide(wide);
	path_trust_shares(value);
	return value;
}
