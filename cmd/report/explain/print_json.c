// SPDX-License-Identifier: MIT
#include "base/json.h"
#include "report/explain/sentences.h"
#include "trace/describe.h"

static const char *const kind_names[] = {
	[CAUSE_CODE] = "code",	     [CAUSE_CPU] = "cpu", [CAUSE_THREAD] = "thread",
	[CAUSE_GPU] = "gpu",	     [CAUSE_IO] = "io",	  [CAUSE_SLEEP] = "sleep",
	[CAUSE_UNKNOWN] = "unknown",
};

static const char *const reason_names[REASON_COUNT] = {
	[REASON_PREEMPTED] = "preempted",
	[REASON_STOPPED] = "stopped",
	[REASON_THROTTLED] = "throttled",
	[REASON_IDLE_EXIT] = "idle-exit",
	[REASON_FUTEX] = "futex",
	[REASON_KERNEL_LOCK] = "kernel-lock",
	[REASON_PIPE] = "pipe",
	[REASON_SOCKET] = "socket",
	[REASON_CHILD] = "child",
	[REASON_DISK] = "disk",
	[REASON_DEVICE] = "device",
	[REASON_NETWORK] = "network",
	[REASON_TIMER] = "timer",
	[REASON_TIMEOUT] = "timeout",
	[REASON_PAGE_FAULT] = "page-fault",
	[REASON_RECLAIM] = "reclaim",
	[REASON_USER] = "user",
	[REASON_SYSCALL] = "syscall",
	[REASON_INTERRUPT] = "interrupt",
	[REASON_SLOW_CPU] = "slow-cpu",
	[REASON_SPIN] = "spin",
	[REASON_QUEUED] = "queued",
};

static struct buf *key(struct buf *json, const char *name)
{
	return json_spaced_key(json, " ", name);
}

static struct buf *item(struct buf *json)
{
	return json_spaced_item(json, " ");
}

static void put_thread(struct buf *json, const struct trace *trace, const char *name_key,
		       const char *tid_key, const struct task *thread)
{
	json_text(key(json, name_key), thread_name(trace, thread));
	json_integer_if(key(json, tid_key), thread && thread->tid != NO_TID,
			thread ? thread->tid : 0);
}

static void put_stack(struct buf *json, struct trace *trace, u32 stack)
{
	name_list frames = { 0 };

	if (!stack) {
		json_text(json, TEXT_NONE);
		return;
	}
	stack_describe(trace, stack, &frames);
	json_open(json, '[');
	vec_for_each(frame, &frames)
		json_text(item(json), trace_text(trace, *frame));
	json_close(json, ']');
	vec_release(&frames);
}

static void put_clock(struct buf *json, const char *cpu_key, const char *khz_key,
		      struct cpu_clock clock)
{
	json_integer_if(key(json, cpu_key), clock.khz, clock.cpu);
	json_integer_if(key(json, khz_key), clock.khz, clock.khz);
}

static void put_site(struct buf *json, const struct trace *trace, u32 id)
{
	struct site site = trace_site(trace, id);

	json_text(key(json, "function"), trace_text(trace, site.function));
	json_text(key(json, "file"), trace_text(trace, site.file));
	json_integer_if(key(json, "line"), site.line, site.line);
}

static void put_location(struct buf *json, struct trace *trace, const struct cause *cause)
{
	json_text(key(json, "reason"), text_of(reason_names[cause->reason]));
	json_text(key(json, "text"),
		  cause->text ? text_of(cause->text) : trace_text(trace, cause->block));
	put_site(json, trace, cause->site);
	json_text(key(json, "syscall"), trace_text(trace, cause->syscall));
	json_text(key(json, "interrupt"), trace_text(trace, cause->interrupt));
	put_stack(key(json, "stack"), trace, cause->stack);
}

/* What a cause has in common with the links of its chain. */
static void put_activity(struct buf *json, struct trace *trace, const struct cause *cause)
{
	json_text(key(json, "kind"), text_of(kind_names[cause->kind]));
	put_thread(json, trace, "thread", "tid", cause->thread);
	json_text(key(json, "block"), trace_text(trace, cause->block));
	json_integer(key(json, "time_ns"), cause->time_ns);
	put_thread(json, trace, "other_thread", "other_tid", cause->other);
	json_text(key(json, "other_block"), trace_text(trace, cause->other_block));
	json_text(key(json, "ring"), trace_text(trace, cause->ring));
	json_integer_if(key(json, "job_ns"), cause->job_count, cause->job_ns);
	json_text(key(json, "submitted_in"), trace_text(trace, cause->submitted_in));
	json_text(key(json, "lock"), trace_text(trace, cause->lock));
	put_thread(json, trace, "holder", "holder_tid", cause->holder);
	json_text(key(json, "holder_block"), trace_text(trace, cause->holder_block));
	json_integer_if(key(json, "other_pid"), cause->other && cause->other->pid,
			cause->other ? cause->other->pid : 0);
	put_location(json, trace, cause);
}

