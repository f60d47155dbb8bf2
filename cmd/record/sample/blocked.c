// SPDX-License-Identifier: MIT
#include "record/sample/blocked.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/read_file.h"
#include "base/units.h"

/* The rest wait for the next round. */
#define ROUND_TIME_NS (2 * NSEC_PER_MSEC)

/* A thread that has gained rights, or made itself undumpable, shows as root's. */
static bool belongs_to(uid_t uid, s32 tid)
{
	char path[sizeof("/proc/-2147483648/syscall")];
	struct stat status;

	snprintf(path, sizeof(path), "/proc/%d/syscall", tid);
	return !uid || (stat(path, &status) == 0 && status.st_uid == uid);
}

/* The file says "running", or has numbers of which these are the last two. */
static bool read_position(s32 tid, struct buf *file, u64 *sp, u64 *pc)
{
	struct text rest, word;

	*sp = *pc = 0;
	if (!read_file(file, "/proc/%d/syscall", tid))
		return false;
	for (rest = buf_text(file); (word = text_take_word(&rest)).len;) {
		*sp = *pc;
		text_take_hex(&word, pc);
	}
	return *sp && *pc;
}

/* It ends at the first page that is not mapped. */
static size_t copy_stack(s32 tid, struct blocked_thread *out)
{
	struct iovec here = { out->stack, sizeof(out->stack) };
	struct iovec there = { (void *)(uintptr_t)out->sp, sizeof(out->stack) };
	ssize_t size = process_vm_readv(tid, &here, 1, &there, 1, 0);

	return (size_t)max(size, 0);
}

/*
 * Returns the size of the message; 0 if the thread moved meanwhile, or cannot be read. We may be
 * root, and the copy goes to the user, so the thread must be the user's both before it and after.
 */
static size_t inspect(uid_t uid, const struct program_thread *thread, struct buf *file,
		      struct blocked_thread *out)
{
	s32 tid = thread->local_tid;
	size_t copied;
	u64 sp, pc;

	if (!belongs_to(uid, tid) || !read_position(tid, file, &out->sp, &out->pc))
		return 0;
	out->origin = (struct stack_origin){ monotonic_ns(), thread->local_pid, tid, NO_CPU,
					     STACK_OF_WAIT };
	if (!read_file(file, "/proc/%d/stack", tid))
		file->len = 0;
	snprintf(out->kernel_stack, sizeof(out->kernel_stack), "%s", buf_string(file));
	copied = copy_stack(tid, out);
	if (!read_position(tid, file, &sp, &pc) || sp != out->sp || pc != out->pc ||
	    !belongs_to(uid, tid))
		return 0;
	return offsetof(struct blocked_thread, stack) + copied;
}

static bool lacks_stack(const struct program_thread *thread, struct wait_gap gap)
{
	return thread->blocked_ns == BLOCKED_BEFORE_START ||
	       (thread->blocked_ns >= gap.since_ns && thread->blocked_ns <= gap.until_ns);
}

void blocked_threads_inspect(struct program_threads *threads, struct sampler_client *client,
			     struct wait_gap gap)
{
	s64 deadline_ns = monotonic_ns() + ROUND_TIME_NS;
	struct blocked_thread message;
	struct buf file = { 0 };

	map_for_each(slot, &threads->by_tid) {
		struct program_thread *thread = slot->value;
		size_t size;

		if (!lacks_stack(thread, gap))
			continue;
		size = inspect(threads->session->uid, thread, &file, &message);
		if (size && !sampler_client_send(client, &message, size))
			break;
		thread->blocked_ns = TIME_UNKNOWN;
		if (monotonic_ns() > deadline_ns)
			break;
	}
	buf_release(&file);
}
