// SPDX-License-Identifier: MIT
/*
 * A span is packed as varints: the name's previous span, its flags, its site, and for each state
 * that a mask lists, its self time and the rest of its time.
 */
#include "analyze/rare_blocks.h"

#include "base/cursor.h"

#define UNPACKED_BLOCKS 4096
#define PACKED_SPANS_MAX 8
#define PACKED_BYTES_MAX (1U << 31)

enum { IS_INCOMPLETE = BIT(STATE_COUNT), IS_RECURSIVE = BIT(STATE_COUNT + 1) };

static u32 last_span(const struct rare_blocks *rare, str_id name)
{
	return name < rare->last_by_name.count ? rare->last_by_name.items[name] : 0;
}

/* Newest first, each at its flags. Returns how many there are. */
static size_t find_spans(const struct rare_blocks *rare, str_id name,
			 struct cursor spans[PACKED_SPANS_MAX])
{
	size_t count = 0;

	for (u32 at = last_span(rare, name); at; count++) {
		spans[count] = cursor_of(rare->spans.data + at - 1, rare->spans.len - at + 1);
		at = (u32)cursor_varint(&spans[count]);
	}
	return count;
}

static void pack(struct rare_blocks *rare, const struct span *span)
{
	u32 *last = vec_at(&rare->last_by_name, span->name), previous = *last;
	u32 flags = (span->flags & SPAN_INCOMPLETE ? IS_INCOMPLETE : 0) |
		    (span->path->recursive ? IS_RECURSIVE : 0);

	for (int state = 0; state < STATE_COUNT; state++)
		flags |= span->times.ns[state] || span->self_times.ns[state] ? BIT(state) : 0;
	*last = (u32)rare->spans.len + 1;
	buf_put_varint(&rare->spans, previous);
	buf_put_varint(&rare->spans, flags);
	buf_put_varint(&rare->spans, span->site);
	for (int state = 0; state < STATE_COUNT; state++) {
		if (!(flags & BIT(state)))
			continue;
		buf_put_varint(&rare->spans, (u64)span->self_times.ns[state]);
		buf_put_varint(&rare->spans,
			       (u64)(span->times.ns[state] - span->self_times.ns[state]));
	}
}

static void unpack(struct cursor in, const struct block_set *set, struct block_stats *block)
{
	u64 flags = cursor_varint(&in);
	struct span span = { .flags = flags & IS_INCOMPLETE ? SPAN_NO_END : 0,
			     .site = (u32)cursor_varint(&in) };

	for (int state = 0; state < STATE_COUNT; state++) {
		if (!(flags & BIT(state)))
			continue;
		span.self_times.ns[state] = (s64)cursor_varint(&in);
		span.times.ns[state] = span.self_times.ns[state] + (s64)cursor_varint(&in);
	}
	span.end_ns = times_total(&span.times);
	span.self_ns = times_total(&span.self_times);
	if (!totals_calls(&block->totals))
		block->site = span.site;
	block_stats_add(set, block, &span, !(flags & IS_RECURSIVE));
}

static void unpack_all(const struct rare_blocks *rare, const struct block_set *set,
		       struct block_stats *block)
{
	struct cursor spans[PACKED_SPANS_MAX];

	for (size_t left = find_spans(rare, block->name, spans); left; left--)
		unpack(spans[left - 1], set, block);
}

static bool can_pack(const struct rare_blocks *rare, const struct span *span)
{
	struct cursor spans[PACKED_SPANS_MAX];

	return rare->blocks_made >= UNPACKED_BLOCKS && rare->spans.len < PACKED_BYTES_MAX &&
	       !(span->costs.known | span->self_costs.known) &&
	       times_total(&span->times) == span->end_ns - span->start_ns &&
	       times_total(&span->self_times) == span->self_ns &&
	       find_spans(rare, span->name, spans) < PACKED_SPANS_MAX;
}

void rare_blocks_add(struct rare_blocks *rare, struct block_set *set, const struct span *span)
{
	if (can_pack(rare, span)) {
		pack(rare, span);
		return;
	}
	rare->blocks_made++;
	if (last_span(rare, span->name))
		rare_blocks_promote(rare, set, span->name);
	block_set_add(set, span);
}

struct block_stats *rare_blocks_promote(struct rare_blocks *rare, struct block_set *set,
					str_id name)
{
	struct block_stats *block = block_set_get(set, name);

	if (last_span(rare, name)) {
		unpack_all(rare, set, block);
		rare->last_by_name.items[name] = 0;
	}
	return block;
}

bool rare_blocks_read(const struct rare_blocks *rare, str_id name, struct block_stats *out)
{
	static const struct block_set no_set;

	*out = (struct block_stats){ .name = name };
	unpack_all(rare, &no_set, out);
	return totals_calls(&out->totals);
}

void rare_blocks_release(struct rare_blocks *rare)
{
	buf_release(&rare->spans);
	vec_release(&rare->last_by_name);
}
