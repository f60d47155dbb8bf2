// SPDX-License-Identifier: MIT
#include "model/memory.h"

#include "base/alloc.h"

/* More than any address space holds, so a larger size comes from a damaged file. */
#define SIZE_LIMIT_BYTES (1ULL << 57)

static const char *const counter_names[] = {
	[HEAP_MALLOC] = "malloc bytes in use",
	[HEAP_CUSTOM] = "custom allocator bytes in use",
};

static const struct task *process_of(struct memory_tracker *tracker, const struct thread *thread)
{
	return trace_process(model_trace(tracker->observer.model), thread->task);
}

static struct heap *heap_of(struct memory_tracker *tracker, const struct thread *thread,
			    enum heap_kind kind)
{
	const struct task *process = process_of(tracker, thread);
	struct heap *heap = map_get_or_new(&tracker->heaps, task_key(process), kind, sizeof(*heap));

	heap->process = process;
	heap->kind = kind;
	return heap;
}

static void heap_change(struct memory_tracker *tracker, struct heap *heap, s64 bytes,
			const struct event *cause)
{
	struct event counter;

	heap->in_use_bytes = add_saturating(heap->in_use_bytes, bytes);
	if (!tracker->counter)
		return;
	counter = event_decoded(cause, EVENT_COUNTER);
	counter.name = tracker->counter_names[heap->kind];
	counter.counter.value = heap->in_use_bytes;
	tracker->counter(tracker, &counter);
}

static void retire(struct memory_tracker *tracker, struct allocation *allocation,
		   const struct event *cause)
{
	if (tracker->freed)
		tracker->freed(tracker, allocation, cause);
	heap_change(tracker, allocation->heap, -allocation->size, cause);
	free(allocation);
}

static void admit(struct memory_tracker *tracker, const struct allocation *made,
		  const struct event *cause)
{
	struct allocation *allocation = xmalloc(sizeof(*allocation)), *replaced;

	*allocation = *made;
	replaced = map_put(&made->heap->live, made->address, 0, allocation);
	if (replaced)
		retire(tracker, replaced, cause);
	heap_change(tracker, made->heap, made->size, cause);
}

static void take_alloc(struct memory_tracker *tracker, const struct thread *thread,
		       struct heap *heap, const struct event *event)
{
	struct allocation made = { .address = event->memory.address,
				   .size = (s64)min(event->memory.size, SIZE_LIMIT_BYTES),
				   .ts = event->ts,
				   .heap = heap,
				   .thread = thread,
				   .path = thread->top ? thread->top->path : NULL,
				   .site = event->site,
				   .stack = event->stack };

	admit(tracker, &made, event);
	if (tracker->allocated)
		tracker->allocated(tracker, &made);
}

static void take_kept(struct memory_tracker *tracker, const struct thread *thread,
		      const struct event *event)
{
	struct allocation *last = vec_at(&tracker->last_freed, thread->index);

	if (!last->heap || last->address != event->memory.address)
		return;
	admit(tracker, last, event);
	if (tracker->kept)
		tracker->kept(tracker, last);
	last->heap = NULL;
}

static void take_free(struct memory_tracker *tracker, const struct thread *thread,
		      struct heap *heap, const struct event *event)
{
	struct allocation *allocation = map_remove(&heap->live, event->memory.address, 0);
	struct allocation *last = vec_at(&tracker->last_freed, thread->index);

	if (!allocation) {
		tracker->unmatched_frees++;
		last->heap = NULL;
		return;
	}
	*last = *allocation;
	retire(tracker, allocation, event);
}

static void take_exec(struct memory_tracker *tracker, const struct thread *thread,
		      const struct event *event)
{
	for (enum heap_kind kind = HEAP_MALLOC; kind <= HEAP_CUSTOM; kind++) {
		struct heap *heap =
			map_get(&tracker->heaps, task_key(process_of(tracker, thread)), kind);

		if (!heap)
			continue;
		map_for_each(slot, &heap->live)
			retire(tracker, slot->value, event);
		map_release(&heap->live, NULL);
	}
}

static void on_event(struct observer *self, const struct event *event)
{
	struct memory_tracker *tracker = container_of(self, struct memory_tracker, observer);
	const struct memory_event *memory = &event->memory;
	const struct thread *thread;

	if (likely(event->kind != EVENT_ALLOC && event->kind != EVENT_FREE))
		return;
	thread = model_thread(self->model, event->tid);
	if (!thread || memory->heap > HEAP_CUSTOM)
		return;

	if (event->kind == EVENT_FREE && memory->address == MEMORY_EVERYTHING)
		take_exec(tracker, thread, event);
	else if (event->kind == EVENT_FREE)
		take_free(tracker, thread, heap_of(tracker, thread, memory->heap), event);
	else if (memory->size == MEMORY_KEPT)
		take_kept(tracker, thread, event);
	else
		take_alloc(tracker, thread, heap_of(tracker, thread, memory->heap), event);
}

void memory_tracker_observe(struct memory_tracker *tracker, struct model *model)
{
	for (size_t kind = 0; kind < ARRAY_SIZE(counter_names); kind++)
		tracker->counter_names[kind] =
			trace_intern(model_trace(model), text_of(counter_names[kind]));
	tracker->observer.event = on_event;
	model_observe(model, &tracker->observer);
}

void memory_tracker_for_each(struct memory_tracker *tracker,
			     void (*visit)(struct memory_tracker *tracker,
					   const struct allocation *allocation))
{
	map_for_each(heap_slot, &tracker->heaps) {
		const struct heap *heap = heap_slot->value;

		map_for_each(slot, &heap->live)
			visit(tracker, slot->value);
	}
}

static void heap_free(void *value)
{
	struct heap *heap = value;

	map_release(&heap->live, free);
	free(heap);
}

void memory_tracker_release(struct memory_tracker *tracker)
{
	map_release(&tracker->heaps, heap_free);
	vec_release(&tracker->last_freed);
}
