/* SPDX-License-Identifier: MIT */
/*
 * The one stream that readers produce and everything else consumes.
 *
 * A reader gives what it observed: raw kernel records and extension records, or typed
 * events where its format has nothing rawer. decode/ adds typed events for
 * the raw ones, flagged EVENT_DECODED; a .tmk file holds all but those.
 */
#ifndef TRACE_EVENT_H
#define TRACE_EVENT_H

#include "lib/protocol/ext_record.h"
#include "trace/costs.h"
#include "trace/ftrace/event_format.h"
#include "trace/gpu_event.h"
#include "trace/memory_lock_event.h"
#include "trace/reason.h"

#define TIME_UNKNOWN S64_MIN
#define NO_CPU (-1)
#define NO_TID (-1)

/* Each comment names the members that the kind uses beyond ts, cpu and tid. */
enum event_kind {
	EVENT_RECORD, /* record */
	EVENT_EXT, /* ext, name, site, text: the library's record for all but basic markers */
	EVENT_LOST, /* lost; ts is where the gap starts */

	EVENT_BEGIN, /* name, text, site, stack, span.id */
	EVENT_END, /* name, span.id: those that are not 0 select the begin; else the innermost */
	EVENT_SPAN, /* name, text, site, stack, span: a whole span, which starts at ts */
	EVENT_ASYNC_BEGIN, /* name, text, site, span.id, span.scope, span.track */
	EVENT_ASYNC_END, /* the same; pairs by scope, id, and track or else name */
	EVENT_FIBER, /* span.id, span.scope: tid runs this fiber from now on; 0 is its own stack */
	EVENT_ANNOTATE, /* text, added to the innermost open block */
	EVENT_FRAME, /* one frame ends and the next begins; name is their set, or 0 */
	EVENT_FRAME_LABEL, /* text, for the frame that is open */
	EVENT_MESSAGE, /* text, site, span.track */
	EVENT_COUNTER, /* name, counter */
	EVENT_COSTS, /* costs that the thread ran up since its previous EVENT_COSTS */

	EVENT_SWITCH, /* sched_switch; tid leaves, 0 for idle; with EVENT_INFERRED, 0 is unknown */
	EVENT_WAKE, /* wake; tid is the waker unless EVENT_IN_INTERRUPT */
	EVENT_ASLEEP, /* asleep: the recorder looked, and found tid off its CPU */
	EVENT_EXEC, /* tid runs a new program, so its open blocks will never end */
	EVENT_SYSCALL, /* name: tid enters this system call; 0 for its return */
	EVENT_INTERRUPT, /* name, interrupt; tid is the thread that it landed on */
	EVENT_FREQUENCY, /* frequency */
	EVENT_TIMER, /* timer: tid sets one, as it does to sleep for a time */
	EVENT_GPU, /* gpu */
	EVENT_VBLANK, /* vblank */

	EVENT_ALLOC, /* memory, site, stack */
	EVENT_FREE, /* memory */
	EVENT_LOCK, /* lock, name, site */
	EVENT_STACK, /* stack, for the thread's next span if that has this name; or see wait */
	EVENT_SAMPLE, /* stack, sample: where the thread was running */
	EVENT_COST_SAMPLE, /* stack, costs: where the thread ran up a part of its EVENT_COSTS */
	EVENT_THROTTLE, /* throttle: a CPU quota has held back the process that tid leads */

	/* The rest are never reordered, and have no time but as enum task_evidence says. */
	EVENT_TASK, /* task, name: what is known of thread tid; 0 leaves a thing as it was */
	EVENT_RECORD_COUNT, /* name, record_count: the source held this many records of this type */
	EVENT_PROFILE_SELF, /* name, site, costs: a function's own costs, which add up */
	EVENT_PROFILE_CALL, /* name, call, costs: what name's calls to a function cost, inclusive */
	EVENT_PROFILE_LINE, /* name, site, code, costs: a line's own, of no thread; they add up */

	EVENT_KIND_COUNT
};

enum event_flags {
	EVENT_DECODED = BIT(0), /* concluded from a raw event, so not to be stored */
	EVENT_BACKDATED = BIT(1), /* ts is not when it was written, and may lie ahead */
	EVENT_IN_INTERRUPT = BIT(2), /* tid was merely interrupted */
	EVENT_INFERRED = BIT(3), /* an edge that was never seen: the span counts as incomplete */
	EVENT_WRITTEN_AT_END = BIT(4), /* of two equal spans, the later one is the parent */
	EVENT_OVERLAPS = BIT(5), /* a span that takes no part in its thread's nesting */
	EVENT_MIGRATES =
		EVENT_OVERLAPS, /* on an async begin: its thread's states are not its own */
	EVENT_ON_GPU = BIT(6), /* a span that the GPU ran for tid, on span.track */
	EVENT_PRECOUNTED = BIT(7), /* counted by an EVENT_RECORD_COUNT, not by itself */
};

