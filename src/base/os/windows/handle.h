/* A descriptor is the C runtime's number for a handle. Reading and writing use the handle, so no byte is translated. */
#pragma once

#include "base/os/windows/wide.h"

/* Takes over the handle. -1 for INVALID_HANDLE_VALUE. */
int descriptor_from_handle(HANDLE handle);
HANDLE handle_of(int descriptor);
