/* The list of mapped libraries that ends each of these profiles. */
#pragma once

#include "collect/address_space.h"
#include "profile/profile.h"

struct libraries {
	struct profile *profile;
	struct address_space *space; /* each backing is one of the profile's modules */
};

/* Changes `text`. Lines that describe no mapping of code are passed over. */
void libraries_parse(struct libraries *libraries, struct profile *profile, char *text);
uint32_t libraries_locate(const struct libraries *libraries, uint64_t address);
/* "" for an address in none. */
const char *libraries_path_at(const struct libraries *libraries, uint64_t address);
void libraries_deinit(struct libraries *libraries);
