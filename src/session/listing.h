/* --list: tab-separated tables that tell what to filter on and which symbols to bring. */
#pragma once

#include "session/loaded_profile.h"
#include "session/settings.h"

bool listing_write(enum listing listing, struct loaded_profile *loaded, struct output *output, struct error *err);
