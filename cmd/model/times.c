// SPDX-License-Identifier: MIT
/* Which of a thread's states a capture can tell apart. */
#include "model/model.h"

s64 times_known(const struct trace *trace, const struct times *times, enum thread_state state)
{
	if (!trace_has(trace, EVENT_SWITCH))
		return state == STATE_UNKNOWN ? times_total(times) : TIME_UNKNOWN;
	if (state == STATE_GPU_WAIT && !trace_has(trace, EVENT_GPU))
		return TIME_UNKNOWN;
	return times->ns[state];
}

const char *thread_state_name(enum thread_state state)
{
	static const char *const names[STATE_COUNT] = { "running", "runnable", "blocked",
							"gpu_wait", "unknown" };

	return names[state];
}
