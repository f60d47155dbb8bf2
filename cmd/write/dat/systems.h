/* SPDX-License-Identifier: MIT */
/* Text names no event's system, and viewers group events by it. */
#ifndef WRITE_DAT_SYSTEMS_H
#define WRITE_DAT_SYSTEMS_H

#include "trace/trace.h"

/* The type's own system, or if it came from text, the one that its name suggests. */
const char *dat_system_of(struct trace *trace, const struct record_type *type);

#endif
