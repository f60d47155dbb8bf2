/* SPDX-License-Identifier: MIT */
/*
 * The page knows a thread or a process by one number. That is its id, unless an earlier thread
 * had it: then it is one above all ids, and the page's data says which id to show.
 */
#ifndef HTML_TASK_NUMBERS_H
#define HTML_TASK_NUMBERS_H

#include "base/buf.h"
#include "trace/trace.h"

/* A zeroed one is empty. */
struct task_numbers {
	VEC(const struct task *) renumbered;
	struct map numbers; /* an s64 by task_key() */
};

s64 task_number(struct task_numbers *numbers, const struct task *task); /* 0 for NULL */
const struct task *numbered_task(const struct task_numbers *numbers, struct trace *trace,
				 s64 number);

/* Adds a member to the open JSON object, if any task was renumbered. */
void task_numbers_write(const struct task_numbers *numbers, struct buf *out);
void task_numbers_release(struct task_numbers *numbers);

#endif
