#pragma once

#include "collect/address_space.h"
#include "profile/profile.h"

/* A sample whose frames come later. It keeps the mappings as they were at its time. */
struct sample_ticket {
	struct sample sample;
	int64_t period;
	struct address_space *space;
	bool lacks_stack; /* as in struct sample_event; a reader that joins stacks sets it before closing */
};
