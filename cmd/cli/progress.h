/* SPDX-License-Identifier: MIT */
/* A line on the terminal that shows how far a long read has come. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "read/io/input.h"

/* Shows nothing in the first second, nor when standard error is not a terminal. NULL clears. */
void progress_show(const struct input *input);
void progress_clear(void);

#endif
