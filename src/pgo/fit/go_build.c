/*
 * Go's tables give each instruction's line and the calls that were inlined around it; decoding the instructions gives
 * the other calls. Profiles leave wrappers out, so at the end a call to a wrapper gets the calls that the wrapper
 * makes.
 */
#include "pgo/fit/go_build.h"

#include "base/text.h"
#include "objects/code/instructions.h"
#include "objects/elf/compressed_elf.h"
#include "objects/elf/elf_object.h"
#include "objects/go/program.h"
#include "objects/pe/pe_object.h"
#include "pgo/fit/names.h"

enum { MAX_WRAPPER_CHAIN = 2, MAX_WRAPPED_CALLS = 16, MAX_DEFER_WRAPPERS = 16 };

struct indirect_call {
	uint64_t address;
	bool ends_function; /* no other call lies between it and a return */
};

struct go_scan {
	struct call_table *build;
	const struct object *object;
	struct go_table *table;
	struct go_decoder *decoder;
	struct instruction_memo *memo;
	struct call_table wrappers;
	struct pair_map by_name_address; /* saves hashing a name for each instruction */
	struct pair_map by_entry;
	struct source_frame *frames;
	VEC(struct indirect_call) indirect_calls; /* of the function that is being scanned */
	bool defers;                              /* whether that function does */
	bool has_start_lines;
};

static struct call_table *table_for(struct go_scan *scan, const struct source_frame *frame)
{
	return frame->is_go_wrapper ? &scan->wrappers : scan->build;
}

static uint32_t function_of(struct go_scan *scan, const struct source_frame *frame)
{
	uint32_t index = pair_map_get(&scan->by_name_address, frame->is_go_wrapper, (uintptr_t)frame->linkage_name);
	if (index != NO_ID)
		return index;
	uint32_t name = intern_text(scan->build->names, frame->linkage_name);
	struct listed_function function = {name, name, intern_file_name(scan->build->names, frame->file),
					   .start_line = frame->start_line};
	index = call_table_add_function(table_for(scan, frame), function, 0);
	pair_map_put(&scan->by_name_address, frame->is_go_wrapper, (uintptr_t)frame->linkage_name, index);
	scan->has_start_lines |= frame->start_line != 0;
	return index;
}

static void add_site(struct go_scan *scan, const struct source_frame *frame, enum site_kind kind, uint32_t callee)
{
	struct site site = {0, kind, callee};
	uint32_t function = function_of(scan, frame);
	if (frame->is_go_wrapper || line_offset(frame->line, frame->start_line, &site.offset))
		call_table_add_site(table_for(scan, frame), function, site);
}

static void add_instruction(struct go_scan *scan, uint64_t address, const struct instruction *instruction,
			    const struct go_function *function)
{
	const struct source_frame *frames = scan->frames;
	size_t count = go_decoder_frames(scan->decoder, address, scan->frames, MAX_INLINE_DEPTH);
	if (!count)
		return;
	add_site(scan, frames, SITE_CODE, 0);
	for (size_t i = 1; i < count; i++) {
		uint32_t inlined = function_of(scan, &frames[i - 1]);
		add_site(scan, &frames[i], SITE_CALL, table_for(scan, &frames[i - 1])->functions.items[inlined].name);
	}
	bool leaves = instruction->kind == INSTRUCTION_JUMP &&
		      (instruction->operand < function->entry || instruction->operand >= function->end);
	struct go_function callee;
	if (instruction->kind == INSTRUCTION_INDIRECT_CALL) {
		vec_push(&scan->indirect_calls, (struct indirect_call){.address = address});
	} else if ((instruction->kind == INSTRUCTION_CALL || leaves) &&
		   go_table_function(scan->table, instruction->operand, &callee)) {
		add_site(scan, frames, SITE_CALL, intern_text(scan->build->names, callee.name));
		scan->defers |= text_equal(callee.name, "runtime.deferreturn");
	}
}

/* Go runs a deferred function by an indirect call before each return, which stands in no source. */
static void add_indirect_calls(struct go_scan *scan)
{
	vec_each (call, &scan->indirect_calls)
		if (go_decoder_frames(scan->decoder, call->address, scan->frames, MAX_INLINE_DEPTH))
			add_site(scan, scan->frames, SITE_INDIRECT,
				 scan->defers && call->ends_function ? INDIRECT_DEFERRED : INDIRECT_WRITTEN);
	scan->indirect_calls.count = 0;
	scan->defers = false;
}

static void scan_function(struct go_scan *scan, const struct go_function *function)
{
	struct cursor code =
		cursor_range(object_bytes_at(scan->object, function->entry), 0, function->end - function->entry);
	struct instruction instruction;
	uint64_t last_call = 0;
	for (uint64_t at = 0; !code.failed && at < code.size; at += instruction.size) {
		struct cursor rest = cursor_range(code, at, code.size - at);
		if (!instruction_recall(scan->memo, scan->object->machine, &rest, function->entry + at, &instruction))
			instruction = (struct instruction){.size = 1};
		add_instruction(scan, function->entry + at, &instruction, function);
		if (instruction.kind == INSTRUCTION_CALL || instruction.kind == INSTRUCTION_INDIRECT_CALL)
			last_call = function->entry + at;
		struct indirect_call *call = scan->indirect_calls.count ? vec_last(&scan->indirect_calls) : NULL;
		if (instruction.kind == INSTRUCTION_RETURN && call && call->address == last_call)
			call->ends_function = true;
	}
	add_indirect_calls(scan);
	pair_map_put(&scan->by_entry, 0, function->entry, intern_text(scan->build->names, function->name));
}

static void add_calls_behind(struct go_scan *scan, uint32_t function, struct site call, unsigned depth);

