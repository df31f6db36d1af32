/* Samples that wait to be unwound, so that many can be at once, on all cores. A zeroed queue is empty. */
#pragma once

#include "collect/address_space.h"
#include "collect/images.h"

struct queued_sample {
	struct sample sample; /* all but its frames */
	int64_t period;
	struct address_space *space; /* as it was at the sample */
	struct user_state state;
	raw_frame_vec frames;
	enum unwind_result result;
};

struct unwind_queue {
	VEC(struct queued_sample) slots; /* those past `count` keep their memory for the next samples */
	size_t count;
};

/* The event's stack copy must stay valid until the queue has been run. */
void unwind_queue_push(struct unwind_queue *queue, const struct sample_event *event, struct sample sample,
		       struct address_space *space);
/* Gives each queued sample its whole stack and its result. */
void unwind_queue_run(struct unwind_queue *queue, struct stack_finisher *finisher, struct images *images);
void unwind_queue_clear(struct unwind_queue *queue);
void unwind_queue_deinit(struct unwind_queue *queue);
