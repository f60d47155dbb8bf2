// SPDX-License-Identifier: MIT
#include "read/chrome/tasks.h"

#include "base/alloc.h"

/* Above any that Linux gives out, and easy to tell from them. */
#define FIRST_INVENTED_ID 1000000001

/* Set in the key of an id that is no number; the low bits are then its str_id. */
#define KEY_IS_NAME (1ULL << 63)

static u64 id_key(struct trace *trace, struct text id)
{
	struct text rest = id;
	u64 number = 0;

	if (!id.len || (text_take_u64(&rest, &number) && !rest.len && number < KEY_IS_NAME))
		return number;
	return KEY_IS_NAME | trace_intern(trace, id);
}

static str_id key_name(u64 key)
{
	return key & KEY_IS_NAME ? (str_id)key : 0;
}

static s32 claim(struct chrome_tasks *tasks, struct map *used, u64 wanted)
{
	while (!wanted || wanted > INT32_MAX || map_get(used, wanted, 0))
		wanted = (u64)FIRST_INVENTED_ID + (u64)tasks->invented++;
	map_put(used, wanted, 0, tasks);
	return (s32)wanted;
}

struct chrome_task *chrome_task(struct chrome_tasks *tasks, struct text pid, struct text tid)
{
	u64 pid_key = id_key(tasks->trace, pid);

	return chrome_task_by_number(tasks, pid_key, tid.ptr ? id_key(tasks->trace, tid) : pid_key);
}

struct chrome_task *chrome_task_by_number(struct chrome_tasks *tasks, u64 pid_key, u64 tid_key)
{
	struct chrome_task *task = map_get_or_new(&tasks->threads, pid_key, tid_key, sizeof(*task));
	s32 *process;

	if (task->tid)
		return task;
	process = map_get_or_new(&tasks->processes, pid_key, 0, sizeof(*process));
	if (!*process && pid_key)
		*process = claim(tasks, &tasks->pids, pid_key);
	task->pid = *process;
	task->tid = claim(tasks, &tasks->tids, tid_key);
	task->name = key_name(tid_key);
	task->process_name = key_name(pid_key);
	return task;
}

static void task_free(void *value)
{
	struct chrome_task *task = value;

	vec_release(&task->held);
	free(task);
}

void chrome_tasks_release(struct chrome_tasks *tasks)
{
	map_release(&tasks->threads, task_free);
	map_release(&tasks->processes, free);
	map_release(&tasks->pids, NULL);
	map_release(&tasks->tids, NULL);
}
