// SPDX-License-Identifier: MIT
/*
 * A latency tracer keeps one stretch of time: the longest for which a woken thread waited, or
 * for which interrupts or preemption were off. Its header sums that up, and its times start there.
 */
#include "read/ftrace/latency.h"

#include "base/alloc.h"
#include "base/units.h"
#include "format/stack_record.h"
#include "trace/stack.h"

#define WAKEUP_TRACERS "wakeup|wakeup_rt|wakeup_dl"
#define OFF_TRACERS "irqsoff|preemptoff|preemptirqsoff"

/* Lines of two threads that are this close on a CPU have the switch between them. */
#define SWITCH_GAP_NS (50 * NSEC_PER_USEC)
#define DEFAULT_PRIO 120
#define STACK_DEPTH_MAX 128

/* Whose lines one CPU last had. */
struct cpu_owner {
	bool is_known;
	s32 tid;
	s64 since_ns, seen_ns;
	bool has_left; /* a switch said so, though more of its lines may follow */
	s64 left_ns;
};

struct latency_trace {
	struct source *source;
	struct map owners; /* by CPU */
	struct buf payload;

	/* From the header. */
	str_id tracer; /* 0 unless it is a latency tracer */
	u32 label_count, title_count;
	s64 latency_ns;
	s32 tid;
	str_id comm, started_at, ended_at;

	/* From the lines. */
	s64 woken_ns, switched_ns;
	s32 prev_tid; /* that gave up the CPU in the end */
	bool prev_ran_throughout;
	str_id prev_comm;
	u32 stack;
};

struct latency_trace *latency_new(struct source *source)
{
	struct latency_trace *latency = xnew(struct latency_trace);

	latency->source = source;
	latency->latency_ns = latency->woken_ns = latency->switched_ns = TIME_UNKNOWN;
	latency->tid = NO_TID;
	return latency;
}

void latency_free(struct latency_trace *latency)
{
	map_release(&latency->owners, free);
	buf_release(&latency->payload);
	free(latency);
}

/* "259 us, #4/4, CPU#2 | (M:preempt ..." */
static void read_latency(struct latency_trace *latency, struct text text)
{
	s64 ns;

	if (text_take_decimal(&text, NSEC_PER_USEC, &ns) && ns >= 0 && time_within_limit(ns))
		latency->latency_ns = ns;
}

/* "ps-6143 (uid:0 nice:0 ...", which has the whole name; the lines have 8 bytes of it. */
static void read_task(struct latency_trace *latency, struct text text)
{
	const char *end = text_find(text, " (uid:");
	const char *dash = end ? memrchr(text.ptr, '-', (size_t)(end - text.ptr)) : NULL;
	struct text tid;

	if (!dash)
		return;
	tid = (struct text){ dash + 1, (size_t)(end - dash - 1) };
	if (text_take_id(&tid, &latency->tid))
		latency->comm = trace_intern(latency->source->trace, text_before(text, dash));
}

/* "tracer: irqsoff", or the title below it, from which on people often quote a trace. */
static bool read_tracer(struct latency_trace *latency, struct text text)
{
	bool is_label = text_take_prefix(&text, "tracer: ");
	struct text name = text_take_until(&text, ' ');

	if (!text_is_one_of(name, WAKEUP_TRACERS "|" OFF_TRACERS) ||
	    !(is_label || text_take_prefix(&text, "latency trace v")))
		return false;
	latency->tracer = trace_intern(latency->source->trace, name);
	if (is_label)
		latency->label_count++;
	else
		latency->title_count++;
	return true;
}

void latency_read_header(struct latency_trace *latency, struct text comment)
{
	struct trace *trace = latency->source->trace;

	if (!text_take_prefix(&comment, "#"))
		return;
	comment = text_trim(comment);
	if (read_tracer(latency, comment))
		return;
	if (text_take_prefix(&comment, "latency: "))
		read_latency(latency, comment);
	else if (text_take_prefix(&comment, "| task: "))
		read_task(latency, comment);
	else if (text_take_prefix(&comment, "=> started at:"))
		latency->started_at = trace_intern(trace, text_trim(comment));
	else if (text_take_prefix(&comment, "=> ended at:"))
		latency->ended_at = trace_intern(trace, text_trim(comment));
}

bool latency_is_evident(const struct latency_trace *latency)
{
	return latency->tracer || latency->woken_ns != TIME_UNKNOWN;
}

/*
 * These tracers record no switch but the last, yet each line shows who had its CPU. A switch
 * from the idle thread leaves it unknown for how long the thread before had run.
 */
