// SPDX-License-Identifier: MIT
#include "record/sample/quota.h"

#include "base/alloc.h"
#include "base/read_file.h"
#include "base/units.h"

#define POLL_INTERVAL_NS (10 * NSEC_PER_MSEC)

/* A process may be moved, most often just after it starts; and a quota may be set at any time. */
#define RECHECK_MAX_NS NSEC_PER_SEC
#define LIMIT_RECHECK_NS (200 * NSEC_PER_MSEC)

struct cgroup_mount {
	char *root, *path; /* the cgroup that is mounted, and where */
	bool is_v1;
};

struct quota_group {
	char *path;
	bool is_v1, has_limit;
	s64 limit_checked_ns, polled_ns;
	s64 total_ns; /* throttled; -1 if unknown */
	s64 growth_ns; /* since the poll before */
};

struct quota_process {
	char *path; /* of its cgroup's folder, or NULL */
	const struct cgroup_mount *mount;
	s64 first_ns, recheck_ns, polled_ns;
};

static bool lists_cpu(struct text list)
{
	while (list.len)
		if (text_is(text_take_until(&list, ','), "cpu"))
			return true;
	return false;
}

/* "35 24 0:30 / /sys/fs/cgroup rw shared:9 - cgroup2 cgroup2 rw" */
static void add_mount(struct quotas *quotas, struct text line)
{
	struct text root, path, type;

	for (int i = 0; i < 3; i++)
		text_take_word(&line);
	root = text_take_word(&line);
	path = text_take_word(&line);
	while (line.len && !text_is(text_take_word(&line), "-"))
		;
	type = text_take_word(&line);
	text_take_word(&line);
	text_take_suffix(&root, "/");
	if (text_is(type, "cgroup2") || (text_is(type, "cgroup") && lists_cpu(text_trim(line))))
		vec_push(&quotas->mounts, (struct cgroup_mount){ xmemdup(root.ptr, root.len),
								 xmemdup(path.ptr, path.len),
								 text_is(type, "cgroup") });
}

static void find_mounts(struct quotas *quotas)
{
	quotas->has_mounts = true;
	read_file(&quotas->file, "/proc/self/mountinfo");
	for (struct text rest = buf_text(&quotas->file); rest.len;)
		add_mount(quotas, text_take_until(&rest, '\n'));
}

static void place_process(struct quotas *quotas, struct quota_process *process, struct text cgroup,
			  bool is_v1)
{
	text_take_suffix(&cgroup, "/");
	vec_for_each(mount, &quotas->mounts) {
		if (mount->is_v1 != is_v1 || !text_take_prefix(&cgroup, mount->root))
			continue;
		free(process->path);
		process->path = xasprintf("%s%.*s", mount->path, TEXT_ARGS(cgroup));
		process->mount = mount;
		return;
	}
}

/* Lines are like "4:cpu,cpuacct:/game" or "0::/game". Version 1 has the controller if it can. */
static void find_cgroup(struct quotas *quotas, struct quota_process *process, s32 local_pid)
{
	if (!read_file(&quotas->file, "/proc/%d/cgroup", local_pid))
		return;
	for (struct text rest = buf_text(&quotas->file); rest.len;) {
		struct text line = text_take_until(&rest, '\n'), controllers;

		text_take_until(&line, ':');
		controllers = text_take_until(&line, ':');
		if (!controllers.len || lists_cpu(controllers)) {
			place_process(quotas, process, line, controllers.len);
			return;
		}
	}
}

static bool read_has_limit(struct quotas *quotas, const struct quota_group *group)
{
	struct text text;
	u64 quota;

	if (!read_file(&quotas->file, "%s/%s", group->path,
		       group->is_v1 ? "cpu.cfs_quota_us" : "cpu.max"))
		return false;
	text = buf_text(&quotas->file);
	return text_take_u64(&text, &quota);
}

static s64 read_throttled_ns(struct quotas *quotas, const struct quota_group *group)
{
	const char *key = group->is_v1 ? "\nthrottled_time " : "\nthrottled_usec ";
	struct text text;
	s64 total;

	if (!read_file(&quotas->file, "%s/cpu.stat", group->path))
		return -1;
	text = text_of(strstr(buf_string(&quotas->file), key));
	if (!text_take_prefix(&text, key) || !text_take_s64(&text, &total))
		return -1;
	return group->is_v1 ? total : total * NSEC_PER_USEC;
}

