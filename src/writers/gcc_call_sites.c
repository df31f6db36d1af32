/*
 * Before GCC applies counts, it inlines the calls that the profile shows as inlined; otherwise the counts inside them
 * are lost. GCC 13 to 15 look such a call up with its discriminator, but drop that when they inline, so their DWARF
 * always says 0. Each hot inlined call therefore gets an alias under every likely discriminator. An alias needs only
 * the callee's name and total: once inlined, the call has discriminator 0 and its counts come from the real entry.
 */
#include "writers/gcc_call_sites.h"

/* Every compilation reads the whole file, so aliases are kept to small discriminators and to calls that matter. */
enum { MAX_DISCRIMINATOR = 15, MIN_SHARE_DIVISOR = 10000 };

static const struct position no_statement = {0xffff, 0xffff};

static struct instance *alias_of(const struct instance *call, uint32_t discriminator)
{
	struct instance *alias = xmalloc(sizeof *alias);
	*alias =
		(struct instance){.name = call->name, .site = {call->site.offset, discriminator}, .total = call->total};
	vec_push(&alias->lines, (struct line_count){.position = no_statement, .count = call->total});
	return alias;
}

static bool has_call_discriminators(const struct instance *caller)
{
	vec_each (call, &caller->inlined)
		if ((*call)->site.discriminator)
			return true;
	return false;
}

static void add_aliases(struct instance *caller, uint64_t min_total)
{
	if (has_call_discriminators(caller))
		return;
	for (size_t i = 0, count = caller->inlined.count; i < count; i++) {
		struct instance *call = caller->inlined.items[i];
		if (call->total < min_total)
			continue;
		add_aliases(call, min_total);
		for (uint32_t discriminator = 1; discriminator <= MAX_DISCRIMINATOR; discriminator++)
			vec_push(&caller->inlined, alias_of(call, discriminator));
	}
}

void gcc_add_call_site_aliases(struct sample_tree *tree)
{
	/* To GCC a total of 1 is never hot. */
	uint64_t min_total = MAX(tree->root.total / MIN_SHARE_DIVISOR, 2);
	vec_each (function, &tree->root.inlined)
		add_aliases(*function, min_total);
}
