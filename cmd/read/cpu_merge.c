// SPDX-License-Identifier: MIT
/*
 * Which CPU comes next is as good as random, so a heap would cost a mispredicted
 * branch or two for each record. A tournament tree needs no branch.
 */
#include "read/cpu_merge.h"

#include "trace/limits.h"

#define DRY S64_MAX
#define ROOT 1

/* Returns 1, 0 if the ring has run dry, or -errno. */
static int ring_turn_page(struct cpu_merge *merge, struct ring_buffer *ring)
{
	struct text bytes;
	int ret;

	merge->damaged_subbufs += ring->subbuf.damaged;
	ring->subbuf = (struct subbuf){ 0 };
	ret = ring->next_subbuf(ring, &bytes);
	if (ret <= 0)
		return ret;

	subbuf_open(&ring->subbuf, merge->kernel, bytes);
	if (ring->subbuf.lost < 0)
		ring->lost_uncounted = true;
	else
		ring->lost = add_saturating(ring->lost, ring->subbuf.lost);
	return 1;
}

/* Completes ring->next from its data. False for a record that must be skipped. */
static inline __attribute__((always_inline)) bool ring_describe(struct cpu_merge *merge,
								struct ring_buffer *ring)
{
	const struct kernel *kernel = merge->kernel;
	struct event *event = &ring->next;
	struct record *record = &event->record;
	u16 id = (u16)load_uint(record->data, sizeof(u16), kernel->big_endian);
	u64 time = ring->subbuf.time;

	event->ts = unlikely(ring->time_to_ns) ? ring->time_to_ns(ring, time) : (s64)time;
	if (unlikely(!time_within_limit(event->ts))) {
		ring->subbuf.damaged = true;
		return false;
	}

	record->type = kernel_type(kernel, id);
	if (unlikely(!record->type) && merge->find_type)
		record->type = merge->find_type(merge, id);
	if (unlikely(!record->type)) {
		merge->unknown_records++;
		return false;
	}

	event->tid = (s32)field_int(record, kernel->common_pid);
	event->flags =
		record->data[RECORD_FLAGS_OFFSET] & RECORD_IN_INTERRUPT ? EVENT_IN_INTERRUPT : 0;
	return true;
}

static int ring_advance_slowly(struct cpu_merge *merge, struct ring_buffer *ring)
{
	int ret;

	do {
		while (subbuf_next(&ring->subbuf, &ring->next.record))
			if (ring_describe(merge, ring))
				return 0;
		ret = ring_turn_page(merge, ring);
	} while (ret > 0);
	ring->next.ts = DRY;
	return ret;
}

static inline int ring_advance(struct cpu_merge *merge, struct ring_buffer *ring)
{
	if (likely(subbuf_next(&ring->subbuf, &ring->next.record) && ring_describe(merge, ring)))
		return 0;
	return ring_advance_slowly(merge, ring);
}

/* Replays the matches on the way from a ring's leaf to the root. The left wins a tie. */
static inline struct contender tree_update(struct contender *tree, size_t leaves,
					   struct contender best)
{
	for (size_t node = leaves + best.ring; node > ROOT; node /= 2) {
		struct contender rival = tree[node ^ 1];
		bool loses = rival.ts - (s64)(node & 1) < best.ts;

		tree[node] = best;
		best.ring += (rival.ring - best.ring) * loses;
		best.ts = min(best.ts, rival.ts);
	}
	return tree[ROOT] = best;
}

static inline bool ring_has_loss(const struct ring_buffer *ring)
{
	return ring->lost | ring->lost_uncounted;
}

/* The gap runs from the present, which is when the ring was last known to be whole. */
static int ring_send_loss(const struct cpu_merge *merge, struct ring_buffer *ring,
			  struct sink *sink)
{
	struct event event = { .kind = EVENT_LOST,
			       .ts = merge->now_ns,
			       .buffer = ring->buffer,
			       .cpu = ring->cpu,
			       .tid = NO_TID };

	event.lost.count = ring->lost ? ring->lost : -1;
	event.lost.until_ns = ring->next.ts == DRY ? event.ts : max(ring->next.ts, event.ts);
	ring->lost_in_all = add_saturating(ring->lost_in_all, ring->lost);
	ring->any_uncounted |= ring->lost_uncounted;
	ring->lost = 0;
	ring->lost_uncounted = false;
	return sink_put(sink, &event);
}

/* Asks the dry rings for more, and builds the tree. */
static int start_run(struct cpu_merge *merge)
{
	size_t leaves = 1;

	while (leaves < merge->rings.count)
		leaves *= 2;
	for (size_t node = 0; node < 2 * leaves; node++)
		*vec_at(&merge->tree, node) = (struct contender){ .ts = DRY };

	for (size_t i = 0; i < merge->rings.count; i++) {
		struct ring_buffer *ring = merge->rings.items[i];
		int ret = 0;

		if (!ring->begun || ring->next.ts == DRY) {
			ring->next = (struct event){ .kind = EVENT_RECORD,
						     .buffer = ring->buffer,
						     .cpu = ring->cpu };
			ret = ring_advance_slowly(merge, ring);
		}
		if (ret < 0)
			return ret;
		ring->begun = true;
		tree_update(merge->tree.items, leaves, (struct contender){ ring->next.ts, i });
	}
	return 0;
}

/* Returns 1 if it stopped after most records, else 0 or -errno. */
static int send_records(struct cpu_merge *merge, s64 until_ns, u64 most, struct sink *sink)
{
	struct contender *tree = merge->tree.items, first = tree[ROOT];
	size_t leaves = merge->tree.count / 2;

	while (first.ts <= until_ns) {
		struct ring_buffer *ring = merge->rings.items[first.ring];
		int ret = sink_put(sink, &ring->next);

		merge->now_ns = first.ts;
		if (likely(ret >= 0))
			ret = ring_advance(merge, ring);
		if (unlikely(ring_has_loss(ring)) && ret >= 0)
			ret = ring_send_loss(merge, ring, sink);
		if (unlikely(ret < 0))
			return ret;
		first.ts = ring->next.ts;
		first = tree_update(tree, leaves, first);
		if (unlikely(!--most))
			return 1;
	}
	return 0;
}

static int wake_rings(struct cpu_merge *merge, struct sink *sink)
{
	int ret = start_run(merge);

	if (!merge->started && cpu_merge_next_ns(merge) != DRY) {
		merge->started = true;
		merge->now_ns = cpu_merge_next_ns(merge);
	}
	vec_for_each(ring, &merge->rings)
		if (ret >= 0 && merge->started && ring_has_loss(*ring))
			ret = ring_send_loss(merge, *ring, sink);
	return ret;
}

int cpu_merge_run(struct cpu_merge *merge, s64 until_ns, struct sink *sink)
{
	int ret = wake_rings(merge, sink);

	return ret < 0 ? ret : send_records(merge, min(until_ns, DRY - 1), UINT64_MAX, sink);
}

int cpu_merge_step(struct cpu_merge *merge, u64 most, struct sink *sink)
{
	int ret = merge->started ? 0 : wake_rings(merge, sink);

	return ret < 0 ? ret : send_records(merge, DRY - 1, most, sink);
}

s64 cpu_merge_next_ns(const struct cpu_merge *merge)
{
	return merge->tree.count ? merge->tree.items[ROOT].ts : DRY;
}

void cpu_merge_release(struct cpu_merge *merge)
{
	vec_release(&merge->rings);
	vec_release(&merge->tree);
}