static void poll_group(struct quotas *quotas, struct quota_group *group)
{
	s64 before_ns = group->total_ns;

	group->polled_ns = quotas->polled_ns;
	if (group->polled_ns - group->limit_checked_ns >= LIMIT_RECHECK_NS) {
		group->limit_checked_ns = group->polled_ns;
		group->has_limit = read_has_limit(quotas, group);
	}
	group->total_ns = group->has_limit ? read_throttled_ns(quotas, group) : -1;
	group->growth_ns = before_ns < 0 ? 0 : group->total_ns - before_ns;
}

static struct quota_group *group_at(struct quotas *quotas, struct text path, bool is_v1)
{
	vec_for_each(group, &quotas->groups)
		if (text_is(path, group->path))
			return group;
	vec_push(&quotas->groups,
		 (struct quota_group){ xmemdup(path.ptr, path.len), is_v1, .total_ns = -1 });
	return &vec_last(&quotas->groups);
}

/* The most that its cgroup, or any above, was throttled since the last poll. */
static s64 poll_process(struct quotas *quotas, const struct quota_process *process)
{
	struct text path = text_of(process->path);
	s64 most_ns = 0;

	while (path.len && path.len >= strlen(process->mount->path)) {
		struct quota_group *group = group_at(quotas, path, process->mount->is_v1);

		if (group->polled_ns != quotas->polled_ns)
			poll_group(quotas, group);
		most_ns = max(most_ns, group->growth_ns);
		path = text_before(path, memrchr(path.ptr, '/', path.len) ?: path.ptr);
	}
	return most_ns;
}

static struct quota_process *process_of(struct quotas *quotas, const struct program_thread *leader)
{
	struct quota_process *process =
		map_get_or_new(&quotas->processes, (u32)leader->tid, 0, sizeof(*process));
	s64 now_ns = quotas->polled_ns;

	process->polled_ns = now_ns;
	process->first_ns = process->first_ns ?: now_ns;
	if (now_ns >= process->recheck_ns) {
		process->recheck_ns =
			now_ns + min((now_ns - process->first_ns) / 4, RECHECK_MAX_NS);
		find_cgroup(quotas, process, leader->local_pid);
	}
	return process;
}

static void process_free(void *process)
{
	free(((struct quota_process *)process)->path);
	free(process);
}

/* Whatever the last poll did not come to is no longer the program's. */
static void forget_unpolled(struct quotas *quotas)
{
	VEC(u64) ended = { 0 };
	size_t kept = 0;

	map_for_each(slot, &quotas->processes)
		if (((struct quota_process *)slot->value)->polled_ns != quotas->polled_ns)
			vec_push(&ended, slot->a);
	vec_for_each(pid, &ended)
		process_free(map_remove(&quotas->processes, *pid, 0));
	vec_release(&ended);

	vec_for_each(group, &quotas->groups) {
		if (group->polled_ns == quotas->polled_ns)
			quotas->groups.items[kept++] = *group;
		else
			free(group->path);
	}
	quotas->groups.count = kept;
}

int quotas_poll(struct quotas *quotas, struct program_threads *threads, s64 until_ns)
{
	struct event event = { .ts = quotas->polled_ns, .kind = EVENT_THROTTLE, .cpu = NO_CPU };
	int ret = 0;

	if (until_ns < quotas->polled_ns + POLL_INTERVAL_NS)
		return 0;
	if (!quotas->has_mounts)
		find_mounts(quotas);
	quotas->polled_ns = monotonic_ns();
	map_for_each(slot, &threads->by_tid) {
		const struct program_thread *thread = slot->value;

		if (ret < 0 || thread->local_tid != thread->local_pid)
			continue;
		event.tid = thread->tid;
		event.throttle.throttled_ns = poll_process(quotas, process_of(quotas, thread));
		if (event.throttle.throttled_ns <= 0)
			continue;
		event.throttle.within_ns = monotonic_ns() - event.ts;
		ret = sink_put(threads->session->sink, &event);
	}
	forget_unpolled(quotas);
	return ret;
}

void quotas_release(struct quotas *quotas)
{
	vec_for_each(mount, &quotas->mounts) {
		free(mount->root);
		free(mount->path);
	}
	vec_release(&quotas->mounts);
	vec_for_each(group, &quotas->groups)
		free(group->path);
	vec_release(&quotas->groups);
	map_release(&quotas->processes, process_free);
	buf_release(&quotas->file);
}
