/* SPDX-License-Identifier: MIT */
/*
 * From hits to blocks and messages. An end is sent only for a begin that was, and a block whose
 * end was missed gets one that is flagged EVENT_INFERRED, so that it counts as incomplete.
 */
#ifndef RECORD_PROBE_BLOCKS_H
#define RECORD_PROBE_BLOCKS_H

#include "record/probe/hits.h"

/* Set the first three in a zeroed one. */
struct probe_blocks {
	struct trace *trace;
	struct sink *sink;
	struct sink *min_duration; /* in front of sink, or NULL */
	struct map threads; /* struct probed_thread by tid */
	struct buf text;
};

int probe_blocks_take(struct probe_blocks *blocks, const struct uprobe *uprobe,
		      const struct hit *hit);

/* For hits that were lost between two times. Any open block's end may have been among them. */
int probe_blocks_lose(struct probe_blocks *blocks, u64 count, s64 since_ns, s64 until_ns);

/* The thread has ended or called exec, which ends its blocks. */
void probe_blocks_forget(struct probe_blocks *blocks, s32 tid);

void probe_blocks_release(struct probe_blocks *blocks);

#endif
