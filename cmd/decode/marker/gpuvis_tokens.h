/* SPDX-License-Identifier: MIT */
/* The key=value tokens that gpuvis finds in free text, as in "draw (lduration=-1200)". */
#ifndef DECODE_MARKER_GPUVIS_TOKENS_H
#define DECODE_MARKER_GPUVIS_TOKENS_H

#include "base/buf.h"

enum gpuvis_key {
	GPUVIS_DURATION,
	GPUVIS_LDURATION,
	GPUVIS_OFFSET,
	GPUVIS_TID,
	GPUVIS_BEGIN_CTX,
	GPUVIS_END_CTX,
	GPUVIS_BEGIN_GCTX,
	GPUVIS_END_GCTX,
	GPUVIS_LTIME,
	GPUVIS_DTIME,
	GPUVIS_KEY_COUNT
};

struct gpuvis_tokens {
	u32 present; /* a bit for each key */
	s64 values[GPUVIS_KEY_COUNT]; /* times are ns, within LIMIT_TIME_NS; 0 if absent */
	bool parenthesized; /* some stood in parentheses with nothing else */
	struct text label; /* the text without them */
};

/* Returns whether there are any. The label is kept in scratch. */
bool gpuvis_tokens_parse(struct text text, struct buf *scratch, struct gpuvis_tokens *tokens);

#endif
