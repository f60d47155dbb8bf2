/* SPDX-License-Identifier: MIT */
/* Finds the frames that were slow, and says why. */
#ifndef ANALYZE_EXPLAIN_EXPLAIN_H
#define ANALYZE_EXPLAIN_EXPLAIN_H

#include <stdio.h>

#include "model/selection.h"

enum cause_kind {
	CAUSE_CODE,
	CAUSE_CPU,
	CAUSE_THREAD,
	CAUSE_GPU,
	CAUSE_IO,
	CAUSE_SLEEP,
	CAUSE_UNKNOWN
};

/* What kept a cause from being known. */
enum missing_data {
	MISSING_NOTHING,
	MISSING_SCHEDULER,
	MISSING_EVENTS, /* events were lost, or the thread had not been seen yet */
	MISSING_WAKEUP,
	MISSING_IRQ_FLAGS, /* the waker may only have been interrupted */
	MISSING_STAGE, /* a busy thread passed a request over */
};

/* A counter that was well above its usual value. */
struct cost_excess {
	int column;
	u64 value, typical;
	u32 site; /* the line where it grew most, or 0 */
};

struct cpu_clock {
	s32 cpu; /* where most of the time was spent */
	u32 khz; /* the mean; 0 if unknown */
};

/* What a frame is called. */
struct frame_name {
	u64 index;
	str_id set;
	bool has_id;
	u64 id; /* of an async span */
};

/* The other requests that a thread finished while one waited for its turn. */
struct queue_ahead {
	u64 count; /* 0 if it is not known */
	bool is_backlog; /* the longest was done before, and had let them pile up */
	s64 longest_ns; /* 0 unless one stands out */
	struct frame_name longest;
};

/* One way in which a thread spent time. Absent threads are NULL, and absent names 0. */
struct cause {
	enum cause_kind kind;
	enum missing_data missing_data;
	enum reason reason;
	str_id block;
	const struct task *thread;
	char *text; /* of the block's longest call; NULL if the name says it all */
	s64 call_ns; /* the part of time_ns in that call */
	s64 start_ns, end_ns; /* time_ns lies between these */
	s64 time_ns, typical_ns; /* typical_ns is 0 further down a chain */
	u64 waits, typical_waits; /* how many the time consists of; 0 if that is not known */
	s64 idle_exit_ns; /* the part of time_ns in which its CPU woke after those waits */
	bool texts_differ;
	bool is_pacing; /* the wait for the next period, longer only because the frame came late */

	u32 stack; /* with most of the excess */
	u32 site; /* the program's own frame in it */
	s64 site_ns; /* how much of the excess lies in that function */
	str_id syscall, kernel_function;
	str_id interrupt;
	struct cpu_clock clock, typical_clock; /* code: only if the first is well below */

	/* Parts too small to name are pooled; block and other are then the largest's. */
	u32 block_count, waker_count;
	str_id inside; /* the block around them all */

	const struct task *other;
	str_id other_block;
	char *other_text; /* if one text stands for that block's calls */
	s64 other_ns; /* cpu, gpu: how much of time_ns that thread or its jobs took */
	u32 rival_count; /* cpu: how many threads had the CPU; 0 in a mean frame */

	str_id ring;
	u32 job_count; /* of the jobs that took most of the wait, and that submitted_in describes */
	s64 job_ns; /* the longest of them */
	str_id submitted_in;

	str_id lock, holder_block;
	const struct task *holder;

	struct queue_ahead ahead;

	u64 calls, typical_calls; /* code: of the block */
	VEC(struct cost_excess) costs;

	struct cause *then; /* thread: what other mostly did meanwhile */
	struct cause *besides; /* in a chain: the next largest thing that the same thread did */
};

struct counter_jump {
	str_id name;
	double before, value;
};

/* How a stall reached a frame, from the most direct way to the least. */
enum stall_reach { STALL_IN_OWN_WORK, STALL_ELSEWHERE, STALL_AHEAD_IN_QUEUE };

struct slow_frame {
	struct frame_name name;
	const struct task *thread;
	s64 start_ns, duration_ns, median_ns; /* all three count lateness as part of a frame */
	s64 late_ns; /* or TIME_UNKNOWN */
	s64 served_ns; /* from then on its thread worked on it, and on no other */
	u32 loop; /* the same for frames that share a median */
	u64 ordinal; /* among those of its own loop */
	char *label; /* or NULL */
	bool lost_events; /* some of its own, so it may be several frames */
	bool is_trigger; /* it made a flight recorder save the capture */
	u64 incident; /* the same for the frames that one stall held up; 0 if it is not slow */
	enum stall_reach reach;
	VEC(struct cause) causes; /* largest excess first */
	VEC(struct counter_jump) jumps;
};

#define GROUP_EXAMPLES 5

struct text_count {
	char *text;
	u64 count;
};

/* The slow frames whose largest causes are alike. */
struct frame_group {
	struct slow_frame worst; /* with that cause alone, or with none if nothing stood out */
	struct {
		u64 index;
		s64 duration_ns;
	} examples[GROUP_EXAMPLES]; /* slowest first */
	u64 frame_count, incident_count;
	u64 unnamed_count; /* of frames that are alike but for lacking a function */
	s64 excess_ns; /* over the median; with is_typical, over the limit */
	bool is_typical; /* these are over the limit only because a typical frame is */
	bool blocks_differ; /* where the block says nothing of the cause */
	bool rivals_differ; /* it sums up the waits behind threads of which none stands out */
	s64 period_ns; /* at which the incidents recur, or 0 */
	u64 period_frames; /* likewise */
	s64 first_ns, last_ns; /* the starts of the first and the last of those */
	VEC(struct text_count) texts; /* of the cause's block, commonest first */
	bool has_many_texts; /* more than are counted */
	const struct frame_group *held_up_by; /* whose stalls these are the victims of, or NULL */
};

