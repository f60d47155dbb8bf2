/* SPDX-License-Identifier: MIT */
/* Notes in a recording where and when it is made, and of which program. */
#ifndef RECORD_ORIGIN_H
#define RECORD_ORIGIN_H

#include "base/privileges.h"
#include "record/record.h"

/* runner is the user of the program. What cannot be found out stays unknown. */
void record_origin(struct trace *trace, const struct record_options *options,
		   const struct user *runner);

#endif
