/* SPDX-License-Identifier: MIT */
/* What the parts of the model share. Observers use model/model.h alone. */
#ifndef MODEL_INTERNAL_H
#define MODEL_INTERNAL_H

#include <sys/queue.h>

#include "base/heap.h"
#include "model/last_switch.h"
#include "model/model.h"
#include "model/selection.h"

/* The open spans of one name on one thread that have SPAN_OVERLAPS. */
struct overlap_group {
	str_id name;
	size_t count;
	struct times given; /* the thread's times, as far as no span can have them any more */
};

/* It exists while a thread runs it or it has open blocks. */
struct fiber {
	u64 id;
	s32 process;
	struct tracked_thread *thread; /* that runs it, or last did */
	struct times times; /* its own clock for each state; while it runs, less its thread's */
	u64 cut_loop; /* in which another fiber ended its frame since it was resumed, or 0 */

	/* Only while it is suspended. */
	struct span *top;
	s64 suspended_ns;
	bool may_have_run; /* its switches were trimmed away */
};

struct open_span {
	struct span span;
	bool is_open;
	bool is_whole; /* it came with its end, which is on the model's heap */
	bool is_due; /* that end has passed, and it waits for a child's */
	bool in_match; /* it or an ancestor matches the frames' pattern; set only if there is one */
	s64 limit_ns; /* the earliest end that is known for it or an ancestor */
	u64 unwound; /* how many blocks in it were ended at the nesting limit, and may yet end */
	struct frame *frame;
	struct fiber *fiber; /* only with span.fiber */
	struct open_span *next; /* in the free list, or an earlier async span with the same key */

	/* Only with SPAN_OVERLAPS. */
	struct overlap_group *group; /* NULL if its states are unknown */
	struct times children_times;
	s64 children_ns, children_end_ns;
};

struct tracked_frame {
	struct frame frame;
	u64 fiber; /* the id of the one that began it, or 0 */
	LIST_ENTRY(tracked_frame) link; /* among those of its thread */
};

/* The time since a thread was last woken, or since the capture last left that in doubt. */
struct lead_in {
	s64 start_ns;
	struct times times; /* the thread's, then */
	s64 in_blocks_ns; /* the waits for a CPU that belong to blocks which began since */
	bool at_wake; /* it starts at a wake-up */
	bool had_frame; /* one has ended since */
};

struct thread_frames {
	LIST_HEAD(, tracked_frame) open; /* the last to begin comes first */

	/* For cycles. */
	u8 match; /* enum match */
	bool has_run; /* in this cycle */
	u8 timer_count;
	s64 timers_ns[2]; /* when those that it set last are due; the scheduler may add one */
	s64 unknown_ns; /* its time in that state when the cycle began */
};

#define NO_FRAME_BLOCK ((str_id)-1)

struct frame_state {
	enum frame_source source;
	bool is_undecided; /* the first mark, or block called "frame", will say what frames are */
	str_id block; /* the name of the blocks that are frames or begin them, or NO_FRAME_BLOCK */
	const char *pattern; /* in its place, where no block has that very name */
	VEC(u8) names; /* enum match, by str_id */
	VEC(u8) record_types; /* the same by their index */
	str_id set; /* if the options choose one */
	u64 count;
	struct map counts_by_set;
	struct map since_mark; /* the open frames between marks, by loop */
	struct frame *since_vblank;
	bool tracks_waits; /* for lateness or cycles */
};

LIST_HEAD(thread_list, tracked_thread);

struct tracked_thread {
	struct thread thread;
	struct thread_list *list; /* the model's recent threads, its CPU's spared ones, or NULL */
	LIST_ENTRY(tracked_thread) link;
	enum prev_state prev_state;
	s64 id_until_ns; /* from then on its id has to be looked up again */
	bool has_exited;
	bool in_fence_wait;
	enum reason wait_reason; /* of the wait that it is in, or else of its next */
	u32 wait_stack;
	str_id syscall;
	/* Not yet told, if it has a thread: Android says why only after the wake-up. */
	struct state_interval held;
	s64 left_cpu_ns;
	s64 woken_ns; /* TIME_UNKNOWN unless it was woken since it last got a CPU */
	u32 next_stack; /* for the next span, if that is called next_stack_block */
	str_id next_stack_block;
	u16 sample_buffer; /* of its last sample */
	u8 sample_runs; /* how often its samples have begun to come from another buffer */
	struct thread_frames frames;
	struct lead_in lead_in;
	struct fiber *fiber; /* or NULL */
	struct overlap_group overlaps; /* any others are in the model's map */
};

struct open_interrupt {
	str_id name; /* 0 if there is none */
	enum reason source;
	s64 start_ns;
	bool is_senders; /* it delivers what the thread that it runs on has just sent */
};

struct cpu_interrupts {
	struct open_interrupt hard, soft;
	s32 packet_sender; /* who raised the pending softirq; 0 for nobody */
};

