/*
 * For each C function f that a package calls, cgo generates a bridge: _Cfunc_f in Go, which has runtime.cgocall run
 * _cgo_HASH_Cfunc_f in C on the thread's stack. The symbol table pairs the two halves.
 */
#pragma once

#include "unwind/calls.h"

/* Link addresses, each inside a call instruction. */
struct cgo_bridge {
	uint64_t in_cgocall, in_go_half;
};

/* For one thread. */
struct cgo_bridges {
	struct functions functions;
	struct decoded_bodies decoded;
	struct calls calls;
	VEC(struct cgo_bridge) list; /* zeroed where the Go half is unknown */
	struct pair_map by_entry;    /* of a C half, or of a function that one tail-calls: an index into `list` */
	bool has_unknown_tail_calls;
};

/* `file` must have Go's tables. */
void cgo_bridges_init(struct cgo_bridges *bridges, const struct binary_code *file);
/* The bridge that was crossed if the outermost C frame is at `address`. NULL unless only one can have been. */
const struct cgo_bridge *cgo_bridges_find(const struct cgo_bridges *bridges, uint64_t address);
void cgo_bridges_deinit(struct cgo_bridges *bridges);
