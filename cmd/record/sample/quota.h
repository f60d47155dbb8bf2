/* SPDX-License-Identifier: MIT */
/* No tracepoint says that a cgroup has used up its CPU quota, so its cpu.stat is polled. */
#ifndef RECORD_SAMPLE_QUOTA_H
#define RECORD_SAMPLE_QUOTA_H

#include "record/sample/threads.h"

/* A zeroed one is ready. */
struct quotas {
	VEC(struct cgroup_mount) mounts;
	bool has_mounts;
	VEC(struct quota_group) groups; /* the processes' cgroups, and their ancestors */
	struct map processes; /* struct quota_process by the recording's pid */
	s64 polled_ns;
	struct buf file;
};

/*
 * Sends an EVENT_THROTTLE for each process that was held back since the last poll. The records up
 * to until_ns must have passed, so that threads does not change meanwhile.
 */
int quotas_poll(struct quotas *quotas, struct program_threads *threads, s64 until_ns);

void quotas_release(struct quotas *quotas);

#endif
