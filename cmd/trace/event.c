// SPDX-License-Identifier: MIT
#include "trace/event.h"

#include "base/alloc.h"

static const char *const kind_names[EVENT_KIND_COUNT] = {
	[EVENT_RECORD] = "record",
	[EVENT_EXT] = "probe",
	[EVENT_LOST] = "lost",
	[EVENT_BEGIN] = "begin",
	[EVENT_END] = "end",
	[EVENT_SPAN] = "span",
	[EVENT_ASYNC_BEGIN] = "async_begin",
	[EVENT_ASYNC_END] = "async_end",
	[EVENT_FIBER] = "fiber",
	[EVENT_ANNOTATE] = "annotation",
	[EVENT_FRAME] = "frame",
	[EVENT_FRAME_LABEL] = "frame_label",
	[EVENT_MESSAGE] = "message",
	[EVENT_COUNTER] = "counter",
	[EVENT_COSTS] = "costs",
	[EVENT_SWITCH] = "switch",
	[EVENT_WAKE] = "wake",
	[EVENT_ASLEEP] = "asleep",
	[EVENT_EXEC] = "exec",
	[EVENT_SYSCALL] = "syscall",
	[EVENT_INTERRUPT] = "interrupt",
	[EVENT_FREQUENCY] = "frequency",
	[EVENT_TIMER] = "timer",
	[EVENT_GPU] = "gpu",
	[EVENT_VBLANK] = "vblank",
	[EVENT_ALLOC] = "alloc",
	[EVENT_FREE] = "free",
	[EVENT_LOCK] = "lock",
	[EVENT_STACK] = "stack",
	[EVENT_SAMPLE] = "sample",
	[EVENT_COST_SAMPLE] = "cost_sample",
	[EVENT_THROTTLE] = "throttle",
	[EVENT_TASK] = "task",
	[EVENT_RECORD_COUNT] = "tally",
	[EVENT_PROFILE_SELF] = "profile_self",
	[EVENT_PROFILE_CALL] = "profile_call",
	[EVENT_PROFILE_LINE] = "profile_line",
};

const char *event_kind_name(enum event_kind kind)
{
	return kind_names[kind];
}

/* A packed event is followed by its costs, its payload and its text, each padded to 8 bytes. */

static size_t padded(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

static size_t costs_size(const struct event *event)
{
	return event->costs ? sizeof(*event->costs) : 0;
}

static struct text payload_of(const struct event *event)
{
	if (event->kind == EVENT_RECORD)
		return (struct text){ (const char *)event->record.data, event->record.size };
	if (event->kind == EVENT_EXT)
		return (struct text){ (const char *)event->ext.words,
				      event->ext.count * sizeof(u64) };
	return TEXT_NONE;
}

size_t event_packed_size(const struct event *event)
{
	return sizeof(*event) + costs_size(event) + padded(payload_of(event).len) +
	       padded(event->text.len);
}

static char *put_padded(char *to, const void *data, size_t size)
{
	if (!size)
		return to;
	memset(to + padded(size) - 8, 0, 8);
	memcpy(to, data, size);
	return to + padded(size);
}

static inline struct event *point_to_data(struct event *event, const char *at)
{
	if (event->costs)
		event->costs = (const void *)at;
	at += costs_size(event);
	if (event->kind == EVENT_RECORD)
		event->record.data = (const void *)at;
	if (event->kind == EVENT_EXT)
		event->ext.words = (const void *)at;
	at += padded(payload_of(event).len);
	if (event->text.ptr)
		event->text.ptr = at;
	return event;
}

void event_move_data(struct event *event, void *to)
{
	struct text payload = payload_of(event);
	char *at = put_padded(to, event->costs, costs_size(event));

	at = put_padded(at, payload.ptr, payload.len);
	put_padded(at, event->text.ptr, event->text.len);
	point_to_data(event, to);
}

struct event *event_pack(void *to, const struct event *event)
{
	struct event *copy = memcpy(to, event, sizeof(*event));

	event_move_data(copy, copy + 1);
	return copy;
}

struct event *event_unpack(void *packed)
{
	return point_to_data(packed, (const char *)packed + sizeof(struct event));
}

struct event *event_dup(const struct event *event)
{
	return event_pack(xmalloc(event_packed_size(event)), event);
}