/* Why a thread left its CPU. These numbers are stored in .tmk files. */
enum prev_state {
	PREV_RUNNABLE = 0,
	PREV_SLEEPING = 1,
	PREV_UNINTERRUPTIBLE = 2,
	PREV_STOPPED = 3,
	PREV_DEAD = 4,
	PREV_IDLE = 5, /* a kernel thread with nothing to do */
	PREV_UNKNOWN = 6, /* off the CPU, and the source does not say why */
};

enum wake_kind {
	WAKE_WAKING, /* sched_waking, in the waker's context */
	WAKE_WAKEUP, /* sched_wakeup, perhaps under an unrelated thread */
	WAKE_NEW,
};

enum interrupt_edge {
	INTERRUPT_RAISE, /* only of the softirq that delivers packets */
	INTERRUPT_ENTER,
	INTERRUPT_EXIT,
};

/* How far to believe a thread's name or process; a higher rank replaces a lower. Stored in .tmk. */
enum task_rank {
	RANK_CLAIMED = 0, /* the text of a marker, or a table of saved names */
	RANK_KERNEL = 1,
	RANK_CHOSEN = 2, /* a name that the program set through the library */
};

/* What an EVENT_TASK shows of the thread's life; see trace/task.c. Stored in .tmk. */
enum task_evidence {
	TASK_UNTIMED, /* nothing: it is about the last thread so far to have the id */
	TASK_SAVED, /* nothing: it is from the kernel's tables of saved names and processes */

	/* The rest have a time. */
	TASK_SAVED_SEEN, /* from those tables too, beside an event of the thread's */
	TASK_SEEN, /* the thread had the id then */
	TASK_MENTIONED, /* the same, with nothing new to say of it */

	/* The steps of a life, in order. */
	TASK_DECLARED, /* it was first seen then, in a stream that this is a part of */
	TASK_CREATED, /* task_newtask */
	TASK_FORKED, /* sched_process_fork */
	TASK_FIRST_WOKEN, /* sched_wakeup_new */
	TASK_TAKES_OVER, /* thread old_tid has called exec, and has its leader's id from now on */
	TASK_EXITING, /* sched_process_exit */
	TASK_DEAD, /* it left a CPU for the last time */
};

static inline bool task_evidence_has_time(enum task_evidence evidence)
{
	return evidence >= TASK_SAVED_SEEN;
}

struct event {
	s64 ts; /* ns on the capture's clock */
	u8 kind;
	u8 flags;
	u16 buffer; /* the ftrace instance or other origin, an index into trace->buffers */
	s32 cpu;
	s32 tid;
	str_id name;
	u32 site; /* see trace_site(); 0 for none */
	u32 stack; /* see trace_stack(); 0 for none */
	struct text text; /* this occurrence's own words; none when the name says it all */
	const struct costs *costs;
	union {
		struct record record;
		struct {
			const u64 *words;
			u32 count;
			u32 kind; /* enum tracemark_ext_kind, in lib/protocol/ext_record.h */
		} ext;
		struct {
			s64 count; /* -1 if unknown; 0 where a trim left the rest out */
			s64 until_ns;
		} lost; /* cpu is set for a kernel buffer, tid for a thread's own */
		struct {
			u64 id;
			s64 duration_ns;
			s32 scope; /* the process or thread within which an async id is unique */
			str_id track;
		} span;
		struct {
			s64 value;
			double real;
			bool is_real;
		} counter;
		struct {
			s32 next_tid;
			s32 prev_prio, next_prio;
			u8 prev_state;
		} sched_switch;
		struct {
			s32 tid;
			s32 prio;
			s32 target_cpu;
			u8 kind;
			bool in_hardirq; /* as against a softirq; false if that is not known */
		} wake;
		struct {
			u8 prev_state;
		} asleep;
		struct {
			u8 edge;
			bool is_soft;
			u8 source; /* the enum reason of a wait that it ends */
			bool in_hardirq; /* of a raise */
		} interrupt;
		struct {
			s32 cpu;
			u32 khz;
		} frequency;
		struct {
			s64 due_in_ns; /* from ts */
		} timer;
		/*
		 * With is_wait, an EVENT_STACK is about the wait that its thread is in, or its
		 * next if it is running. A stack or a reason of 0 leaves that as it was.
		 */
		struct {
			bool is_wait;
			u8 reason;
		} wait;
		struct {
			s64 period_ns; /* the running time that it stands for */
		} sample;
		struct {
			s64 within_ns; /* the throttling ended no later than this after ts */
			s64 throttled_ns; /* how long it had lasted, summed over the CPUs */
		} throttle;
		struct gpu_event gpu;
		struct vblank_event vblank;
		struct memory_event memory;
		struct lock_event lock;
		struct {
			s32 pid;
			u8 rank;
			str_id process_name;
			u8 evidence;
			s32 old_tid;
		} task;
		u64 record_count;
		struct {
			u64 count;
			str_id callee;
		} call;
		struct {
			u64 address; /* in the object */
			str_id object_path;
		} code; /* 0 if unknown; only the recorder uses it, and a file does not store it */
	};
};

