// SPDX-License-Identifier: MIT
/*
 * A scan reads the inputs one after another, so the names and notes of a later input
 * come after an earlier one's wherever they lie in time. A replay reads them side by side.
 */
#include "order/pass.h"

#include "order/clocks.h"
#include "order/merge.h"
#include "order/summary.h"

int pass_scan_input(struct member *member)
{
	member->start = SCAN_START;
	return member_read(member, &(struct pass_target){ PASS_LIVE }, NULL);
}

static int read_in_turn(struct capture *capture, struct pass_target *target)
{
	struct scan_position at = SCAN_START;
	struct clock_meta clock = { 0 };
	int ret = 0;

	for (size_t i = 0; i < capture->count && !ret; i++) {
		capture->members[i].start = at;
		ret = member_read(&capture->members[i], target, &at);
		if (!i)
			clock = clock_meta_save(capture->trace);
	}
	clock_meta_restore(capture->trace, &clock);
	return ret;
}

/* A single input needs no queue, and so no copy of its events. */
static int replay(struct capture *capture, bool wants_raw, struct sink *out)
{
	struct late_events late;
	struct pass_target target = { PASS_REPLAY, wants_raw, out, .late = &late };
	int ret = late_open(&late, capture->late, wants_raw, out);

	if (!ret && capture->count == 1)
		ret = member_read(capture->members, &target, NULL);
	else if (!ret)
		ret = merge_members(capture->members, capture->count, &late);
	if (!ret)
		ret = late_finish(&late);
	late_close(&late);
	return ret;
}

int pass_run(struct capture *capture, enum pass_mode mode, bool wants_raw, struct sink *out)
{
	struct pass_target target = { mode, wants_raw, out, capture->late };
	int ret;

	if (mode == PASS_REPLAY)
		return replay(capture, wants_raw, out);
	ret = read_in_turn(capture, &target);
	if (ret < 0)
		return ret;
	summary_finish(capture->trace);
	return target.out == out ? 0 : REPLAY_AGAIN;
}
