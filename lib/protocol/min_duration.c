/* SPDX-License-Identifier: MIT */
#include "lib/protocol/min_duration.h"

/* Entries that are taken off the filter, and where to send those that are kept. */
struct unwinding {
	struct min_duration_filter *filter;
	held_sender *send_late;
	void *context;
	uint64_t now_ns;
	bool keeps_all;
	const struct held *ending; /* or NULL */
	const struct held *span; /* the caller sends this block itself; or NULL */
};

static bool is_block(const struct held *held)
{
	return held->kind == HELD_BLOCK || held->kind == HELD_SENT_BLOCK;
}

static bool is_call(const struct held *block)
{
	return !block->name_length;
}

static bool is_kept(const struct unwinding *unwinding, const struct held *block)
{
	if (unwinding->keeps_all || block->kind == HELD_SENT_BLOCK)
		return true;
	return (!block->may_be_abandoned || block == unwinding->ending) &&
	       held_is_long(unwinding->filter, block, unwinding->now_ns);
}

static bool is_stack_of(const struct held *stack, const struct held *block)
{
	return stack->kind == HELD_STACK && is_block(block) &&
	       held_is_named(stack, block->id, held_name(block), block->name_length);
}

/*
 * A reader gives a stack to the block that begins next, and an annotation to the one that is
 * open. Their times must say so even on a coarse clock.
 */
static void send_if_kept(const struct unwinding *unwinding, struct held *held,
			 const struct held *above)
{
	const struct held *block = held;

	if (held->kind == HELD_SENT_BLOCK || held == unwinding->span)
		return;
	if (held->kind == HELD_STACK) {
		if (!above || !is_stack_of(held, above))
			return;
		block = above;
		held->ns = block->ns - 1;
	} else if (held->kind == HELD_ANNOTATION) {
		block = held_at(unwinding->filter, held->block);
		if (held->ns <= block->ns)
			held->ns = block->ns + 1;
	}
	if (!block->stays && is_kept(unwinding, block))
		unwinding->send_late(unwinding->context, held);
}

/*
 * Unlinks the entries above the link floor, whose words stay used. Returns a link to the oldest,
 * from which each entry's "below" leads to the next newer one.
 */
static size_t unlink_above(struct min_duration_filter *filter, size_t floor)
{
	struct held_extent extent = held_extent(filter);
	size_t oldest = 0;

	held_set_extent(filter, floor, extent.used);
	for (size_t link = extent.top, below; link > floor; oldest = link, link = below) {
		below = held_at(filter, link)->below;
		held_at(filter, link)->below = (uint16_t)oldest;
		held_at(filter, link)->stays = false;
	}
	return oldest;
}

static struct held *next_unlinked(const struct min_duration_filter *filter, const struct held *held)
{
	return held->below ? held_at(filter, held->below) : NULL;
}

static void send_unlinked(const struct unwinding *unwinding, size_t oldest)
{
	const struct min_duration_filter *filter = unwinding->filter;

	for (struct held *held = oldest ? held_at(filter, oldest) : NULL; held;
	     held = next_unlinked(filter, held))
		send_if_kept(unwinding, held, next_unlinked(filter, held));
}

/*
 * Chooses which of the blocks inside the ending one stay open, and returns whether any of the rest
 * is kept. One of its own sort was abandoned, and so was all that is inside that.
 */
static bool choose_what_stays(const struct unwinding *unwinding)
{
	const struct held *ending = unwinding->ending;
	bool is_abandoned = false, skips_kept_block = false;

	for (struct held *held = next_unlinked(unwinding->filter, ending); held;
	     held = next_unlinked(unwinding->filter, held)) {
		if (!is_block(held))
			continue;
		is_abandoned |= is_call(held) == is_call(ending);
		held->stays = !is_abandoned && !(is_call(held) && is_kept(unwinding, held));
		if (held->stays)
			held->may_be_abandoned = is_call(held);
		else
			skips_kept_block |= is_kept(unwinding, held);
	}
	return skips_kept_block;
}

