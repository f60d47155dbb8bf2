/* SPDX-License-Identifier: MIT */
/* The figures of each block, by name: what views and the page show, and diff and budgets judge. */
#ifndef ANALYZE_BLOCK_STATS_H
#define ANALYZE_BLOCK_STATS_H

#include "analyze/stats/distribution.h"
#include "analyze/totals.h"
#include "model/frame_meter.h"
#include "model/selection.h"

struct block_stats {
	struct totals totals;
	s64 complete_ns; /* the sum of the durations */
	struct distribution durations; /* of complete spans */
	struct distribution self_durations; /* empty while they are the same, as most blocks' are */
	str_id name;
	u32 site; /* of the first span */
};

/* A zeroed one is empty. */
struct block_set {
	VEC(struct block_stats *) by_name;
	size_t values_kept;
	bool skips_self_durations; /* which would use up the room for exact durations */
};

struct block_stats *block_set_get(struct block_set *set, str_id name); /* made if it is new */
void block_set_release(struct block_set *set);
void block_stats_release(struct block_stats *block);

/* Or NULL. */
static inline struct block_stats *block_set_find(const struct block_set *set, str_id name)
{
	return likely(name < set->by_name.count) ? set->by_name.items[name] : NULL;
}

/* FRAME_NAME if it stands for the frames and this one is selected, or else 0. */
str_id block_name_for_frame(struct trace *trace, const struct selection *selection,
			    const struct frame *frame);

/* The block of that name, or NULL. */
struct block_stats *block_set_for_frame(struct block_set *set, struct trace *trace,
					const struct selection *selection,
					const struct frame *frame);

static inline struct distribution *block_self_durations(struct block_stats *block)
{
	return block->self_durations.count ? &block->self_durations : &block->durations;
}

/* Inline because the default report does this for every span. */
static inline void block_stats_add(const struct block_set *set, struct block_stats *block,
				   const struct span *span, bool outermost)
{
	s64 duration_ns = span->end_ns - span->start_ns;
	bool has_self;

	totals_add(&block->totals, span, outermost);
	if (unlikely(span->flags & SPAN_INCOMPLETE))
		return;
	block->complete_ns = add_saturating(block->complete_ns, duration_ns);
	has_self = block->self_durations.count;
	if (unlikely(!has_self && span->self_ns != duration_ns) && !set->skips_self_durations) {
		distribution_copy(&block->self_durations, &block->durations);
		has_self = true;
	}
	/* The order decides which of the two stays exact at the set's limit. */
	distribution_add(&block->durations, duration_ns);
	if (has_self)
		distribution_add(&block->self_durations, span->self_ns);
}

static inline void block_set_add(struct block_set *set, const struct span *span)
{
	struct block_stats *block = block_set_find(set, span->name);

	if (unlikely(!block)) {
		block = block_set_get(set, span->name);
		block->site = span->site;
	}
	block_stats_add(set, block, span, !span->path->recursive);
}

#endif
