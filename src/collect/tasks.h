/* The processes and threads that are known at this point of a recording. Ended ones stay, as samples can follow. */
#pragma once

#include "collect/address_space.h"
#include "collect/events.h"
#include "profile/profile.h"

struct process {
	struct address_space *space;
	string_id name, command;
	uint32_t program; /* DSO, or NO_ID */
	bool has_vdso;
	/* Samples inside execve still have the old program's user frames. */
	struct address_space *space_before_exec;
	bool is_loading;      /* the kernel has yet to finish mapping the new program */
	uint32_t predecessor; /* what had its pid before an exec or a fork: 1 + an index in `predecessors`, or 0 */
};

struct tasks {
	VEC(struct process) processes, predecessors;
	bool keeps_predecessors;
	struct pair_map process_by_pid, name_by_tid;
};

/* Makes up a process that was not announced. Valid until the next call of any function here. */
struct process *tasks_process(struct tasks *tasks, int32_t pid);
bool tasks_has_process(const struct tasks *tasks, int32_t pid);
/* Whether the process still has its `space_before_exec`. */
bool tasks_is_in_exec(const struct tasks *tasks, int32_t pid);
/* For a stack without a time: of the programs that had this pid, the latest whose code holds most of the frames. */
struct process *tasks_process_for_stack(struct tasks *tasks, int32_t pid, const struct raw_frame *frames, size_t depth);
/* Starts a process in place of any earlier one with that pid. */
void tasks_fork(struct tasks *tasks, int32_t pid, int32_t parent_pid, bool copy_mappings);
void tasks_exec(struct tasks *tasks, int32_t pid);
void tasks_name_thread(struct tasks *tasks, int32_t tid, string_id name);
/* 0 if unknown. */
string_id tasks_thread_name(const struct tasks *tasks, int32_t tid);
void tasks_deinit(struct tasks *tasks);

/* The mappings that a sample's user frames lie in, given the innermost of them. */
struct address_space *process_space_for(struct process *process, uint64_t user_address, bool taken_in_kernel);