/* Moves the unlinked blocks that stay, with their stacks and annotations, down onto floor. */
static void relink_what_stays(struct min_duration_filter *filter, size_t oldest, size_t floor)
{
	size_t top = floor, used = oldest - 1;
	bool block_stays = false;

	for (struct held *held = held_at(filter, oldest), *above; held; held = above) {
		size_t words = held_words_for(&(struct held_input){
			.name_length = held->name_length, .size = held->size });

		above = next_unlinked(filter, held);
		if (is_block(held))
			block_stays = held->stays;
		if (held->kind == HELD_STACK ?
			    !above || !is_stack_of(held, above) || !above->stays :
			    !block_stays)
			continue;
		held->below = (uint16_t)top;
		if (is_block(held))
			held->block = (uint16_t)(used + 1);
		else
			held->block = top ? held_at(filter, top)->block : 0;
		top = used + 1;
		used += words;
		memmove(held_at(filter, top), held, words * sizeof(*filter->words));
	}
	held_set_extent(filter, top, used);
}

/* A link to the block that an end pairs with, or 0. */
static size_t find_block(const struct min_duration_filter *filter, const struct held_input *end)
{
	size_t link = held_extent(filter).top;

	while (link && (link = held_at(filter, link)->block)) {
		const struct held *block = held_at(filter, link);

		if (held_is_named(block, end->id, end->name, end->name_length))
			break;
		link = block->below;
	}
	return link;
}

bool tracemark_min_duration_end_any(struct min_duration_filter *filter,
				    const struct held_input *end, held_sender *send_late,
				    span_sender *send_span, void *context)
{
	struct unwinding unwinding = { filter, send_late, context, end->ns };
	const struct held *block;
	bool skips_kept_block;
	size_t first, floor;

	if (filter->overflow) {
		filter->overflow--;
		return false;
	}
	first = find_block(filter, end);
	if (!first)
		return false;
	unwinding.ending = block = held_at(filter, first);
	if (block->below && is_stack_of(held_at(filter, block->below), block))
		first = block->below;
	floor = held_at(filter, first)->below;

	unlink_above(filter, floor);
	skips_kept_block = choose_what_stays(&unwinding);
	if (block->kind == HELD_BLOCK && !(skips_kept_block && is_kept(&unwinding, block)))
		unwinding.span = block;
	send_unlinked(&unwinding, first);
	if (unwinding.span && is_kept(&unwinding, block))
		send_span(context, block, end->ns);
	relink_what_stays(filter, first, floor);
	return unwinding.span;
}

static struct held *innermost_block(const struct min_duration_filter *filter)
{
	size_t top = filter->overflow ? 0 : held_extent(filter).top;
	size_t link = top ? held_at(filter, top)->block : 0;

	return link ? held_at(filter, link) : NULL;
}

void tracemark_min_duration_keep(struct min_duration_filter *filter, held_sender *send_late,
				 void *context)
{
	struct held *block = innermost_block(filter);

	if (!block || block->kind != HELD_BLOCK)
		return;
	send_late(context, block);
	block->kind = HELD_SENT_BLOCK;
}

/*
 * Only a block that may still be dropped holds its annotations. They get half of the words,
 * and a block that has more than that is kept, so that none goes to another block.
 */
bool tracemark_min_duration_annotate(struct min_duration_filter *filter,
				     const struct held_input *annotation, held_sender *send_late,
				     void *context)
{
	const struct held *block = innermost_block(filter);

	if (!block || block->kind != HELD_BLOCK || held_is_long(filter, block, annotation->ns))
		return false;
	if (held_extent(filter).used < HELD_WORDS_MAX / 2 &&
	    held_push(filter, HELD_ANNOTATION, annotation))
		return true;
	tracemark_min_duration_keep(filter, send_late, context);
	return false;
}

void tracemark_min_duration_flush(struct min_duration_filter *filter, held_sender *send_late,
				  void *context)
{
	send_unlinked(&(struct unwinding){ filter, send_late, context, .keeps_all = true },
		      unlink_above(filter, 0));
	held_set_extent(filter, 0, 0);
	filter->overflow = 0;
}
