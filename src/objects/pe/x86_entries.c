#include "objects/pe/x86_entries.h"

#include "objects/pe/x86_step.h"

struct entry_search {
	const struct pe_file *file;
	u64_vec *entries;
	uint8_t *is_decoded; /* a bit for each byte of the file */
	u32_vec pending;
};

/* `push ebp; mov ebp, esp` in either encoding, perhaps after the `mov edi, edi` that leaves room for a patch. */
static bool is_prologue(struct cursor code)
{
	return cursor_starts_with(code, "\x55\x8b\xec", 3) || cursor_starts_with(code, "\x55\x89\xe5", 3) ||
	       cursor_starts_with(code, "\x8b\xff\x55\x8b\xec", 5);
}

static void add_prologues(const struct pe_section *section, u64_vec *entries)
{
	enum { INT3 = 0xcc, NOP = 0x90, RET = 0xc3, RET_AND_POP = 0xc2 };
	const uint8_t *bytes = section->data.data;
	for (size_t i = 0; i < section->data.size; i++) {
		bool follows_function = !i || bytes[i - 1] == INT3 || bytes[i - 1] == NOP || bytes[i - 1] == RET ||
					(i >= 3 && bytes[i - 3] == RET_AND_POP && !bytes[i - 1]);
		if (follows_function && is_prologue(cursor_range(section->data, i, section->data.size - i)))
			vec_push(entries, section->rva + i);
	}
}

static bool is_first_visit(struct entry_search *s, uint32_t rva)
{
	struct cursor code = pe_file_bytes_at(s->file, rva);
	if (!cursor_left(&code))
		return false;
	size_t place = (size_t)(code.data + code.pos - (const uint8_t *)s->file->mapping.data);
	uint8_t bit = (uint8_t)(1U << place % 8);
	bool is_first = !(s->is_decoded[place / 8] & bit);
	s->is_decoded[place / 8] |= bit;
	return is_first;
}

static void follow_function(struct entry_search *s, uint32_t entry)
{
	vec_push(&s->pending, entry);
	while (s->pending.count) {
		uint32_t rva = s->pending.items[--s->pending.count];
		struct x86_step step;
		if (!is_first_visit(s, rva) || !x86_step_at(s->file, rva, &step))
			continue;
		/* An incremental link calls each function through a jump. */
		if (step.control == X86_CALL || (step.control == X86_JUMP && rva == entry && step.size > 2))
			vec_push(s->entries, step.target);
		else if (step.control == X86_BRANCH || step.control == X86_JUMP)
			vec_push(&s->pending, step.target);
		if (x86_step_goes_on(&step))
			vec_push(&s->pending, rva + step.size);
	}
}

void x86_entries_discover(const struct pe_file *file, u64_vec *entries)
{
	uint64_t searched = 0; /* bounds the search, should sections overlap */
	vec_each (section, &file->sections) {
		searched += section->data.size;
		if (section->flags & PE_SECTION_EXECUTE && searched <= file->mapping.size)
			add_prologues(section, entries);
	}
	AUTO_FREE uint8_t *is_decoded = xcalloc(file->mapping.size / 8 + 1, 1);
	struct entry_search search = {file, entries, is_decoded, {0}};
	for (size_t i = 0; i < entries->count; i++)
		follow_function(&search, (uint32_t)entries->items[i]);
	vec_free(&search.pending);
}
