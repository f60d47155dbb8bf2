/* SPDX-License-Identifier: MIT */
/* The parts that explain's sentences are made of. Each adds to the last line. */
#ifndef REPORT_EXPLAIN_PHRASE_H
#define REPORT_EXPLAIN_PHRASE_H

#include "report/explain/sentences.h"

struct phrase {
	const struct explanation *explanation;
	const struct trace *trace;
	struct sentences *out;
};

void new_line(struct phrase *phrase);
void say(struct phrase *phrase, const char *format, ...) printf_like(2, 3);
void say_thread(struct phrase *phrase, const char *before, const struct task *thread);
void say_process(struct phrase *phrase, const struct task *thread); /* " of process 7 (redis)" */

/* With its process if that is another, or its id if its name is that of the cause's own. */
void say_other(struct phrase *phrase, const struct cause *cause, const struct task *thread);

/* Nothing for block 0. */
void say_block(struct phrase *phrase, const char *before, str_id block);

/* By its text, if there is one. */
void say_call_of(struct phrase *phrase, const char *before, str_id block, const char *text);

/* "request 102", with its id and its set if they add something. */
void say_frame_name(struct phrase *phrase, const struct frame_name *name);

/* "38 frames". */
void say_frame_count(struct phrase *phrase, u64 count);

/* The cause's block, or the many that it was spread over. */
void say_place(struct phrase *phrase, const char *before, const struct cause *cause);
void say_place_or_none(struct phrase *phrase, const char *before, const struct cause *cause);

/* Whether a sentence may speak of the part as of the whole. */
bool is_most(s64 part, s64 whole);

#endif
