// SPDX-License-Identifier: MIT
/* The address map's data: the allocations that took most memory for longest, and the leaks. */
#include "model/memory.h"

#include "analyze/line_totals.h"
#include "base/alloc.h"
#include "base/heap.h"
#include "base/json.h"
#include "html/parts.h"
#include "trace/describe.h"

#define ALLOCATIONS_MAX 10000
#define LEAKS_MAX 8

struct lifetime {
	struct allocation allocation;
	s64 end_ns; /* TIME_UNKNOWN if it was never freed */
};

/* What one line of one block allocated and never freed. */
struct leak {
	u32 site;
	str_id block;
	s64 count, bytes;
};

struct memory {
	struct view_run run;
	struct memory_tracker tracker;
	heap_t kept; /* struct lifetime, the least important first */
	s64 count;
	VEC(bool) used_stacks;
	struct map leaks; /* by site and block */
};

/* What is still live at the end comes before all else, since that is the leak list. */
static s64 importance(const struct allocation *allocation, s64 end_ns)
{
	s64 area;

	if (end_ns == TIME_UNKNOWN)
		return S64_MAX;
	if (__builtin_mul_overflow(allocation->size, (end_ns - allocation->ts) / NSEC_PER_USEC + 1,
				   &area))
		return S64_MAX - 1;
	return area;
}

static void count_leak(struct memory *memory, const struct allocation *allocation)
{
	u32 site = allocation->site || !allocation->stack ?
			   allocation->site :
			   stack_own_line(memory->run.trace, allocation->stack);
	str_id block = allocation->path ? allocation->path->name : 0;
	struct leak *leak = map_get_or_new(&memory->leaks, site, block, sizeof(*leak));

	*leak = (struct leak){ site, block, leak->count + 1,
			       add_saturating(leak->bytes, allocation->size) };
}

static void keep(struct memory *memory, const struct allocation *allocation, s64 end_ns)
{
	const struct selection *selection = memory->run.selection;
	s64 key = importance(allocation, end_ns);
	struct lifetime *lifetime;

	if (!selection_has_thread(selection, allocation->thread) ||
	    !selection_touches(selection, allocation->ts,
			       end_ns == TIME_UNKNOWN ? S64_MAX : end_ns))
		return;
	memory->count++;
	if (end_ns == TIME_UNKNOWN && selection_has_time(selection, allocation->ts))
		count_leak(memory, allocation);
	if (memory->kept.count == ALLOCATIONS_MAX && key < memory->kept.items[0].key)
		return;
	lifetime = xnew(struct lifetime);
	*lifetime = (struct lifetime){ *allocation, end_ns };
	heap_push(&memory->kept, key, allocation->size, lifetime);
	if (memory->kept.count > ALLOCATIONS_MAX)
		free(heap_pop(&memory->kept));
}

static void on_freed(struct memory_tracker *self, const struct allocation *allocation,
		     const struct event *cause)
{
	keep(container_of(self, struct memory, tracker), allocation, cause->ts);
}

static void keep_live(struct memory_tracker *self, const struct allocation *allocation)
{
	keep(container_of(self, struct memory, tracker), allocation, TIME_UNKNOWN);
}

static int memory_start(struct view_run *run)
{
	struct memory *memory = container_of(run, struct memory, run);

	memory->tracker.freed = on_freed;
	memory_tracker_observe(&memory->tracker, run->observer.model);
	return 0;
}

static void write_lifetime(struct html_page *page, const struct lifetime *lifetime)
{
	const struct allocation *allocation = &lifetime->allocation;
	const struct call_path *path = allocation->path;
	struct buf *out = &page->data;

	json_open(out, '{');
	buf_printf(json_key(out, "address"), "\"0x%llx\"", allocation->address);
	json_integer(json_key(out, "size"), allocation->size);
	json_integer(json_key(out, "start"), allocation->ts - page->origin_ns);
	if (lifetime->end_ns != TIME_UNKNOWN)
		json_integer(json_key(out, "end"), lifetime->end_ns - page->origin_ns);
	json_integer(json_key(out, "pid"), task_number(&page->tasks, allocation->heap->process));
	json_integer(json_key(out, "tid"), task_number(&page->tasks, allocation->thread->task));
	json_text(json_key(out, "block"), trace_text(page->trace, path ? path->name : 0));
	json_integer(json_key(out, "stack"), allocation->stack);
	json_close(out, '}');
}

