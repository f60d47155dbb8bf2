/* SPDX-License-Identifier: MIT */
/* No signal that can be caught kills the recorder: it has ftrace to put back first. */
#ifndef RECORD_PROCESS_SIGNALS_H
#define RECORD_PROCESS_SIGNALS_H

#include <stdbool.h>

void signals_catch(void);

/* Once there is nothing left to put back: Ctrl-C and its like kill us again. */
void signals_allow_stop(void);

/* For a child: back to how they were before signals_catch(). */
void signals_restore(void);

/*
 * A signal that has asked us to stop since the last call, or 0. One that came
 * from the terminal has reached the program too.
 */
int signals_take_stop(bool *from_terminal);

/* Whether SIGUSR1 has come since the last call. */
bool signals_take_snapshot(void);

#endif
