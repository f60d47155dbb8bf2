/* SPDX-License-Identifier: MIT */
/* What the GPU model must know about each family of GPU tracepoints. */
#ifndef MODEL_GPU_FAMILY_H
#define MODEL_GPU_FAMILY_H

#include "trace/gpu_event.h"

#define GPU_ANY_SCHEDULER \
	(BIT(GPU_SCHEDULER) | BIT(GPU_SCHEDULER_BY_ADDRESS) | BIT(GPU_SCHEDULER_BY_ORDER))

/* What tells one job of a family from another. */
enum gpu_identity {
	IDENTITY_FENCE, /* context and seqno, which mean the same in every such family */
	IDENTITY_ADDRESS, /* seqno alone; the kernel recycles it */
	IDENTITY_PRIVATE, /* context and seqno, within the family */
};

struct gpu_traits {
	enum gpu_identity identity;
	bool is_scheduler;
	bool is_scheduled; /* a driver whose jobs the scheduler reports too */
	bool names_own_rings; /* such a driver, with other names for rings than the scheduler's */
	bool in_order; /* the jobs of one context finish in the order of their submission */
	bool signals_lazily; /* with nobody waiting, a fence is signalled by whoever next polls it */
	bool places_at_run; /* only then is a job's ring known */
	bool merges; /* one done also stands for the earlier jobs of its context */
};

/* family must be below GPU_FAMILY_COUNT. */
const struct gpu_traits *gpu_family_traits(enum gpu_family family);

/*
 * Whether the fences of this driver are no jobs of their own, in a capture that
 * has events of these families (a bit for each).
 */
bool gpu_fences_are_covered(struct text driver, u32 families);

/* Whether a fence stands for something other than work on a GPU, in any capture. */
bool gpu_fence_is_helper(struct text driver, struct text timeline);

/* Whether a driver gives this one name to queues that run side by side. */
bool gpu_ring_name_is_shared(struct text name);

#endif
