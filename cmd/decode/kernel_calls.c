// SPDX-License-Identifier: MIT
/*
 * The function_graph tracer's entries and exits, as blocks.
 *
 * A program writes a marker from within a system call, so its block would begin inside
 * kernel functions that end before it does. Those are ended at the marker instead.
 */
#include <stdio.h>

#include "decode/decoder.h"
#include "trace/stack.h"

struct kernel_function {
	str_id name;
	u32 site;
};

struct kernel_call {
	struct kernel_function function;
	s64 start_ns;
	s32 cpu, depth;
	bool is_block; /* not once it was cut, nor if it was called from one that was */
};

struct thread_calls {
	VEC(struct kernel_call) open;
};

struct kernel_calls {
	struct map threads; /* struct thread_calls by tid, while it has any */
	struct map functions; /* by kernel and address */
	struct map gap_ends; /* by CPU: the time up to which it last lost events */
	bool has_noted_idle;
};

enum { FUNC, DEPTH };

static struct kernel_function function_named(struct trace *trace, struct text name)
{
	return (struct kernel_function){ trace_intern(trace, name),
					 trace_kernel_site(trace, name) };
}

static struct kernel_function function_of(struct decoding *decoding, const struct record *record,
					  struct field field)
{
	struct kernel_calls *calls = decoding->state;
	struct kernel *kernel = record->type->kernel;
	const struct kernel_symbol *symbol;
	struct kernel_function *function;
	char digits[sizeof("0xffffffffffffffff")];
	u64 address;

	if (field.is_dynamic)
		return function_named(decoding->trace, field_text(record, field));
	address = (u64)field_int(record, field);
	function = map_get_or_new(&calls->functions, kernel->index, address, sizeof(*function));
	if (function->site)
		return *function;
	symbol = kernel_symbol_at(kernel, address);
	snprintf(digits, sizeof(digits), "%#llx", address);
	*function = function_named(decoding->trace, text_of(symbol ? symbol->name : digits));
	return *function;
}

static int send_edge(struct decoding *decoding, const struct event *raw, enum event_kind kind,
		     const struct kernel_call *call, u8 flags)
{
	struct event event = event_decoded(raw, kind);

	if (!call->is_block)
		return 0;
	event.flags = (u8)((event.flags & ~EVENT_IN_INTERRUPT) | flags);
	event.name = call->function.name;
	event.site = call->function.site;
	return sink_put(decoding->next, &event);
}

/* Ends the calls at this depth or deeper, whose exits were lost. */
static int unwind(struct decoding *decoding, const struct event *raw, struct thread_calls *thread,
		  s64 depth)
{
	int ret = 0;

	while (!ret && thread->open.count && vec_last(&thread->open).depth >= depth)
		ret = send_edge(decoding, raw, EVENT_END, &thread->open.items[--thread->open.count],
				EVENT_INFERRED);
	return ret;
}

static void thread_free(void *value)
{
	struct thread_calls *thread = value;

	if (thread)
		vec_release(&thread->open);
	free(thread);
}

static int decode_entry(struct decoding *decoding, const struct event *raw,
			const struct field *fields, int variant)
{
	struct kernel_calls *calls = decoding->state;
	s64 depth = field_int(&raw->record, fields[DEPTH]);
	struct kernel_call call = { .start_ns = raw->ts, .cpu = raw->cpu, .depth = (s32)depth };
	struct thread_calls *thread;
	int ret;

	if (!fields[FUNC].present || depth < 0 || depth >= LIMIT_NESTING)
		return 0;
	/* Every CPU's idle thread has the id 0. */
	if (raw->tid <= 0) {
		if (!calls->has_noted_idle)
			trace_note(decoding->trace,
				   "kernel functions on idle CPUs are events, but not blocks");
		calls->has_noted_idle = true;
		return 0;
	}
	thread = map_get_or_new(&calls->threads, (u32)raw->tid, 0, sizeof(*thread));
	ret = unwind(decoding, raw, thread, depth);
	call.function = function_of(decoding, &raw->record, fields[FUNC]);
	call.is_block = !thread->open.count || vec_last(&thread->open).is_block;
	vec_push(&thread->open, call);
	return ret ?: send_edge(decoding, raw, EVENT_BEGIN, &call, 0);
}