static inline bool event_is_raw(const struct event *event)
{
	return event->kind == EVENT_RECORD || event->kind == EVENT_EXT;
}

static inline bool event_has_time(const struct event *event)
{
	return event->kind < EVENT_TASK;
}

/* The track or the process name, of a kind that has one; else 0. */
static inline str_id event_second_name(const struct event *event)
{
	switch (event->kind) {
	case EVENT_SPAN:
	case EVENT_ASYNC_BEGIN:
	case EVENT_ASYNC_END:
	case EVENT_MESSAGE:
		return event->span.track;
	case EVENT_TASK:
		return event->task.process_name;
	default:
		return 0;
	}
}

/*
 * The start of an event that is concluded from raw. From a function, gcc would copy
 * the result, in loads that each stall on the stores that have just built it.
 */
#define event_decoded(raw, new_kind)                                  \
	((struct event){ .ts = (raw)->ts,                             \
			 .kind = (u8)(new_kind),                      \
			 .flags = (u8)((raw)->flags | EVENT_DECODED), \
			 .buffer = (raw)->buffer,                     \
			 .cpu = (raw)->cpu,                           \
			 .tid = (raw)->tid })

/* Says what thread tid is called, or which process it is in, or both. */
static inline struct event event_of_task(s32 tid, str_id name, s32 pid, enum task_rank rank)
{
	return (struct event){ .kind = EVENT_TASK,
			       .cpu = NO_CPU,
			       .tid = tid,
			       .name = name,
			       .task = { .pid = pid, .rank = (u8)rank } };
}

/* For an EVENT_LOST: whether the kernel's own events are all there. */
static inline bool lost_only_markers(const struct event *lost)
{
	return lost->cpu < 0 && (lost->lost.count || lost->tid != NO_TID);
}

/* The start of an EVENT_TASK that is concluded from raw. */
static inline struct event event_decoded_task(const struct event *raw, enum task_rank rank)
{
	struct event event = event_decoded(raw, EVENT_TASK);

	event.task.rank = (u8)rank;
	event.task.evidence = TASK_SEEN;
	return event;
}

static inline struct event event_of_record_count(str_id type, u64 count)
{
	return (struct event){ .kind = EVENT_RECORD_COUNT,
			       .cpu = NO_CPU,
			       .tid = NO_TID,
			       .name = type,
			       .record_count = count };
}

const char *event_kind_name(enum event_kind kind);

struct event_batch;

/*
 * Every stage is a sink that feeds the next. An event, and all that it points
 * to, is valid only during put(). A sink that fails has described why in the
 * error it was made with, and returns -errno, which callers pass on untouched.
 */
struct sink {
	int (*put)(struct sink *sink, const struct event *event);
	/* Optional: see trace/batch.h. */
	int (*put_batch)(struct sink *sink, struct event_batch batch);
};

static inline int sink_put(struct sink *sink, const struct event *event)
{
	return sink->put(sink, event);
}

/* A copy that outlives put(), for use within this process: its size, a multiple of 8. */
size_t event_packed_size(const struct event *event);
struct event *event_pack(void *to, const struct event *event);
struct event *event_dup(const struct event *event); /* free() it */

/* Copies what a copy of an event points to, which is the rest of that size, and points it there. */
void event_move_data(struct event *event, void *to);

/* Points a packed event at its own data again, after its bytes were moved or read back. */
struct event *event_unpack(void *packed);

#endif