static void put_link(struct buf *json, struct trace *trace, const struct cause *link)
{
	json_open(item(json), '{');
	put_activity(json, trace, link);
	json_open(key(json, "besides"), '[');
	for (const struct cause *part = link->besides; part; part = part->besides) {
		json_open(item(json), '{');
		put_activity(json, trace, part);
		json_close(json, '}');
	}
	buf_put_string(json, "]}");
}

static void put_costs(struct buf *json, const struct trace *trace, const struct cause *cause)
{
	json_open(key(json, "higher_costs"), '[');
	vec_for_each(cost, &cause->costs) {
		json_open(item(json), '{');
		json_text(key(json, "name"),
			  trace_text(trace, trace->cost_columns[cost->column].name));
		json_integer(key(json, "value"), (s64)cost->value);
		json_integer(key(json, "typical"), (s64)cost->typical);
		put_site(json, trace, cost->site);
		json_close(json, '}');
	}
	json_close(json, ']');
}

/* These use the sentences up. */
static void put_sentence(struct buf *json, struct sentences *sentences)
{
	json_text(key(json, "sentence"), buf_text(sentences->lines.items));
	sentences_release(sentences);
}

static void put_sentences(struct buf *json, struct sentences *sentences)
{
	json_open(key(json, "sentences"), '[');
	vec_for_each(line, &sentences->lines)
		json_text(item(json), buf_text(line));
	json_close(json, ']');
	sentences_release(sentences);
}

static void put_ahead(struct buf *json, const struct queue_ahead *ahead)
{
	json_integer_if(key(json, "queued_count"), ahead->count, (s64)ahead->count);
	json_integer_if(key(json, "queued_behind"), ahead->longest_ns, (s64)ahead->longest.index);
}

/* query/schema.c gives the type of each key. */
void cause_put_json(struct buf *json, const struct explanation *explanation,
		    const struct cause *cause)
{
	struct sentences sentences = { 0 };

	put_activity(json, explanation->trace, cause);
	json_integer(key(json, "typical_ns"), cause->typical_ns);
	json_integer(key(json, "excess_ns"), cause_excess(cause));
	json_integer_if(key(json, "waits"), cause->waits, (s64)cause->waits);
	json_integer(key(json, "block_count"), cause->block_count);
	json_text(key(json, "inside"), trace_text(explanation->trace, cause->inside));
	json_bool(key(json, "is_pacing"), cause->is_pacing);
	put_clock(json, "cpu", "khz", cause->clock);
	put_clock(json, "typical_cpu", "typical_khz", cause->typical_clock);
	put_costs(json, explanation->trace, cause);
	put_ahead(json, &cause->ahead);
	json_open(key(json, "chain"), '[');
	for (const struct cause *link = cause->then; link; link = link->then)
		put_link(json, explanation->trace, link);
	json_close(json, ']');
	word_cause(explanation, cause, &sentences);
	put_sentences(json, &sentences);
}

