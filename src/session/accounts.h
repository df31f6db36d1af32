/* Which of a profile's samples the output holds, and which inputs they came from. */
#pragma once

#include "session/loaded_profile.h"
#include "session/settings.h"

/* For the profile of an input, just before it is merged. */
void accounts_open_input(const struct settings *settings, struct loaded_profile *loaded, uint32_t input,
			 struct profile *profile);

/* Makes the counts of `loaded` describe what `writer` will write. Without a writer, every sample counts. */
void accounts_close(struct loaded_profile *loaded, const struct writer *writer, const struct write_request *request);

uint64_t accounts_samples_written(const struct loaded_profile *loaded);

struct fate_name {
	const char *key;    /* in the report */
	const char *phrase; /* after a number, in the summary */
};

/* For all but FATE_WRITTEN. */
extern const struct fate_name fate_names[FATE_COUNT];
