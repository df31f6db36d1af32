#include "collect/address_space.h"

#include <stdatomic.h>

#include "base/hash.h"
#include "base/memory.h"

/* A treap: ordered by address, and a heap by a priority that input cannot predict, which keeps it shallow. */
struct address_space {
	struct mapping mapping;
	struct address_space *below, *above;
	uint32_t priority, holders;
	uint32_t version; /* of the space, in its root */
};

struct address_space *address_space_share(struct address_space *space)
{
	if (space)
		space->holders++;
	return space;
}

void address_space_release(struct address_space *space)
{
	while (space && --space->holders == 0) {
		struct address_space *above = space->above;
		address_space_release(space->below);
		free(space);
		space = above;
	}
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
	while (space && (address < space->mapping.start || address >= space->mapping.end))
		space = address < space->mapping.start ? space->below : space->above;
	return space ? &space->mapping : NULL;
}

const struct mapping *address_space_next(const struct address_space *space, uint64_t address)
{
	const struct mapping *next = NULL;
	while (space) {
		if (address < space->mapping.end)
			next = &space->mapping;
		space = address < space->mapping.end ? space->below : space->above;
	}
	return next;
}

static struct address_space *new_node(struct mapping mapping)
{
	struct address_space *node = xmalloc(sizeof *node);
	uint32_t priority = (uint32_t)hash_pair((uintptr_t)node, mapping.start);
	*node = (struct address_space){.mapping = mapping, .priority = priority, .holders = 1};
	return node;
}

/* Copy on write: gives up a reference to `node`, and returns an equal node that is not shared. */
static struct address_space *own(struct address_space *node)
{
	if (node->holders == 1)
		return node;
	node->holders--;
	struct address_space *copy = xmalloc(sizeof *copy);
	*copy = *node;
	copy->holders = 1;
	address_space_share(copy->below);
	address_space_share(copy->above);
	return copy;
}

static struct address_space *join(struct address_space *below, struct address_space *above)
{
	struct address_space *root = NULL, **link = &root;
	while (below && above) {
		if (below->priority > above->priority) {
			*link = own(below);
			link = &(*link)->above;
			below = *link;
		} else {
			*link = own(above);
			link = &(*link)->below;
			above = *link;
		}
	}
	*link = below ? below : above;
	return root;
}

/* Leaves what lies below `address` in `space` and returns the rest, cutting in two a mapping that spans it. */
static struct address_space *split(struct address_space **space, uint64_t address)
{
	struct address_space *node = *space, *upper = NULL, *cut_off = NULL;
	struct address_space **lower_link = space, **upper_link = &upper;
	while (node) {
		node = own(node);
		if (node->mapping.start >= address) {
			*upper_link = node;
			upper_link = &node->below;
			node = node->below;
			continue;
		}
		if (node->mapping.end > address && !cut_off) {
			struct mapping rest = node->mapping;
			rest.offset += address - rest.start;
			rest.start = node->mapping.end = address;
			cut_off = new_node(rest);
		}
		*lower_link = node;
		lower_link = &node->above;
		node = node->above;
	}
	*lower_link = *upper_link = NULL;
	return join(cut_off, upper);
}

void address_space_map(struct address_space **space, struct mapping mapping)
{
	if (mapping.start >= mapping.end)
		return;
	struct address_space *overlapped = split(space, mapping.start);
	struct address_space *above = split(&overlapped, mapping.end);
	address_space_release(overlapped);
	static atomic_uint last_version;
	*space = own(join(join(*space, new_node(mapping)), above));
	(*space)->version = ++last_version;
}

uint32_t address_space_version(const struct address_space *space)
{
	return space ? space->version : 0;
}
