#include "session/stage_check.h"

bool after_stage(const char *stage, const struct profile *profile, struct error *err)
{
	(void)stage, (void)profile, (void)err;
	return true;
}
