/* SPDX-License-Identifier: MIT */
/* What to do here in place of trace-cmd's commands and options. docs/trace-cmd.md has the same. */
#ifndef CLI_TRACE_CMD_H
#define CLI_TRACE_CMD_H

#include "base/text.h"

/* These return NULL for what trace-cmd does not have either. */
const char *trace_cmd_command_answer(const char *command);
const char *trace_cmd_option_answer(const char *command, struct text option); /* with its dashes */

#endif
