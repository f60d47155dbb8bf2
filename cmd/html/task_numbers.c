// SPDX-License-Identifier: MIT
#include "html/task_numbers.h"

#include "base/alloc.h"
#include "base/json.h"

#define FIRST_NUMBER (1LL << 31) /* as in page/data.js */

s64 task_number(struct task_numbers *numbers, const struct task *task)
{
	s64 *number;

	if (!task || !task->generation)
		return task ? task->tid : 0;
	number = map_get_or_new(&numbers->numbers, task_key(task), 0, sizeof(*number));
	if (!*number) {
		*number = FIRST_NUMBER + (s64)numbers->renumbered.count;
		vec_push(&numbers->renumbered, task);
	}
	return *number;
}

const struct task *numbered_task(const struct task_numbers *numbers, struct trace *trace,
				 s64 number)
{
	if (number < FIRST_NUMBER)
		return trace_task(trace, (s32)number, S64_MIN);
	return numbers->renumbered.items[number - FIRST_NUMBER];
}

void task_numbers_write(const struct task_numbers *numbers, struct buf *out)
{
	if (!numbers->renumbered.count)
		return;
	json_open(json_key(out, "reused_ids"), '[');
	vec_for_each(task, &numbers->renumbered)
		json_integer(out, (*task)->tid);
	json_close(out, ']');
}

void task_numbers_release(struct task_numbers *numbers)
{
	vec_release(&numbers->renumbered);
	map_release(&numbers->numbers, free);
}
