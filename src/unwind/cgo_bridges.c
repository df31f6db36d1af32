#include "unwind/cgo_bridges.h"

#include <elf.h>

#include "base/machine.h"
#include "objects/dwarf/cfi.h"

/* The groups of `by_entry`, and its value for a function that several bridges reach. */
enum { C_HALF, TAIL_CALLED, SEVERAL_BRIDGES = INT32_MAX };

/* "_Cfunc_f" of "_cgo_HASH_Cfunc_f", or NULL. The form that also returns errno is _C2func_f. */
static const char *go_half_name(const char *c_name)
{
	if (!text_starts_with(c_name, "_cgo_"))
		return NULL;
	const char *hash = c_name + strlen("_cgo_"), *rest = hash + strspn(hash, "0123456789abcdef");
	return rest > hash && text_starts_with(rest, "_C") ? rest : NULL;
}

/* The function's only call to `callee`, which is stored in `target`; or 0. */
static uint64_t only_call(struct calls *calls, uint64_t entry, const char *callee, uint64_t *target)
{
	struct function_body body = calls_body(calls, entry);
	uint64_t found = 0;
	for (size_t i = 0; i < body.call_count; i++) {
		struct go_function function;
		if (!go_table_function(calls->functions->file->go, body.calls[i].target, &function) ||
		    !text_equal(function.name, callee))
			continue;
		if (found)
			return 0;
		found = body.calls[i].return_address - 1;
		*target = function.entry;
	}
	return found;
}

static struct cgo_bridge follow_go_half(struct calls *calls, uint64_t entry)
{
	uint64_t callee = 0, in_go_half = only_call(calls, entry, "runtime.cgocall", &callee);
	uint64_t in_cgocall = in_go_half ? only_call(calls, callee, "runtime.asmcgocall", &callee) : 0;
	return in_cgocall ? (struct cgo_bridge){in_cgocall, in_go_half} : (struct cgo_bridge){0};
}

/* The Go halves, by their names without the package. A name that several packages have gets the entry 0. */
struct go_halves {
	struct intern_table names;
	u64_vec entries;
};

static void find_go_halves(const struct functions *functions, struct go_halves *halves)
{
	vec_each (symbol, &functions->symbols.symbols) {
		struct go_function function;
		if (!strstr(symbol->name, "._C") ||
		    !go_table_function(functions->file->go, symbol->address, &function) || function.is_wrapper)
			continue;
		const char *dot = strrchr(function.name, '.');
		uint32_t id = intern_text(&halves->names, dot ? dot + 1 : "");
		if (id == halves->entries.count)
			vec_push(&halves->entries, function.entry);
		else if (halves->entries.items[id] != function.entry)
			halves->entries.items[id] = 0;
	}
}

static bool is_indirect_jump(uint16_t machine, struct cursor code)
{
	enum { NOTRACK = 0x3e, REX = 0x40, GROUP_5 = 0xff, JUMP = 4 };
	if (machine == EM_AARCH64) /* br, with or without authentication */
		return (cursor_u32(&code) & 0xfefff000) == 0xd61f0000;
	uint8_t byte = cursor_u8(&code);
	while (byte == NOTRACK || (machine == EM_X86_64 && (byte & 0xf0) == REX))
		byte = cursor_u8(&code);
	return byte == GROUP_5 && (cursor_u8(&code) >> 3 & 7) == JUMP;
}

/* A jump under a frame is a switch's. */
static bool may_have_left_frame(struct calls *calls, uint64_t pc)
{
	const struct binary_code *file = calls->functions->file;
	const struct register_roles *roles = register_roles_of(file->elf->machine);
	struct cfi_rule rule;
	return !roles || !file->cfi || !cfi_find(file->cfi, pc, &rule, &calls->decoded->storage) ||
	       (rule.frame_address.number == roles->sp && rule.frame_address.offset <= (int64_t)roles->word_size);
}

