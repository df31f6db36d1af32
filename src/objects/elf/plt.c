/*
 * Linkers order and size stubs as they like, so each is decoded: it jumps through a slot of the global offset table,
 * and the relocation of that slot says to what.
 */
#include "objects/elf/plt.h"

#include <elf.h>

#include "objects/elf/elf_symbols.h"

enum { MAX_STUB_SIZE = 24, X86_STUB_SIZE = 16 };

struct got_slot {
	uint64_t address;
	const char *name;
};

struct plt_reader {
	const struct elf_file *file;
	const struct symbol_table *functions;
	VEC(struct got_slot) slots;
	uint64_t i386_base; /* what %ebx holds */
};

struct plt_stub {
	uint64_t slot, size;
};

static uint64_t stored_word(const struct elf_file *file, uint64_t address)
{
	vec_each (segment, &file->segments) {
		if (segment->type != PT_LOAD || address - segment->address >= segment->file_size)
			continue;
		struct cursor word = cursor_at(file->bytes, address - segment->address + segment->offset);
		return cursor_word(&word, file->is_64_bit ? 8 : 4);
	}
	return 0;
}

static bool is_ifunc_relocation(uint16_t machine, uint64_t type)
{
	if (machine == EM_AARCH64)
		return type == R_AARCH64_IRELATIVE;
	return type == (machine == EM_386 ? R_386_IRELATIVE : R_X86_64_IRELATIVE);
}

static void read_relocations(struct plt_reader *reader, const struct elf_section *section)
{
	const struct elf_file *file = reader->file;
	unsigned word = file->is_64_bit ? 8 : 4;
	unsigned type_bits = file->is_64_bit ? 32 : 8;
	for (struct cursor entries = section->data; cursor_left(&entries);) {
		struct got_slot slot = {.address = cursor_word(&entries, word)};
		uint64_t info = cursor_word(&entries, word);
		uint64_t addend = section->type == SHT_RELA ? cursor_word(&entries, word) : 0;
		if (is_ifunc_relocation(file->machine, info & (((uint64_t)1 << type_bits) - 1))) {
			uint64_t target = section->type == SHT_RELA ? addend : stored_word(file, slot.address);
			const struct symbol *resolver = symbol_table_find(reader->functions, target);
			slot.name = resolver && resolver->address == target ? resolver->name : NULL;
		} else if (info >> type_bits && section->link < file->sections.count) {
			slot.name = elf_symbol_name(file, &file->sections.items[section->link], info >> type_bits);
		}
		if (!entries.failed && slot.name && *slot.name)
			vec_push(&reader->slots, slot);
	}
}

static bool skip_instruction(struct cursor *code, const char *opcode, size_t operand_size)
{
	bool present = cursor_starts_with(*code, opcode, strlen(opcode));
	if (present)
		cursor_skip(code, strlen(opcode) + operand_size);
	return present;
}

static bool decode_x86(const struct plt_reader *reader, struct cursor code, uint64_t address, struct plt_stub *stub)
{
	bool is_i386 = reader->file->machine == EM_386;
	skip_instruction(&code, "\xf3\x0f\x1e", 1);                /* endbr */
	skip_instruction(&code, is_i386 ? "\xb9" : "\x41\xbb", 4); /* mold: mov $index, %reg */
	skip_instruction(&code, "\xf2", 0);                        /* bnd */
	bool from_base = is_i386 && skip_instruction(&code, "\xff\xa3", 0);
	if (!from_base && !skip_instruction(&code, "\xff\x25", 0))
		return false;
	uint32_t operand = cursor_u32(&code);
	if (is_i386)
		stub->slot = (uint32_t)(operand + (from_base ? reader->i386_base : 0));
	else
		stub->slot = address + code.pos + (uint64_t)(int64_t)(int32_t)operand;
	/* A short stub is padded to 8 bytes; a lazy one goes on with a push. */
	bool is_short = code.pos <= 8 && !cursor_starts_with(code, "\x68", 1);
	stub->size = is_short ? X86_STUB_SIZE / 2 : X86_STUB_SIZE;
	return !code.failed;
}

static bool decode_arm64(struct cursor code, uint64_t address, struct plt_stub *stub)
{
	static const uint32_t bti_c = 0xd503245f;
	static const uint32_t br_x17 = 0xd61f0220;
	uint32_t adrp = cursor_u32(&code);
	if (adrp == bti_c) {
		adrp = cursor_u32(&code);
		address += 4;
	}
	uint32_t load = cursor_u32(&code);
	if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211) /* adrp x16; ldr x17, [x16, #n] */
		return false;
	const uint64_t sign = 1U << 20;
	uint64_t pages = (((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3)) ^ sign) - sign;
	stub->slot = ((address >> 12) + pages) * 4096 + (uint64_t)(load >> 10 & 0xfff) * 8;
	while (cursor_left(&code) && cursor_u32(&code) != br_x17)
		continue;
	stub->size = code.pos;
	return !code.failed;
}

static void read_stubs(const struct plt_reader *reader, const struct elf_section *section, struct symbol_table *stubs)
{
	bool is_arm64 = reader->file->machine == EM_AARCH64;
	for (size_t position = 0; position < section->data.size;) {
		size_t left = MIN(section->data.size - position, (size_t)MAX_STUB_SIZE);
		struct cursor code = cursor_over(section->data.data + position, left);
		uint64_t address = section->address + position;
		struct plt_stub stub = {0};
		bool decoded = is_arm64 ? decode_arm64(code, address, &stub) : decode_x86(reader, code, address, &stub);
		size_t below = decoded ? vec_count_up_to(&reader->slots, stub.slot) : 0;
		if (!below || reader->slots.items[below - 1].address != stub.slot) {
			position += is_arm64 ? 4 : 8;
			continue;
		}
		AUTO_FREE char *name = text_format("%.65535s@plt", reader->slots.items[below - 1].name);
		vec_push(&stubs->symbols, (struct symbol){.address = address,
							  .end = address + MIN(stub.size, left),
							  .name = arena_strdup(&stubs->names, name)});
		position += stub.size;
	}
}

static uint64_t find_i386_base(const struct elf_file *file)
{
	const struct elf_section *comment = elf_file_section(file, ".comment");
	bool by_mold = comment && cursor_find(comment->data, "mold ").size;
	const struct elf_section *table = by_mold ? NULL : elf_file_section(file, ".got.plt");
	if (!table)
		table = elf_file_section(file, ".got");
	return table ? table->address : 0;
}

void plt_read(const struct elf_file *binary, const struct symbol_table *functions, struct symbol_table *stubs)
{
	static const char *const relocation_sections[] = {".rela.plt", ".rela.dyn", ".rela.iplt",
							  ".rel.plt",  ".rel.dyn",  ".rel.iplt"};
	static const char *const stub_sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
	if (binary->machine != EM_X86_64 && binary->machine != EM_386 && binary->machine != EM_AARCH64)
		return;
	struct plt_reader reader = {.file = binary, .functions = functions, .i386_base = find_i386_base(binary)};
	for (size_t i = 0; i < ARRAY_SIZE(relocation_sections); i++) {
		const struct elf_section *section = elf_file_section(binary, relocation_sections[i]);
		if (section && (section->type == SHT_RELA || section->type == SHT_REL))
			read_relocations(&reader, section);
	}
	vec_sort_by_key(&reader.slots);
	for (size_t i = 0; i < ARRAY_SIZE(stub_sections); i++) {
		const struct elf_section *section = elf_file_section(binary, stub_sections[i]);
		if (section)
			read_stubs(&reader, section, stubs);
	}
	vec_free(&reader.slots);
}
