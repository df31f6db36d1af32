#include "symbolize/demangle_msvc.h"

#include <csetjmp>
#include <cstdlib>
#include <cstring>

#include <llvm/Demangle/MicrosoftDemangle.h>

namespace ms = llvm::ms_demangle;

namespace
{

/* The parser's stack grows with its input. MSVC itself replaces longer names with a hash. */
constexpr size_t max_mangled_size = 4096;
constexpr size_t max_demangled_size = 65536;
constexpr size_t max_allocated_size = 4 << 20;

struct allowance {
	size_t left;
	std::jmp_buf give_up;
};

thread_local allowance *current_allowance;

/* LLVM 17 changed the type of the parser's input. */
template <typename View>
ms::SymbolNode *parse(ms::Demangler &demangler, ms::SymbolNode *(ms::Demangler::*method)(View &), const char *name)
{
	View rest(name);
	ms::SymbolNode *symbol = (demangler.*method)(rest);
	return demangler.Error || !rest.empty() ? nullptr : symbol;
}

char *qualified_name(ms::Demangler &demangler, const char *name)
{
	const ms::SymbolNode *symbol = parse(demangler, &ms::Demangler::parse, name);
	if (!symbol || !symbol->Name)
		return nullptr;
	std::string text = symbol->Name->toString(ms::OutputFlags(ms::OF_NoCallingConvention | ms::OF_NoTagSpecifier));
	return text.empty() || text.size() > max_demangled_size ? nullptr : strdup(text.c_str());
}

char *within_allowance(ms::Demangler &demangler, const char *name, allowance &limit)
{
	if (setjmp(limit.give_up)) /* NOLINT(cert-err52-cpp): LLVM is built without exceptions */
		return nullptr;
	return qualified_name(demangler, name);
}

} // namespace

/*
 * Back-references let the text grow exponentially, already while parsing, and LLVM has neither a limit nor a callback.
 * All that text grows through realloc, so the linker's --wrap sends that here. Other callers pass straight through.
 * That is how OutputBuffer in llvm/Demangle/Utility.h works, not a promise. The test of an exploding name shows whether
 * it still holds.
 */
extern "C" void *real_realloc(void *memory, size_t size) __asm__("__real_realloc");
extern "C" void *limited_realloc(void *memory, size_t size) __asm__("__wrap_realloc");

void *limited_realloc(void *memory, size_t size)
{
	if (allowance *limit = current_allowance) {
		if (size > limit->left) {
			std::free(memory);
			std::longjmp(limit->give_up, 1); /* NOLINT(cert-err52-cpp) */
		}
		limit->left -= size;
	}
	return real_realloc(memory, size);
}

char *demangle_msvc(const char *name)
{
	if (std::strlen(name) > max_mangled_size)
		return nullptr;
	ms::Demangler demangler; /* owns the nodes, also after giving up */
	allowance limit = {max_allocated_size, {}};
	current_allowance = &limit;
	char *text = within_allowance(demangler, name, limit);
	current_allowance = nullptr;
	return text;
}
