/* SPDX-License-Identifier: MIT */
/*
 * What events refer to, and what is known of a capture as a whole.
 * An input may be read several times, so everything here is harmless to repeat.
 */
#ifndef TRACE_TRACE_H
#define TRACE_TRACE_H

#include "base/map.h"
#include "trace/event.h"
#include "trace/limits.h"
#include "trace/task.h"

/* A place in the source, or one frame of a call stack. Unknown members are 0. */
struct site {
	str_id function, file;
	u32 line;
	str_id object; /* the executable or library */
	u32 is_wait; /* its blocks only wait. No bool, since sites are interned as bytes */
};

struct note {
	str_id text;
	bool is_warning; /* figures are missing or distorted, not merely explained */
	bool concluded; /* it follows from the summary, so a file need not store it */
};

struct meta {
	str_id key, value;
};

#define META_CLOCK "clock" /* a trace_clock name such as mono; absent if unknown */
#define META_SYNC_MONO "sync.mono" /* ns to add to a time to get CLOCK_MONOTONIC */
#define META_SYNC_REALTIME "sync.realtime"
#define META_SHIFTED "shifted" /* set if times got an offset, which those inside records lack */
#define META_NO_IRQ_FLAGS "no-irq-flags" /* set if the source does not mark interrupts */
#define META_LACKS_EVENTS "lacks-events" /* set if the source has fewer than its header counts */
#define META_IRQ_HANDLERS "irq-handlers" /* set if their events were on, even if none came */
#define META_FUNCTIONS "functions" /* set if it was recorded with --functions */
#define META_COMMAND "command"
#define META_PRESENTS "presents" /* set if the recording was made with --frames */
#define META_UNAME "uname"
#define META_TRIGGER "trigger" /* what made a flight recorder save this */
#define META_TRIGGER_NS "trigger.ns" /* when; the end of the block or frame, if one fired it */
#define META_TRIGGER_TID "trigger.tid" /* the thread of that block or frame */
#define META_TRIGGER_BLOCK "trigger.block" /* the name that the trigger watched */
#define META_SIMULATED_CACHES "simulated_caches" /* as valgrind's options */
#define META_DISTORTED "distorted" /* why the times cannot be trusted */

struct loss {
	u16 buffer;
	s32 cpu; /* NO_CPU for markers that shared memory had no room for */
	s64 count;
	bool uncounted; /* there were more, and the kernel did not say how many */
};

typedef VEC(struct loss) loss_list;

#define SUMMARY_CRTCS 32

/* Gathered by the first pass over the input; see capture_scan(). */
struct trace_summary {
	bool complete; /* that pass has ended */
	u64 events; /* as observed, before decoding */
	s64 first_ns, last_ns; /* of those; TIME_UNKNOWN if there are none */
	s64 start_ns, end_ns; /* the same, widened to hold late spans */
	u64 by_kind[EVENT_KIND_COUNT]; /* after decoding */
	u64 observed_by_kind[EVENT_KIND_COUNT]; /* all but kernel records */
	u64 wait_stacks; /* the EVENT_STACKs that say where a thread waits */
	VEC(u64) by_type; /* observed events, by the str_id of their type's name */
	VEC(u64) by_cpu;
	VEC(u64) by_buffer;
	VEC(u64) spans_by_name; /* begun, by str_id */
	VEC(u64) marks_by_set; /* frame marks, by str_id */
	loss_list losses;
	s64 lost_events;
	u64 vblanks_by_crtc[SUMMARY_CRTCS];
	u32 busiest_crtc;
};

/* Lets two threads share a trace; see order/handoff.h. */
struct trace_guard {
	void (*before_change)(struct trace_guard *guard);
};

struct trace {
	struct trace_guard *guard; /* or NULL */
	const char *name; /* of the input, for messages */
	const char *format; /* of the first input */
	bool truncated; /* an input was cut or damaged; a warning says how */
	struct strtab strings;
	struct strtab sites, stacks; /* interned as bytes */
	bool has_waits; /* some site has is_wait */
	bool has_transients; /* see trace_intern_transient() */
	struct task_table tasks;
	VEC(struct kernel *) kernels;
	struct strtab format_files; /* so that inputs from one kernel share them */
	u32 record_type_count;
	VEC(str_id) buffers; /* names; buffer 0 is the top level or the only one */
	struct cost_column cost_columns[COST_COLUMNS_MAX];
	u32 cost_column_count;
	VEC(struct meta) meta;
	VEC(struct note) notes;
	struct trace_summary summary;
};

