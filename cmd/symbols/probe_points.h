/* SPDX-License-Identifier: MIT */
/* The places in a DSO at which a uprobe can be set: its functions, and its USDT probes. */
#ifndef SYMBOLS_PROBE_POINTS_H
#define SYMBOLS_PROBE_POINTS_H

#include "base/vec.h"
#include "symbols/helper_client.h"

enum probe_point_kind {
	POINT_FUNCTION,
	POINT_IFUNC, /* it only chooses the function that calls go to */
	POINT_USDT,
};

/* What makes a file unfit for some probes. */
enum dso_trait {
	DSO_IS_FOREIGN = BIT(0), /* it is not for x86-64 */
	DSO_IS_GO = BIT(1),
	DSO_HAS_EXCEPTIONS = BIT(2),
	DSO_SWITCHES_STACKS = BIT(3),
	DSO_CHECKS_LEAKS = BIT(4), /* with LeakSanitizer, which uses ptrace */
};

struct probe_point {
	enum probe_point_kind kind;
	u64 offset; /* in the file */
	u64 semaphore_offset; /* 0 for none */
	const char *name; /* as frames have it, or PROVIDER:NAME */
	const char *detail; /* the symbol, or the arguments as in "8@%rbx -4@112(%rsp)" */
};

struct probe_points {
	u32 traits;
	VEC(struct probe_point) list; /* sorted by name, then by offset */
	struct buf strings;
};

/* Takes a zeroed one. Returns 0 or -errno; release it after a failure too. */
int probe_points_load(struct probe_points *points, struct symbol_helper *helper,
		      const struct dso_file *file);
void probe_points_release(struct probe_points *points);

/* What a failure of probe_points_load() means. */
const char *probe_points_strerror(int code);

#endif
