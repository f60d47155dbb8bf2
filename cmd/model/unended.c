// SPDX-License-Identifier: MIT
/* Finds the block whose end is missing: it is the one that piles up on its thread's stack. */
#include "model/internal.h"

/* Fewer of one name may well be a recursion that the end of the recording interrupted. */
#define PILE_MIN 64

struct pile {
	const struct span *outermost;
	u32 count;
};

/* Of the blocks inside outer, those of the most frequent name; of equals, the innermost. */
static struct pile largest_pile(const struct thread *thread, const struct span *outer)
{
	const struct pile *largest = NULL;
	struct map piles = { 0 };
	struct pile found;

	for (const struct span *span = thread->top; span != outer; span = span->parent) {
		struct pile *pile = map_get_or_new(&piles, span->name, 0, sizeof(*pile));

		*pile = (struct pile){ span, pile->count + 1 };
		if (!largest || pile->count > largest->count)
			largest = pile;
	}
	found = largest ? *largest : (struct pile){ 0 };
	map_release(&piles, free);
	return found;
}

static void warn(struct model *model, const struct span *span)
{
	trace_warn(
		model->trace,
		"\"%.200s\" began again and again and never ended, so later blocks are shown inside it: is its end missing?",
		trace_string(model->trace, span->name));
}

const struct span *unended_at_limit(struct model *model, const struct thread *thread)
{
	struct pile pile = largest_pile(thread, NULL);
	const struct span *middle = thread->top;

	while (middle->path->depth > LIMIT_NESTING / 2)
		middle = middle->parent;
	trace_warn(
		model->trace,
		"%s: blocks nest past the limit of %d: those that filled the stack were ended there, and count as partial",
		model->trace->name, LIMIT_NESTING);
	if (pile.count < PILE_MIN)
		return middle;
	warn(model, pile.outermost);
	return pile.outermost->path->depth < middle->path->depth ? pile.outermost : middle;
}

void unended_warn_inside(struct model *model, const struct thread *thread, const struct span *outer)
{
	struct pile pile;

	if (!thread->top ||
	    thread->top->path->depth + 1 - (outer ? outer->path->depth : 0) < PILE_MIN)
		return;
	pile = largest_pile(thread, outer);
	if (pile.count >= PILE_MIN)
		warn(model, pile.outermost);
}
