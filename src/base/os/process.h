/* This process: how it ends when it cannot go on, its clock, its terminal and its environment. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Sets the name that opens fatal messages, and makes fatal signals remove the temporary files. */
void process_init(const char *name);
/* Removes the temporary files, prints the cause and exits with status 1. Safe in any thread and in a signal handler. */
_Noreturn void process_abort(const char *cause);

/* Has a file removed if the process is cut short. `path`, from native_path_of, must last until it is forgotten. */
void process_track_temporary(const void *path);
void process_forget_temporary(const void *path);

/* Has the function called if the process is cut short. It may run in a signal handler. There is room for one. */
void process_on_termination(void (*clean_up)(void));

/* From now on, large blocks go back to the system when they are freed. That saves memory and costs page faults. */
void process_return_large_blocks(void);

/* Since an arbitrary moment. */
double process_seconds(void);
/* What all of its threads have used so far, in the kernel too. */
double process_cpu_seconds(void);
/* Since 1970. */
int64_t process_calendar_seconds(void);
/* Does nothing for a time that is not above 0. */
void process_sleep(double seconds);
bool process_is_terminal(int descriptor);
/* As fputs, for text that may go beyond ASCII: a Windows console would take UTF-8 for its own code page. */
void process_print(FILE *stream, const char *text);
/* For a value that this folder's functions left in errno. */
void process_describe_error(int number, char *text, size_t size);
/* NULL if the variable is unset or empty. */
const char *process_environment(const char *name);
