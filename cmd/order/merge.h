/* SPDX-License-Identifier: MIT */
/* The replay of several inputs: a k-way merge of what is in order in each. */
#ifndef ORDER_MERGE_H
#define ORDER_MERGE_H

#include "order/member.h"

/* The members have been scanned. */
int merge_members(struct member *members, size_t count, struct late_events *late);

#endif