static void add_wrapped_calls(struct go_scan *scan, uint32_t function, struct site call, unsigned depth)
{
	uint32_t wrapper = call_table_find(&scan->wrappers, call.value);
	if (wrapper >= scan->wrappers.functions.count || depth == MAX_WRAPPER_CHAIN)
		return;
	const struct listed_function *listed = &scan->wrappers.functions.items[wrapper];
	for (size_t i = 0; i < MIN(listed->sites.count, (size_t)MAX_WRAPPED_CALLS); i++) {
		struct site inner = {call.offset, listed->sites.items[i].kind, listed->sites.items[i].value};
		call_table_add_site(scan->build, function, inner);
		if (inner.kind == SITE_CALL)
			add_calls_behind(scan, function, inner, depth + 1);
	}
}

/* What the call may come to in a profile, apart from the function that it names. */
static void add_calls_behind(struct go_scan *scan, uint32_t function, struct site call, unsigned depth)
{
	/* Where its caller was inlined, a call through a variable may have become a direct one. */
	if (go_is_closure(interned_text(scan->build->names, call.value)))
		call_table_add_site(scan->build, function, (struct site){call.offset, SITE_INDIRECT, INDIRECT_WRITTEN});
	add_wrapped_calls(scan, function, call, depth);
}

/* `defer x.f()` defers a wrapper that makes the call. */
static void add_deferred_calls(struct go_scan *scan, uint32_t function, int32_t offset)
{
	for (unsigned i = 1; i <= MAX_DEFER_WRAPPERS; i++) {
		AUTO_FREE char *name = text_format("%s.deferwrap%u", call_table_name(scan->build, function), i);
		uint32_t wrapper = intern_find(scan->build->names, name, strlen(name));
		if (wrapper == NO_ID)
			return;
		add_wrapped_calls(scan, function, (struct site){offset, SITE_CALL, wrapper}, 0);
	}
}

static void see_through_wrappers(struct go_scan *scan)
{
	for (uint32_t f = 0; f < scan->build->functions.count; f++) {
		struct listed_function *function = &scan->build->functions.items[f];
		for (size_t i = 0, count = function->sites.count; i < count; i++) {
			struct site site = function->sites.items[i];
			if (site.kind == SITE_CALL)
				add_calls_behind(scan, f, site, 0);
			else if (site.kind == SITE_INDIRECT && site.value == INDIRECT_DEFERRED)
				add_deferred_calls(scan, f, site.offset);
		}
	}
}

/* A function value points to a word that holds the entry. Methods are also found by offsets, so any may be called. */
static void find_indirect_callees(struct go_scan *scan)
{
	vec_each (function, &scan->build->functions) {
		const char *name = interned_text(scan->build->names, function->name);
		function->may_be_called_indirectly =
			go_is_method_or_closure(name) || strchr(name, '[') || !scan->object->is_64_bit;
	}
	vec_each (segment, &scan->object->segments) {
		struct cursor words = cursor_at(segment->bytes, -segment->address % 8);
		for (uint64_t word = cursor_u64(&words); !words.failed; word = cursor_u64(&words)) {
			uint32_t name = pair_map_get(&scan->by_entry, 0, word);
			uint32_t function = name == NO_ID ? NO_ID : call_table_find(scan->build, name);
			if (function != NO_ID)
				scan->build->functions.items[function].may_be_called_indirectly = true;
		}
	}
}

static bool scan_object(struct call_table *build, const struct object *object, struct error *err)
{
	enum { MACHINE_386 = 3, MACHINE_X86_64 = 62, MACHINE_ARM64 = 183 };
	struct go_scan scan = {build, object, go_table_of(object, err), .wrappers.names = build->names};
	if (!scan.table)
		return false;
	bool can_decode =
		object->machine == MACHINE_386 || object->machine == MACHINE_X86_64 || object->machine == MACHINE_ARM64;
	scan.decoder = go_decoder_create(scan.table);
	scan.memo = instruction_memo_create();
	scan.frames = xcalloc(MAX_INLINE_DEPTH, sizeof *scan.frames);
	struct go_function function;
	uint64_t end = 0; /* damaged tables may list the same code many times */
	for (uint32_t i = 0; can_decode && i < go_table_function_count(scan.table); i++) {
		if (go_table_function(scan.table, go_table_entry(scan.table, i), &function) && function.entry >= end) {
			scan_function(&scan, &function);
			end = function.end;
		}
	}
	see_through_wrappers(&scan);
	find_indirect_callees(&scan);
	call_table_sort(build);
	free(scan.frames);
	vec_free(&scan.indirect_calls);
	pair_map_deinit(&scan.by_entry);
	pair_map_deinit(&scan.by_name_address);
	call_table_deinit(&scan.wrappers);
	instruction_memo_destroy(scan.memo);
	go_decoder_destroy(scan.decoder);
	go_table_close(scan.table);
	if (!can_decode)
		return error_set(err, ERR_UNSUPPORTED, "%s is neither x86 nor arm64 code", object->path);
	return scan.has_start_lines ||
	       error_set(err, ERR_UNSUPPORTED, "%s has no start lines; build it with Go 1.20 or later", object->path);
}

bool go_build_read(struct call_table *build, const char *path, struct error *err)
{
	struct elf_file *elf = compressed_elf_open(path, err);
	struct pe_file *image = elf ? NULL : pe_file_open(path, err);
	struct object *object = elf ? object_of_elf(elf) : NULL;
	if (image)
		object = object_of_pe(image);
	bool ok = object && scan_object(build, object, err);
	object_close(object);
	pe_file_close(image);
	elf_file_close(elf);
	return ok;
}
