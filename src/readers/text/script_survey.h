/*
 * Printed with no other field, a thread's name like "sshd:" or "pool 10000" reads as an event or an id, and the other
 * threads' samples would then seem to have lost their headers. So the text is first searched for a header that can be
 * read in one way only.
 */
#pragma once

#include "readers/text/lines.h"

/* These give the fields to expect: FIELD_COMM if headers hold a name alone, otherwise none. */
unsigned script_survey_head(struct cursor head);
/* Reads beyond the head, and makes `input` seekable for that, only if the head's samples leave it open. */
bool script_survey(struct source *input, const struct read_request *request, unsigned *fields, struct error *err);
