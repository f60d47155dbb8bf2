// SPDX-License-Identifier: MIT
#include "decode/task_state.h"

#include "format/sched_record.h"

/* Linux 4.14 and later. */
static const struct task_states current_states = {
	.sleeping = SCHED_STATE_SLEEPING,
	.uninterruptible = SCHED_STATE_UNINTERRUPTIBLE,
	.stopped = SCHED_STATE_STOPPED | SCHED_STATE_TRACED,
	.dead = SCHED_STATE_DEAD | SCHED_STATE_ZOMBIE,
	.idle = SCHED_STATE_PARKED | SCHED_STATE_IDLE,
};

/* The letters K and W only qualify another state. */
static void learn_letter(struct task_states *states, char letter, u64 bits)
{
	switch (letter) {
	case 'S':
		states->sleeping |= bits;
		break;
	case 'D':
		states->uninterruptible |= bits;
		break;
	case 'T':
	case 't':
		states->stopped |= bits;
		break;
	case 'X':
	case 'x':
	case 'Z':
		states->dead |= bits;
		break;
	case 'I':
	case 'N': /* "no load", which with D was the idle state before 4.14 */
	case 'P': /* parked */
		states->idle |= bits;
		break;
	case '?': /* in formats of our own, for sources that do not say */
		states->unknown |= bits;
		break;
	default:
		break;
	}
}

/* An entry is what follows the brace in { 0x0002, "D" } or { 2, "D" }. */
static void learn_entry(struct task_states *states, struct text entry)
{
	struct text number = text_trim(text_take_until(&entry, ','));
	u64 bits;

	if (!text_take_number(&number, &bits))
		return;
	entry = text_trim(entry);
	if (text_take_prefix(&entry, "\"") && entry.len)
		learn_letter(states, entry.ptr[0], bits);
}

struct task_states task_states_of(struct text format)
{
	struct task_states states = { 0 };

	while (format.len)
		learn_entry(&states, text_take_until(&format, '{'));
	return states.sleeping ? states : current_states;
}
