#include "objects/elf/relocate.h"

#include <elf.h>

enum { RELOCATED_REST = 0x40000000 };

static const struct relocation_kind {
	uint16_t machine;
	uint32_t type;
	unsigned size; /* of the field; 0 for those that only variables use */
} kinds[] = {
	{EM_X86_64, R_X86_64_NONE, 0},     {EM_X86_64, R_X86_64_64, 8},
	{EM_X86_64, R_X86_64_32, 4},       {EM_X86_64, R_X86_64_32S, 4},
	{EM_X86_64, R_X86_64_DTPOFF32, 0}, {EM_X86_64, R_X86_64_DTPOFF64, 0},
	{EM_386, R_386_NONE, 0},           {EM_386, R_386_32, 4},
	{EM_AARCH64, R_AARCH64_NONE, 0},   {EM_AARCH64, R_AARCH64_ABS64, 8},
	{EM_AARCH64, R_AARCH64_ABS32, 4},
};

static const struct relocation_kind *find_kind(uint16_t machine, uint64_t type)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kinds[i].machine == machine && kinds[i].type == type)
			return &kinds[i];
	return NULL;
}

static bool symbol_value(const struct elf_file *file, struct cursor symbols, uint64_t index, uint64_t *value)
{
	struct cursor symbol = cursor_at(symbols, index * (file->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym)));
	uint16_t home;
	if (file->is_64_bit) {
		cursor_skip(&symbol, offsetof(Elf64_Sym, st_shndx));
		home = cursor_u16(&symbol);
		*value = cursor_u64(&symbol);
	} else {
		cursor_skip(&symbol, offsetof(Elf32_Sym, st_value));
		*value = cursor_u32(&symbol);
		cursor_skip(&symbol, 6); /* size, info, other */
		home = cursor_u16(&symbol);
	}
	if (home < SHN_LORESERVE && home < file->sections.count && (file->sections.items[home].flags & SHF_ALLOC))
		*value += text_equal(file->sections.items[home].name, ".text") ? RELOCATED_TEXT : RELOCATED_REST;
	return !symbol.failed && home != SHN_XINDEX;
}

static bool apply_table(const struct elf_file *file, const struct elf_section *table, uint8_t *content, size_t size)
{
	if (table->link >= file->sections.count || (table->flags & SHF_COMPRESSED) || table->data.size != table->size)
		return false;
	unsigned word = file->is_64_bit ? 8 : 4;
	unsigned type_bits = file->is_64_bit ? 32 : 8;
	struct cursor fields = cursor_over(content, size);
	fields.big_endian = file->bytes.big_endian;
	for (struct cursor entries = table->data; cursor_left(&entries);) {
		uint64_t offset = cursor_word(&entries, word);
		uint64_t info = cursor_word(&entries, word);
		uint64_t addend = table->type == SHT_RELA ? cursor_word(&entries, word) : 0;
		const struct relocation_kind *kind = find_kind(file->machine, info & ((1ULL << type_bits) - 1));
		uint64_t value;
		if (entries.failed || !kind ||
		    !symbol_value(file, file->sections.items[table->link].data, info >> type_bits, &value))
			return false;
		if (!kind->size)
			continue;
		struct cursor field = cursor_at(fields, offset);
		uint64_t stored = cursor_word(&field, kind->size);
		if (field.failed)
			return false;
		value += table->type == SHT_RELA ? addend : stored;
		for (unsigned i = 0; i < kind->size; i++)
			content[offset + (fields.big_endian ? kind->size - 1 - i : i)] = (uint8_t)(value >> 8 * i);
	}
	return true;
}

bool relocate_section(const struct elf_file *file, const struct elf_section *section, uint8_t *content, size_t size,
		      struct error *err)
{
	size_t index = (size_t)(section - file->sections.items);
	vec_each (table, &file->sections) {
		if ((table->type != SHT_RELA && table->type != SHT_REL) || table->info != index)
			continue;
		return apply_table(file, table, content, size) ||
		       error_set(err, ERR_UNSUPPORTED,
				 "%s: %s has damaged or unknown relocations, so lines are missing", file->path,
				 section->name);
	}
	return true;
}
