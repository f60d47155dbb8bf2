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

void word_verdict(const struct explanation *explanation, struct buf *out);
void word_frame(const struct explanation *explanation, const struct slow_frame *frame,
		struct buf *out);

/* The first line says what the frame's thread did; the others give details and follow the chain. */
void word_cause(const struct explanation *explanation, const struct cause *cause,
		struct sentences *out);

struct text thread_name(const struct trace *trace,
			const struct task *thread); /* no text if it is unknown */

#endif
