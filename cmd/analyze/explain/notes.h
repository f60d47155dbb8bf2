/* SPDX-License-Identifier: MIT */
/* Says what the capture lacks that would have sharpened the verdicts, and how to record it. */
#ifndef ANALYZE_EXPLAIN_NOTES_H
#define ANALYZE_EXPLAIN_NOTES_H

#include "analyze/explain/explain.h"

/* Once the causes are known. */
void explanation_add_notes(struct explanation *explanation);

#endif
