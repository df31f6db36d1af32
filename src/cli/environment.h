/* The environment variables that say where to look for files. Only the command line reads them. */
#pragma once

#include "locate/locator.h"

struct locate_environment environment_for_locating(void);
