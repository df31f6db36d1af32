/*
 * Makes each function's entries agree with the calls to it. Functions are solved apart, and pass beliefs to each other
 * in rounds: a callee hears what its callers' counts add up to, and a caller hears what the other callers leave for it,
 * each with its uncertainty. The side with the weaker evidence gives way. This is Laplace propagation, and where it
 * comes to rest is the best solution of all functions together.
 */
#pragma once

#include "pgo/counts/function_flow.h"
#include "pgo/counts/observations.h"

/* `flows` has a solved flow for each decoded function. `shares` gets each target's share of its site's calls. */
void call_balance_run(const struct observations *observations, struct function_flow *flows, double *shares);

/* How often the call was made. */
double call_balance_site_flow(const struct observed_site *site, const struct function_flow *flows);
