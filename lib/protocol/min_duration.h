/* SPDX-License-Identifier: MIT */
/*
 * The filter behind --min-duration, for one thread. The library runs it where that saves a
 * write (lib/core/min_duration.h), and the recorder on shared memory (record/shm/min_duration.h).
 *
 * - A begin is held. At its end, the block is sent as one span, or dropped if it was short.
 * - An end pairs with the innermost block of its name. One that has none passes.
 * - Long blocks that an end skips, as after longjmp(), are sent as begins with their own times.
 *   So is the block that ends, and its end passes: the reader closes them as it would unfiltered.
 * - Calls, which have no name, need not nest with named blocks: one function may begin a block and
 *   another end it. A return leaves such blocks open, and an end leaves such short calls open.
 * - Annotations and a call stack are sent with their block, or dropped with it.
 * - A switch of fibers sends all that is held, and the ends of those blocks then pass.
 * - All else passes. Costs are read at every edge and belong to a time, so those of a dropped
 *   block go to the block around it, as its time does.
 *
 * It neither allocates nor locks. A signal handler pushes and pops above what it interrupts.
 */
#ifndef TRACEMARK_LIB_PROTOCOL_MIN_DURATION_H
#define TRACEMARK_LIB_PROTOCOL_MIN_DURATION_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#pragma GCC visibility push(hidden)

/* Two copies of the library share a filter if they agree on this. Raise it with any change. */
#define MIN_DURATION_LAYOUT 2

#define HELD_WORDS_MAX UINT16_MAX

enum held_kind {
	HELD_BLOCK,
	HELD_SENT_BLOCK, /* its begin was sent, so all that is in it and its end will be too */
	HELD_ANNOTATION,
	HELD_STACK, /* for the block that begins next, if that has its name */
};

/* What the filter is given. A block is known by its id and its name; either may be empty. */
struct held_input {
	uint64_t ns;
	uint64_t id;
	const char *name;
	size_t name_length;
	uint32_t site; /* the caller's own */
	const void *data; /* a text, or the words of a stack */
	size_t size;
};

/* A copy of that. A link is an index into the filter's words plus 1, or 0 for none. */
struct held {
	uint64_t ns;
	uint64_t id;
	uint32_t site;
	uint16_t kind;
	uint16_t name_length, size;
	uint16_t below; /* a link to the previous entry */
	uint16_t block; /* a link to the innermost block, which may be this entry */
	bool stays; /* held, although what it began in is ending */
	bool may_be_abandoned; /* a call that outlasted its block: sent only if it returns */
	uint64_t data[]; /* and then the name */
};

/* It changes in one store, so a signal handler never sees half of it. */
struct held_extent {
	_Alignas(uint32_t) uint16_t top; /* a link to the last entry */
	uint16_t used; /* words */
};

/* Zeroed but for the first three, it is empty. The words may move between calls. */
struct min_duration_filter {
	uint64_t min_ns;
	uint64_t *words;
	uint32_t capacity; /* at most HELD_WORDS_MAX */
	uint32_t overflow; /* open blocks for which there was no room, and which pass */
	struct held_extent extent;
};

/* Sends a begin, an annotation or a stack late, with its own time. */
typedef void held_sender(void *context, const struct held *held);
typedef void span_sender(void *context, const struct held *block, uint64_t end_ns);

static inline const char *held_name(const struct held *held)
{
	return (const char *)held->data + held->size;
}

static inline size_t held_words_for(const struct held_input *input)
{
	return (sizeof(struct held) + input->size + input->name_length + 7) / 8;
}

static inline struct held *held_at(const struct min_duration_filter *filter, size_t link)
{
	return (struct held *)(filter->words + link - 1);
}

static inline struct held_extent held_extent(const struct min_duration_filter *filter)
{
	struct held_extent extent;

	__atomic_load(&filter->extent, &extent, __ATOMIC_ACQUIRE);
	return extent;
}

