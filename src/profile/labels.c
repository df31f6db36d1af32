#include "profile/labels.h"

#include "base/text.h"

static const char stack_key[] = "stack", skips_caller[] = "skips-caller";

uint32_t labels_with_skipped_caller(struct profile *profile, uint32_t set)
{
	size_t count;
	const struct label *labels = profile_labels(profile, set, &count);
	AUTO_FREE struct label *more = memcpy(xcalloc(count + 1, sizeof *more), labels, count * sizeof *more);
	more[count].key = profile_intern(profile, stack_key);
	more[count].text = profile_intern(profile, skips_caller);
	return profile_add_labels(profile, more, count + 1);
}

bool labels_say_caller_is_skipped(const struct profile *profile, uint32_t set)
{
	size_t count;
	const struct label *labels = profile_labels(profile, set, &count);
	for (size_t i = 0; i < count; i++)
		if (text_equal(profile_text(profile, labels[i].key), stack_key) &&
		    text_equal(profile_text(profile, labels[i].text), skips_caller))
			return true;
	return false;
}