struct trace *trace_new(void);
void trace_free(struct trace *trace);
void summary_reset(struct trace_summary *summary);

/*
 * Comes before each change to a trace during a pass, and before the reads that it depends on.
 * The functions of trace/ call it themselves. The summary is not guarded.
 */
static inline void trace_will_change(struct trace *trace)
{
	if (trace->guard)
		trace->guard->before_change(trace->guard);
}

str_id trace_intern(struct trace *trace, struct text text);

/*
 * For a name that the traced program chose, of which there may be no end. In a flight recorder it
 * is transient, as is every stack: the id may go into an event, but whoever keeps it beyond
 * put() has to mark it before each sweep. Anywhere else this is trace_intern().
 */
static inline str_id trace_intern_transient(struct trace *trace, struct text text)
{
	if (unlikely(trace->has_transients))
		return strtab_intern_transient(&trace->strings, text);
	return trace_intern(trace, text);
}

/* No text for 0. */
static inline struct text trace_text(const struct trace *trace, str_id id)
{
	return strtab_text(&trace->strings, id);
}

/* "" for 0. */
static inline const char *trace_string(const struct trace *trace, str_id id)
{
	return id ? trace_text(trace, id).ptr : "";
}

/* These have dense ids from 1; 0 gives an empty one. A stack is site ids, innermost first. */
u32 trace_intern_site(struct trace *trace, struct site site);
u32 trace_intern_transient_site(struct trace *trace, struct site site);
struct site trace_site(const struct trace *trace, u32 id);
u32 trace_intern_stack(struct trace *trace, const u32 *sites, size_t depth);
const u32 *trace_stack(const struct trace *trace, u32 id, size_t *depth);

static inline void trace_mark_string(struct trace *trace, str_id id)
{
	strtab_mark(&trace->strings, id);
}

void trace_mark_site(struct trace *trace, u32 id);
void trace_mark_event(struct trace *trace, const struct event *event);

/* Frees what is transient and unmarked, unless the trace itself uses it. */
void trace_sweep(struct trace *trace);

u16 trace_buffer(struct trace *trace, struct text name); /* its index; "" is 0 */

void trace_set_meta(struct trace *trace, const char *key, struct text value); /* no text unsets */
void trace_set_meta_number(struct trace *trace, const char *key, s64 number);
const char *trace_meta(const struct trace *trace, const char *key); /* or NULL */

/* META_TRIGGER and its companions. Those that a capture lacks are NULL, TIME_UNKNOWN and NO_TID. */
struct trace_trigger {
	const char *reason;
	s64 ns;
	s32 tid;
	struct text block;
};

#define NO_TRIGGER ((struct trace_trigger){ NULL, TIME_UNKNOWN, NO_TID })

struct trace_trigger trace_trigger(const struct trace *trace);
void trace_set_trigger(struct trace *trace, struct trace_trigger trigger);

/* A sentence for the user, kept once however often it is said. Every report shows them. */
void trace_warn(struct trace *trace, const char *format, ...) printf_like(2, 3);
void trace_note(struct trace *trace, const char *format, ...) printf_like(2, 3);

static inline bool trace_has(const struct trace *trace, enum event_kind kind)
{
	return trace->summary.by_kind[kind] > 0;
}

static inline bool trace_has_spans(const struct trace *trace)
{
	return trace_has(trace, EVENT_BEGIN) || trace_has(trace, EVENT_SPAN) ||
	       trace_has(trace, EVENT_ASYNC_BEGIN);
}

static inline bool trace_has_samples_or_wait_stacks(const struct trace *trace)
{
	return trace_has(trace, EVENT_SAMPLE) || trace->summary.wait_stacks;
}

/* False if events were lost and nothing says how many. */
bool trace_knows_lost_events(const struct trace *trace);

/* For a format that cannot store META_SHIFTED: no clock, if timers would seem to be on it. */
const char *trace_clock_to_export(const struct trace *trace);

static inline bool trace_site_is_wait(const struct trace *trace, u32 site)
{
	return unlikely(trace->has_waits) && trace_site(trace, site).is_wait;
}

/* How many spans of this name began. */
static inline u64 trace_span_count(const struct trace *trace, str_id name)
{
	return name < trace->summary.spans_by_name.count ?
		       trace->summary.spans_by_name.items[name] :
		       0;
}

#endif
