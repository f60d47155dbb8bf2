// SPDX-License-Identifier: MIT
/* Where in the kernel a thread waits: ftrace's stack traces, and Android's sched_blocked_reason. */
#include "decode/decoder.h"
#include "format/stack_record.h"
#include "trace/stack.h"

#define DEPTH_MAX 128

/* A stack is about a wait if the scheduler is among so many innermost frames. */
#define SCHEDULER_DEPTH 4

struct frames {
	u32 sites[DEPTH_MAX];
	size_t depth;
};

/* Takes "msleep+0x2c/0x40" or "msleep (ffffffff81000000)". A bare address names nothing. */
static void add_name(struct trace *trace, struct frames *frames, struct text printed)
{
	struct text word = text_take_until(&printed, ' '), name = text_take_until(&word, '+');

	if (name.len && name.ptr[0] != '0' && frames->depth < DEPTH_MAX)
		frames->sites[frames->depth++] = trace_kernel_site(trace, name);
}

static void add_address(struct kernel *kernel, struct frames *frames, u64 address)
{
	const struct kernel_symbol *symbol = kernel_symbol_at(kernel, address);

	if (symbol)
		add_name(kernel->trace, frames, text_of(symbol->name));
}

/* The format declares eight addresses, and the record holds as many as there are. */
static void add_addresses(const struct record *record, u32 offset, struct frames *frames)
{
	struct kernel *kernel = record->type->kernel;

	for (; offset + kernel->long_size <= record->size; offset += kernel->long_size)
		add_address(kernel, frames,
			    load_uint(record->data + offset, kernel->long_size,
				      kernel->big_endian));
}

static void add_printed(struct trace *trace, struct text text, struct frames *frames)
{
	struct text frame;

	while (stack_record_take_frame(&text, &frame))
		add_name(trace, frames, frame);
}

/* The frames from the scheduler's outwards; none if the stack is not from a switch. */
static u32 intern_from_scheduler(struct trace *trace, const struct frames *frames)
{
	for (size_t i = 0; i < min(frames->depth, SCHEDULER_DEPTH); i++) {
		str_id function = trace_site(trace, frames->sites[i]).function;

		if (text_is_one_of(trace_text(trace, function), "__schedule|schedule"))
			return trace_intern_stack(trace, frames->sites + i, frames->depth - i);
	}
	return 0;
}

enum { CALLER, TEXT };

static int decode_kernel_stack(struct decoding *decoding, const struct event *raw,
			       const struct field *fields, int variant)
{
	struct event event = event_decoded(raw, EVENT_STACK);
	struct frames frames = { 0 };

	if (raw->tid <= 0 || (raw->flags & EVENT_IN_INTERRUPT))
		return 0;
	if (fields[TEXT].present)
		add_printed(decoding->trace, field_text(&raw->record, fields[TEXT]), &frames);
	else if (fields[CALLER].present)
		add_addresses(&raw->record, fields[CALLER].offset, &frames);
	event.stack = intern_from_scheduler(decoding->trace, &frames);
	event.wait.is_wait = true;
	return event.stack ? sink_put(decoding->next, &event) : 0;
}

enum { PID = CALLER + 1, IO_WAIT };

static int decode_blocked_reason(struct decoding *decoding, const struct event *raw,
				 const struct field *fields, int variant)
{
	const struct record *record = &raw->record;
	struct event event = event_decoded(raw, EVENT_STACK);
	struct frames frames = { 0 };

	event.tid = (s32)field_int(record, fields[PID]);
	if (event.tid <= 0)
		return 0;
	if (fields[CALLER].is_dynamic)
		add_name(decoding->trace, &frames, field_text(record, fields[CALLER]));
	else
		add_address(record->type->kernel, &frames, (u64)field_int(record, fields[CALLER]));
	event.stack = trace_intern_stack(decoding->trace, frames.sites, frames.depth);
	event.wait.is_wait = true;
	event.wait.reason = field_int(record, fields[IO_WAIT]) ? REASON_DISK : REASON_UNKNOWN;
	return sink_put(decoding->next, &event);
}

static const struct record_rule rules[] = {
	{ "ftrace", "kernel_stack", { "caller", "text" }, decode_kernel_stack },
	{ "sched",
	  "sched_blocked_reason",
	  { "caller", "pid", "io_wait|iowait" },
	  decode_blocked_reason },
	{ 0 },
};

static const struct record_decoder wait_stack_decoder = { rules };
REGISTER(record_decoders, wait_stack_decoder);
