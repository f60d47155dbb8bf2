/* SPDX-License-Identifier: MIT */
/* The replay of several inputs: a k-way merge of what is in order in each. */
#ifndef ORDER_MERGE_H
#define ORDER_MERGE_H

#include "order/member.h"

/*
 * Bounds the memory of a merge, which holds a reader's buffers and a decoder for each
 * input that it is in the middle of. Where too many overlap, the rest get is_sorted.
 * Call it before the scan.
 */
void merge_limit_width(struct member *members, size_t count);

/* The members have been scanned. */
int merge_members(struct member *members, size_t count, struct late_events *late);

#endif
