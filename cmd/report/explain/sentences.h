/* SPDX-License-Identifier: MIT */
/* An explanation's sentences, not yet escaped for any output. */
#ifndef REPORT_EXPLAIN_SENTENCES_H
#define REPORT_EXPLAIN_SENTENCES_H

#include "analyze/explain/explain.h"

/* A zeroed one is empty. */
struct sentences {
	VEC(struct buf) lines;
};

void sentences_release(struct sentences *sentences);

/* Each of these adds one line. */
void word_verdict(const struct explanation *explanation, struct sentences *out);
void word_frame(const struct explanation *explanation, const struct slow_frame *frame,
		struct sentences *out);
void word_typical(const struct explanation *explanation, const struct slow_frame *typical,
		  struct sentences *out);
void word_jump(const struct explanation *explanation, const struct counter_jump *jump,
	       const char *when, struct sentences *out);
void word_group(const struct explanation *explanation, const struct frame_group *group,
		struct sentences *out);

/* Of the other listed frames that the same stall held up; no line if there are none. */
void word_incident(const struct explanation *explanation, const struct slow_frame *frame,
		   struct sentences *out);

/* What a group's heading and its cause leave out; there may be no line. */
void word_group_details(const struct explanation *explanation, const struct frame_group *group,
			struct sentences *out);

/* The first line says what the frame's thread did; the others give details and follow the chain. */
void word_cause(const struct explanation *explanation, const struct cause *cause,
		struct sentences *out);

struct text thread_name(const struct trace *trace,
			const struct task *thread); /* no text if it is unknown */

#endif
