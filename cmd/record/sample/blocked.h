/* SPDX-License-Identifier: MIT */
/*
 * Stacks for the waits that perf events gave none: in a storm, before an attach, or where the
 * kernel's side may not be sampled. A thread that is still blocked is read through /proc. That
 * needs the recorder's rights; the sampler unwinds the copy.
 */
#ifndef RECORD_SAMPLE_BLOCKED_H
#define RECORD_SAMPLE_BLOCKED_H

#include "record/sample/client.h"
#include "record/sample/threads.h"

/* Once a round, when its records have passed. */
void blocked_threads_inspect(struct program_threads *threads, struct sampler_client *client,
			     struct wait_gap gap);

#endif
