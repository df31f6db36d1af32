/*
 * Printed with no other field, a thread's name like "sshd:" or "pool 10000" reads as an event or an id, and the other
 * threads' samples would then seem to have lost their headers. So the start of the text is first searched for headers
 * that can be read in one way only.
 */
#pragma once

#include "readers/text/lines.h"

/* Whether each header is a thread's name alone. Takes none of the lines. */
bool script_has_only_comm(struct lines *lines);
