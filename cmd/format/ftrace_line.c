// SPDX-License-Identifier: MIT
#include "format/ftrace_line.h"

#include "base/escape.h"
#include "format/event_marker.h"
#include "format/ftrace_text.h"
#include "format/sched_record.h"
#include "format/stack_record.h"
#include "trace/describe.h"
#include "trace/stack.h"

/* The reader looks no further than this for the end of a comm, even if all of it is escaped. */
#define COMM_BYTES_MAX 100

static const char *print_record(struct buf *out, struct trace *trace, const struct record *record)
{
	struct text marker = field_text(record, record->type->marker);
	size_t start = out->len;

	if (marker.ptr)
		buf_put_text(out, marker);
	else
		record_print(record, out);
	while (out->len > start && out->data[out->len - 1] == '\n')
		out->len--;
	return marker.ptr ? MARKER_EVENT : trace_string(trace, record->type->name);
}

const char *event_thread_name(struct trace *trace, const struct event *event)
{
	s32 tid = event->tid;
	str_id name = tid > 0 ? trace_task(trace, tid, event->ts)->name : 0;

	if (tid <= 0)
		return tid ? FTRACE_NO_THREAD : "<idle>";
	return name ? trace_string(trace, name) : FTRACE_UNKNOWN_COMM;
}

/* Viewers know no escapes, and split a line at these characters. */
static void put_plain_comm(struct buf *out, struct text comm)
{
	for (size_t i = 0; i < comm.len; i++) {
		u8 byte = (u8)comm.ptr[i];

		buf_put_byte(out, byte < ' ' || strchr("=[]\\\"", byte) ? '_' : byte);
	}
}

static void print_task(struct buf *out, const char *prefix, const struct sched_task *task,
		       enum sched_dialect dialect)
{
	buf_printf(out, "%scomm=", prefix);
	if (dialect == SCHED_FOR_VIEWERS)
		put_plain_comm(out, task->comm);
	else
		buf_printf(out, "%.*s", TEXT_ARGS(task->comm));
	buf_printf(out, " %spid=%d %sprio=%d", prefix, task->pid, prefix, task->prio);
}

static void print_sched(struct buf *out, const struct sched_record *record,
			enum sched_dialect dialect)
{
	if (record->type == SCHED_SWITCH) {
		print_task(out, "prev_", &record->task, dialect);
		buf_printf(out, " prev_state=%c ==> ", sched_state_letter(record->prev_state));
		print_task(out, "next_", &record->next, dialect);
	} else {
		print_task(out, "", &record->task, dialect);
		buf_printf(out, " target_cpu=%03d", record->target_cpu);
	}
}

static void print_costs(struct buf *out, const struct trace *trace, const struct costs *costs)
{
	const char *separator = "";

	costs_for_each(column, costs) {
		buf_printf(out, "%s%s=%llu", separator,
			   trace_string(trace, trace->cost_columns[column].name),
			   costs->value[column]);
		separator = " ";
	}
}

static void print_stack(struct buf *out, struct trace *trace, struct stack stack)
{
	for (size_t i = 0; i < stack.depth; i++)
		buf_printf(out, "%s%s", i ? " <- " : "",
			   trace_string(trace, site_describe(trace, stack.sites[i])));
}

