// SPDX-License-Identifier: MIT
#include "read/ring.h"

#include "trace/limits.h"

/* Returns 1, 0 if the ring has run dry, or -errno. */
static int ring_turn_page(struct ring_merge *merge, struct ring *ring)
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
static inline bool ring_describe(struct ring_merge *merge, struct ring *ring)
{
	const struct kernel *kernel = merge->kernel;
	struct event *event = &ring->next;
	struct record *record = &event->record;
	u16 id = (u16)load_uint(record->data, sizeof(u16), kernel->big_endian);
	u64 time = ring->subbuf.time;

	event->ts = unlikely(ring->time_to_ns) ? ring->time_to_ns(ring, time) : (s64)time;
	if (unlikely(event->ts > LIMIT_TIME_NS || event->ts < -LIMIT_TIME_NS)) {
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
	event->flags = field_int(record, kernel->common_flags) & RECORD_IN_INTERRUPT ?
			       EVENT_IN_INTERRUPT :
			       0;
	return true;
}

/* Returns 1 with ring->next set, 0 if the ring has run dry, or -errno. */
static inline int ring_advance(struct ring_merge *merge, struct ring *ring)
{
	for (;;) {
		int ret;

		while (likely(subbuf_next(&ring->subbuf, &ring->next.record)))
			if (likely(ring_describe(merge, ring)))
				return 1;
		ret = ring_turn_page(merge, ring);
		if (ret <= 0)
			return ret;
	}
}

static inline bool ring_has_loss(const struct ring *ring)
{
	return ring->lost || ring->lost_uncounted;
}

/* The gap runs from the present, which is when the ring was last known to be whole. */
static int ring_send_loss(const struct ring_merge *merge, struct ring *ring, struct sink *sink)
{
	struct event event = { .kind = EVENT_LOST,
			       .ts = merge->now_ns,
			       .buffer = ring->buffer,
			       .cpu = ring->cpu,
			       .tid = NO_TID };

	event.lost.count = ring->lost ? ring->lost : -1;
	event.lost.until_ns = ring->queued ? max(ring->next.ts, event.ts) : event.ts;
	ring->lost_in_all = add_saturating(ring->lost_in_all, ring->lost);
	ring->any_uncounted |= ring->lost_uncounted;
	ring->lost = 0;
	ring->lost_uncounted = false;
	return sink_put(sink, &event);
}

static int queue_idle_rings(struct ring_merge *merge)
{
	for (size_t i = 0; i < merge->rings.count; i++) {
		struct ring *ring = merge->rings.items[i];
		int ret;

		if (ring->queued)
			continue;
		ring->next = (struct event){ .kind = EVENT_RECORD,
					     .buffer = ring->buffer,
					     .cpu = ring->cpu };
		ret = ring_advance(merge, ring);
		if (ret < 0)
			return ret;
		ring->queued = ret;
		if (ring->queued)
			heap_push(&merge->heap, ring->next.ts, (s64)i, ring);
	}
	if (!merge->started && merge->heap.count) {
		merge->started = true;
		merge->now_ns = merge->heap.items[0].key;
	}
	return 0;
}

static int send_earliest(struct ring_merge *merge, struct sink *sink)
{
	struct heap_item *top = &merge->heap.items[0];
	struct ring *ring = top->value;
	int ret;

	merge->now_ns = top->key;
	ret = sink_put(sink, &ring->next);
	if (likely(ret >= 0))
		ret = ring_advance(merge, ring);
	if (unlikely(ret < 0))
		return ret;

	if (likely(ret)) {
		heap_update_top(&merge->heap, ring->next.ts, top->tie);
	} else {
		heap_pop(&merge->heap);
		ring->queued = false;
	}
	return unlikely(ring_has_loss(ring)) ? ring_send_loss(merge, ring, sink) : 0;
}

int ring_merge_run(struct ring_merge *merge, s64 until_ns, struct sink *sink)
{
	int ret = queue_idle_rings(merge);

	vec_for_each(ring, &merge->rings)
		if (ret >= 0 && merge->started && ring_has_loss(*ring))
			ret = ring_send_loss(merge, *ring, sink);
	while (ret >= 0 && merge->heap.count && merge->heap.items[0].key <= until_ns)
		ret = send_earliest(merge, sink);
	return ret;
}

void ring_merge_release(struct ring_merge *merge)
{
	vec_release(&merge->rings);
	vec_release(&merge->heap);
}
