/* SPDX-License-Identifier: MIT */
/*
 * Turns the ordered stream into spans, thread states, frames and GPU jobs, and
 * tells observers as each becomes known. It keeps what is open, never history.
 */
#ifndef MODEL_MODEL_H
#define MODEL_MODEL_H

#include "model/gpu/gpu.h"
#include "order/capture.h"

enum thread_state {
	STATE_RUNNING,
	STATE_RUNNABLE,
	STATE_BLOCKED,
	STATE_GPU_WAIT,
	STATE_UNKNOWN,
	STATE_COUNT
};

struct times {
	s64 ns[STATE_COUNT];
};

/* A node of the call tree: one per distinct chain of names, shared by all threads. */
struct call_path {
	const struct call_path *parent; /* NULL for a root */
	str_id name;
	u32 index; /* dense from 0, parents first */
	u32 depth; /* 0 for a root */
	bool recursive; /* an ancestor has this name, so inclusive totals skip this one */
};

enum span_flags {
	SPAN_NO_BEGIN = BIT(0),
	SPAN_NO_END = BIT(1), /* end_ns is the last that was seen of it */
	SPAN_OVERLAPS = BIT(2), /* async, on a track, or unable to nest; see span.parent */
	SPAN_ON_GPU = BIT(3), /* a GPU zone; it overlaps too, and its states are unknown */
	SPAN_WAIT = BIT(4), /* the program only waits here, though it may keep running */
	SPAN_MATCHED_FRAME = BIT(5), /* a frame by a pattern, so others may have other names */
};

#define SPAN_INCOMPLETE (SPAN_NO_BEGIN | SPAN_NO_END)

struct span {
	u64 serial; /* from 1 in order of beginning, the same in every pass */
	str_id name, track;
	u32 site, stack;
	u32 flags;
	u32 slot; /* small, and no other open span's, so it can index a vector */
	u64 id;
	u64 fiber; /* the id of the one that it nests in, or 0; see struct fiber_switch */
	struct thread *thread; /* that began it */
	struct span *parent; /* with SPAN_OVERLAPS, only an async span of the same name and id */
	const struct call_path *path;
	struct buf text; /* see span_text() */
	struct buf annotations; /* one per line */
	s64 start_ns;

	/* Valid from the end on. The times add up to the duration, and self_times to self_ns. */
	s64 end_ns;
	const struct thread *end_thread; /* another only for an async span, or on a fiber */
	s64 self_ns;
	struct times times, self_times;
	struct costs costs, self_costs;
};

/* One life: a thread that is given a used id is another struct thread. */
struct thread {
	s32 tid; /* for showing; it does not tell threads apart */
	u32 index; /* dense from 0, the same in every pass */
	const struct task *task; /* name and process */
	struct span *top; /* the innermost open block, or NULL */
	u64 fiber; /* the id of the one that it runs, or 0 */
	struct span *own_top; /* with a fiber: the innermost block on the thread's own stack */
	s64 first_ns, last_ns; /* when it was seen */
	enum thread_state state;
	s64 accounted_ns; /* times covers first_ns up to here */
	struct times times;
	s64 on_cpu_ns; /* the part of its running time that lay between two switches */
	u64 switches; /* how many such parts there were */
	s32 cpu; /* where it runs or last ran */
	u32 lead_ins; /* changes whenever thread_lateness() starts to count afresh */
};

/* A time for which a thread's state and innermost block did not change. */
struct state_interval {
	const struct thread *thread;
	const struct span *span; /* or NULL */
	s64 start_ns, end_ns;
	enum thread_state state;
	enum prev_state prev_state; /* why it last left a CPU */
	enum reason reason; /* of a wait, if an event gave one or the switch implies it */
	u32 stack; /* where it waits, or 0; see trace_stack() */
	s32 cpu; /* where it ran; if runnable, the one that it waited for */
	bool woken; /* a wake-up ended it */
	const struct thread *waker; /* NULL if an interrupt did that */
	bool woken_by_packet; /* which the waker sent through the loopback device */
	enum reason wake_source; /* what kind of interrupt woke it, if that is known */
	str_id interrupt; /* the one that woke it; or if it was running, the one that took this time */
	str_id syscall; /* the one that it is in, if system calls were recorded */
	u32 khz; /* its CPU's clock while it ran; 0 if unknown */
	const struct gpu_job *job; /* the one whose completion ended a GPU wait, if known */
};

/*
 * A thread has left one stack of blocks for another. A fiber's blocks are roots of their own, and
 * hide those of the thread that runs them: the time counts for the total of both, and for the self
 * time of the fiber's alone. A suspended fiber's blocks count as blocked, which no interval tells.
 */
struct fiber_switch {
	const struct thread *thread; /* its top is the new one */
	const struct span *former; /* its top before, or NULL */
	s64 blocked_ns; /* for how long the fiber that it runs now is known to have been suspended */
};

