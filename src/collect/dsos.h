/*
 * Everything that a recording mapped: executables, libraries, the kernel and anonymous memory. As in perf, each is
 * called a DSO. Most are never sampled, so only those that a location lies in become the profile's modules.
 */
#pragma once

#include "collect/events.h"

struct dso {
	struct mapped_code code;
	bool has_code_range;
	bool is_used;
};

/* Where an address lies. Outside any mapping, `dso` is NO_ID and `offset` is the address. */
struct dso_offset {
	uint64_t offset;
	uint32_t dso;
	uint32_t symbol; /* as in struct mapping */
};

struct dsos {
	struct profile *profile;
	const struct recording_facts *facts;
	struct unwinder *unwinder; /* or NULL */
	VEC(struct dso) list;
	u32_vec dso_of_location; /* or NO_ID; in step with the profile's locations */
	size_t described;
	struct intern_table identities; /* in step with `list` */
	struct pair_map build_id_by_path;
	string_id kernel_build_id;
};

/* The index of the DSO that `mapping` shows part of. */
uint32_t dsos_add(struct dsos *dsos, const struct mapping_event *mapping);
/* For the DSOs of that path whose mappings carry no id. May come before or after them. NULL is the kernel. */
void dsos_set_build_id(struct dsos *dsos, const char *path, const char *build_id);
/* Adds a location that the profile does not have yet. It gets its module in dsos_finish. */
uint32_t dsos_add_location(struct dsos *dsos, struct dso_offset where, uint64_t address);
/* Adds to the DSOs that are new since the last call what the recording says of them elsewhere. */
void dsos_describe_new(struct dsos *dsos);
/* Names the locations that have no name yet. */
void dsos_name_locations(struct dsos *dsos, const struct location_namer *namer);
/* Gives the profile its modules. */
void dsos_finish(struct dsos *dsos);
void dsos_deinit(struct dsos *dsos);