static void note_loss(void *state, const struct event *lost)
{
	struct kernel_calls *calls = state;
	s64 *end_ns = map_get_or_new(&calls->gap_ends, (u32)lost->cpu, 0, sizeof(*end_ns));

	*end_ns = lost->lost.until_ns;
}

static bool has_gap_since(const struct kernel_calls *calls, s32 cpu, s64 since_ns)
{
	const s64 *end_ns = map_get(&calls->gap_ends, (u32)cpu, 0);

	return end_ns && *end_ns > since_ns;
}

static int decode_exit(struct decoding *decoding, const struct event *raw,
		       const struct field *fields, int variant)
{
	struct kernel_calls *calls = decoding->state;
	struct thread_calls *thread = map_get(&calls->threads, (u32)raw->tid, 0);
	s64 depth = field_int(&raw->record, fields[DEPTH]);
	int ret;

	if (!thread || !fields[FUNC].present || depth < 0 || depth >= LIMIT_NESTING)
		return 0;
	ret = unwind(decoding, raw, thread, depth + 1);
	if (!ret && thread->open.count && vec_last(&thread->open).depth == depth) {
		const struct kernel_call *call = &thread->open.items[--thread->open.count];
		str_id name = function_of(decoding, &raw->record, fields[FUNC]).name;
		/* A gap may hold this call's exit, and the entry of another like it. */
		bool is_its_exit = name == call->function.name &&
				   !has_gap_since(calls, call->cpu, call->start_ns) &&
				   !has_gap_since(calls, raw->cpu, call->start_ns);

		ret = send_edge(decoding, raw, EVENT_END, call, is_its_exit ? 0 : EVENT_INFERRED);
	}
	if (!thread->open.count)
		thread_free(map_remove(&calls->threads, (u32)raw->tid, 0));
	return ret;
}

static out_of_line int cut_open_calls(struct decoding *decoding, const struct event *raw)
{
	struct kernel_calls *calls = decoding->state;
	struct thread_calls *thread = map_get(&calls->threads, (u32)raw->tid, 0);
	int ret = 0;

	for (size_t i = thread ? thread->open.count : 0; !ret && i--;) {
		ret = send_edge(decoding, raw, EVENT_END, &thread->open.items[i], EVENT_INFERRED);
		thread->open.items[i].is_block = false;
	}
	return ret;
}

/* At a marker, and at an exec, after which the model has no open block left. */
static int cut_calls(struct decoding *decoding, const struct event *raw, const struct field *fields,
		     int variant)
{
	const struct kernel_calls *calls = decoding->state;

	return unlikely(calls->threads.count) ? cut_open_calls(decoding, raw) : 0;
}

/* The last thread with this id never returned from do_exit(). */
static int forget_calls(struct decoding *decoding, const struct event *raw, const struct field *pid,
			int variant)
{
	struct kernel_calls *calls = decoding->state;

	thread_free(map_remove(&calls->threads, (u32)field_int(&raw->record, *pid), 0));
	return 0;
}

static void kernel_calls_release(void *state)
{
	struct kernel_calls *calls = state;

	map_release(&calls->threads, thread_free);
	map_release(&calls->functions, free);
	map_release(&calls->gap_ends, free);
}

static const struct record_rule rules[] = {
	{ "ftrace", "funcgraph_entry", { "func", "depth" }, decode_entry },
	{ "ftrace", "funcgraph_exit", { "func", "depth" }, decode_exit },
	{ "ftrace", "print", { 0 }, cut_calls },
	{ "ftrace", "tracing_mark_write", { 0 }, cut_calls },
	{ "ftrace", "0", { 0 }, cut_calls },
	{ "sched", "sched_process_exec", { 0 }, cut_calls },
	{ "task", "task_newtask", { "pid" }, forget_calls },
	{ 0 },
};

static const struct record_decoder kernel_call_decoder = { rules, sizeof(struct kernel_calls),
							   kernel_calls_release, .goes_first = true,
							   .note_loss = note_loss };
REGISTER(record_decoders, kernel_call_decoder);
