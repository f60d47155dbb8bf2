// SPDX-License-Identifier: MIT
#include "order/sleepers.h"

#include <stdlib.h>

struct sleeper {
	s32 tid;
	bool is_asleep;
	u8 prev_state;
	s64 since_ns;
};

static void set_state(struct sleepers *sleepers, s32 tid, u8 prev_state, s64 ts)
{
	struct sleeper *sleeper = map_get(&sleepers->by_tid, (u32)tid, 0);
	bool is_asleep = prev_state >= PREV_SLEEPING && prev_state <= PREV_STOPPED;

	if (sleeper && prev_state == PREV_DEAD)
		free(map_remove(&sleepers->by_tid, (u32)tid, 0));
	else if (sleeper)
		*sleeper = (struct sleeper){ tid, is_asleep, prev_state, ts };
}

void sleepers_put(struct sleepers *sleepers, const struct event *event)
{
	if (event->kind == EVENT_ASLEEP) {
		map_get_or_new(&sleepers->by_tid, (u32)event->tid, 0, sizeof(struct sleeper));
		set_state(sleepers, event->tid, event->asleep.prev_state, event->ts);
	} else if (event->kind == EVENT_SWITCH) {
		set_state(sleepers, event->tid, event->sched_switch.prev_state, event->ts);
		set_state(sleepers, event->sched_switch.next_tid, PREV_RUNNABLE, event->ts);
	} else if (event->kind == EVENT_WAKE) {
		set_state(sleepers, event->wake.tid, PREV_RUNNABLE, event->ts);
	} else if (event->kind == EVENT_LOST && !lost_only_markers(event)) {
		sleepers->blind_until_ns = max(sleepers->blind_until_ns, event->lost.until_ns);
	}
}

int sleepers_send(const struct sleepers *sleepers, s64 ts, struct sink *sink)
{
	struct event event = { .ts = ts, .kind = EVENT_ASLEEP, .cpu = NO_CPU };
	int ret = 0;

	map_for_each(slot, &sleepers->by_tid) {
		const struct sleeper *sleeper = slot->value;

		event.tid = sleeper->tid;
		event.asleep.prev_state = sleeper->prev_state;
		if (ret >= 0 && sleeper->is_asleep && sleeper->since_ns > sleepers->blind_until_ns)
			ret = sink_put(sink, &event);
	}
	return ret;
}

void sleepers_release(struct sleepers *sleepers)
{
	map_release(&sleepers->by_tid, free);
}
