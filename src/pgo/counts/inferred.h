/*
 * Infers how often code ran from where its time went. docs/counts.md describes the method. In order:
 *
 *	observations	decodes the functions that ran, and finds each sample's instruction
 *	costs		turns a block's samples into evidence of its count
 *	function_flow	finds the counts that fit that evidence best and conserve flow; cold_blocks sets some to 0
 *	call_balance	makes entries agree with calls, and shares indirect calls among their targets
 */
#pragma once

#include "pgo/counts/execution_builder.h"

/* Initializes the builder, once the functions are decoded. */
void inferred_count(struct program_graph *program, struct execution *execution, bool lists_instructions,
		    struct execution_builder *builder);
