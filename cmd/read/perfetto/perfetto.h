/* SPDX-License-Identifier: MIT */
/* What the parts of the reader of Perfetto's traces share. */
#ifndef READ_PERFETTO_PERFETTO_H
#define READ_PERFETTO_PERFETTO_H

#include "read/chrome/tasks.h"
#include "read/perfetto/clocks.h"
#include "read/perfetto/sequence.h"
#include "read/reader.h"

/* What holds for the whole file. Most may come after the events that need it, so it is read first. */
struct pftrace {
	struct trace *trace;
	struct shared_clocks clocks;
	struct pftrace_tracepoints *tracepoints;
	struct map tracks; /* struct pftrace_track, by uuid */
	struct map descriptions; /* of threads; see tasks.c */
	struct chrome_tasks tasks;
	struct map symbols; /* a stack, by object and address */
	struct arena arena;
	bool has_ftrace, has_process_tree;
	bool has_new_states; /* prev_state is known to be as since Linux 4.14 */
	bool is_own_export;
	bool lacks_start, lacks_end; /* a full buffer overwrote old packets, or refused new ones */
};

/* Why something was left out or guessed. Each has a warning. */
enum pftrace_problem {
	PROBLEM_NO_STATE,
	PROBLEM_NO_CLOCK,
	PROBLEM_NO_TIME,
	PROBLEM_OTHER_MACHINE,
	PROBLEM_MALFORMED,
	PROBLEM_UNTIMED_SAMPLE,
	PROBLEM_NO_SAMPLE_RATE,
	PROBLEM_NO_CALLSTACK,
	PROBLEM_LOST_SAMPLE,
	PROBLEM_TRACK_FORGOTTEN,
	PROBLEM_COUNT
};

/* For "info": how many records were of one type. */
struct pftrace_count {
	const char *name;
	u64 number; /* put after the name, unless it is 0 */
	u64 count;
};

struct pftrace_pass {
	struct pftrace *file;
	struct source *source;
	struct trace *trace;
	struct packets *packets;
	struct map sequences; /* struct packet_sequence, by id */
	struct map count_places; /* an index into counts plus 1, by its name and number */
	VEC(struct pftrace_count) counts;
	u64 problems[PROBLEM_COUNT];
	struct buf text; /* of the event that is being made */

	/* The current packet. */
	const Pb__TracePacket *packet;
	struct packet_sequence *sequence;
	s64 ts; /* or TIME_UNKNOWN */

	struct losses *losses;
	struct map tracks; /* those that the file does not keep; see tracks.c */
	size_t sweep_at; /* their number */
	struct map placed_threads; /* by tid and pid */
	struct map sample_counts; /* the last u64, by sequence and CPU */
	struct map gpu_names; /* see gpu.c */
	struct ftrace_bundles *bundles;
	struct frame_timeline *timeline;
	struct own_export *own_export;
};

static inline int pftrace_send(struct pftrace_pass *pass, const struct event *event)
{
	return sink_put(pass->source->sink, event);
}

static inline int pftrace_skip(struct pftrace_pass *pass, enum pftrace_problem problem)
{
	pass->problems[problem]++;
	return 0;
}

/*
 * The start of an event of the current packet, which has been counted. Where the kernel says when
 * a thread ran, this does not: the program may have given it any time.
 */
static inline struct event pftrace_event(const struct pftrace_pass *pass, enum event_kind kind,
					 s32 tid)
{
	return (struct event){ .ts = pass->ts,
			       .kind = (u8)kind,
			       .flags = EVENT_PRECOUNTED |
					(pass->file->has_ftrace ? EVENT_BACKDATED : 0),
			       .cpu = NO_CPU,
			       .tid = tid };
}

/* 0 for no text, and for an empty one. */
static inline str_id pftrace_name(struct trace *trace, struct text text)
{
	return text.len ? trace_intern(trace, text) : 0;
}

/* name is a constant. */
void pftrace_count(struct pftrace_pass *pass, const char *name, u64 number);

enum reader_match pftrace_match(struct text head);
int pftrace_survey(struct pftrace *file, struct source *source);

/* Each function that is named after a kind of packet reads the current one. */

/* bundles.c */
int pftrace_ftrace_events(struct pftrace_pass *pass);
void bundles_finish(struct pftrace_pass *pass);
void bundles_free(struct ftrace_bundles *bundles);

/* tasks.c */
struct task_ids {
	s32 tid, pid;
};

struct task_ids pftrace_task_ids(struct pftrace *file, s32 pid, s64 tid, bool is_sandboxed);
void pftrace_survey_tasks(struct pftrace *file, const Pb__TracePacket *packet);
int pftrace_place_thread(struct pftrace_pass *pass, struct task_ids ids);
int pftrace_process_tree(struct pftrace_pass *pass);
int pftrace_process_descriptor(struct pftrace_pass *pass);
int pftrace_thread_descriptor(struct pftrace_pass *pass);
int pftrace_track_descriptor(struct pftrace_pass *pass);

/* track_event.c */
int pftrace_track_event(struct pftrace_pass *pass);

/* stacks.c */
void pftrace_survey_symbols(struct pftrace *file, const Pb__ModuleSymbols *module);
void pftrace_define_stacks(struct pftrace_pass *pass, const Pb__InternedData *data);
u32 pftrace_site(struct trace *trace, const Pb__SourceLocation *location);
u32 pftrace_stack(struct pftrace_pass *pass, const Pb__TrackEvent *event);
int pftrace_perf_sample(struct pftrace_pass *pass);

/* frame_timeline.c */
int pftrace_frame_timeline_event(struct pftrace_pass *pass);
int frame_timeline_finish(struct pftrace_pass *pass);
void frame_timeline_free(struct frame_timeline *timeline);

/* gpu.c */
void pftrace_define_gpu_contexts(struct pftrace_pass *pass, const Pb__InternedData *data);
int pftrace_gpu_render_stage_event(struct pftrace_pass *pass);
int pftrace_gpu_counter_event(struct pftrace_pass *pass);

#endif