static int follow_owner(struct latency_trace *latency, struct cpu_owner *owner,
			const struct event_line *line)
{
	struct cpu_owner before = *owner;
	struct event event = { .ts = line->ts,
			       .kind = EVENT_SWITCH,
			       .flags = EVENT_PRECOUNTED,
			       .cpu = line->cpu,
			       .sched_switch = { line->tid, DEFAULT_PRIO, DEFAULT_PRIO,
						 PREV_UNKNOWN } };

	owner->seen_ns = line->ts;
	if (line->tid == before.tid && before.is_known)
		return 0;
	*owner = (struct cpu_owner){ true, line->tid, line->ts, line->ts };
	if (before.has_left || line->tid == before.tid || !latency->tracer || line->tid < 0 ||
	    line->cpu < 0 || line->cpu >= LIMIT_CPUS)
		return 0;
	if (before.tid > 0 && line->ts - before.seen_ns <= SWITCH_GAP_NS)
		event.tid = before.tid;
	return sink_put(latency->source->sink, &event);
}

/* A record's names override others, so one that is or may be incomplete is left out. */
static struct text whole_comm(struct text comm, bool may_be_cut)
{
	return may_be_cut || comm_is_placeholder(comm) ? text_of("") : comm;
}

static void rewrite_wakeup(struct latency_trace *latency, struct event_line *line,
			   const struct task_pair *pair)
{
	buf_printf(&latency->payload, "comm=%.*s pid=%d prio=%lld target_cpu=%03d",
		   TEXT_ARGS(whole_comm(pair->next_comm, false)), pair->next.tid, pair->next.prio,
		   pair->next_cpu);
	line->name = text_of("sched_wakeup");
	line->payload = buf_text(&latency->payload);
}

static void rewrite_switch(struct latency_trace *latency, struct event_line *line,
			   const struct task_pair *pair)
{
	buf_printf(&latency->payload,
		   "prev_comm=%.*s prev_pid=%d prev_prio=%lld prev_state=%c ==> "
		   "next_comm=%.*s next_pid=%d next_prio=%lld",
		   TEXT_ARGS(whole_comm(line->comm, line->comm_may_be_cut)), pair->prev.tid,
		   pair->prev.prio, pair->prev.state, TEXT_ARGS(whole_comm(pair->next_comm, false)),
		   pair->next.tid, pair->next.prio);
	line->name = text_of("sched_switch");
	line->payload = buf_text(&latency->payload);
}

static void take_pair(struct latency_trace *latency, const struct cpu_owner *owner,
		      struct event_line *line, const struct task_pair *pair)
{
	latency->payload.len = 0;
	if (!pair->is_switch) {
		latency->woken_ns = line->ts;
		rewrite_wakeup(latency, line, pair);
		return;
	}
	latency->switched_ns = owner->has_left ? owner->left_ns : line->ts;
	latency->tid = pair->next.tid;
	latency->comm = latency->comm ?: trace_intern(latency->source->trace, pair->next_comm);
	latency->prev_tid = pair->prev.tid;
	latency->prev_ran_throughout = owner->since_ns <= latency->woken_ns;
	latency->prev_comm = trace_intern(latency->source->trace, line->comm);

	/* With the event sched_switch enabled, that has just told of the same switch. */
	if (!owner->has_left)
		rewrite_switch(latency, line, pair);
}

static u32 intern_stack(struct trace *trace, struct text printed)
{
	u32 sites[STACK_DEPTH_MAX];
	struct text frame;
	size_t depth = 0;

	while (depth < STACK_DEPTH_MAX && stack_record_take_frame(&printed, &frame)) {
		frame = text_take_word(&frame);
		sites[depth++] = trace_kernel_site(trace, text_take_until(&frame, '+'));
	}
	return trace_intern_stack(trace, sites, depth);
}

static bool measures_wakeups(const struct latency_trace *latency)
{
	return text_is_one_of(trace_text(latency->source->trace, latency->tracer), WAKEUP_TRACERS);
}

