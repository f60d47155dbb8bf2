/* SPDX-License-Identifier: MIT */
/* The sampler's second thread: names the frames of stacks, and sends them to the recorder. */
#ifndef RECORD_SAMPLE_NAMER_H
#define RECORD_SAMPLE_NAMER_H

#include "record/sample/protocol.h"
#include "symbols/unwind.h"

struct namer;
struct session;

struct unnamed_stack {
	struct stack_origin origin;
	struct text kernel_chain; /* the chain of a struct perf_sample */
	struct text kernel_text; /* or as in /proc/TID/stack */
	const struct unwound_frame *frames;
	size_t depth;
	const struct dso *closed; /* in place of all that, from namer_close_dso() */
};

/*
 * Forks a helper that becomes the session's user, so call it while there is only one thread.
 * kallsyms_fd may be -1. NULL if no thread can be started.
 */
struct namer *namer_start(struct session *session, int kallsyms_fd, int out_fd);

/* Copies it, and never waits. False if too much is queued already. */
bool namer_add(struct namer *namer, const struct unnamed_stack *stack);

/* It is closed once the stacks that were added before have their names. */
void namer_close_dso(struct namer *namer, const struct dso *dso);

/* Hands over what was added. */
void namer_submit(struct namer *namer, struct sampler_progress progress);

/* Returns when all that was submitted has been sent. */
void namer_finish(struct namer *namer);

#endif
