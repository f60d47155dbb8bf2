// SPDX-License-Identifier: MIT
#include "base/heap.h"

static bool precedes(const struct heap_item *a, const struct heap_item *b)
{
	return a->key < b->key || (a->key == b->key && a->tie < b->tie);
}

/* Puts item in the place of the top one and lets it sink. */
static void replace_top(heap_t *heap, struct heap_item item)
{
	struct heap_item *items = heap->items;
	size_t at = 0, child;

	for (; (child = 2 * at + 1) < heap->count; at = child) {
		if (child + 1 < heap->count && precedes(&items[child + 1], &items[child]))
			child++;
		if (!precedes(&items[child], &item))
			break;
		items[at] = items[child];
	}
	items[at] = item;
}

void heap_push(heap_t *heap, s64 key, s64 tie, void *value)
{
	struct heap_item item = { key, tie, value };
	size_t at = heap->count;

	vec_push(heap, item);
	for (; at && precedes(&item, &heap->items[(at - 1) / 2]); at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = item;
}

void *heap_pop(heap_t *heap)
{
	void *top = heap->items[0].value;

	heap->count--;
	replace_top(heap, heap->items[heap->count]);
	return top;
}

void heap_update_top(heap_t *heap, s64 key, s64 tie)
{
	replace_top(heap, (struct heap_item){ key, tie, heap->items[0].value });
}
