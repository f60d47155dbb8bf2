/* SPDX-License-Identifier: MIT */
/* The packets of one writer, and what its later packets take from the earlier ones. */
#ifndef READ_PERFETTO_SEQUENCE_H
#define READ_PERFETTO_SEQUENCE_H

#include "read/perfetto/wire.h"
#include "trace/trace.h"

enum iid_table {
	/* Texts. */
	IID_CATEGORY,
	IID_EVENT_NAME,
	IID_ANNOTATION_NAME,
	IID_ANNOTATION_STRING,
	IID_LOG_BODY,
	IID_FUNCTION_NAME,
	IID_MAPPING_PATH,
	IID_SOURCE_PATH,
	IID_KERNEL_SYMBOL,
	IID_GPU_NAME,

	/* Numbers. */
	IID_SOURCE_LOCATION, /* a site */
	IID_MAPPING, /* the str_id of its object */
	IID_FRAME, /* a stack, since it may have inlined calls */
	IID_CALLSTACK, /* a stack */
	IID_GPU_CONTEXT, /* a pid */
};

typedef VEC(u64) uuid_list;

struct sequence_defaults {
	u32 clock_id;
	u64 track_uuid;
	uuid_list counters, double_counters;
	s64 sample_period_ns; /* 0 if it is not given */
	bool samples_are_untimed; /* they are taken by a count of something else */
};

struct packet_sequence {
	bool is_intact; /* no packet is missing since it was last cleared */
	bool has_ftrace, has_track_events;
	bool has_gap; /* track events may be missing since the last */
	s64 last_ns; /* of that one */
	struct map clocks; /* its private ones */

	/* The rest is forgotten when it is cleared. */
	struct map interned; /* by table and iid */
	struct map counter_totals; /* a double, by the uuid of an incremental counter */
	struct sequence_defaults defaults;

	/* Before tracks, a sequence was a thread and had a clock in microseconds. */
	s32 tid, pid;
	u64 time_us;
	bool has_time_us;
};

void sequence_clear(struct packet_sequence *sequence);
void sequence_free(void *sequence);

void sequence_set_defaults(struct packet_sequence *sequence, const Pb__PacketDefaults *defaults);
void sequence_define_texts(struct packet_sequence *sequence, const Pb__InternedData *data);
void sequence_define_number(struct packet_sequence *sequence, enum iid_table table, u64 iid,
			    u32 number);

/* No text, or 0, for an iid that is not defined. */
struct text sequence_text(const struct packet_sequence *sequence, enum iid_table table, u64 iid);
u32 sequence_number(const struct packet_sequence *sequence, enum iid_table table, u64 iid);

#endif
