/* SPDX-License-Identifier: MIT */
/* Which causes are alike. */
#ifndef ANALYZE_EXPLAIN_CAUSE_KEY_H
#define ANALYZE_EXPLAIN_CAUSE_KEY_H

#include "analyze/explain/explain.h"

/* What the causes of a group have in common. It has no padding, so it can be interned. */
struct cause_key {
	u32 kind, missing_data, is_typical;
	u32 is_queued; /* the rest then describes what held up the queue */
	u32 is_pooled; /* the block is then the one around those in the pool */
	u32 last_kind; /* 1 + that of the chain's end, or 0 */
	str_id set, block, other_thread, other_block, interrupt, lock;
	/* These are unknown for a frame that got no stack. */
	u32 reason;
	str_id function;
};

/* The cause is NULL if nothing stood out. */
struct cause_key cause_key_of(struct trace *trace, const struct slow_frame *frame,
			      const struct cause *cause);

/* Whether the first is like the second but for lacking a function. */
bool cause_key_is_vaguer(const struct cause_key *vague, const struct cause_key *key);
bool cause_keys_differ_only_in_thread(struct cause_key key, const struct cause_key *other);

#endif
