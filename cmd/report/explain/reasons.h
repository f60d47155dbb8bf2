/* SPDX-License-Identifier: MIT */
/* The words for a cause whose reason or function is known. */
#ifndef REPORT_EXPLAIN_REASONS_H
#define REPORT_EXPLAIN_REASONS_H

#include "report/explain/phrase.h"

/* Whether say_reason() has more to say of it than its kind and block do. */
bool has_details(const struct cause *cause);

/* "waiting for the disk in fsync(), from save (save.c:88), in block update" */
void say_reason(struct phrase *phrase, const struct cause *cause);

/* "load (level.c:12)": the JSON has the file's folder. */
void say_site(struct phrase *phrase, const char *before, u32 site);

/* Further lines: the callers, the function's share if that is not most, and a slow clock. */
void say_evidence(struct phrase *phrase, const struct cause *cause);

#endif
