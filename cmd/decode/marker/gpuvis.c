// SPDX-License-Identifier: MIT
/* gpuvis's markers: whole blocks with a duration, and pairs with a context number. */
#include "decode/marker/atrace.h"
#include "decode/marker/gpuvis_tokens.h"

/* What gpuvis's header takes off each block, for the cost of writing its marker. */
#define SLACK_NS (11 * NSEC_PER_USEC)
/* How much later than a block's end its marker may be stamped, the slack included. */
#define WRITE_DELAY_NS (100 * NSEC_PER_USEC)
/* A parent is fitted around its first child only if it has no more children than half of this. */
#define ROOTS_MAX 4096

#define BLOCK_KEYS (BIT(GPUVIS_DURATION) | BIT(GPUVIS_LDURATION))
#define BEGIN_KEYS (BIT(GPUVIS_BEGIN_CTX) | BIT(GPUVIS_BEGIN_GCTX))
#define PAIR_KEYS (BEGIN_KEYS | BIT(GPUVIS_END_CTX) | BIT(GPUVIS_END_GCTX))
#define GLOBAL_KEYS (BIT(GPUVIS_BEGIN_GCTX) | BIT(GPUVIS_END_GCTX))

struct gpuvis_range {
	s64 start_ns, end_ns;
	bool is_scope; /* as the header writes one: at its end, with lduration */
};

/* A thread's recent blocks that no later one has enclosed, oldest first. */
typedef VEC(struct gpuvis_range) root_list;

struct gpuvis_decoder {
	struct buf label;
	struct map roots; /* root_list by tid */
};

static void remember_root(root_list *roots, struct gpuvis_range block)
{
	if (roots->count == ROOTS_MAX) {
		roots->count /= 2;
		memmove(roots->items, roots->items + roots->count, roots->count * sizeof(block));
	}
	vec_push(roots, block);
}

/* Moves a block back to start_ns. It keeps its length as far as its last child allows. */
static bool move_back(struct gpuvis_range *block, s64 start_ns, s64 children_end_ns)
{
	s64 late_ns = block->start_ns - start_ns;
	s64 slide_ns = min(late_ns, max(block->end_ns - children_end_ns, 0));

	if (late_ns > WRITE_DELAY_NS || late_ns - slide_ns > SLACK_NS)
		return false;
	block->start_ns = start_ns;
	block->end_ns -= slide_ns;
	return true;
}

/*
 * Children are written before their parent, and all that the header writes seem
 * to start late, so a parent often starts within its first child. Scopes cannot
 * overlap like that. Returns false for a block that does, and cannot be mended.
 */
static bool fit_around_children(root_list *roots, struct gpuvis_range *block)
{
	size_t kept = roots->count;

	for (; kept && roots->items[kept - 1].end_ns > block->start_ns; kept--) {
		const struct gpuvis_range *other = &roots->items[kept - 1];

		if (other->start_ns >= block->start_ns)
			continue;
		if (other->end_ns >= block->end_ns)
			return true;
		if (!block->is_scope || !other->is_scope ||
		    !move_back(block, other->start_ns, vec_last(roots).end_ns))
			return false;
	}
	roots->count = kept;
	remember_root(roots, *block);
	return true;
}

static void describe_block(struct gpuvis_decoder *gpuvis, const struct gpuvis_tokens *tokens,
			   struct event *event)
{
	bool in_ns = tokens->present & BIT(GPUVIS_LDURATION);
	s64 duration_ns = tokens->values[in_ns ? GPUVIS_LDURATION : GPUVIS_DURATION];
	root_list *roots = map_get_or_new(&gpuvis->roots, (u32)event->tid, 0, sizeof(*roots));
	struct gpuvis_range block = { event->ts + min(duration_ns, 0),
				      event->ts + max(duration_ns, 0), in_ns && duration_ns < 0 };

