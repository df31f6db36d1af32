/* An AA tree. mingw-w64's tsearch does not balance, and libdw inserts units in order, which would be quadratic. */
#include <config.h>

struct node {
	const void *key; /* first, as callers read it through the node's address */
	struct node *left, *right;
	int level;
};

static struct node *balance(struct node *top)
{
	struct node *left = top->left;
	if (left && left->level == top->level) {
		top->left = left->right;
		left->right = top;
		top = left;
	}
	struct node *right = top->right;
	if (right && right->right && right->right->level == top->level) {
		top->right = right->left;
		right->left = top;
		right->level++;
		top = right;
	}
	return top;
}

static struct node *insert(struct node *top, struct node *added, int (*compare)(const void *, const void *))
{
	if (!top)
		return added;
	struct node **side = compare(added->key, top->key) < 0 ? &top->left : &top->right;
	*side = insert(*side, added, compare);
	return balance(top);
}

void *tfind(const void *key, void *const *root, int (*compare)(const void *, const void *))
{
	struct node *node = *root;
	for (int order; node && (order = compare(key, node->key)) != 0;)
		node = order < 0 ? node->left : node->right;
	return node;
}

void *tsearch(const void *key, void **root, int (*compare)(const void *, const void *))
{
	struct node *node = tfind(key, root, compare);
	if (!node && (node = malloc(sizeof *node))) {
		*node = (struct node){.key = key};
		*root = insert(*root, node, compare);
	}
	return node;
}

void tdestroy(void *root, void (*free_key)(void *))
{
	struct node *node = root;
	if (!node)
		return;
	tdestroy(node->left, free_key);
	tdestroy(node->right, free_key);
	free_key((void *)node->key);
	free(node);
}
