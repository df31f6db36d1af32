/*
 * Gives a function one name in two profiles, whatever each build inlined or cloned.
 *
 * Go names a closure after the functions that its parent was inlined into, so main.sort.func1 may become
 * main.main.sort.func3. Its file, start line and parent stay. An edit moves the start line but mostly leaves the name.
 * So closures are paired by place or by name, whichever pairs more of their parent's.
 */
#pragma once

#include "profile/profile.h"

/* Changes functions in place, so that some may become equal: copy or merge the profiles before adding to them. */
void give_common_names(struct profile *base, struct profile *new);
