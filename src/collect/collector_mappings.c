/* Applies mappings and JIT symbols to the address spaces of processes and of the kernel. */
#include "base/os/file.h"
#include "collect/collector.h"
#include "collect/collector_state.h"
#include "profile/module_kind.h"

static bool may_be_program(const struct mapping_event *event)
{
	if (event->kind == MODULE_PE)
		return text_ends_with_any_case(event->path, ".exe");
	return event->kind == MODULE_FILE && event->executable && !path_is_shared_library(event->path);
}

static struct mapping mapping_of(struct collector *c, const struct mapping_event *event)
{
	return (struct mapping){
		.start = event->start,
		.end = add_saturating(event->start, event->size),
		.offset = event->offset,
		.backing = dsos_add(&c->dsos, event),
		.executable = event->executable,
	};
}

void collector_map_anonymous_part(struct collector *c, const struct mapping_event *whole, uint64_t start, uint64_t end)
{
	/* One byte more each way, lest a cut at the edge of a huge page make code pass for a program's text. */
	struct mapping memory = mapping_of(c, whole);
	anonymous_map(tasks_process(&c->tasks, whole->pid), &c->dsos, memory, start - (start > memory.start),
		      end + (end < memory.end));
}

void collector_map(struct collector *c, const struct mapping_event *recorded)
{
	struct mapping_event whole = *recorded;
	const struct mapping_event *event = &whole;
	if (whole.kind == MODULE_FILE && whole.executable && !whole.in_kernel)
		anonymous_reclaim_text(tasks_process(&c->tasks, whole.pid), &c->dsos, &whole);
	struct mapping mapping = mapping_of(c, event);
	if (event->in_kernel) {
		address_space_map(event->kind == MODULE_KERNEL ? &c->kernel_proper : &c->kernel_modules, mapping);
		return;
	}
	struct process *process = tasks_process(&c->tasks, event->pid);
	if (!c->is_windows && is_anonymous_memory(event->kind, event->path))
		anonymous_map(process, &c->dsos, mapping, mapping.start, mapping.end);
	else
		address_space_map(&process->space, mapping);
	if (event->kind == MODULE_VDSO) {
		process->has_vdso = true;
		process->is_loading = false;
	} else if (process->program == NO_ID && may_be_program(event)) {
		process->program = mapping.backing;
		c->dsos.list.items[mapping.backing].code.module.is_program = true;
		if (!process->name && c->is_windows)
			process->name = profile_intern(c->profile, path_base_name(event->path));
	}
}

static struct mapping symbol_mapping(struct collector *c, uint32_t dso, uint64_t start, uint64_t size,
				     const struct code_symbol *symbol)
{
	struct mapping mapping = {start, add_saturating(start, size), start, dso, true, 0};
	if (!symbol)
		return mapping;
	struct function function = {.filename = profile_intern(c->profile, symbol->file),
				    .start_line = symbol->start_line};
	function.name = function.system_name = profile_intern(c->profile, symbol->name);
	struct line line = {.function = profile_add_function(c->profile, function), .line = symbol->line};
	mapping.symbol = profile_add_lines(c->profile, &line, 1);
	return mapping;
}

void collector_map_symbol(struct collector *c, int32_t pid, uint64_t start, uint64_t size,
			  const struct code_symbol *symbol)
{
	struct address_space **space = &tasks_process(&c->tasks, pid)->space;
	const struct mapping *old = address_space_find(*space, start);
	if (old && old->backing != NO_ID && c->dsos.list.items[old->backing].code.module.kind == MODULE_PE)
		return;
	address_space_map(space, symbol_mapping(c, c->jit_dso, start, size, symbol));
}

void collector_name_code(struct collector *c, int32_t pid, uint64_t start, uint64_t size,
			 const struct code_symbol *symbol, enum symbol_reach reach)
{
	anonymous_map_symbol(tasks_process(&c->tasks, pid), &c->dsos,
			     symbol_mapping(c, c->jit_dso, start, size, symbol), reach);
}

void collector_map_bpf_program(struct collector *c, uint64_t start, uint64_t size, const char *name)
{
	uint32_t dso =
		dsos_add(&c->dsos, &(struct mapping_event){.kind = MODULE_MEMORY, .in_kernel = true, .path = "[bpf]"});
	address_space_map(&c->kernel_modules, symbol_mapping(c, dso, start, size, &(struct code_symbol){.name = name}));
}

void collector_unmap(struct collector *c, int32_t pid, bool in_kernel, uint64_t start, bool is_symbol)
{
	struct address_space **space = in_kernel ? &c->kernel_modules : &tasks_process(&c->tasks, pid)->space;
	const struct mapping *old = address_space_find(*space, start);
	if (old && old->start == start && (old->symbol != 0) == is_symbol)
		address_space_map(space, (struct mapping){.start = start, .end = old->end, .backing = NO_ID});
}

void collector_set_build_id(struct collector *c, const char *path, const char *build_id)
{
	dsos_set_build_id(&c->dsos, path, build_id);
}
