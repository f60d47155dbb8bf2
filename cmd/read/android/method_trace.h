/* SPDX-License-Identifier: MIT */
/* The layout of an Android method trace, as Dalvik and ART write it. */
#ifndef READ_ANDROID_METHOD_TRACE_H
#define READ_ANDROID_METHOD_TRACE_H

#include "read/reader.h"

#define METHOD_TRACE_MAGIC "SLOW"

enum method_action {
	METHOD_ENTER,
	METHOD_EXIT,
	METHOD_UNWIND, /* left by an exception */
	METHOD_ACTION_COUNT
};

struct method_record {
	u16 tid;
	u32 method;
	enum method_action action;
	u32 cpu_usec, wall_usec; /* with one clock, both are that one */
};

enum method_clock {
	METHOD_CLOCK_UNSTATED,
	METHOD_CLOCK_CPU, /* each thread's own CPU time */
	METHOD_CLOCK_WALL,
	METHOD_CLOCK_DUAL,
};

struct method {
	str_id name; /* Class.method */
	str_id text; /* with the signature */
	u32 site;
};

/* Zero it and set source. Names may come anywhere, so they are whole only after one pass. */
struct method_trace {
	struct source *source;
	struct map methods; /* struct method by id */
	VEC(str_id) thread_names; /* by tid */
	s32 pid;
	u64 records_stated; /* 0 if the key does not say */
	enum method_clock stated_clock;

	u16 version, record_size;
	bool streaming;
	u64 records_offset;

	struct buf window; /* the bytes from window_offset on */
	u64 window_offset;
	u64 offset; /* of the next record */
};

int method_trace_open(struct method_trace *file);

/* After the first pass. Never METHOD_CLOCK_UNSTATED. */
enum method_clock method_trace_clock(const struct method_trace *file);

/* Goes to the first record, and frees the window until that is read. */
void method_trace_rewind(struct method_trace *file);

/* Returns 1 with a record, 0 at the end or at damage, which it reports, or -errno. */
int method_trace_next(struct method_trace *file, struct method_record *record);

/* After the first pass: gives methods that share a name their signatures, to keep them apart. */
void method_trace_part_overloads(struct method_trace *file);

/* One that the file does not name is called by its id. */
const struct method *method_trace_method(struct method_trace *file, u32 id);

void method_trace_release(struct method_trace *file);

#endif
