// SPDX-License-Identifier: MIT
/* The names and processes of threads, from process trees and descriptors. */
#include "format/ftrace_text.h"
#include "read/perfetto/tracks.h"

/* Too large to be a thread's id, so that a number is invented for it. */
#define SANDBOXED_ID (1ULL << 40)

enum description_source { FROM_TREE, FROM_DESCRIPTOR };

/* What one source has said of a thread id. */
struct thread_description {
	str_id name;
	s32 pid;
	bool varies;
};

/*
 * Beside the kernel's events an id has to stay as it is. Without them, two processes may each
 * have a thread with one id, as in Chrome's JSON.
 */
struct task_ids pftrace_task_ids(struct pftrace *file, s32 pid, s64 tid, bool is_sandboxed)
{
	const struct chrome_task *task;

	if (file->has_ftrace && !is_sandboxed && tid > 0 && tid <= INT32_MAX)
		return (struct task_ids){ (s32)tid, max(pid, 0) };
	task = chrome_task_by_number(&file->tasks, (u64)max(pid, 0),
				     (u64)(tid & S64_MAX) | (is_sandboxed ? SANDBOXED_ID : 0));
	return (struct task_ids){ task->tid, task->pid };
}

static void survey_thread(struct pftrace *file, enum description_source source, s32 tid, s32 pid,
			  ProtobufCBinaryData name)
{
	struct thread_description *known = map_get(&file->descriptions, (u32)tid, source);
	str_id id = pftrace_name(file->trace, wire_text(name));

	if (known) {
		known->varies |= known->name != id || known->pid != pid;
		return;
	}
	known = map_get_or_new(&file->descriptions, (u32)tid, source, sizeof(*known));
	*known = (struct thread_description){ id, pid };
}

void pftrace_survey_tasks(struct pftrace *file, const Pb__TracePacket *packet)
{
	const Pb__ProcessTree *tree = packet->process_tree;
	const Pb__ThreadDescriptor *thread =
		packet->track_descriptor ? packet->track_descriptor->thread : NULL;

	file->has_process_tree |= tree != NULL;
	for (size_t i = 0; tree && i < tree->n_threads; i++)
		survey_thread(file, FROM_TREE, tree->threads[i]->tid, tree->threads[i]->tgid,
			      tree->threads[i]->name);
	if (thread)
		survey_thread(file, FROM_DESCRIPTOR, (s32)thread->tid, thread->pid, thread->name);
}

/*
 * A description's time is rough: a tree is read from /proc while threads come and go. So it
 * counts only for an id that is described in several ways, and may have been several threads.
 */
static int send_task(struct pftrace_pass *pass, enum description_source source, struct event task)
{
	const struct thread_description *known =
		map_get(&pass->file->descriptions, (u32)task.tid, source);

	if (task.tid <= 0)
		return 0;
	if (known && known->varies && time_within_limit(pass->ts)) {
		task.ts = pass->ts;
		task.task.evidence = TASK_SEEN;
	}
	return pftrace_send(pass, &task);
}

int pftrace_place_thread(struct pftrace_pass *pass, struct task_ids ids)
{
	struct event task = event_of_task(ids.tid, 0, ids.pid, RANK_CLAIMED);

	if (ids.tid <= 0 || ids.pid <= 0 ||
	    map_put(&pass->placed_threads, (u32)ids.tid, (u32)ids.pid, pass))
		return 0;
	return pftrace_send(pass, &task);
}

static int send_process(struct pftrace_pass *pass, enum description_source source,
			struct task_ids ids, struct text name)
{
	struct event task = event_of_task(ids.tid, 0, ids.pid, RANK_KERNEL);

	task.task.process_name = pftrace_name(pass->trace, name);
	return send_task(pass, source, task);
}

static struct text first_word(const ProtobufCBinaryData *cmdline, size_t count)
{
	return count ? wire_text(cmdline[0]) : TEXT_NONE;
}

static int send_tree_thread(struct pftrace_pass *pass, const Pb__ProcessTree__Thread *thread)
{
	struct text name = wire_text(thread->name);
	/* The scheduler's events have only the start of a longer name. */
	enum task_rank rank = name.len < FTRACE_COMM_BYTES ? RANK_KERNEL : RANK_CHOSEN;

	return send_task(pass, FROM_TREE,
			 event_of_task(thread->tid, pftrace_name(pass->trace, name),
				       max(thread->tgid, 0), rank));
}

int pftrace_process_tree(struct pftrace_pass *pass)
{
	const Pb__ProcessTree *tree = pass->packet->process_tree;
	int ret = 0;

	for (size_t i = 0; i < tree->n_processes && !ret; i++) {
		const Pb__ProcessTree__Process *process = tree->processes[i];

		ret = send_process(pass, FROM_TREE, (struct task_ids){ process->pid, process->pid },
				   first_word(process->cmdline, process->n_cmdline));
	}
	for (size_t i = 0; i < tree->n_threads && !ret; i++)
		ret = send_tree_thread(pass, tree->threads[i]);
	return ret;
}

static int describe_process(struct pftrace_pass *pass, const Pb__ProcessDescriptor *process)
{
	return send_process(pass, FROM_DESCRIPTOR,
			    pftrace_task_ids(pass->file, process->pid, process->pid, false),
			    process->name.len ? wire_text(process->name) :
						first_word(process->cmdline, process->n_cmdline));
}

static int describe_thread(struct pftrace_pass *pass, struct task_ids ids, ProtobufCBinaryData name)
{
	return send_task(pass, FROM_DESCRIPTOR,
			 event_of_task(ids.tid, pftrace_name(pass->trace, wire_text(name)), ids.pid,
				       RANK_CHOSEN));
}

int pftrace_process_descriptor(struct pftrace_pass *pass)
{
	return describe_process(pass, pass->packet->process_descriptor);
}

int pftrace_thread_descriptor(struct pftrace_pass *pass)
{
	const Pb__ThreadDescriptor *thread = pass->packet->thread_descriptor;
	struct task_ids ids = pftrace_task_ids(pass->file, thread->pid, thread->tid, false);
	struct packet_sequence *sequence = pass->sequence;

	sequence->tid = ids.tid;
	sequence->pid = ids.pid;
	sequence->time_us = (u64)thread->reference_timestamp_us;
	sequence->has_time_us = true;
	return describe_thread(pass, ids, thread->name);
}

int pftrace_track_descriptor(struct pftrace_pass *pass)
{
	const Pb__TrackDescriptor *track = pass->packet->track_descriptor;
	const Pb__ThreadDescriptor *thread = track->thread;
	bool is_sandboxed = track->chrome_thread && track->chrome_thread->is_sandboxed_tid;

	pftrace_describe_track(pass, track);
	if (thread)
		return describe_thread(
			pass, pftrace_task_ids(pass->file, thread->pid, thread->tid, is_sandboxed),
			thread->name.len ? thread->name : track->name);
	return track->process ? describe_process(pass, track->process) : 0;
}