struct cpu {
	bool known; /* since the last switch, which the next four describe */
	struct tracked_thread *running; /* NULL for idle */
	s64 running_before_ns; /* what that thread had run when the slice began */
	struct cpu_slice slice;
	struct last_switch last;
	struct cpu_interrupts interrupts;
	u32 khz;
	struct thread_list *spared; /* running here when another CPU lost events; may be NULL */

	/* The last fence to be signalled here. */
	bool signalled, has_job;
	s64 signal_ns;
	s32 signal_tid;
	bool signal_in_interrupt;
	struct gpu_job job;
};

/* An ftrace instance, or another origin of events. */
struct buffer_state {
	bool has_scheduler;
	s64 lost_until_ns; /* of a gap that came before any scheduler event of its own, if has_gap */
	bool has_gap;
};

struct model {
	struct sink sink;
	struct trace *trace;
	struct error *err;
	int status;
	s64 now;
	struct arena arena;
	VEC(struct observer *) observers;
	bool wants_events, wants_intervals, wants_raw, wants_reasons, wants_cost_samples;

	struct map threads_by_tid; /* the last to be seen with each */
	VEC(struct tracked_thread *) threads;
	struct tracked_thread *last_thread;
	struct thread_list recent; /* heard of since the last loss */
	VEC(struct cpu) cpus;
	VEC(struct buffer_state) buffers;
	bool has_scheduler, has_waking;
	u32 whole_switches; /* 1 + the buffer of the last switch that was not inferred, or 0 */
	bool has_interrupts, has_handlers; /* events of any kind of them; exits of hard ones */
	bool has_syscall_returns;
	struct map throttles; /* the last EVENT_THROTTLE by process */
	s64 blind_until_ns; /* the end of the latest gap in the scheduler's events */

	u64 span_count;
	VEC(struct open_span *) all_spans;
	struct open_span *free_spans;
	struct map async_spans;
	struct map overlap_groups; /* by thread index and name */
	struct map fibers; /* by process and id */
	bool has_fibers;
	bool needs_hindsight; /* with guesses_frames: for a warning that may be unfounded */
	struct map unpaired; /* struct unpaired_edges by process and name */
	heap_t known_ends;
	VEC(u32)
	first_paths; /* by name: 1 + the index of its first path, which for most is the only one */
	struct map other_paths; /* by parent and name */
	VEC(struct call_path *) paths;
	struct cost_supplier *costs;

	struct model_options options;
	struct frame_state frames;

	struct gpu_model *gpu;
	u64 last_submitted_job;
};

#define notify(model, callback, ...)                                           \
	do {                                                                   \
		vec_for_each(observer, &(model)->observers)                    \
			if ((*observer)->callback)                             \
				(*observer)->callback(*observer, __VA_ARGS__); \
	} while (0)

static inline struct tracked_thread *tracked(struct thread *thread)
{
	return container_of(thread, struct tracked_thread, thread);
}

static inline struct open_span *opened(struct span *span)
{
	return (struct open_span *)span;
}

/* threads.c */
struct tracked_thread *thread_add(struct model *model, s32 tid);
void thread_move_to_list(struct tracked_thread *thread, struct thread_list *list);
void thread_recheck_id(struct model *model, s32 tid);
void thread_report_interval(struct model *model, struct tracked_thread *thread,
			    const struct state_interval *ending);
void thread_found_running(struct model *model, struct tracked_thread *thread,
			  const struct event *marker);
void threads_switch(struct model *model, const struct event *event);
void threads_wake(struct model *model, const struct event *event);
void threads_found_asleep(struct model *model, const struct event *event);
void threads_gpu(struct model *model, const struct event *event, const struct gpu_job *job);
void threads_lose_track(struct model *model, const struct event *lost);

static inline bool is_waiting(const struct tracked_thread *thread)
{
	return thread->thread.state != STATE_RUNNING && thread->thread.state != STATE_UNKNOWN;
}

/* Whatever learns something of a thread calls this, so that the next loss has it forgotten. */
static inline void thread_mark_recent(struct model *model, struct tracked_thread *thread)
{
	if (unlikely(thread->list != &model->recent))
		thread_move_to_list(thread, &model->recent);
}

/* The thread with this id, noted as seen now. */
static inline struct tracked_thread *thread_seen(struct model *model, s32 tid)
{
	struct tracked_thread *thread = model->last_thread;

	if (unlikely(!thread || thread->thread.tid != tid))
		thread = map_get(&model->threads_by_tid, (u32)tid, 0);
	if (unlikely(!thread || model->now >= thread->id_until_ns))
		thread = thread_add(model, tid);
	thread_mark_recent(model, thread);
	thread->thread.last_ns = model->now;
	return model->last_thread = thread;
}

