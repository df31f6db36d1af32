/*
 * Lets the tasks of one parallel loop do a step as if they ran one after another: a task waits until all before it have
 * ended. Those have begun, since indexes are handed out in rising order.
 */
#pragma once

#include <stddef.h>

#include "base/os/thread.h"

struct turns {
	struct mutex lock;
	struct condition changed;
	bool *has_ended;
	size_t count, first_running;
};

/* A zeroed one never waits. */
struct turn {
	struct turns *turns;
	size_t number;
};

void turns_init(struct turns *turns, size_t count);
void turns_deinit(struct turns *turns);
/* Any thread that works for the task may call it. */
void turn_wait(struct turn turn);
/* Each task must, whether it waited or not. */
void turn_end(struct turn turn);