static void put_causes(struct buf *json, const struct explanation *explanation,
		       const struct slow_frame *frame)
{
	json_open(key(json, "causes"), '[');
	vec_for_each(cause, &frame->causes) {
		json_open(item(json), '{');
		cause_put_json(json, explanation, cause);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void put_jumps(struct buf *json, const struct explanation *explanation,
		      const struct slow_frame *frame)
{
	struct sentences sentences = { 0 };

	json_open(key(json, "counters"), '[');
	vec_for_each(jump, &frame->jumps) {
		json_open(item(json), '{');
		json_text(key(json, "name"), trace_text(explanation->trace, jump->name));
		json_real(key(json, "before"), jump->before);
		json_real(key(json, "value"), jump->value);
		word_jump(explanation, jump, "meanwhile", &sentences);
		put_sentence(json, &sentences);
		json_close(json, '}');
	}
	json_close(json, ']');
}

/* An id may take all 64 bits. */
static void put_id(struct buf *json, const struct frame_name *name)
{
	if (name->has_id)
		buf_printf(json, "%llu", name->id);
	else
		json_text(json, TEXT_NONE);
}

static void put_frame(struct buf *json, const struct explanation *explanation,
		      const struct slow_frame *frame)
{
	struct sentences sentences = { 0 };

	json_open(json, '{');
	json_integer(key(json, "index"), (s64)frame->name.index);
	json_integer(key(json, "start_ns"), frame->start_ns);
	json_integer(key(json, "duration_ns"), frame->duration_ns);
	json_integer(key(json, "median_ns"), frame->median_ns);
	json_integer_if(key(json, "late_ns"), trace_shows_lateness(explanation->trace),
			frame->late_ns);
	put_thread(json, explanation->trace, "thread", "tid", frame->thread);
	json_text(key(json, "label"), text_of(frame->label));
	json_text(key(json, "set"), trace_text(explanation->trace, frame->name.set));
	put_id(key(json, "id"), &frame->name);
	json_integer_if(key(json, "incident"), frame->incident, (s64)frame->incident);
	json_bool(key(json, "is_trigger"), frame->is_trigger);
	word_frame(explanation, frame, &sentences);
	put_sentence(json, &sentences);
	put_jumps(json, explanation, frame);
	put_causes(json, explanation, frame);
	json_close(json, '}');
}

static void put_typical(struct buf *json, const struct explanation *explanation,
			const struct slow_frame *typical)
{
	struct sentences sentences = { 0 };

	json_open(json, '{');
	json_integer(key(json, "median_ns"), typical->median_ns);
	put_thread(json, explanation->trace, "thread", "tid", typical->thread);
	json_text(key(json, "set"), trace_text(explanation->trace, typical->name.set));
	word_typical(explanation, typical, &sentences);
	put_sentence(json, &sentences);
	put_causes(json, explanation, typical);
	json_close(json, '}');
}

static void put_group_cause(struct buf *json, const struct trace *trace,
			    const struct frame_group *group)
{
	const struct cause *cause = group->worst.causes.items ?: &(struct cause){ CAUSE_UNKNOWN };
	str_id function = cause_place_matters(cause) ? trace_site(trace, cause->site).function : 0;

	json_text(key(json, "kind"), text_of(kind_names[cause->kind]));
	json_text(key(json, "reason"), text_of(reason_names[cause->reason]));
	json_text(key(json, "block"), trace_text(trace, group->blocks_differ ? 0 : cause->block));
	json_text(key(json, "function"), trace_text(trace, function));
	json_text(key(json, "other_thread"),
		  thread_name(trace, group->rivals_differ && cause->kind == CAUSE_CPU ?
					     NULL :
					     cause->other));
}

static s64 culprit_position(const struct explanation *explanation, const struct frame_group *group)
{
	vec_for_each(other, &explanation->groups)
		if (*other == group->held_up_by)
			return other - explanation->groups.items;
	return TIME_UNKNOWN;
}

static void put_group(struct buf *json, const struct explanation *explanation,
		      const struct frame_group *group)
{
	struct sentences sentences = { 0 };

	json_open(json, '{');
	put_group_cause(json, explanation->trace, group);
	json_integer(key(json, "frame_count"), (s64)group->frame_count);
	json_integer(key(json, "incident_count"), (s64)group->incident_count);
	json_integer(key(json, "excess_ns"), group->excess_ns);
	json_open(key(json, "frames"), '[');
	for (size_t i = 0; i < min(group->frame_count, (u64)GROUP_EXAMPLES); i++)
		json_integer(item(json), (s64)group->examples[i].index);
	json_close(json, ']');
	json_integer_if(key(json, "period_ns"), group->period_ns, group->period_ns);
	json_integer_if(key(json, "period_frames"), group->period_frames,
			(s64)group->period_frames);
	json_integer(key(json, "held_up_by"), culprit_position(explanation, group));
	json_bool(key(json, "is_typical"), group->is_typical);
	word_group(explanation, group, &sentences);
	word_group_details(explanation, group, &sentences);
	put_sentences(json, &sentences);
	put_frame(key(json, "worst"), explanation, &group->worst);
	json_close(json, '}');
}

static void put_lists(struct buf *json, const struct explanation *explanation)
{
	json_open(key(json, "frames"), '[');
	vec_for_each(frame, &explanation->frames)
		put_frame(json_spaced_item(json, "\n"), explanation, frame);
	json_close(json, ']');
	json_open(json_spaced_key(json, "\n", "groups"), '[');
	vec_for_each(group, &explanation->groups)
		put_group(json_spaced_item(json, "\n"), explanation, *group);
	json_close(json, ']');
	json_open(key(json, "typical"), '[');
	vec_for_each(typical, &explanation->typical)
		put_typical(json_spaced_item(json, "\n"), explanation, typical);
	json_close(json, ']');
}

void explanation_print_json(const struct explanation *explanation, FILE *out)
{
	const struct trace *trace = explanation->trace;
	struct sentences verdict = { 0 };
	struct buf json = { 0 };

	json_open(&json, '{');
	put_lists(&json, explanation);
	json_integer(key(&json, "frame_count"), (s64)explanation->frame_count);
	json_integer(key(&json, "outlier_count"), (s64)explanation->outlier_count);
	json_integer(key(&json, "median_ns"), explanation->median_ns);
	json_integer_if(key(&json, "limit_ns"), explanation->limit_ns, explanation->limit_ns);
	word_verdict(explanation, &verdict);
	put_sentence(&json, &verdict);
	json_integer_if(key(&json, "lost_events"), trace_knows_lost_events(trace),
			trace->summary.lost_events);
	json_open(key(&json, "notes"), '[');
	vec_for_each(note, &trace->notes)
		json_text(item(&json), trace_text(trace, note->text));
	vec_for_each(note, &explanation->notes)
		json_text(item(&json), text_of(*note));
	buf_put_string(&json, "]}\n");
	fwrite(json.data, 1, json.len, out);
	buf_release(&json);
}
