#include "collect/tasks.h"

struct process *tasks_process(struct tasks *tasks, int32_t pid)
{
	uint32_t index = pair_map_get(&tasks->process_by_pid, 0, (uint32_t)pid);
	if (index != NO_ID)
		return &tasks->processes.items[index];
	pair_map_put(&tasks->process_by_pid, 0, (uint32_t)pid, tasks->processes.count);
	vec_push(&tasks->processes, (struct process){.program = NO_ID});
	return vec_last(&tasks->processes);
}

bool tasks_has_process(const struct tasks *tasks, int32_t pid)
{
	return pair_map_get(&tasks->process_by_pid, 0, (uint32_t)pid) != NO_ID;
}

bool tasks_is_in_exec(const struct tasks *tasks, int32_t pid)
{
	uint32_t index = pair_map_get(&tasks->process_by_pid, 0, (uint32_t)pid);
	return index != NO_ID && tasks->processes.items[index].space_before_exec;
}

static size_t count_frames_in_code(const struct process *process, const struct raw_frame *frames, size_t depth)
{
	size_t count = 0;
	for (size_t i = 0; i < depth; i++) {
		const struct mapping *mapping = address_space_find(process->space, frames[i].address);
		count += mapping && mapping->executable;
	}
	return count;
}

struct process *tasks_process_for_stack(struct tasks *tasks, int32_t pid, const struct raw_frame *frames, size_t depth)
{
	enum { MAX_PREDECESSORS = 64 };
	struct process *best = tasks_process(tasks, pid), *process = best;
	size_t most = count_frames_in_code(best, frames, depth);
	for (int i = 0; i < MAX_PREDECESSORS && process->predecessor && most < depth; i++) {
		process = &tasks->predecessors.items[process->predecessor - 1];
		size_t count = count_frames_in_code(process, frames, depth);
		if (count > most) {
			most = count;
			best = process;
		}
	}
	return best;
}

static void process_deinit(struct process *process)
{
	address_space_release(process->space);
	address_space_release(process->space_before_exec);
}

static void replace_process(struct tasks *tasks, struct process *process, struct process successor)
{
	if (tasks->keeps_predecessors && process->space) {
		vec_push(&tasks->predecessors, *process);
		successor.predecessor = (uint32_t)tasks->predecessors.count;
	} else {
		successor.predecessor = process->predecessor;
		process_deinit(process);
	}
	*process = successor;
}

void tasks_fork(struct tasks *tasks, int32_t pid, int32_t parent_pid, bool copy_mappings)
{
	const struct process *parent = tasks_process(tasks, parent_pid);
	struct process child = {.name = parent->name, .program = NO_ID};
	if (copy_mappings) {
		child.space = address_space_share(parent->space);
		child.program = parent->program;
		child.command = parent->command;
		child.has_vdso = parent->has_vdso;
	}
	replace_process(tasks, tasks_process(tasks, pid), child);
}

void tasks_exec(struct tasks *tasks, int32_t pid)
{
	struct process *process = tasks_process(tasks, pid);
	/* The vdso is the last thing that execve maps, so where there is one it marks the end of loading. */
	replace_process(tasks, process,
			(struct process){.program = NO_ID,
					 .space_before_exec = address_space_share(process->space),
					 .is_loading = process->has_vdso});
}

void tasks_name_thread(struct tasks *tasks, int32_t tid, string_id name)
{
	pair_map_put(&tasks->name_by_tid, 0, (uint32_t)tid, name);
}

string_id tasks_thread_name(const struct tasks *tasks, int32_t tid)
{
	uint32_t name = pair_map_get(&tasks->name_by_tid, 0, (uint32_t)tid);
	return name == NO_ID ? 0 : name;
}

void tasks_deinit(struct tasks *tasks)
{
	vec_each (process, &tasks->processes)
		process_deinit(process);
	vec_each (process, &tasks->predecessors)
		process_deinit(process);
	vec_free(&tasks->predecessors);
	vec_free(&tasks->processes);
	pair_map_deinit(&tasks->process_by_pid);
	pair_map_deinit(&tasks->name_by_tid);
}

struct address_space *process_space_for(struct process *process, uint64_t user_address, bool taken_in_kernel)
{
	if (!process->space_before_exec)
		return process->space;
	if (!taken_in_kernel) {
		address_space_release(process->space_before_exec);
		process->space_before_exec = NULL;
		return process->space;
	}
	bool is_old = address_space_find(process->space_before_exec, user_address) &&
		      (process->is_loading || !address_space_find(process->space, user_address));
	return is_old ? process->space_before_exec : process->space;
}