/* A stub of the PLT leads out of the binary. */
static bool may_tail_call_indirectly(struct calls *calls, uint64_t entry)
{
	struct function_range function;
	if (!functions_find(calls->functions, entry, &function) || function.is_stub)
		return false;
	uint16_t machine = calls->functions->file->elf->machine;
	struct cursor code = binary_code_bytes(calls->functions->file, entry);
	struct instruction next;
	for (uint64_t pc = entry; pc < function.end; pc += next.size) {
		if (!instruction_recall(calls->decoded->memo, machine, &code, pc, &next) ||
		    (is_indirect_jump(machine, code) && may_have_left_frame(calls, pc)))
			return true;
		cursor_skip(&code, next.size);
	}
	return false;
}

/* The C half of a function without a result jumps to it, and so is not on the stack. */
static void add_c_half(struct cgo_bridges *b, uint64_t entry, struct cgo_bridge bridge)
{
	uint32_t index = (uint32_t)b->list.count;
	vec_push(&b->list, bridge);
	/* A linker may fold equal halves into one. */
	bool is_shared = pair_map_get(&b->by_entry, C_HALF, entry) != NO_ID;
	pair_map_put(&b->by_entry, C_HALF, entry, is_shared ? SEVERAL_BRIDGES : index);
	u64_vec reached = {0};
	calls_destinations(&b->calls, entry, &reached);
	b->has_unknown_tail_calls |= reached.count >= MAX_DESTINATIONS;
	vec_each (function, &reached) {
		bool is_new = pair_map_get(&b->by_entry, TAIL_CALLED, *function) == NO_ID;
		pair_map_put(&b->by_entry, TAIL_CALLED, *function, is_new ? index : SEVERAL_BRIDGES);
		if (is_new && !b->has_unknown_tail_calls)
			b->has_unknown_tail_calls = may_tail_call_indirectly(&b->calls, *function);
	}
	vec_free(&reached);
}

void cgo_bridges_init(struct cgo_bridges *b, const struct binary_code *file)
{
	*b = (struct cgo_bridges){0};
	functions_init(&b->functions, file);
	decoded_bodies_init(&b->decoded);
	b->calls = (struct calls){&b->functions, .decoded = &b->decoded};
	struct go_halves halves = {0};
	find_go_halves(&b->functions, &halves);
	/* Unlike the finished table, this one keeps every name of an address. */
	struct symbol_table all = {0};
	functions_read_symbols(file->elf, SHT_SYMTAB, &all);
	vec_each (symbol, &all.symbols) {
		const char *name = go_half_name(symbol->name);
		if (!name || strchr(name, '.')) /* a part that the compiler split off */
			continue;
		uint32_t id = intern_find(&halves.names, name, strlen(name));
		uint64_t go_half = id < halves.entries.count ? halves.entries.items[id] : 0;
		add_c_half(b, symbol->address, follow_go_half(&b->calls, go_half));
	}
	symbol_table_deinit(&all);
	intern_table_deinit(&halves.names);
	vec_free(&halves.entries);
}

const struct cgo_bridge *cgo_bridges_find(const struct cgo_bridges *b, uint64_t address)
{
	struct function_range function;
	if (!functions_find(&b->functions, address, &function) || function.is_go || function.is_stub)
		return NULL;
	uint32_t index = pair_map_get(&b->by_entry, C_HALF, function.entry);
	if (index == NO_ID && !b->has_unknown_tail_calls)
		index = pair_map_get(&b->by_entry, TAIL_CALLED, function.entry);
	return index < b->list.count && b->list.items[index].in_go_half ? &b->list.items[index] : NULL;
}

void cgo_bridges_deinit(struct cgo_bridges *b)
{
	if (!b->functions.file)
		return;
	calls_deinit(&b->calls);
	decoded_bodies_deinit(&b->decoded);
	functions_deinit(&b->functions);
	vec_free(&b->list);
	pair_map_deinit(&b->by_entry);
}
