/* The labels that say where a sample was taken. */
#pragma once

enum label_key { LABEL_CPU, LABEL_PID, LABEL_PROCESS, LABEL_THREAD, LABEL_TID, LABEL_KEY_COUNT };

static inline const char *label_key_name(enum label_key key)
{
	static const char *const names[] = {"cpu", "pid", "process", "thread", "tid"};
	return names[key];
}

/* A set of keys is a mask of these. */
#define LABEL_BIT(key) (1U << (key))
