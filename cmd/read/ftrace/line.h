/* SPDX-License-Identifier: MIT */
/* The syntax of one line of ftrace text, as the kernel, trace-cmd and atrace print it. */
#ifndef READ_FTRACE_LINE_H
#define READ_FTRACE_LINE_H

#include "format/ftrace_text.h"

struct event_line {
	bool escaped; /* comm and payload need ftrace_unescape() */
	struct text buffer; /* trace-cmd's name for the instance; empty for the top level */
	struct text comm;
	bool comm_may_be_cut; /* it fills the narrow column of the latency format */
	s32 tid;
	s32 pid; /* 0 if unknown */
	s32 cpu;
	bool has_context;
	struct record_context context;
	s64 ts; /* may be beyond LIMIT_TIME_NS */
	bool ts_has_unit; /* else it counts cycles, jiffies or events */
	struct text name;
	struct text payload;
	bool is_task_pair; /* the payload is for task_pair_parse() */
	bool is_lone_function; /* which in any but a latency tracer's text is a damaged line */
};

/* The wakeup tracers' own line for a wake-up or a switch: "300:120:R ==> [001] 200: 9:R audio". */
struct task_pair {
	bool is_switch;
	struct paired_task {
		s32 tid;
		s64 prio;
		char state;
	} prev, next;
	s32 next_cpu;
	struct text next_comm;
};

struct loss_line {
	struct text buffer;
	s32 cpu;
	s64 count; /* -1 if unknown */
	bool takes_prefix; /* trace-cmd printed the instance here, instead of on the next line */
};

bool event_line_parse(struct text text, struct event_line *line);
bool loss_line_parse(struct text text, struct loss_line *line);
bool task_pair_parse(struct text text, struct task_pair *pair);

/* "<...>" and Android's "<1234>" stand for names that the kernel did not keep. */
bool comm_is_placeholder(struct text comm);

/* A blank line, a comment, or what the tools say before the first event. */
bool line_is_chatter(struct text text);

/* Whether the first part of an input or of a page's element is ftrace text. */
bool looks_like_ftrace(struct text head);

#endif
