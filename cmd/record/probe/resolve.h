/* SPDX-License-Identifier: MIT */
/* From the names in a --probe to places in a file, unless a probe there would harm the program. */
#ifndef RECORD_PROBE_RESOLVE_H
#define RECORD_PROBE_RESOLVE_H

#include "record/probe/objects.h"
#include "record/probe/probe.h"

/* Takes a probe with only a spec. Its ends come first, so that no begin is ever set without them. */
int probe_resolve(struct probe *probe, struct probed_objects *objects, uprobe_list *uprobes);

#endif
