#include "session/loaded_profile.h"

void loaded_profile_deinit(struct loaded_profile *loaded)
{
	vec_each (input, &loaded->inputs)
		free(input->path);
	vec_free(&loaded->inputs);
	skipped_files_deinit(&loaded->skipped);
	arena_deinit(&loaded->origin_storage);
	profile_destroy(loaded->profile);
	free(loaded->program);
	normalizer_deinit(&loaded->normalizer);
	tally_deinit(&loaded->tally);
	fit_deinit(&loaded->fit);
	statistics_deinit(&loaded->statistics);
}