/* One of the slow frames, or of those that stand for the typical. */
struct frame_member {
	u64 index;
	const struct task *thread;
	s64 served_ns, end_ns; /* see struct slow_frame */
	u32 loop;
	const struct frame_group *group; /* or NULL */
};

/* Gets each slow frame as its causes become known, which takes wants_groups. */
struct frame_listener {
	void (*slow_frame)(struct frame_listener *listener, const struct slow_frame *frame);
};

struct explain_options {
	struct model_options model;
	s64 frame; /* this one, slow or not; negative to find the slow ones */
	size_t top; /* at most this many */
	const struct selection *selection; /* NULL for all frames */
	const struct selection *shown; /* or NULL; frames outside it only say what is typical */
	s64 over_ns; /* frames over this are slow; with neither of these two, the outliers are */
	double over_percentile;
	bool wants_groups; /* which takes finding the causes of every slow frame */
	size_t members_max; /* with wants_groups: how many slow_members to keep, the slowest */
	struct frame_listener *listener; /* or NULL */
};

#define EXPLAIN_DEFAULT_TOP 10

/* What sets apart the frames that have a median of their own. */
enum loop_kind { LOOPS_BY_THREAD, LOOPS_BY_PROCESS, LOOPS_BY_SET };

struct explanation {
	struct trace *trace;
	const char *noun; /* "frame", or the name of the block that stands for one */
	bool noun_is_block; /* a name of the user's, which has no plural */
	u64 frame_count; /* 0 if there are none, or only vblanks */
	u64 outlier_count; /* the slow frames */
	u64 far_outlier_count; /* those that a wide gap parts from the others */
	s64 far_ns; /* a duration in that gap */
	size_t loop_count;
	enum loop_kind loop_kind;
	s64 median_ns, max_ns; /* over all frames */
	s64 limit_ns; /* the user's; 0 if there is none, or if each loop has its own */
	double limit_percentile; /* if it was given as one */
	VEC(struct slow_frame) frames; /* slowest first, but for the trigger, which leads */
	VEC(struct slow_frame)
	typical; /* the mean frame of each loop whose median is over the limit */
	VEC(struct frame_group *) groups; /* largest excess first */
	u64 ungrouped_count; /* of frames whose causes came after too many others */
	VEC(struct frame_member) slow_members, typical_members; /* in no order */
	VEC(const char *) notes; /* what the capture lacks, beyond the trace's own notes */
};

/* Reads the capture at least twice after its scan. Release the result even after a failure. */
int explain(struct capture *capture, const struct explain_options *options, struct explanation *out,
	    struct error *err);

/* The same, but a flight recording without frames has the requests that its trigger watched. */
int explain_capture(struct capture *capture, struct explain_options *wanted,
		    struct explanation *explanation, struct error *err);
void explanation_release(struct explanation *explanation);
void frame_group_free(struct frame_group *group);

struct cause cause_copy(const struct cause *cause);
void cause_release(struct cause *cause);

/* The largest that is not a mere effect, of pacing or of other frames' stalls; or NULL. */
const struct cause *frame_main_cause(const struct slow_frame *frame);

/* Whether telling another frame tells this one too. */
bool frame_is_told_by(const struct slow_frame *frame, const struct slow_frame *teller);

/* With the main cause alone. */
struct slow_frame slow_frame_summary(const struct slow_frame *frame);
void slow_frame_release(struct slow_frame *frame);

static inline struct frame_member frame_member_of(const struct slow_frame *frame)
{
	return (struct frame_member){ frame->name.index, frame->thread, frame->served_ns,
				      frame->start_ns + frame->duration_ns, frame->loop };
}

static inline s64 cause_excess(const struct cause *cause)
{
	return cause->time_ns - cause->typical_ns;
}

static inline const struct cause *cause_last_link(const struct cause *cause)
{
	while (cause->then)
		cause = cause->then;
	return cause;
}

/* Fewer waits than this are not worth counting. */
#define MANY_WAITS 4

static inline bool cause_has_many_waits(const struct cause *cause)
{
	return cause->waits >= MANY_WAITS && cause->waits / 2 >= cause->typical_waits;
}

/* Whether one call of the block was so long that the others do not matter. */
static inline bool cause_is_one_call(const struct cause *cause)
{
	return cause->block_count <= 1 && cause->call_ns > cause_excess(cause) / 3 * 2;
}

/* The text by which the cause's block goes, or NULL. */
static inline const char *cause_text(const struct cause *cause)
{
	return !cause->texts_differ || cause_is_one_call(cause) ? cause->text : NULL;
}

/* Where a thread was when it was held up from outside says nothing of why. */
static inline bool cause_place_matters(const struct cause *cause)
{
	return cause->kind != CAUSE_CPU && cause->reason != REASON_STOPPED &&
	       cause->reason != REASON_INTERRUPT && cause->reason != REASON_SLOW_CPU &&
	       cause->reason != REASON_QUEUED;
}

/* width may be 0 for no wrapping. The JSON has every sentence of the text. */
void explanation_print_frames(const struct explanation *explanation, FILE *out, int width);
void explanation_print_groups(const struct explanation *explanation, FILE *out, int width);
void explanation_print_json(const struct explanation *explanation, FILE *out);

/* Adds the members of a cause to an open JSON object. */
void cause_put_json(struct buf *json, const struct explanation *explanation,
		    const struct cause *cause);

#endif