/* These have no form in a kernel's trace, so they read back as events that nothing decodes. */
static void print_other(struct buf *out, struct trace *trace, const struct event *event)
{
	switch (event->kind) {
	case EVENT_LOST:
		if (event->lost.count >= 0)
			buf_printf(out, "count=%lld ", event->lost.count);
		buf_printf(out, "until_ns=%lld", event->lost.until_ns);
		break;
	case EVENT_GPU:
		buf_printf(out, "stage=%u ring=%s context=%llu seqno=%llu", event->gpu.stage,
			   trace_string(trace, event->gpu.ring), event->gpu.context,
			   event->gpu.seqno);
		break;
	case EVENT_ALLOC:
		buf_printf(out, "address=%#llx size=%llu", event->memory.address,
			   event->memory.size);
		break;
	case EVENT_FREE:
		buf_printf(out, "address=%#llx", event->memory.address);
		break;
	case EVENT_LOCK:
		buf_printf(out, "address=%#llx op=%u name=%s", event->lock.address, event->lock.op,
			   trace_string(trace, event->name));
		break;
	case EVENT_SAMPLE:
	case EVENT_COST_SAMPLE:
	case EVENT_STACK:
		print_stack(out, trace, stack_of(trace, event->stack));
		break;
	case EVENT_THROTTLE:
		buf_printf(out, "throttled_ns=%lld within_ns=%lld", event->throttle.throttled_ns,
			   event->throttle.within_ns);
		break;
	default:
		if (event->costs)
			print_costs(out, trace, event->costs);
		buf_put_text(out, event->text);
	}
}

const char *event_print_fields(struct buf *out, struct trace *trace, const struct event *event)
{
	struct sched_record sched;

	switch (event->kind) {
	case EVENT_RECORD:
		if (!event_is_stack_record(trace, event))
			return print_record(out, trace, &event->record);
		stack_record_print(out, trace, &event->record);
		return trace_string(trace, event->record.type->name);
	case EVENT_SWITCH:
	case EVENT_WAKE:
		sched = sched_record_of(trace, event, SCHED_FOR_FTRACE);
		print_sched(out, &sched, SCHED_FOR_FTRACE);
		return sched_type_name(sched.type);
	case EVENT_VBLANK:
		buf_printf(out, "crtc=%u, seq=%u", event->vblank.crtc, event->vblank.sequence);
		return "drm_vblank_event";
	default:
		if (marker_text(out, trace, event))
			return MARKER_EVENT;
		print_other(out, trace, event);
		return event_kind_name(event->kind);
	}
}

static bool is_printable(struct buf *scratch, struct text text)
{
	size_t start = scratch->len, len;

	escape_terminal(scratch, text);
	len = scratch->len - start;
	scratch->len = start;
	return len == text.len;
}

/* One that could be taken for a comment, an instance's name or the rest of a header. */
static bool is_misleading(struct text comm)
{
	return (comm.len && strchr(" #\\", *comm.ptr)) ||
	       (memchr(comm.ptr, ':', comm.len) && memchr(comm.ptr, ' ', comm.len));
}

static void put_comm(struct buf *out, struct text comm, bool escaped)
{
	bool misleading = is_misleading(comm);

	buf_printf(out, "%*s", (int)(FTRACE_COMM_COLUMNS - min(comm.len, FTRACE_COMM_COLUMNS)), "");
	if (!escaped) {
		buf_put_text(out, comm);
		return;
	}
	if (!misleading) {
		ftrace_escape(out, comm);
		return;
	}
	for (size_t i = 0; i < comm.len; i++) {
		if (strchr(": #", comm.ptr[i]))
			buf_printf(out, "\\x%02x", (u8)comm.ptr[i]);
		else
			ftrace_escape(out, (struct text){ comm.ptr + i, 1 });
	}
}

static void put_buffer(struct buf *out, const struct trace *trace, u16 buffer)
{
	if (!buffer || buffer >= trace->buffers.count)
		return;
	escape_terminal(out, trace_text(trace, trace->buffers.items[buffer]));
	buf_put_string(out, ": ");
}

static void put_cpu(struct buf *out, int digits, s32 cpu)
{
	if (cpu < 0)
		buf_put_string(out, FTRACE_NO_CPU);
	else
		buf_printf(out, "%0*d", digits, cpu);
}

static void put_loss(struct buf *out, struct trace *trace, const struct event *event)
{
	put_buffer(out, trace, event->buffer);
	buf_put_string(out, "CPU:");
	put_cpu(out, 1, event->cpu);
	if (event->lost.count < 0)
		buf_put_string(out, " [LOST EVENTS]");
	else
		buf_printf(out, " [LOST %lld EVENTS]", event->lost.count);
}

static struct record_context context_of(const struct event *event)
{
	const struct record *record = &event->record;
	struct field field;
	struct record_context context = { 0 };

