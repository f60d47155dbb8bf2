// SPDX-License-Identifier: MIT
#include "record/markers/losses.h"

#include <errno.h>
#include <stdarg.h>

/* The library's table of sites is crowded from here on. */
#define SITES_NEAR_LIMIT 24000

static const char *const causes[LOSS_CAUSES] = {
	[LOSS_UNREACHABLE] = "could not reach the recorder, as in a chroot or out of descriptors",
	[LOSS_ADDRESS_SPACE] = "has too little address space (ulimit -v) or locked memory",
	[LOSS_SITES] = "has more sites than the limit of about 30,000",
};

static void warn(struct shm_reader *reader, pid_t pid, const char *cause)
{
	if (pid)
		trace_warn(reader->trace, "markers were lost: process %d or a child of it %s", pid,
			   cause);
	else
		trace_warn(reader->trace, "markers were lost: a process %s", cause);
}

int losses_send_counted(struct shm_reader *reader, const struct loss_counts *counts,
			u64 seen[LOSS_CAUSES], pid_t pid)
{
	int ret = 0;

	for (int cause = 0; cause < LOSS_CAUSES && ret >= 0; cause++) {
		u64 count =
			__atomic_load_n(&counts->by_cause[cause], __ATOMIC_RELAXED) - seen[cause];

		if (!count)
			continue;
		seen[cause] += count;
		warn(reader, pid, causes[cause]);
		ret = shm_reader_send_loss(reader, (s64)count);
	}
	return ret;
}

int losses_send_uncounted(struct shm_reader *reader, const char *format, ...)
{
	struct buf cause = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&cause, format, args);
	va_end(args);
	trace_warn(reader->trace, "markers were lost: %s", buf_string(&cause));
	buf_release(&cause);
	return shm_reader_send_loss(reader, -1);
}

/* The library of 0.1.0 has one count for all causes, so its segment must tell which it was. */
static const char *cause_of_drops(const struct shm_source *source)
{
	if (!source->cursors.count)
		return causes[LOSS_ADDRESS_SPACE];
	if (source->sites.count >= SITES_NEAR_LIMIT && source->cursors.count < SHM_CHUNKS)
		return causes[LOSS_SITES];
	return "filled its shared memory faster than the recorder emptied it";
}

int losses_send_last(struct shm_reader *reader, struct shm_source *source, u64 drops_before)
{
	u32 refusal = source->segment->header.refusal;
	int ret = shm_reader_send_drops(reader, source);

	if (source->drops_reported != drops_before)
		warn(reader, source->pid, cause_of_drops(source));
	if (ret < 0 || !refusal)
		return ret;
	return losses_send_uncounted(reader, "process %d %s", source->pid,
				     refusal == EPROTO ? "has another version of libtracemark" :
							 causes[LOSS_ADDRESS_SPACE]);
}
