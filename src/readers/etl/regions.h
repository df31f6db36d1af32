/* The part of building a timeline that reads the events about images and JIT methods. */
#pragma once

#include "readers/etl/timeline.h"

struct image_identity {
	uint32_t build_id, pdb_name, timestamp;
};

/* Set `timeline`, and zero the rest. */
struct region_reader {
	struct timeline *timeline;
	struct intern_table identity_keys; /* in step with `identities` */
	VEC(struct image_identity) identities;
	struct pair_map url_by_source; /* grouped by pid */
};

/* Reads the events that others refer to, since a split trace can have those in any order. */
void region_reader_start(struct region_reader *reader, const struct prescan *prescan);
void region_reader_take(struct region_reader *reader, const struct etl_record *record);
/* Frees the reader too. */
void region_reader_finish(struct region_reader *reader);
