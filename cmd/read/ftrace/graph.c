// SPDX-License-Identifier: MIT
/*
 * A call's duration is printed to the nanosecond, and its time to the microsecond or not at all.
 * So each thread has a clock that the durations advance, and that never goes back.
 */
#include "read/ftrace/graph.h"

#include "base/alloc.h"
#include "format/ftrace_line.h"
#include "read/ftrace/graph_line.h"
#include "read/ftrace/parser.h"
#include "read/io/lines.h"

/* The kernel's PID_MAX_LIMIT, which no thread's id reaches. */
#define FIRST_MADE_UP_TID (1 << 22)
#define ROUNDING_NS NSEC_PER_USEC

struct graph_frame {
	str_id function;
	s32 depth;
	s64 start_ns;
};

struct graph_thread {
	VEC(struct graph_frame) open;
	s64 now_ns;
};

struct graph_owner {
	s32 tid;
	str_id comm;
};

struct graph_text {
	struct source *source;
	graph_put_line *put;
	void *context;
	struct map threads; /* by tid */
	struct map owners; /* whose lines each CPU has at present */
	bool knows_first_owners;
	struct buf payload;
	s64 latest_ns;

	bool made_up_times, made_up_threads;
	u64 untimed_events;
};

struct graph_text *graph_new(struct source *source, graph_put_line *put, void *context)
{
	struct graph_text *graph = xnew(struct graph_text);

	*graph = (struct graph_text){ source, put, context };
	return graph;
}

static void thread_free(void *value)
{
	struct graph_thread *thread = value;

	vec_release(&thread->open);
	free(thread);
}

void graph_free(struct graph_text *graph)
{
	map_release(&graph->threads, thread_free);
	map_release(&graph->owners, free);
	buf_release(&graph->payload);
	free(graph);
}

static struct graph_owner *set_owner(struct graph_text *graph, s32 cpu, struct graph_task task)
{
	struct graph_owner *owner = map_get_or_new(&graph->owners, (u32)cpu, 0, sizeof(*owner));

	*owner = (struct graph_owner){ task.tid, trace_intern(graph->source->trace, task.comm) };
	return owner;
}

bool graph_take_other_line(struct graph_text *graph, struct text text)
{
	struct graph_switch change;

	if (!graph_switch_parse(text, &change))
		return graph_line_is_ornament(text);
	set_owner(graph, change.cpu, change.next);
	return true;
}

/* Only the first switch on a CPU says whose the lines above it were. */
static void find_first_owners(struct graph_text *graph)
{
	const struct text_file *file = graph->source->state;
	struct input ahead = *graph->source->input;
	struct lines lines = { .input = &ahead, .cr_only = file->cr_only };
	struct graph_switch change;
	struct error ignored; /* the pass itself will meet it */
	struct text text;

	graph->knows_first_owners = true;
	ahead.progress = NULL;
	while (!ahead.live && lines_next(&lines, &text, &ignored) > 0)
		if (graph_switch_parse(text, &change) &&
		    !map_get(&graph->owners, (u32)change.cpu, 0))
			set_owner(graph, change.cpu, change.prev);
	lines_release(&lines);
}

static void find_thread(struct graph_text *graph, struct event_line *line)
{
	struct graph_owner *owner;

	if (!graph->knows_first_owners)
		find_first_owners(graph);
	owner = map_get(&graph->owners, (u32)line->cpu, 0);
	if (!owner) {
		graph->made_up_threads = true;
		graph->payload.len = 0;
		buf_printf(&graph->payload, "on CPU %d", line->cpu);
		owner = set_owner(
			graph, line->cpu,
			(struct graph_task){ buf_text(&graph->payload),
					     FIRST_MADE_UP_TID + line->cpu % LIMIT_CPUS });
	}
	line->tid = owner->tid;
	line->comm = trace_text(graph->source->trace, owner->comm);
}

/* Each CPU's idle thread has the id 0. */
static u64 idle_cpu(const struct event_line *line)
{
	return line->tid ? 0 : (u32)line->cpu;
}

static int put_edge(struct graph_text *graph, struct graph_thread *thread, struct event_line line,
		    const char *event, struct graph_frame frame)
{
	graph->payload.len = 0;
	buf_printf(&graph->payload, "func=%s depth=%d",
		   frame.function ? trace_string(graph->source->trace, frame.function) : "?",
		   frame.depth);
	graph->latest_ns = max(graph->latest_ns, thread->now_ns);
	line.name = text_of(event);
	line.payload = buf_text(&graph->payload);
	line.ts = thread->now_ns;
	line.escaped = false;
	return graph->put(graph->context, &line);
}

