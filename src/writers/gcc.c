/* The binary sample profile that `gcc -fauto-profile` reads: version 2, in this machine's byte order, unaligned. */
#include "writers/gcc.h"

#include "writers/sample_tree.h"

#define MAGIC 0x67636461U
#define TAG_NAMES 0xaa000000U
#define TAG_FUNCTIONS 0xac000000U
#define TAG_MODULES 0xae000000U

static void put_u32(byte_vec *out, size_t value)
{
	uint32_t word = (uint32_t)value;
	vec_append(out, (const uint8_t *)&word, sizeof word);
}

static void put_count(byte_vec *out, uint64_t count)
{
	count = MIN(count, INT64_MAX);
	vec_append(out, (const uint8_t *)&count, sizeof count);
}

static void put_instance(byte_vec *out, struct intern_table *names, const struct instance *instance)
{
	put_u32(out, intern_text(names, instance->name));
	put_u32(out, instance->lines.count);
	put_u32(out, instance->inlined.count);
	vec_each (line, &instance->lines) {
		put_u32(out, line->position.offset << 16);
		put_u32(out, 0); /* call targets */
		put_count(out, line->count);
	}
	vec_each (child, &instance->inlined) {
		put_u32(out, (*child)->site.offset << 16);
		put_instance(out, names, *child);
	}
}

/* GCC ignores a section's length. */
static void open_section(byte_vec *out, uint32_t tag, size_t count)
{
	put_u32(out, tag);
	put_u32(out, 0);
	put_u32(out, count);
}

static bool gcc_write(const struct profile *profile, const struct write_request *request, struct output *output,
		      struct error *err)
{
	enum { VERSION = 2 };
	struct sample_tree tree;
	struct intern_table names = {0};
	byte_vec head = {0}, functions = {0};
	bool ok = sample_tree_build(&tree, profile, request->is_program, FOR_GCC, err);
	intern_text(&names, "");
	open_section(&functions, TAG_FUNCTIONS, tree.root.inlined.count);
	vec_each (function, &tree.root.inlined) {
		put_count(&functions, (*function)->head);
		put_instance(&functions, &names, *function);
	}
	open_section(&functions, TAG_MODULES, 0);
	put_u32(&head, MAGIC);
	put_u32(&head, VERSION);
	put_u32(&head, 0);
	open_section(&head, TAG_NAMES, names.entries.count);
	vec_each (name, &names.entries) {
		put_u32(&head, name->size + 1);
		vec_append(&head, (const uint8_t *)name->data, name->size + 1);
	}
	ok = ok && output_write(output, head.items, head.count, err) &&
	     output_write(output, functions.items, functions.count, err);
	vec_free(&head);
	vec_free(&functions);
	intern_table_deinit(&names);
	sample_tree_deinit(&tree);
	return ok;
}

const struct writer gcc_writer = {
	.name = "gcc", .extension = ".afdo", .is_binary = true, .is_for_compiler = true, .write = gcc_write};
