/*
 * A compiler takes the profile of one program, but a recording holds every program that ran, with its libraries and
 * the kernel. This folder decides which modules are the program, and cuts the profile down to what its compiler reads.
 *
 * A file name says little: two services may both be called "server", and one build may run under two names. A build is
 * known by its id. Go's main package ties the releases of a program together; in other languages only the user can.
 */
#pragma once

#include "base/warnings.h"
#include "binaries/named_files.h"
#include "profile/profile.h"

/*
 * These narrow `is_chosen`, which has a flag for each module, and return the busiest module left, or NO_ID.
 * This one keeps every binary that is named, or if none is, the busiest build.
 */
uint32_t pgo_choose_binaries(const struct profile *profile, const named_file_vec *named, bool *is_chosen);
/* Keeps the releases of the first Go program that is named, or of the busiest, and the libraries that are named. */
uint32_t pgo_choose_go_program(const struct profile *profile, const named_file_vec *named, bool *is_chosen);

/* Names the executables that have samples outside the chosen modules, and the Go libraries that do. */
void pgo_warn_of_programs_left_out(const struct profile *profile, const bool *is_chosen, struct warnings *warnings);
