#include "unwind/rules.h"

#include <elf.h>

static struct step_rule go_rule(const struct binary_code *file, const struct go_function *function, uint64_t address)
{
	/* A function that writes the stack pointer switches stacks, and the dump holds only one of them. The exception
	 * is cgocallback, which has a frame on both. */
	if (function->is_top_frame || (function->writes_sp && !text_equal(function->name, "runtime.cgocallback")))
		return (struct step_rule){.kind = BY_NOTHING,
					  .switches_to_c = text_equal(function->name, "runtime.asmcgocall")};
	int32_t frame_size = go_table_frame_size(file->go, function, address);
	bool interrupts =
		text_equal(function->name, "runtime.asyncPreempt") || text_equal(function->name, "runtime.sigpanic");
	return (struct step_rule){frame_size < 0 ? BY_FRAME_POINTER : BY_GO_TABLES, (uint32_t)frame_size,
				  .interrupts_caller = interrupts};
}

/* Some linkers describe no stubs. A stub has no frame, except for the words that lazy binding pushes on x86. */
static struct step_rule stub_rule(const struct elf_file *binary, uint64_t address)
{
	enum { STUB_SIZE = 16, AFTER_PUSH = 11, AFTER_HEADER_PUSH = 6 };
	vec_each (section, &binary->sections) {
		uint64_t offset = address - section->address;
		if (offset >= section->size || !(section->flags & SHF_EXECINSTR) || !strstr(section->name, "plt"))
			continue;
		unsigned pushes =
			offset < STUB_SIZE ? 1U + (offset >= AFTER_HEADER_PUSH) : offset % STUB_SIZE >= AFTER_PUSH;
		bool is_lazy = text_equal(section->name, ".plt") && binary->machine != EM_AARCH64;
		return (struct step_rule){BY_STUB_LAYOUT,
					  .frame_size = is_lazy ? pushes * (binary->is_64_bit ? 8 : 4) : 0};
	}
	return (struct step_rule){.kind = BY_FRAME_POINTER};
}

static struct step_rule find_rule(const struct binary_code *file, uint64_t offset, struct arena *storage)
{
	uint64_t address;
	struct go_function function;
	struct step_rule rule = {.kind = BY_CFI};
	if (!layout_address(&file->segments, offset, &address))
		return (struct step_rule){.kind = BY_FRAME_POINTER};
	if (file->go && go_table_function(file->go, address, &function))
		return go_rule(file, &function, address);
	return file->cfi && cfi_find(file->cfi, address, &rule.cfi, storage) ? rule : stub_rule(file->elf, address);
}

const struct step_rule *rule_cache_find(struct rule_cache *cache, const struct binary_code *file, uint64_t offset)
{
	uint32_t index = pair_map_get(&cache->by_offset, file->number, offset);
	if (index != NO_ID)
		return &cache->rules.items[index];
	pair_map_put(&cache->by_offset, file->number, offset, cache->rules.count);
	vec_push(&cache->rules, find_rule(file, offset, &cache->storage));
	return vec_last(&cache->rules);
}

void rule_cache_deinit(struct rule_cache *cache)
{
	pair_map_deinit(&cache->by_offset);
	vec_free(&cache->rules);
	arena_deinit(&cache->storage);
}