/* Where a thread was running at one moment. */
struct sample {
	const struct thread *thread;
	const struct span *span; /* the innermost open block, or NULL */
	s64 ts;
	s64 period_ns; /* the running time that it stands for; positive */
	u32 stack; /* not 0 */
	bool in_interrupt; /* in a softirq that was recorded, and that the thread did not cause */
};

/*
 * Costs that a thread ran up at one place. A simulation gives all of a line's since the last edge
 * of a block, with a stack of one frame; a counter gives an estimate, with the whole stack.
 */
struct cost_sample {
	const struct thread *thread; /* NULL for a line of a profile, or of an exit dump */
	const struct span *span; /* the innermost open block, or NULL */
	s64 ts; /* TIME_UNKNOWN without a thread */
	u32 stack; /* not 0 */
	const struct costs *costs; /* which the span's own include already */
};

/* From one switch to the next on a CPU. */
struct cpu_slice {
	s32 cpu;
	const struct thread *thread; /* NULL for idle */
	bool is_partial; /* only some threads were followed, so NULL is any other */
	s64 start_ns, end_ns;
	s32 prio;
	enum prev_state prev_state;
	s64 wake_latency_ns; /* from wake-up to start_ns; TIME_UNKNOWN if it was not just woken */
};

/* A handler or a softirq that is inside no other, and not the interrupted thread's own doing. */
struct cpu_interrupt {
	s32 cpu;
	str_id name;
	s64 start_ns, end_ns;
};

struct frame {
	u64 serial; /* from 0 in order of beginning, over all sets */
	u64 index; /* the same within its set */
	str_id set; /* 0 unless the program named one */
	u64 loop; /* the same for frames that can be compared with each other */
	s64 late_ns; /* see thread_lateness(); 0 unless it is a block, and 0 if unknown */
	bool late_is_unknown;
	s64 latency_ns; /* of a cycle, at its end: from start_ns until it ran; else TIME_UNKNOWN */
	const struct thread *thread; /* on which it began; NULL between vblanks */
	const struct span *span; /* NULL unless frames are blocks */
	/*
	 * A cycle may start before it is announced, but not before its thread's accounted_ns.
	 * end_ns is TIME_UNKNOWN for a frame that never ended.
	 */
	s64 start_ns, end_ns;
	struct buf label;
};

/*
 * Embed one and use container_of(). Any callback may be NULL. Threads and paths
 * last as long as the model; a span, frame or job until its last callback
 * returns. Spans still open at the end of the stream end there, innermost first.
 */
struct observer {
	void (*event)(struct observer *self,
		      const struct event *event); /* after the model took it */
	void (*span_begin)(struct observer *self, const struct span *span);
	void (*span_end)(struct observer *self, const struct span *span);
	void (*stray_end)(struct observer *self, const struct event *end); /* it had no begin */
	void (*fiber_switch)(struct observer *self, const struct fiber_switch *change);
	void (*interval)(struct observer *self, const struct state_interval *interval);
	/* Its state is unknown from accounted_ns on, and no interval says so: as of a new thread. */
	void (*state_reset)(struct observer *self, const struct thread *thread);
	void (*sample)(struct observer *self, const struct sample *sample);
	void (*cost_sample)(struct observer *self, const struct cost_sample *sample);
	void (*cpu_slice)(struct observer *self, const struct cpu_slice *slice);
	void (*interrupt)(struct observer *self, const struct cpu_interrupt *interrupt);
	void (*thread_end)(struct observer *self, const struct thread *thread); /* it has died */
	void (*frame_begin)(struct observer *self, const struct frame *frame);
	void (*frame_end)(struct observer *self, const struct frame *frame);
	void (*gpu_submit)(struct observer *self, const struct gpu_job *job);
	void (*gpu_job)(struct observer *self, const struct gpu_job *job); /* done or given up */

	bool wants_raw; /* event() also gets EVENT_RECORD and EVENT_EXT */
	/*
	 * Intervals of running also end at interrupts, system calls and changes of the clock, and
	 * an uninterruptible wait is told only with its thread's next interval. For all observers.
	 */
	bool wants_reasons;
	struct model *model; /* set by model_observe() */
};

/* Replaces a span's costs just before it ends: the hook for --costs. */
struct cost_supplier {
	void (*supply)(struct cost_supplier *self, struct span *span);

	/* After supply(): sets the stack and costs of that span's line at index, if it has so many. */
	bool (*line_at)(struct cost_supplier *self, size_t index, struct cost_sample *sample);
	u32 columns; /* a bit for each that it supplies */
};

struct model_options {
	/* At most one of these. With none: frame marks, else blocks named "frame", else vblanks. */
	const char *frame_block, *frame_between; /* a name, or a pattern */
	const char *frame_wakeups; /* a thread's id, or a pattern for its name */
	const char *frame_set; /* "" for the marks that name none */