static inline void held_set_extent(struct min_duration_filter *filter, size_t top, size_t used)
{
	struct held_extent extent = { (uint16_t)top, (uint16_t)used };

	__atomic_store(&filter->extent, &extent, __ATOMIC_RELEASE);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static inline bool held_push(struct min_duration_filter *filter, enum held_kind kind,
			     const struct held_input *input)
{
	struct held_extent extent = held_extent(filter);
	size_t link = extent.used + 1u, used = extent.used + held_words_for(input);
	struct held *held;

	if (__builtin_expect(filter->overflow || used > filter->capacity, 0))
		return false;
	held_set_extent(filter, extent.top, used);
	held = held_at(filter, link);
	*held = (struct held){ .ns = input->ns,
			       .id = input->id,
			       .site = input->site,
			       .kind = (uint16_t)kind,
			       .name_length = (uint16_t)input->name_length,
			       .size = (uint16_t)input->size,
			       .below = extent.top,
			       .block = (uint16_t)link };
	if (kind > HELD_SENT_BLOCK)
		held->block = extent.top ? held_at(filter, extent.top)->block : 0;
	if (input->size)
		memcpy(held->data, input->data, input->size);
	if (input->name_length)
		memcpy((char *)held->data + input->size, input->name, input->name_length);
	held_set_extent(filter, link, used);
	return true;
}

static inline bool held_is_named(const struct held *held, uint64_t id, const char *name,
				 size_t length)
{
	return held->id == id && held->name_length == length &&
	       (!length || memcmp(held_name(held), name, length) == 0);
}

static inline bool held_is_long(const struct min_duration_filter *filter, const struct held *block,
				uint64_t now_ns)
{
	return (int64_t)(now_ns - block->ns) >= (int64_t)filter->min_ns;
}

/* Down to min_duration_end(), each returns whether it took the input. If not, that passes. */

static inline bool min_duration_begin(struct min_duration_filter *filter, enum held_kind kind,
				      const struct held_input *begin)
{
	if (held_push(filter, kind, begin))
		return kind == HELD_BLOCK;
	filter->overflow++;
	return false;
}

static inline bool min_duration_stack(struct min_duration_filter *filter,
				      const struct held_input *stack)
{
	return held_push(filter, HELD_STACK, stack);
}

bool tracemark_min_duration_annotate(struct min_duration_filter *filter,
				     const struct held_input *annotation, held_sender *send_late,
				     void *context);

bool tracemark_min_duration_end_any(struct min_duration_filter *filter,
				    const struct held_input *end, held_sender *send_late,
				    span_sender *send_span, void *context);

/* The same, and inline for the usual end: that of the last entry, with no stack. */
static inline bool min_duration_end(struct min_duration_filter *filter, struct held_input end,
				    held_sender *send_late, span_sender *send_span, void *context)
{
	size_t top = held_extent(filter).top;
	const struct held *block = top ? held_at(filter, top) : NULL;

	if (__builtin_expect(!top || filter->overflow || block->kind != HELD_BLOCK ||
				     (block->below &&
				      held_at(filter, block->below)->kind == HELD_STACK) ||
				     !held_is_named(block, end.id, end.name, end.name_length),
			     0))
		return tracemark_min_duration_end_any(
			filter, &(struct held_input){ end.ns, end.id, end.name, end.name_length },
			send_late, send_span, context);
	if (held_is_long(filter, block, end.ns))
		send_span(context, block, end.ns);
	held_set_extent(filter, block->below, top - 1);
	return true;
}

/* Sends the begin of the innermost block, which is then kept however short it is. */
void tracemark_min_duration_keep(struct min_duration_filter *filter, held_sender *send_late,
				 void *context);

/* Sends all that is held, for blocks that will never end, or that may end on another thread. */
void tracemark_min_duration_flush(struct min_duration_filter *filter, held_sender *send_late,
				  void *context);

#pragma GCC visibility pop

#endif
