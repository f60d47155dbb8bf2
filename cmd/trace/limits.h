/* SPDX-License-Identifier: MIT */
/* Input beyond these is refused by name. docs/formats.md lists them for users. */
#ifndef TRACE_LIMITS_H
#define TRACE_LIMITS_H

#include "base/types.h"

#define LIMIT_NESTING 4096
#define LIMIT_TEXT_BYTES (1 << 20)
#define LIMIT_CHUNK_BYTES (256 << 20)
#define LIMIT_CPUS 8192
#define LIMIT_BUFFERS 4096
#define LIMIT_PACKING_DEPTH 8

/* About 73 years either side of zero: sums and differences of two times cannot overflow. */
#define LIMIT_TIME_NS (1LL << 61)

static inline bool time_within_limit(s64 ns)
{
	return ns >= -LIMIT_TIME_NS && ns <= LIMIT_TIME_NS;
}

#endif
