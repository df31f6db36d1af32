/* Everything that a recording mapped. An image becomes one of the profile's modules once a sample touches it. */
#pragma once

#include "collect/events.h"

struct image {
	struct mapped_code code;
	bool has_code_range;
	bool is_used;
};

struct images {
	struct profile *profile;
	const struct recording_facts *facts;
	VEC(struct image) list;
	size_t described;
	struct intern_table identities; /* in step with `list` */
	struct pair_map build_id_by_path;
	string_id kernel_build_id;
};

/* The index of the image that `mapping` shows part of. */
uint32_t images_add(struct images *images, const struct mapping_event *mapping);
/* For the images of that path whose mappings carry no id. May come before or after them. NULL is the kernel. */
void images_set_build_id(struct images *images, const char *path, const char *build_id);
/* Its `module` is, until images_finish, the index of its image. One without lines must be new. */
uint32_t images_add_location(struct images *images, struct location location, uint64_t address);
/* Adds to the images that are new since the last call what the recording says of them elsewhere. */
void images_describe_new(struct images *images);
/* Gives the profile its modules. */
void images_finish(struct images *images);
void images_deinit(struct images *images);