/* Charges the time since the last call to the thread's state and block. ending may be NULL. */
static inline void thread_account_time(struct model *model, struct tracked_thread *tracked_thread,
				       const struct state_interval *ending)
{
	struct thread *thread = &tracked_thread->thread;
	s64 elapsed = model->now - thread->accounted_ns;

	if (elapsed <= 0)
		return;
	thread->times.ns[thread->state] += elapsed;
	if (thread->top)
		thread->top->self_times.ns[thread->state] += elapsed;
	if (model->wants_intervals)
		thread_report_interval(model, tracked_thread, ending);
	thread->accounted_ns = model->now;
}

/* reasons.c */
void thread_describe_wait(struct model *model, const struct event *event);
void thread_add_reasons(struct model *model, const struct tracked_thread *thread,
			struct state_interval *interval);
void thread_tell_held(struct model *model, struct tracked_thread *thread);
void threads_syscall(struct model *model, const struct event *event);
void threads_frequency(struct model *model, const struct event *event);
void threads_throttle(struct model *model, const struct event *event);

/* interrupts.c */
void interrupts_take(struct model *model, const struct event *event);
const struct open_interrupt *interrupt_of_wake(struct model *model, const struct event *wake);
str_id interrupt_on_cpu(struct model *model, s32 cpu); /* one that is no thread's doing */

/* spans.c */
void spans_begin(struct model *model, struct tracked_thread *thread, const struct event *event);
void spans_end(struct model *model, struct tracked_thread *thread, const struct event *event);
void spans_end_async(struct model *model, struct tracked_thread *thread, const struct event *event);
void spans_end_known(struct model *model, s64 until_ns);
void spans_end_due(struct model *model, struct tracked_thread *thread);
void spans_abandon_suspended(struct model *model, struct fiber *fiber);
void spans_abandon(struct model *model, struct tracked_thread *thread);
void spans_abandon_async(struct model *model);
void spans_release(struct model *model);

/* fibers.c */
void fibers_switch(struct model *model, struct tracked_thread *thread, const struct event *event);
void fiber_suspend(struct model *model, struct tracked_thread *thread);
void fiber_add_block(struct tracked_thread *thread, struct open_span *open);
/* For a block that has just left the top of a thread that runs a fiber. */
void fiber_remove_block(struct tracked_thread *thread, struct span *span);
void fibers_abandon(struct model *model);

/* The innermost block of the stack that the thread is on: unlike its top, no block below that. */
static inline struct span *current_stack(const struct thread *thread)
{
	return likely(!thread->fiber) || thread->top != thread->own_top ? thread->top : NULL;
}

/* unmarked_fibers.c */
void unmarked_fibers_stray_end(struct model *model, const struct thread *thread,
			       const struct event *end);
/* For a block without an end: one that an end has skipped, or else that its thread has left. */
void unmarked_fibers_unended(struct model *model, const struct span *span, bool was_skipped);

/* unended.c */
/* Returns the outermost of the blocks that have filled the thread's stack, and warns of them. */
const struct span *unended_at_limit(struct model *model, const struct thread *thread);
/* For when all the blocks inside outer, or with NULL all of the thread's, are cut short. */
void unended_warn_inside(struct model *model, const struct thread *thread,
			 const struct span *outer);

/* overlaps.c */
void overlap_begin(struct model *model, struct open_span *open, const struct event *begin);
/* Sets the span's times. Only one that stayed on its thread gets any of that thread's states. */
void overlap_end(struct model *model, struct open_span *open, bool on_its_thread);

/* frame_source.c */
void frames_choose_source(struct model *model);
void frames_decide(struct model *model, enum frame_source source);
bool frames_match_span(struct model *model, const struct span *span); /* if there is a pattern */
bool frames_match_event(struct model *model, const struct event *event); /* a message or a record */

/* frames.c */
struct frame *frame_begin(struct model *model, struct tracked_thread *thread, struct frame like,
			  struct text label);
void frame_end(struct model *model, struct frame *frame, bool complete);
void frames_span_begin(struct model *model, struct open_span *open);
void frames_between_events(struct model *model, const struct event *event);
void frames_mark(struct model *model, struct tracked_thread *thread, str_id set);
void frames_abandon(struct model *model, struct tracked_thread *thread);
void frames_vblank(struct model *model, const struct event *event);
void frames_label(struct tracked_thread *thread, struct text label);
void frames_release(struct model *model);

/* lateness.c */
void lead_in_restart(struct model *model, struct tracked_thread *thread, bool at_wake);
void lead_in_resume(struct model *model, struct tracked_thread *thread); /* once it is running */

/* cycles.c. The first two come before the thread's state changes, and the third after. */
void cycles_wake(struct model *model, struct tracked_thread *thread, bool maybe_by_timer);
void cycles_switch_in(struct model *model, struct tracked_thread *thread);
void cycles_switch_out(struct model *model, struct tracked_thread *thread);
void cycles_set_timer(struct model *model, const struct event *event);

#endif
