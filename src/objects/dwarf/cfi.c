#include "objects/dwarf/cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/machine.h"
#include "base/os/thread.h"
#include "objects/dwarf/sections.h"

struct cfi {
	struct mutex lock; /* libdw fills caches as it looks up */
	Elf *elf, *frame_elf;
	Dwarf *frame_dwarf;
	Dwarf_CFI *tables[2];
	struct elf_image frame_image;
};

static void open_debug_frame(struct cfi *cfi, const struct object *file)
{
	byte_vec copy = {0};
	struct cursor section = {0};
	struct error ignored;
	if (file && !cfi->frame_image.bytes.size &&
	    debug_section_load(file, ".debug_frame", &section, &copy, &ignored) && section.size) {
		struct elf_image_layout layout = {.is_64_bit = file->is_64_bit,
						  .machine = file->machine,
						  .sections = {{".debug_frame", &section}},
						  .section_count = 1};
		elf_image_build(&cfi->frame_image, &layout, &(byte_vec){0});
		cfi->frame_elf = elf_begin_bytes(cfi->frame_image.bytes);
		cfi->frame_dwarf = cfi->frame_elf ? dwarf_begin_elf(cfi->frame_elf, DWARF_C_READ, NULL) : NULL;
		cfi->tables[1] = cfi->frame_dwarf ? dwarf_getcfi(cfi->frame_dwarf) : NULL;
	}
	vec_free(&copy);
}

struct cfi *cfi_open(const struct object *binary, const struct object *debug)
{
	if (binary->bytes.big_endian)
		return NULL;
	struct cfi *cfi = xcalloc(1, sizeof *cfi);
	mutex_init(&cfi->lock);
	cfi->elf = elf_begin_bytes(binary->bytes);
	cfi->tables[0] = cfi->elf ? dwarf_getcfi_elf(cfi->elf) : NULL;
	open_debug_frame(cfi, binary);
	open_debug_frame(cfi, debug);
	if (cfi->tables[0] || cfi->tables[1])
		return cfi;
	cfi_close(cfi);
	return NULL;
}

void cfi_close(struct cfi *cfi)
{
	if (!cfi)
		return;
	dwarf_cfi_end(cfi->tables[0]);
	dwarf_end(cfi->frame_dwarf);
	elf_end(cfi->frame_elf);
	elf_end(cfi->elf);
	elf_image_deinit(&cfi->frame_image);
	mutex_deinit(&cfi->lock);
	free(cfi);
}

static struct cfi_place keep_expression(const Dwarf_Op *ops, size_t count, unsigned number, struct arena *storage)
{
	VEC(struct cfi_op) converted = {0};
	for (size_t i = 0; i < count; i++)
		vec_push(&converted, (struct cfi_op){ops[i].atom, ops[i].number, ops[i].number2});
	const struct cfi_op *kept = arena_copy(storage, converted.items, count * sizeof *kept);
	vec_free(&converted);
	return (struct cfi_place){kept, (uint32_t)count, (uint8_t)number, 0};
}

static bool copy_rule(Dwarf_Frame *frame, struct cfi_rule *rule, struct arena *storage)
{
	*rule = (struct cfi_rule){0};
	Dwarf_Op *ops, room[3];
	size_t count;
	int return_register = dwarf_frame_info(frame, NULL, NULL, &rule->is_signal_frame);
	if (return_register < 0 || return_register >= REGISTER_COUNT || dwarf_frame_cfa(frame, &ops, &count) != 0 ||
	    !count)
		return false;
	rule->return_register = (uint8_t)return_register;
	if (count == 1 && ops->atom == DW_OP_bregx && ops->number < REGISTER_COUNT)
		rule->frame_address =
			(struct cfi_place){.number = (uint8_t)ops->number, .offset = (int64_t)ops->number2};
	else
		rule->frame_address = keep_expression(ops, count, REGISTER_COUNT, storage);
	struct cfi_place saved[REGISTER_COUNT];
	for (int number = 0; number < REGISTER_COUNT; number++) {
		if (dwarf_frame_register(frame, number, room, &ops, &count) != 0)
			return false;
		/* Only the return address is taken to be undefined: libdw says so of rbx too, by mistake. */
		rule->is_outermost |= number == return_register && !count && ops;
		bool is_relative = count && ops[0].atom == DW_OP_call_frame_cfa;
		if (!count || (is_relative && count == 2 && ops[1].atom == DW_OP_stack_value)) /* the stack pointer */
			continue;
		if (is_relative && (count == 1 || (count == 2 && ops[1].atom == DW_OP_plus_uconst)))
			saved[rule->saved_count++] = (struct cfi_place){
				.number = (uint8_t)number, .offset = count == 2 ? (int64_t)ops[1].number : 0};
		else
			saved[rule->saved_count++] = keep_expression(ops, count, (unsigned)number, storage);
	}
	rule->saved = arena_copy(storage, saved, rule->saved_count * sizeof *saved);
	return true;
}

bool cfi_find(struct cfi *cfi, uint64_t address, struct cfi_rule *rule, struct arena *storage)
{
	bool found = false;
	mutex_lock(&cfi->lock);
	for (size_t i = 0; i < ARRAY_SIZE(cfi->tables) && !found; i++) {
		Dwarf_Frame *frame = NULL;
		if (cfi->tables[i] && dwarf_cfi_addrframe(cfi->tables[i], address, &frame) == 0) {
			found = copy_rule(frame, rule, storage);
			free(frame);
		}
	}
	mutex_unlock(&cfi->lock);
	return found;
}

bool cfi_rule_saves(const struct cfi_rule *rule, unsigned number)
{
	for (size_t i = 0; i < rule->saved_count; i++)
		if (rule->saved[i].number == number)
			return true;
	return false;
}