	struct cost_supplier *costs; /* or NULL */
	bool guesses_frames; /* for a pass that is also the scan; see frames_were_guessed_right() */
};

enum frame_source {
	FRAMES_NONE,
	FRAMES_MARKS,
	FRAMES_BLOCKS,
	FRAMES_VBLANKS,
	FRAMES_BETWEEN,
	FRAMES_WAKEUPS,
};

/* The option that says what a frame is, such as "--frame-block"; NULL if none was given. */
const char *frames_option(const struct model_options *options);

/* What to call a frame in a sentence. */
const char *frames_noun(const struct model_options *options);

/* Describes why a scanned trace has no complete frame, with a hint. Returns -errno. */
int frames_refuse_none(const struct trace *trace, const struct model_options *options,
		       struct error *err);

/*
 * For whatever knows a frame by its index alone. If the frames would be of several sets, this
 * chooses one, the unnamed or else the longest, and says so in a note.
 */
void frames_keep_one_set(struct trace *trace, struct model_options *options);

/* The loop of a frame that is a block of this thread. It follows from the thread's process. */
u64 frames_loop_of_blocks(struct trace *trace, const struct thread *thread);

/* Once the summary is complete: whether the model's frames were those that it calls for. */
bool frames_were_guessed_right(const struct model *model);

/* options may be NULL. Scan first, unless live: the summary says what frames are. */
struct model *model_new(struct trace *trace, const struct model_options *options,
			struct error *err);
void model_free(struct model *model);
void model_observe(struct model *model, struct observer *observer);

/* capture_replay() into the model, then model_finish(). A model runs once. */
int model_run(struct model *model, struct capture *capture, unsigned int replay_flags);

/* Whether capture_narrow() leaves the spans inside its range as they are. */
bool model_can_narrow(const struct model *model);

/* For a stream that is not a capture's: feed it in time order, then finish. */
struct sink *model_sink(struct model *model);
int model_finish(struct model *model);

/* Between two events: tells the observers of the intervals that running threads are still in. */
void model_account_running(struct model *model);

/* Stops the run from a callback; the caller has described code in the model's error. */
void model_fail(struct model *model, int code);

struct trace *model_trace(const struct model *model);
s64 model_now(const struct model *model);
enum frame_source model_frame_source(const struct model *model);
const struct model_options *model_options(const struct model *model);
const struct gpu_model *model_gpu(const struct model *model);

/* The thread that has the id now; NULL if it has not been seen yet. */
struct thread *model_thread(const struct model *model, s32 tid);
size_t model_thread_count(const struct model *model);
struct thread *model_thread_at(const struct model *model, size_t index);
size_t model_path_count(const struct model *model);
const struct call_path *model_path_at(const struct model *model, size_t index);

/*
 * How late a block would be that began now as a frame: the thread's waits for a CPU that led from
 * its wake-up to this moment, or TIME_UNKNOWN. Only with an observer of the frames' ends.
 */
s64 thread_lateness(const struct model *model, const struct thread *thread);

static inline s64 frame_lateness(const struct frame *frame)
{
	return frame->late_is_unknown ? TIME_UNKNOWN : frame->late_ns;
}

/* The thread's time in a state up to now, which may be past accounted_ns. */
static inline s64 thread_time(const struct thread *thread, enum thread_state state, s64 now)
{
	return thread->times.ns[state] + (thread->state == state ? now - thread->accounted_ns : 0);
}

/* What this occurrence called itself: "mesh 3" for the name "mesh %d". */
static inline struct text span_text(const struct trace *trace, const struct span *span)
{
	return span->text.len ? buf_text(&span->text) : trace_text(trace, span->name);
}

static inline const struct span *span_root(const struct span *span)
{
	while (span->parent)
		span = span->parent;
	return span;
}

static inline s64 times_total(const struct times *times)
{
	s64 total = 0;

	for (int state = 0; state < STATE_COUNT; state++)
		total = add_saturating(total, times->ns[state]);
	return total;
}

static inline void times_add(struct times *sum, const struct times *more)
{
	/* Reports do this twice for every span, and the loop would be half of the work. */
#pragma GCC unroll STATE_COUNT
	for (int state = 0; state < STATE_COUNT; state++)
		sum->ns[state] = add_saturating(sum->ns[state], more->ns[state]);
}

/*
 * A state's time as a report may give it, once the summary is complete:
 * TIME_UNKNOWN where the capture cannot tell, and with no scheduler events all
 * of the time is STATE_UNKNOWN.
 */
s64 times_known(const struct trace *trace, const struct times *times, enum thread_state state);

static inline bool trace_shows_lateness(const struct trace *trace)
{
	return trace_has(trace, EVENT_SWITCH) && trace_has(trace, EVENT_WAKE);
}

const char *thread_state_name(enum thread_state state);

#endif
