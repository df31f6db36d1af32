/* Turns the user's files, folders, archives and @lists into the files to read. */
#pragma once

#include "binaries/symbol_archives.h"
#include "session/input_file.h"
#include "session/loaded_profile.h"
#include "session/settings.h"

/* A zeroed list is empty. */
struct input_list {
	VEC(struct input_file) files;
	uint64_t weight_scale; /* what all weights were multiplied by to make them whole */
};

bool input_list_build(struct input_list *list, const input_spec_vec *inputs, const struct settings *settings,
		      struct symbol_archives *archives, skipped_file_vec *skipped, struct warnings *warnings,
		      struct error *err);
void input_list_deinit(struct input_list *list);