static void write_stacks(struct memory *memory, struct buf *out)
{
	struct trace *trace = memory->run.trace;
	name_list frames = { 0 };

	json_open(out, '{');
	for (u32 id = 1; id < memory->used_stacks.count; id++) {
		if (!memory->used_stacks.items[id])
			continue;
		stack_describe(trace, id, &frames);
		json_open(json_id_key(out, id), '[');
		vec_for_each(frame, &frames)
			json_text(out, trace_text(trace, *frame));
		json_close(out, ']');
	}
	json_close(out, '}');
	vec_release(&frames);
}

static int most_bytes_first(const void *a, const void *b)
{
	const struct leak *x = a, *y = b;

	return compare(y->bytes, x->bytes)	 ?:
		       compare(x->site, y->site) ?:
						   compare(x->block, y->block);
}

static void write_leaks(const struct memory *memory, struct buf *out)
{
	struct trace *trace = memory->run.trace;
	VEC(struct leak) leaks = { 0 };
	s64 count = 0, bytes = 0;

	map_for_each(slot, &memory->leaks) {
		vec_push(&leaks, *(struct leak *)slot->value);
		count += vec_last(&leaks).count;
		bytes = add_saturating(bytes, vec_last(&leaks).bytes);
	}
	vec_sort(&leaks, most_bytes_first);
	leaks.count = min(leaks.count, LEAKS_MAX);
	json_open(out, '{');
	json_integer(json_key(out, "count"), count);
	json_integer(json_key(out, "bytes"), bytes);
	json_open(json_key(out, "largest"), '[');
	vec_for_each(leak, &leaks) {
		json_open(out, '{');
		json_text(json_key(out, "site"),
			  trace_text(trace, site_describe(trace, leak->site)));
		json_text(json_key(out, "block"), trace_text(trace, leak->block));
		json_integer(json_key(out, "bytes"), leak->bytes);
		json_close(out, '}');
	}
	json_close(out, ']');
	json_close(out, '}');
	vec_release(&leaks);
}

static int memory_finish(struct view_run *run)
{
	struct memory *memory = container_of(run, struct memory, run);
	struct html_page *page = run->context;
	struct buf *out = &page->data;

	memory_tracker_for_each(&memory->tracker, keep_live);
	json_open(json_key(out, "memory"), '{');
	json_integer(json_key(out, "count"), memory->count);
	json_open(json_key(out, "allocations"), '[');
	vec_for_each(item, &memory->kept) {
		const struct lifetime *lifetime = item->value;

		write_lifetime(page, lifetime);
		*vec_at(&memory->used_stacks, lifetime->allocation.stack) = true;
	}
	json_close(out, ']');
	write_stacks(memory, json_key(out, "stacks"));
	write_leaks(memory, json_key(out, "leaks"));
	json_close(out, '}');
	return 0;
}

static void memory_release(struct view_run *run)
{
	struct memory *memory = container_of(run, struct memory, run);

	vec_for_each(item, &memory->kept)
		free(item->value);
	vec_release(&memory->kept);
	vec_release(&memory->used_stacks);
	map_release(&memory->leaks, free);
	memory_tracker_release(&memory->tracker);
}

static bool has_allocations(const struct trace *trace)
{
	return trace_has(trace, EVENT_ALLOC);
}

const struct view page_memory = {
	.state_size = sizeof(struct memory),
	.has_data = has_allocations,
	.start = memory_start,
	.finish = memory_finish,
	.release = memory_release,
};
