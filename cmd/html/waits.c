// SPDX-License-Identifier: MIT
#include "html/waits.h"

#include "analyze/explain/activity.h"
#include "analyze/stack_functions.h"
#include "base/json.h"
#include "report/explain/reasons.h"
#include "trace/describe.h"

/* The longest waits get their stacks and their reasons first. */
#define STACK_BYTES_MAX (3 << 19)
#define KIND_BYTES_MAX (1 << 19)

struct wait_kind {
	u32 id;
	struct activity activity; /* without its block, which differs among them */
	s64 longest_ns;
};

u32 wait_kinds_add(struct wait_kinds *waits, const struct state_interval *interval)
{
	struct activity activity;
	struct wait_kind *kind;

	if (interval->state != STATE_BLOCKED && interval->state != STATE_GPU_WAIT &&
	    (interval->state != STATE_RUNNABLE || interval->reason != REASON_THROTTLED))
		return 0;
	activity = activity_of(&waits->reasons, interval);
	if (!activity.reason && !activity.stack && !activity.syscall)
		return 0;
	kind = map_get_or_new(&waits->by_key, (u64)activity.stack << 32 | activity.syscall,
			      (u64)activity.interrupt << 32 | activity.kind << 8 | activity.reason,
			      sizeof(*kind));
	if (!kind->id) {
		vec_push(&waits->kinds, kind);
		kind->id = (u32)waits->kinds.count;
		kind->activity = (struct activity){ .kind = activity.kind,
						    .reason = activity.reason,
						    .interrupt = activity.interrupt,
						    .stack = activity.stack,
						    .syscall = activity.syscall };
	}
	kind->longest_ns = max(kind->longest_ns, interval->end_ns - interval->start_ns);
	return kind->id;
}

/* In the words of explain. */
static void write_reason(struct kernel_reasons *reasons, const struct activity *activity,
			 struct buf *out)
{
	struct kernel_reason place = kernel_reason_of(reasons, activity->stack);
	struct stack stack = stack_of(reasons->trace, activity->stack);
	size_t own = stack_own_frame(reasons->trace, stack);
	struct cause cause = { .kind = activity->kind,
			       .reason = activity->reason,
			       .stack = activity->stack,
			       .site = own < stack.depth ? stack.sites[own] : 0,
			       .syscall = activity->syscall ?: place.syscall,
			       .kernel_function = place.function,
			       .interrupt = activity->interrupt };
	struct sentences sentences = { 0 };

	if (!has_details(&cause) && cause.reason != REASON_THROTTLED)
		return;
	word_cause(&(struct explanation){ .trace = reasons->trace }, &cause, &sentences);
	json_text(json_key(out, "reason"), buf_text(sentences.lines.items));
	sentences_release(&sentences);
}

struct stack_writer {
	struct trace *trace;
	struct buf calls; /* an open JSON object */
	VEC(bool) has_call; /* by site */
	size_t bytes; /* of the stacks so far */
};

static void write_stack(struct stack_writer *writer, u32 id, struct buf *out)
{
	struct trace *trace = writer->trace;
	struct stack stack = stack_to_show(trace, id, true, NULL);
	size_t start = out->len;

	if (writer->bytes + writer->calls.len > STACK_BYTES_MAX) {
		json_text(out, TEXT_NONE);
		return;
	}
	json_open(out, '[');
	for (size_t i = 0; i < stack.depth; i++) {
		bool *has_call = vec_at(&writer->has_call, stack.sites[i]);

		if (!*has_call)
			json_text(json_id_key(&writer->calls, stack.sites[i]),
				  trace_text(trace, site_describe(trace, stack.sites[i])));
		*has_call = true;
		json_integer(out, stack.sites[i]);
	}
	json_close(out, ']');
	writer->bytes += out->len - start;
}

static int longest_first(const void *a, const void *b)
{
	const struct wait_kind *x = *(struct wait_kind *const *)a;
	const struct wait_kind *y = *(struct wait_kind *const *)b;

	return compare(y->longest_ns, x->longest_ns) ?: compare(x->id, y->id);
}

void wait_kinds_write(struct wait_kinds *waits, struct buf *out)
{
	struct stack_writer stacks = { waits->reasons.trace };
	size_t start = out->len;

	vec_sort(&waits->kinds, longest_first);
	json_open(&stacks.calls, '{');
	json_open(out, '{');
	json_open(json_key(out, "kinds"), '{');
	vec_for_each(kind, &waits->kinds) {
		if (out->len - start - stacks.bytes > KIND_BYTES_MAX)
			break;
		json_open(json_id_key(out, (*kind)->id), '{');
		write_reason(&waits->reasons, &(*kind)->activity, out);
		if ((*kind)->activity.stack)
			write_stack(&stacks, (*kind)->activity.stack, json_key(out, "stack"));
		json_close(out, '}');
	}
	json_close(out, '}');
	json_close(&stacks.calls, '}');
	json_raw(json_key(out, "calls"), buf_text(&stacks.calls));
	json_close(out, '}');
	buf_release(&stacks.calls);
	vec_release(&stacks.has_call);
}

void wait_kinds_release(struct wait_kinds *waits)
{
	kernel_reasons_release(&waits->reasons);
	map_release(&waits->by_key, free);
	vec_release(&waits->kinds);
}
