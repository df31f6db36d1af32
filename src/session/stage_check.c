#include "session/stage_check.h"

#include "profile/validate.h"

bool after_stage(const char *stage, const struct profile *profile, struct error *err)
{
	if (!VALIDATE_STAGES || profile_validate(profile, err))
		return true;
	return error_prefix(err, "internal error: invalid profile after %s", stage);
}