static void unwind(struct graph_thread *thread, s64 depth)
{
	while (thread->open.count && vec_last(&thread->open).depth >= depth)
		thread->open.count--;
}

static int put_entry(struct graph_text *graph, struct graph_thread *thread,
		     const struct event_line *line, struct graph_frame frame)
{
	unwind(thread, frame.depth);
	if (line->ts != TIME_UNKNOWN)
		thread->now_ns = max(thread->now_ns, line->ts);
	else if (!thread->open.count)
		thread->now_ns = max(thread->now_ns, graph->latest_ns);
	frame.start_ns = thread->now_ns;
	vec_push(&thread->open, frame);
	return put_edge(graph, thread, *line, GRAPH_ENTRY_EVENT, frame);
}

/* The printed time wins if they disagree: without the option sleep-time, a duration lacks waits. */
static s64 exit_time(s64 start_ns, s64 duration_ns, s64 printed_ns)
{
	s64 end_ns = add_saturating(start_ns, duration_ns);

	if (duration_ns == TIME_UNKNOWN)
		return printed_ns;
	if (printed_ns == TIME_UNKNOWN)
		return end_ns;
	return end_ns >= printed_ns - ROUNDING_NS &&
			       end_ns <= add_saturating(printed_ns, ROUNDING_NS) ?
		       end_ns :
		       printed_ns;
}

static int put_exit(struct graph_text *graph, struct graph_thread *thread,
		    const struct event_line *line, struct graph_frame frame,
		    const struct graph_call *call)
{
	s64 end_ns = call->enters ? TIME_UNKNOWN : line->ts;

	unwind(thread, (s64)frame.depth + 1);
	if (thread->open.count && vec_last(&thread->open).depth == frame.depth) {
		struct graph_frame entered = thread->open.items[--thread->open.count];

		frame.function = frame.function ?: entered.function;
		end_ns = exit_time(entered.start_ns, call->duration_ns, end_ns);
	}
	thread->now_ns = max(thread->now_ns, end_ns);
	return put_edge(graph, thread, *line, GRAPH_EXIT_EVENT, frame);
}

static int put_call(struct graph_text *graph, const struct event_line *line,
		    const struct graph_call *call)
{
	struct graph_thread *thread =
		map_get_or_new(&graph->threads, (u32)line->tid, idle_cpu(line), sizeof(*thread));
	struct graph_frame frame = { .depth = call->depth };
	int ret = 0;

	if (call->function.len)
		frame.function = trace_intern(graph->source->trace, call->function);
	graph->made_up_times |= line->ts == TIME_UNKNOWN;
	if (call->enters)
		ret = put_entry(graph, thread, line, frame);
	return ret || !call->exits ? ret : put_exit(graph, thread, line, frame, call);
}

/* A marker must stay between the calls on either side of it. */
static void fit_marker(struct graph_text *graph, struct event_line *line)
{
	struct graph_thread *thread = map_get(&graph->threads, (u32)line->tid, idle_cpu(line));

	if (thread && text_is_one_of(line->name, "print|" MARKER_EVENT))
		thread->now_ns = line->ts = max(line->ts, thread->now_ns);
}

int graph_take_line(struct graph_text *graph, struct event_line *line)
{
	struct graph_call call;

	if (line->lacks_task)
		find_thread(graph, line);
	if ((text_is(line->name, GRAPH_ENTRY_EVENT) || text_is(line->name, GRAPH_EXIT_EVENT)) &&
	    graph_call_parse(line->payload, &call))
		return put_call(graph, line, &call);
	if (line->ts == TIME_UNKNOWN) {
		graph->untimed_events++;
		return 0;
	}
	fit_marker(graph, line);
	return graph->put(graph->context, line);
}

void graph_finish(struct graph_text *graph)
{
	struct trace *trace = graph->source->trace;
	const char *name = graph->source->input->name;

	if (graph->made_up_times)
		trace_warn(
			trace,
			"%s: it has durations but no times, so its calls are laid end to end; save it with the option funcgraph-abstime",
			name);
	if (graph->untimed_events)
		trace_warn(trace, "%s: left out %llu markers and other events, which have no time",
			   name, graph->untimed_events);
	if (graph->made_up_threads)
		trace_note(
			trace,
			"this text does not say which thread ran on every CPU, so thread ids from %d on are made up; the option funcgraph-proc gives the real ones",
			FIRST_MADE_UP_TID);
}
