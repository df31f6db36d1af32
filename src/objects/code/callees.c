#include "objects/code/callees.h"

#include "base/text.h"
#include "objects/code/decoded.h"

enum { MAX_STUBS = 3, MAX_STUB_INSTRUCTIONS = 6, MAX_SCANNED_SIZE = 8192 };
enum { RETURNS_UNKNOWN, RETURNS_PERHAPS, RETURNS_NEVER };

bool callee_name_never_returns(const char *name)
{
	/* clang-format off */
	static const char *const names[] = {
		"abort", "exit", "_exit", "_Exit", "quick_exit", "thrd_exit", "pthread_exit", "err", "errx", "verr",
		"verrx", "longjmp", "_longjmp", "siglongjmp", "__longjmp_chk", "__stack_chk_fail", "__chk_fail",
		"__fortify_fail", "__assert_fail", "__assert_perror_fail", "__assert", "__libc_start_main",
		"__cxa_throw", "__cxa_rethrow", "__cxa_bad_cast", "__cxa_bad_typeid", "__cxa_pure_virtual",
		"__cxa_call_unexpected", "__cxa_call_terminate", "__cxa_throw_bad_array_new_length", "_Unwind_Resume",
		"_ZSt9terminatev", "_ZSt21__glibcxx_assert_failPKciS0_S0_",
		"_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE", "ExitProcess", "ExitThread",
		"FreeLibraryAndExitThread", "_CxxThrowException", "__std_terminate", "_invoke_watson",
		"_invalid_parameter_noinfo_noreturn", "__report_gsfailure", "__report_rangecheckfailure",
	};
	/* clang-format on */
	size_t length = strcspn(name, "@");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (*names[i] == *name && strncmp(names[i], name, length) == 0 && !names[i][length])
			return true;
	if (text_starts_with(name, "_ZSt")) /* std::__throw_length_error and its kin */
		return text_starts_with(name + 4 + strspn(name + 4, "0123456789"), "__throw_");
	return text_starts_with(name, "?_X") && strstr(name, "@std@@YAX"); /* Microsoft's std::_Xlength_error */
}

static bool may_leave(const struct function_map *map, uint32_t function, const struct decoded *d)
{
	if (!decoded_is_direct_jump(d))
		return d->operation == OPERATION_RETURN || d->operation == OPERATION_INDIRECT_JUMP;
	uint32_t part = function_map_find(map, d->effect.number);
	return part == NO_ID || (map->parts.items[part].function != function && !map->parts.items[part].never_returns);
}

/* Most functions show a way out within a few dozen instructions. */
static bool has_way_out(const struct object *object, const struct function_map *map, uint32_t function)
{
	uint64_t total = 0;
	for (uint32_t i = function; i != NO_ID; i = map->parts.items[i].next_part) {
		const struct function_part *part = &map->parts.items[i];
		struct cursor code = cursor_range(object_bytes_at(object, part->address), 0, part->size);
		total += code.size;
		bool runs_on = true;
		for (struct decoded d; total <= MAX_SCANNED_SIZE && cursor_left(&code); cursor_skip(&code, d.size)) {
			if (!decode_for(object, code, part->address + code.pos, &d) || may_leave(map, function, &d))
				return true;
			if (!d.may_be_padding)
				runs_on = !decoded_stops(&d) && !decoded_is_call(&d);
		}
		if (runs_on)
			return true;
	}
	return false;
}

/* The verdict depends on no other, so threads agree on it in whatever order they ask. */
static bool never_returns(const struct object *object, const struct function_map *map, uint32_t index)
{
	const struct function_part *part = &map->parts.items[index];
	if (part->never_returns || part->function != index)
		return part->never_returns;
	unsigned char verdict = atomic_load_explicit(&map->returns[index], memory_order_relaxed);
	if (verdict == RETURNS_UNKNOWN) {
		verdict = has_way_out(object, map, index) ? RETURNS_PERHAPS : RETURNS_NEVER;
		atomic_store_explicit(&map->returns[index], verdict, memory_order_relaxed);
	}
	return verdict == RETURNS_NEVER;
}

/* Where a stub jumps: to `target`, or through the pointer at `place`. Both are 0 for other code. */
struct stub {
	uint64_t target, place;
};

static struct stub read_stub(const struct object *object, uint64_t address)
{
	struct cursor code = object_bytes_at(object, address);
	uint64_t page = 0;
	struct stub stub = {0};
	struct decoded d;
	for (unsigned i = 0; i < MAX_STUB_INSTRUCTIONS && decode_for(object, code, address + code.pos, &d); i++) {
		const struct effect *e = &d.effect;
		if (d.operation == OPERATION_JUMP)
			return (struct stub){.target = i ? 0 : e->number};
		if (e->kind == EFFECT_NUMBER)
			page = e->number;
		else if (e->kind == EFFECT_LOAD && e->index == NO_REGISTER)
			stub = (struct stub){.place = e->number + (e->base == NO_REGISTER ? 0 : page)};
		else if (e->kind == EFFECT_OFFSET && page && !stub.place)
			stub.target = page + e->number;
		else if (e->kind != EFFECT_OFFSET && d.operation != OPERATION_NOP && e->to != TARGET_REGISTER)
			break;
		if (e->to == TARGET_REGISTER)
			return d.operation == OPERATION_INDIRECT_JUMP ? stub : (struct stub){0};
		cursor_skip(&code, d.size);
	}
	return (struct stub){0};
}

struct callee callee_at(const struct object *object, const struct function_map *map, uint64_t address)
{
	for (unsigned i = 0; i <= MAX_STUBS && address; i++) {
		uint32_t index = function_map_find(map, address);
		const struct function_part *part = index == NO_ID ? NULL : &map->parts.items[index];
		if (part && !part->is_stub && part->address == address)
			return (struct callee){index, true, never_returns(object, map, index)};
		if (part && !part->is_stub)
			break;
		struct stub stub = read_stub(object, address);
		const struct code_pointer *pointer = function_map_pointer(map, stub.place);
		if (pointer && pointer->never_returns)
			return (struct callee){NO_ID, true, true};
		address = pointer && pointer->is_fixed ? pointer->target : stub.target;
	}
	return (struct callee){NO_ID, true, false};
}

struct callee callee_through(const struct object *object, const struct function_map *map, uint64_t place)
{
	const struct code_pointer *pointer = function_map_pointer(map, place);
	if (!pointer || !pointer->is_fixed)
		return (struct callee){NO_ID, false, false};
	return pointer->target ? callee_at(object, map, pointer->target)
			       : (struct callee){NO_ID, true, pointer->never_returns};
}