	if (event->kind != EVENT_RECORD)
		return (struct record_context){ event->flags & EVENT_IN_INTERRUPT ?
							RECORD_IN_HARDIRQ :
							0 };
	/* In every kernel the count is the byte after the flags. */
	field = record->type->kernel->common_flags;
	context.flags = (u8)field_int(record, field);
	field.offset++;
	context.preempt_count = (u8)field_int(record, field);
	return context;
}

static void put_columns(struct buf *out, struct trace *trace, const struct event *event)
{
	s32 pid = event->tid > 0 ? trace_task(trace, event->tid, event->ts)->pid : 0;

	buf_printf(out, "-%-7d ", max(event->tid, 0));
	if (pid > 0)
		buf_printf(out, "(%7d) [", pid);
	else
		buf_put_string(out, "(-------) [");
	put_cpu(out, 3, event->cpu);
	buf_put_string(out, "] ");
	if (!trace_meta(trace, META_NO_IRQ_FLAGS))
		buf_printf(out, "%s ", record_context_format(context_of(event)).text);
	buf_printf(out, "%15s: ", format_timestamp(event->ts).text);
}

void event_print_line(struct buf *out, struct trace *trace, const struct event *event,
		      const char *name, struct text fields)
{
	struct text comm = text_of(event_thread_name(trace, event));
	struct text frames = TEXT_NONE;
	bool escaped;

	if (event->kind == EVENT_LOST) {
		put_loss(out, trace, event);
		return;
	}
	if (event_is_stack_record(trace, event)) {
		frames = fields;
		fields = text_take_until(&frames, '\n');
	}
	comm.len = min(comm.len, COMM_BYTES_MAX);
	escaped = is_misleading(comm) || !is_printable(out, comm) || !is_printable(out, fields) ||
		  (fields.len && char_is_blank(fields.ptr[fields.len - 1]));
	if (escaped)
		buf_put_string(out, FTRACE_ESCAPED_LINE);
	put_buffer(out, trace, event->buffer);
	put_comm(out, comm, escaped);
	put_columns(out, trace, event);
	buf_printf(out, "%s: ", name);
	if (escaped)
		ftrace_escape(out, fields);
	else
		buf_put_text(out, fields);
	if (frames.len)
		buf_printf(out, "\n%.*s", TEXT_ARGS(frames));
}

static s32 viewer_id(const struct trace *trace, s32 tid, s64 ts)
{
	const struct task *task = trace_find_task(trace, tid, ts);

	return task ? task_distinct_id(task) : tid;
}

static void put_viewer_columns(struct buf *out, struct trace *trace, const struct event *event,
			       s64 ts, const char *name)
{
	s32 tid = viewer_id(trace, max(event->tid, 0), event->ts);

	put_plain_comm(out, text_of(tid ? event_thread_name(trace, event) : "<idle>"));
	buf_printf(out, "-%d [%03d] %s %lld.%09lld: %s: ", tid, max(event->cpu, 0),
		   event->flags & EVENT_IN_INTERRUPT ? "d.h1" : "....", ts / NSEC_PER_SEC,
		   ts % NSEC_PER_SEC, name);
}

void event_print_viewer_line(struct buf *out, struct trace *trace, const struct event *event,
			     s64 ts)
{
	struct sched_record sched;

	if (event->kind == EVENT_RECORD) {
		put_viewer_columns(out, trace, event, ts,
				   trace_string(trace, event->record.type->name));
		record_print(&event->record, out);
		return;
	}
	sched = sched_record_of(trace, event, SCHED_FOR_VIEWERS);
	sched.task.pid = viewer_id(trace, sched.task.pid, event->ts);
	sched.next.pid = viewer_id(trace, sched.next.pid, event->ts);
	sched.target_cpu = max(sched.target_cpu, 0);
	put_viewer_columns(out, trace, event, ts, sched_type_name(sched.type));
	print_sched(out, &sched, SCHED_FOR_VIEWERS);
}
