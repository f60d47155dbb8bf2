// SPDX-License-Identifier: MIT
#include "format/tmk.h"

#include <zlib.h>

_Static_assert(EVENT_BACKDATED == 2 && EVENT_IN_INTERRUPT == 4 && EVENT_INFERRED == 8 &&
		       EVENT_WRITTEN_AT_END == 16 && EVENT_OVERLAPS == 32 && EVENT_ON_GPU == 64 &&
		       EVENT_PRECOUNTED == 128,
	       "event flags are stored as they are");
_Static_assert(WAKE_WAKING == 0 && WAKE_WAKEUP == 1 && WAKE_NEW == 2,
	       "kinds of wake-up are stored as they are");

/* clang-format off */
#define MEMBER(path, ...) \
	{ offsetof(struct event, path), sizeof(((struct event *)0)->path), __VA_ARGS__ }
#define NUMBER(path) MEMBER(path, TMK_MEMBER_NUMBER)
#define CHOICE(path, last) MEMBER(path, TMK_MEMBER_CHOICE, last)
#define STRING(path) MEMBER(path, TMK_MEMBER_STRING)
#define TIME(path) MEMBER(path, TMK_MEMBER_TIME)

#define COUNT(...) ARRAY_SIZE(((struct tmk_member[]){ __VA_ARGS__ }))
#define ATTRIBUTES(...) .attribute_count = COUNT(__VA_ARGS__), .attributes = { __VA_ARGS__ }
#define VALUES(...) .value_count = COUNT(__VA_ARGS__), .values = { __VA_ARGS__ }

#define SPAN_PLACE ATTRIBUTES(NUMBER(span.scope), STRING(span.track))
#define HEAP ATTRIBUTES(CHOICE(memory.heap, HEAP_CUSTOM))

const struct tmk_kind tmk_kinds[EVENT_KIND_COUNT] = {
	[EVENT_RECORD]		= { 1, ATTRIBUTES(MEMBER(record.type, TMK_MEMBER_RECORD_TYPE)) },
	[EVENT_EXT]		= { 2, ATTRIBUTES(NUMBER(ext.kind)) }, /* its words are values */
	[EVENT_LOST]		= { 3, VALUES(NUMBER(lost.count), TIME(lost.until_ns)) },
	[EVENT_BEGIN]		= { 4, SPAN_PLACE, VALUES(NUMBER(span.id)) },
	[EVENT_END]		= { 5, SPAN_PLACE, VALUES(NUMBER(span.id)) },
	[EVENT_SPAN]		= { 6, SPAN_PLACE, VALUES(NUMBER(span.id), TIME(span.duration_ns)) },
	[EVENT_ASYNC_BEGIN]	= { 7, SPAN_PLACE, VALUES(NUMBER(span.id)) },
	[EVENT_ASYNC_END]	= { 8, SPAN_PLACE, VALUES(NUMBER(span.id)) },
	[EVENT_ANNOTATE]	= { 9 },
	[EVENT_FRAME]		= { 10 },
	[EVENT_FRAME_LABEL]	= { 11 },
	[EVENT_MESSAGE]		= { 12, SPAN_PLACE },
	[EVENT_COUNTER]		= { 13, ATTRIBUTES(CHOICE(counter.is_real, true)),
				    VALUES(NUMBER(counter.value), NUMBER(counter.real)) },
	[EVENT_COSTS]		= { 14 },
	[EVENT_SWITCH]		= { 15, ATTRIBUTES(NUMBER(sched_switch.next_tid),
						   NUMBER(sched_switch.prev_prio),
						   NUMBER(sched_switch.next_prio),
						   CHOICE(sched_switch.prev_state, PREV_UNKNOWN)) },
	[EVENT_WAKE]		= { 16, ATTRIBUTES(NUMBER(wake.tid), NUMBER(wake.prio),
						   NUMBER(wake.target_cpu),
						   CHOICE(wake.kind, WAKE_NEW)) },
	[EVENT_ALLOC]		= { 17, HEAP, VALUES(NUMBER(memory.address), NUMBER(memory.size)) },
	[EVENT_FREE]		= { 18, HEAP, VALUES(NUMBER(memory.address)) },
	[EVENT_LOCK]		= { 19, ATTRIBUTES(CHOICE(lock.op, LOCK_COND_WOKEN),
						   CHOICE(lock.shared, true)),
				    VALUES(NUMBER(lock.address)) },
	[EVENT_STACK]		= { 20, ATTRIBUTES(CHOICE(wait.is_wait, true),
						   CHOICE(wait.reason, REASON_COUNT - 1)),
				    .optional_attributes = 2 },
	[EVENT_TASK]		= { 21, ATTRIBUTES(NUMBER(task.pid), CHOICE(task.rank, RANK_CHOSEN),
						   STRING(task.process_name),
						   CHOICE(task.evidence, TASK_DEAD)),
				    .optional_attributes = 1 },
	[EVENT_RECORD_COUNT]		= { 22, VALUES(NUMBER(record_count)) },
	[EVENT_PROFILE_SELF]	= { 23 },
	[EVENT_PROFILE_CALL]	= { 24, ATTRIBUTES(STRING(call.callee)), VALUES(NUMBER(call.count)) },
	[EVENT_SAMPLE]		= { 25, VALUES(TIME(sample.period_ns)) },
	[EVENT_THROTTLE]	= { 26, VALUES(TIME(throttle.within_ns), TIME(throttle.throttled_ns)) },
	[EVENT_ASLEEP]		= { 27, ATTRIBUTES(CHOICE(asleep.prev_state, PREV_STOPPED)) },
	[EVENT_FIBER]		= { 28, ATTRIBUTES(NUMBER(span.scope)), VALUES(NUMBER(span.id)) },
	[EVENT_COST_SAMPLE]	= { 29 },
	[EVENT_PROFILE_LINE]	= { 30 },
};
/* clang-format on */

u32 tmk_checksum(const void *header, struct text stored)
{
	uLong sum = crc32_z(0, header, TMK_CHUNK_HEADER_BYTES - sizeof(u32));

	return (u32)(stored.len ? crc32_z(sum, (const Bytef *)stored.ptr, stored.len) : sum);
}

u32 tmk_checksum_headers(u32 sum, const void *header)
{
	return (u32)crc32_z(sum, header, TMK_CHUNK_HEADER_BYTES);
}