int latency_take_line(struct latency_trace *latency, struct event_line *line)
{
	struct task_pair pair;
	bool is_pair = line->is_task_pair && task_pair_parse(line->payload, &pair);
	struct cpu_owner *owner;
	int ret;

	if (!latency->tracer && !is_pair)
		return 0;
	owner = map_get_or_new(&latency->owners, (u32)line->cpu, 0, sizeof(*owner));
	ret = follow_owner(latency, owner, line);
	if (is_pair)
		take_pair(latency, owner, line, &pair);
	else if (text_is(line->name, "kernel_stack") && !measures_wakeups(latency))
		latency->stack = intern_stack(latency->source->trace, line->payload);
	if (latency->tracer && text_is(line->name, "sched_switch")) {
		owner->has_left = true;
		owner->left_ns = line->ts;
	}
	return ret;
}

static void describe_wait(const struct latency_trace *latency, struct buf *text)
{
	bool throughout = latency->prev_ran_throughout;

	if (latency->switched_ns == TIME_UNKNOWN)
		return;
	if (latency->prev_tid)
		buf_printf(text, ", %s \"%s\" (%d)", throughout ? "behind" : "until a switch from",
			   trace_string(latency->source->trace, latency->prev_comm),
			   latency->prev_tid);
	else
		buf_put_string(text,
			       throughout ? ", with the CPU idle" : ", until a switch from idle");
}

static void describe_section(const struct latency_trace *latency, struct buf *text)
{
	const struct trace *trace = latency->source->trace;

	if (latency->started_at && latency->ended_at)
		buf_printf(text, ", from %s to %s", trace_string(trace, latency->started_at),
			   trace_string(trace, latency->ended_at));
}

static const char *what_it_did(const struct latency_trace *latency)
{
	struct text tracer = trace_text(latency->source->trace, latency->tracer);

	if (measures_wakeups(latency))
		return "waited";
	if (text_is(tracer, "irqsoff"))
		return "had interrupts off";
	return text_is(tracer, "preemptoff") ? "had preemption off" :
					       "had interrupts or preemption off";
}

static void note_latency(const struct latency_trace *latency, s64 duration_ns, struct text detail)
{
	struct trace *trace = latency->source->trace;

	trace_note(trace, "the %s tracer's longest latency: \"%s\" (%d) %s for %s%.*s",
		   trace_string(trace, latency->tracer), trace_string(trace, latency->comm),
		   latency->tid, what_it_did(latency), format_duration(duration_ns).text,
		   TEXT_ARGS(detail));
}

static int send_name(struct latency_trace *latency, s64 ts)
{
	struct event event = event_of_task(latency->tid, latency->comm, 0, RANK_KERNEL);

	if (latency->tid <= 0 ||
	    comm_is_placeholder(trace_text(latency->source->trace, latency->comm)))
		return 0;
	event.ts = ts;
	event.task.evidence = TASK_SEEN;
	return sink_put(latency->source->sink, &event);
}

static int send_block(struct latency_trace *latency, s64 start_ns, s64 duration_ns)
{
	struct text name = trace_text(latency->source->trace, latency->tracer), detail;
	struct buf *text = &latency->payload;
	struct event event = { .ts = start_ns,
			       .kind = EVENT_SPAN,
			       .flags = EVENT_PRECOUNTED | EVENT_BACKDATED,
			       .cpu = NO_CPU,
			       .tid = latency->tid,
			       .name = latency->tracer,
			       .stack = latency->stack,
			       .span.duration_ns = duration_ns };

	text->len = 0;
	buf_put_text(text, name);
	if (measures_wakeups(latency))
		describe_wait(latency, text);
	else
		describe_section(latency, text);
	detail = event.text = buf_text(text);
	text_skip(&detail, name.len);
	note_latency(latency, duration_ns, detail);
	return send_name(latency, start_ns) ?: sink_put(latency->source->sink, &event);
}

int latency_finish(struct latency_trace *latency)
{
	struct source *source = latency->source;
	u32 count = max(latency->label_count, latency->title_count);

	if (!count)
		return 0;
	if (count > 1) {
		trace_warn(
			source->trace,
			"%s: it holds %u latency traces, whose times overlap; give each a file of its own",
			source->input->name, count);
		return 0;
	}
	/* The header's figure for a wake-up includes the tracer's own work at both ends. */
	if (latency->woken_ns != TIME_UNKNOWN && latency->switched_ns >= latency->woken_ns)
		return send_block(latency, latency->woken_ns,
				  latency->switched_ns - latency->woken_ns);
	if (latency->latency_ns != TIME_UNKNOWN && latency->tid != NO_TID)
		return send_block(latency, 0, latency->latency_ns);
	trace_warn(
		source->trace,
		"%s: its header does not give the %s tracer's latency and task; save the trace with the option latency-format",
		source->input->name, trace_string(source->trace, latency->tracer));
	return 0;
}
