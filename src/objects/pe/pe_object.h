/* A Windows image as an object. Its addresses count from the preferred base, as those in DWARF and Go's tables do. */
#pragma once

#include "objects/object.h"
#include "objects/pe/pe_file.h"

/* `file` must outlive the object. */
struct object *object_of_pe(const struct pe_file *file);
