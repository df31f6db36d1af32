/* Everything that a recording mapped. An image becomes one of the profile's modules once a sample touches it. */
#pragma once

#include "collect/events.h"

struct image {
	struct module module;
	bool has_code_range;
	bool is_used;
};

struct images {
	struct profile *profile;
	VEC(struct image) list;
	struct intern_table identities; /* in step with `list` */
	struct pair_map build_id_by_path;
	string_id kernel_build_id;
};

/* The index of the image that `mapping` shows part of. */
uint32_t images_add(struct images *images, const struct mapping_event *mapping);
/* For the images of that path whose mappings carry no id. May come before or after them. NULL is the kernel. */
void images_set_build_id(struct images *images, const char *path, const char *build_id);
/* Adds a location whose `module` is, until images_finish, the index of its image. */
uint32_t images_add_location(struct images *images, uint32_t image, uint64_t offset, uint64_t address);
/* Gives the profile its modules. */
void images_finish(struct images *images, const struct recording_facts *facts);
void images_deinit(struct images *images);
