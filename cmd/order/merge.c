// SPDX-License-Identifier: MIT
/*
 * An input has a reader's buffers and a decoder only from its first event to its
 * last, so inputs that follow one another cost no more memory than one.
 */
#include "order/merge.h"

#include "base/alloc.h"
#include "order/clocks.h"
#include "order/cpu_conflict.h"

#define MERGE_WIDTH_MAX 64

struct merge_input {
	struct member *member;
	struct member_pass *pass; /* NULL before its turn, and after its end */
	bool ended;
	struct buf queue; /* the events of one step */
	size_t used;
};

struct merge {
	struct merge_input *inputs;
	heap_t heads; /* inputs by the time of their next events; the earlier input wins a tie */
	struct late_events *late;
	struct cpu_conflicts conflicts;
	struct input total; /* all inputs as one, for showing progress */
};

void merge_limit_width(struct member *members, size_t count)
{
	heap_t starts = { 0 }, ends = { 0 };

	for (struct member *member = members; member < members + count; member++)
		if (member->earliest_ns != TIME_UNKNOWN)
			heap_push(&starts, add_saturating(member->earliest_ns, member->offset_ns),
				  member - members, member);
	while (starts.count) {
		s64 now_ns = starts.items[0].key;
		struct member *member = heap_pop(&starts);

		while (ends.count && ends.items[0].key < now_ns)
			heap_pop(&ends);
		member->is_sorted = ends.count == MERGE_WIDTH_MAX;
		if (!member->is_sorted)
			heap_push(&ends, add_saturating(member->latest_ns, member->offset_ns), 0,
				  NULL);
	}
	vec_release(&starts);
	vec_release(&ends);
}

static struct queued_event *head_of(const struct merge_input *input)
{
	if (input->used == input->queue.len)
		return NULL;
	return (struct queued_event *)(input->queue.data + input->used);
}

static void add_progress(struct input *total, u64 bytes)
{
	total->bytes_read += bytes;
	if (bytes && total->progress)
		total->progress(total);
}

static int step(struct merge *merge, struct merge_input *input)
{
	struct member *member = input->member;
	struct clock_meta clock = clock_meta_save(member->source.trace);
	u64 bytes_before = member->input.bytes_read;
	int ret = member_pass_step(input->pass);

	if (input != merge->inputs)
		clock_meta_restore(member->source.trace, &clock);
	add_progress(&merge->total, member->input.bytes_read - bytes_before);
	return ret;
}

/* Leaves the queue empty only at the end of the input. */
static int refill(struct merge *merge, struct merge_input *input)
{
	struct pass_target target = { PASS_REPLAY, merge->late->wants_raw, .queue = &input->queue };

	input->used = input->queue.len = 0;
	if (!input->pass)
		input->pass = member_pass_open(input->member, target);
	while (!input->queue.len && !input->ended) {
		int ret = step(merge, input);

		if (ret < 0)
			return ret;
		input->ended = !ret;
	}
	return 0;
}

static void release(struct merge_input *input)
{
	member_pass_close(input->pass);
	input->pass = NULL;
	buf_release(&input->queue);
}

/* Sends the next event of the first input, if it has read one, and moves that input on. */
static int advance(struct merge *merge)
{
	struct merge_input *input = merge->heads.items[0].value;
	struct queued_event *head = head_of(input);
	int ret = 0;

	if (head) {
		const struct event *event = event_unpack(&head->event);

		if (event->kind == EVENT_SWITCH || event->kind == EVENT_LOST)
			cpu_conflicts_put(&merge->conflicts, input->member, event);
		ret = late_put(merge->late, event, head->ts, head->tie);
		input->used += head->size;
	}
	if (ret >= 0 && !head_of(input))
		ret = refill(merge, input);
	if (ret < 0)
		return ret;
	head = head_of(input);
	if (head)
		heap_update_top(&merge->heads, head->ts, input - merge->inputs);
	else
		release(heap_pop(&merge->heads));
	return 0;
}

int merge_members(struct member *members, size_t count, struct late_events *late)
{
	struct merge merge = {
		.inputs = xcalloc(count, sizeof(*merge.inputs)),
		.late = late,
		.total = { .pass = members->input.pass + 1, .progress = members->input.progress },
	};
	int ret = 0;

	for (size_t i = 0; i < count; i++) {
		merge.inputs[i].member = &members[i];
		merge.total.size += members[i].input.size;
		members[i].input.progress = NULL;
		if (!members[i].is_sorted)
			heap_push(&merge.heads, members[i].due_ns, (s64)i, &merge.inputs[i]);
	}
	while (merge.heads.count && ret >= 0)
		ret = advance(&merge);

	if (merge.total.progress)
		merge.total.progress(NULL);
	for (size_t i = 0; i < count; i++) {
		members[i].input.progress = merge.total.progress;
		release(&merge.inputs[i]);
	}
	cpu_conflicts_release(&merge.conflicts);
	vec_release(&merge.heads);
	free(merge.inputs);
	return ret;
}
