// SPDX-License-Identifier: MIT
/*
 * Samples scatter over the instructions and callees of a function, so no one stack need have
 * grown much. The stacks are narrowed down in steps, each to the group that grew most.
 */
#include "analyze/explain/growth.h"

#include "base/alloc.h"
#include "trace/stack.h"

/* Below this share of the excess, a function would be a guess. */
#define LEAST_PERCENT 30
/* One sample may fall anywhere. */
#define LEAST_SAMPLES 2

/* A stack of the slow frame, or with negative time one of the typical frame. */
struct change {
	struct stack_time time;
	struct stack frames;
	size_t own; /* the index of the frame that stands for it; the depth if there is none */
	enum reason running;
};

struct growth_search {
	struct trace *trace;
	VEC(struct change) changes;
};

struct group {
	u64 key;
	s64 ns;
	u64 count;
	u64 depth; /* summed over the count: how far out the function is */
};

typedef u64 key_function(struct growth_search *search, const struct change *change);

static void add_changes(struct growth_search *search, struct kernel_reasons *reasons,
			const struct stack_times *times, s64 frames, bool is_sampled)
{
	map_for_each(slot, &times->by_stack) {
		struct change change = { *(const struct stack_time *)slot->value };
		struct kernel_reason kernel = kernel_reason_of(reasons, change.time.stack);

		change.time.ns /= frames;
		change.time.count *= frames > 0;
		change.time.syscall = change.time.syscall ?: kernel.syscall;
		change.frames = stack_of(search->trace, change.time.stack);
		change.own = stack_own_frame(search->trace, change.frames);
		if (is_sampled)
			change.running =
				kernel.running ?: (change.time.syscall ? REASON_SYSCALL : 0);
		vec_push(&search->changes, change);
	}
}

/* Static functions of two files may share a name. */
static u64 function_key(const struct trace *trace, u32 id)
{
	struct site site = trace_site(trace, id);

	return (u64)site.function << 32 | (site.file ?: site.object);
}

static u64 own_site(struct growth_search *search, const struct change *change)
{
	return change->own < change->frames.depth ? change->frames.sites[change->own] : 0;
}

static u64 own_function(struct growth_search *search, const struct change *change)
{
	return function_key(search->trace, (u32)own_site(search, change));
}

static u64 reason_and_call(struct growth_search *search, const struct change *change)
{
	return (u64)change->running << 32 | change->time.syscall;
}

static u64 callers(struct growth_search *search, const struct change *change)
{
	size_t first = min(change->own + 1, change->frames.depth);

	return trace_intern_stack(search->trace, change->frames.sites + first,
				  change->frames.depth - first);
}

/* The function of a library that the program called. */
static u64 callee(struct growth_search *search, const struct change *change)
{
	return change->own ? function_key(search->trace, change->frames.sites[change->own - 1]) : 0;
}

static u64 whole_stack(struct growth_search *search, const struct change *change)
{
	return change->time.stack;
}

static void add_to_group(struct map *groups, u64 key, const struct change *change, size_t depth)
{
	struct group *group = map_get_or_new(groups, key, 0, sizeof(*group));

	group->key = key;
	group->ns = add_saturating(group->ns, change->time.ns);
	group->count += change->time.count;
	group->depth += change->time.count * depth;
}

static struct group largest_group(struct growth_search *search, key_function *key_of)
{
	struct group largest = { .ns = S64_MIN };
	struct map groups = { 0 };

	vec_for_each(change, &search->changes)
		add_to_group(&groups, key_of(search, change), change, 0);
	map_for_each(slot, &groups) {
		const struct group *group = slot->value;

		if (group->count && group->ns > largest.ns)
			largest = *group;
	}
	map_release(&groups, free);
	return largest;
}

static struct group narrow(struct growth_search *search, key_function *key_of)
{
	struct group largest = largest_group(search, key_of);
	size_t kept = 0;

	vec_for_each(change, &search->changes)
		if (key_of(search, change) == largest.key)
			search->changes.items[kept++] = *change;
	search->changes.count = kept;
	return largest;
}

/* The index of the innermost frame of a function, from the change's own outwards. */
static size_t find_function(const struct growth_search *search, const struct change *change,
			    u64 function)
{
	size_t i = change->own;

	while (i < change->frames.depth &&
	       function_key(search->trace, change->frames.sites[i]) != function)
		i++;
	return i;
}

static void add_to_callers(const struct growth_search *search, const struct change *change,
			   struct map *groups)
{
	for (size_t i = change->own; i < change->frames.depth; i++) {
		u64 function = function_key(search->trace, change->frames.sites[i]);

		if (!site_is_runtime(search->trace, change->frames.sites[i]) &&
		    find_function(search, change, function) == i)
			add_to_group(groups, function, change, i - change->own);
	}
}

/* The innermost of the program's functions that grew by so much, counting what it calls; or 0. */
static u64 common_caller(const struct growth_search *search, s64 least_ns)
{
	double least_depth = (double)S64_MAX;
	struct map groups = { 0 };
	u64 function = 0;

	vec_for_each(change, &search->changes)
		add_to_callers(search, change, &groups);
	map_for_each(slot, &groups) {
		const struct group *group = slot->value;
		double depth = (double)group->depth / (double)max(group->count, 1);

		if (group->ns >= least_ns && depth < least_depth) {
			least_depth = depth;
			function = group->key;
		}
	}
	map_release(&groups, free);
	return function;
}

/* Cuts off what the function calls, so that it is the innermost frame of the stacks that have it. */
static void cut_at(struct growth_search *search, u64 function)
{
	size_t kept = 0;

	vec_for_each(change, &search->changes) {
		size_t at = find_function(search, change, function);

		if (at == change->frames.depth)
			continue;
		change->frames =
			(struct stack){ change->frames.sites + at, change->frames.depth - at };
		change->time.stack = trace_intern_stack(search->trace, change->frames.sites,
							change->frames.depth);
		change->own = 0;
		search->changes.items[kept++] = *change;
	}
	search->changes.count = kept;
}

/* Work that is spread over many functions is best told by the one that called them. */
static void prefer_common_caller(struct growth_search *search)
{
	s64 total_ns = 0;
	u64 function;

	vec_for_each(change, &search->changes)
		total_ns = add_saturating(total_ns, change->time.ns);
	if (total_ns <= 0 || largest_group(search, own_function).ns >= total_ns / 2)
		return;
	function = common_caller(search, total_ns / 2);
	if (function)
		cut_at(search, function);
}

static struct growth find(struct growth_search *search, const struct growth_question *question)
{
	struct group function;

	prefer_common_caller(search);
	function = narrow(search, own_function);
	if (function.ns <= 0 || function.ns < question->excess_ns / 100 * LEAST_PERCENT ||
	    (question->is_sampled && function.count < LEAST_SAMPLES && function.key))
		return (struct growth){ 0 };
	narrow(search, reason_and_call);
	narrow(search, callers);
	narrow(search, own_site);
	narrow(search, callee);
	narrow(search, whole_stack);
	vec_for_each(change, &search->changes)
		return (struct growth){ change->time.stack, function.ns, change->running,
					change->time.syscall };
	return (struct growth){ 0 };
}

struct growth growth_find(struct kernel_reasons *reasons, const struct growth_question *question)
{
	struct growth_search search = { reasons->trace };
	struct growth growth;

	add_changes(&search, reasons, question->slow, 1, question->is_sampled);
	if (question->typical && question->typical_frames)
		add_changes(&search, reasons, question->typical, -(s64)question->typical_frames,
			    question->is_sampled);
	growth = find(&search, question);
	vec_release(&search.changes);
	return growth;
}
