/* SPDX-License-Identifier: MIT */
/* The protobuf wire format, and the numbers of the Perfetto fields that we write. */
#ifndef WRITE_PERFETTO_PROTO_H
#define WRITE_PERFETTO_PROTO_H

#include <stdio.h>

#include "base/buf.h"

void proto_uint(struct buf *out, u32 field, u64 value);
void proto_fixed64(struct buf *out, u32 field, u64 value);
void proto_double(struct buf *out, u32 field, double value);
void proto_string(struct buf *out, u32 field, struct text text); /* made valid UTF-8 */

static inline void proto_int(struct buf *out, u32 field, s64 value)
{
	proto_uint(out, field, (u64)value);
}

/* A nested message is what is written between these two. */
size_t proto_open(struct buf *out, u32 field);
void proto_close(struct buf *out, size_t opened);

/* The same for a TracePacket, which is all that a file consists of. */
size_t packet_open(struct buf *out);

/* Writes out the packets and empties the buffer. */
void packets_flush(struct buf *packets, FILE *out);

enum trace_packet_field {
	PACKET_FTRACE_EVENTS = 1,
	PACKET_PROCESS_TREE = 2,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE_ID = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_SYSTEM_INFO = 45,
	PACKET_TRACK_DESCRIPTOR = 60,
	PACKET_PERF_SAMPLE = 66,
};

enum sequence_flag { SEQUENCE_STATE_CLEARED = 1, SEQUENCE_NEEDS_STATE = 2 };

enum system_info_field { SYSTEM_UTSNAME = 1 };
enum utsname_field { UTSNAME_SYSNAME = 1, UTSNAME_VERSION = 2, UTSNAME_RELEASE = 3 };

enum process_tree_field { TREE_PROCESS = 1, TREE_THREAD = 2 };
enum tree_process_field { TREE_PROCESS_PID = 1, TREE_PROCESS_CMDLINE = 3 };
enum tree_thread_field { TREE_THREAD_TID = 1, TREE_THREAD_NAME = 2, TREE_THREAD_TGID = 3 };

enum ftrace_bundle_field { BUNDLE_CPU = 1, BUNDLE_EVENT = 2 };

enum ftrace_event_field {
	FTRACE_TIMESTAMP = 1,
	FTRACE_PID = 2,
	FTRACE_SCHED_SWITCH = 4,
	FTRACE_COMMON_FLAGS = 5,
	FTRACE_SCHED_WAKING = 20,
	FTRACE_SCHED_PROCESS_FREE = 240,
};

enum sched_switch_field {
	SWITCH_PREV_COMM = 1,
	SWITCH_PREV_PID = 2,
	SWITCH_PREV_PRIO = 3,
	SWITCH_PREV_STATE = 4,
	SWITCH_NEXT_COMM = 5,
	SWITCH_NEXT_PID = 6,
	SWITCH_NEXT_PRIO = 7,
};

enum sched_waking_field { WAKING_COMM = 1, WAKING_PID = 2, WAKING_PRIO = 3, WAKING_TARGET_CPU = 5 };

enum process_free_field { PROCESS_FREE_PID = 2 };

enum track_descriptor_field {
	DESCRIPTOR_UUID = 1,
	DESCRIPTOR_NAME = 2,
	DESCRIPTOR_PROCESS = 3,
	DESCRIPTOR_THREAD = 4,
	DESCRIPTOR_PARENT_UUID = 5,
	DESCRIPTOR_COUNTER = 8,
};

enum process_descriptor_field { PROCESS_PID = 1, PROCESS_NAME = 6 };
enum thread_descriptor_field { THREAD_PID = 1, THREAD_TID = 2, THREAD_NAME = 5 };
enum counter_descriptor_field { COUNTER_UNIT = 3 };
enum counter_unit { UNIT_BYTES = 3 };

enum track_event_field {
	TRACK_EVENT_CATEGORY_IID = 3,
	TRACK_EVENT_ANNOTATION = 4,
	TRACK_EVENT_TYPE = 9,
	TRACK_EVENT_NAME_IID = 10,
	TRACK_EVENT_TRACK_UUID = 11,
	TRACK_EVENT_NAME = 23,
	TRACK_EVENT_COUNTER = 30,
	TRACK_EVENT_DOUBLE_COUNTER = 44,
	TRACK_EVENT_FLOW = 47,
	TRACK_EVENT_TERMINATING_FLOW = 48,
	TRACK_EVENT_CALLSTACK_IID = 56,
};

enum track_event_type { TYPE_BEGIN = 1, TYPE_END = 2, TYPE_INSTANT = 3, TYPE_COUNTER = 4 };

enum debug_annotation_field {
	ANNOTATION_NAME_IID = 1,
	ANNOTATION_BOOL = 2,
	ANNOTATION_INT = 4,
	ANNOTATION_STRING = 6,
	ANNOTATION_STRING_IID = 17,
};

enum interned_data_field {
	INTERNED_CATEGORIES = 1,
	INTERNED_EVENT_NAMES = 2,
	INTERNED_ANNOTATION_NAMES = 3,
	INTERNED_FUNCTION_NAMES = 5,
	INTERNED_FRAMES = 6,
	INTERNED_CALLSTACKS = 7,
	INTERNED_MAPPING_PATHS = 17,
	INTERNED_SOURCE_PATHS = 18,
	INTERNED_MAPPINGS = 19,
	INTERNED_ANNOTATION_STRINGS = 29,
};

enum interned_entry_field { INTERNED_IID = 1, INTERNED_TEXT = 2 };

enum mapping_field { MAPPING_PATH = 7 };
enum callstack_field { CALLSTACK_FRAME = 2 };

enum stack_frame_field {
	STACK_FRAME_FUNCTION_NAME = 2,
	STACK_FRAME_MAPPING = 3,
	STACK_FRAME_REL_PC = 4,
	STACK_FRAME_SOURCE_PATH = 5,
};

enum perf_sample_field {
	PERF_CPU = 1,
	PERF_PID = 2,
	PERF_TID = 3,
	PERF_CALLSTACK = 4,
	PERF_CPU_MODE = 5,
	PERF_TIMEBASE_COUNT = 6,
};

enum cpu_mode { CPU_MODE_KERNEL = 1, CPU_MODE_USER = 2 };

#endif
