/* SPDX-License-Identifier: MIT */
/* Follows a wait to the thread, job or lock that was behind it. */
#ifndef ANALYZE_EXPLAIN_BLAME_WAIT_H
#define ANALYZE_EXPLAIN_BLAME_WAIT_H

#include "analyze/explain/history.h"

/* The cause that an entry of a thread's breakdown stands for, with its chain. */
struct cause blame(const struct history *history, const struct task *thread,
		   const struct breakdown_entry *entry);

#endif