	event->kind = EVENT_SPAN;
	event->flags |= EVENT_BACKDATED | (duration_ns < 0 ? EVENT_WRITTEN_AT_END : 0);
	if (!fit_around_children(roots, &block))
		event->flags |= EVENT_OVERLAPS;
	event->ts = block.start_ns;
	event->span.duration_ns = block.end_ns - block.start_ns;
}

/* The two ends may have different labels, so they pair on a track. */
static void describe_pair_end(struct trace *trace, const struct event *raw,
			      const struct gpuvis_tokens *tokens, struct event *event)
{
	enum gpuvis_key key = (enum gpuvis_key)__builtin_ctz(tokens->present & PAIR_KEYS);
	bool global = BIT(key) & GLOBAL_KEYS;

	event->kind = BIT(key) & BEGIN_KEYS ? EVENT_ASYNC_BEGIN : EVENT_ASYNC_END;
	event->span.id = (u32)tokens->values[key];
	event->span.scope = global ? 0 : raw->tid;
	event->span.track = trace_intern(trace, text_of(global ? "gpuvis gctx" : "gpuvis ctx"));
}

/* Any log line may have these two words in it. */
static bool is_prose(const struct gpuvis_tokens *tokens)
{
	u32 telling = tokens->present & ~BIT(GPUVIS_OFFSET);

	return !telling || (telling == BIT(GPUVIS_TID) && !tokens->parenthesized);
}

/* Moves the event to the time and the thread that the tokens ask for. */
static void place(const struct gpuvis_tokens *tokens, struct event *event)
{
	const s64 written_ns = event->ts;
	const s32 writer = event->tid;

	if (tokens->present & BIT(GPUVIS_LTIME))
		event->ts = tokens->values[GPUVIS_LTIME];
	event->ts += tokens->values[GPUVIS_DTIME];
	if (tokens->present & (BLOCK_KEYS | BEGIN_KEYS))
		event->ts += tokens->values[GPUVIS_OFFSET];
	if (tokens->present & BIT(GPUVIS_TID))
		event->tid = (s32)tokens->values[GPUVIS_TID];
	if (event->ts != written_ns || event->tid != writer)
		event->flags |= EVENT_BACKDATED;
}

static int decode_gpuvis(struct decoding *decoding, const struct event *raw, struct text text)
{
	struct gpuvis_decoder *gpuvis = decoding->state;
	struct event event = event_decoded(raw, EVENT_MESSAGE);
	struct gpuvis_tokens tokens;

	if (!gpuvis_tokens_parse(text, &gpuvis->label, &tokens) || is_prose(&tokens))
		return 0;
	place(&tokens, &event);
	if (!time_within_limit(event.ts))
		return 0;
	if (tokens.present & BLOCK_KEYS)
		describe_block(gpuvis, &tokens, &event);
	else if (tokens.present & PAIR_KEYS)
		describe_pair_end(decoding->trace, raw, &tokens, &event);

	if (event.kind == EVENT_MESSAGE)
		event.text = tokens.label;
	else
		event.name = trace_intern_transient(decoding->trace, tokens.label);
	return sink_put(decoding->next, &event) ?: MARKER_TAKEN;
}

static void free_roots(void *roots)
{
	vec_release((root_list *)roots);
	free(roots);
}

static void forget_thread(void *state, s32 tid)
{
	root_list *roots = map_remove(&((struct gpuvis_decoder *)state)->roots, (u32)tid, 0);

	if (roots)
		free_roots(roots);
}

static void gpuvis_release(void *state)
{
	struct gpuvis_decoder *gpuvis = state;

	buf_release(&gpuvis->label);
	map_release(&gpuvis->roots, free_roots);
}

static const struct marker_dialect gpuvis_dialect = {
	.order = ATRACE_ORDER + 1,
	.decode = decode_gpuvis,
	.state_size = sizeof(struct gpuvis_decoder),
	.release = gpuvis_release,
	.forget_thread = forget_thread,
};
REGISTER(marker_dialects, gpuvis_dialect);
