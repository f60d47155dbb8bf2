// SPDX-License-Identifier: MIT
/*
 * A scan reads the inputs one after another, so the names and notes of a later input
 * come after an earlier one's wherever they lie in time. A replay reads them side by side.
 */
#include "order/pass.h"

#include "order/clocks.h"
#include "order/handoff.h"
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

static int read_into(struct capture *capture, enum pass_mode mode, bool wants_raw, struct sink *out)
{
	struct pass_target target = { mode, wants_raw, out, capture->late };
	int ret;

	if (mode == PASS_REPLAY)
		return replay(capture, wants_raw, out);
	ret = read_in_turn(capture, &target);
	if (ret < 0)
		return ret;
	return target.out == out ? 0 : REPLAY_AGAIN;
}

/* A sink of raw events parses a kernel's tables on first use, and nothing guards those. */
static bool can_run_ahead(const struct capture *capture, enum pass_mode mode, bool wants_raw)
{
	const struct member *member = capture->members;

	return !capture->one_thread && mode != PASS_LIVE && !wants_raw && capture->count == 1 &&
	       member->reader->can_run_ahead && member->reader->can_run_ahead(&member->source) &&
	       handoff_can_help();
}

static void set_reading_error(struct capture *capture, struct error *err)
{
	capture->members->source.err = err;
	sorter_set_error(capture->late, err);
}

/* Both threads may fail at once. The sink's failure is then the earlier in the stream. */
static int read_ahead_of(struct capture *capture, enum pass_mode mode, struct sink *out)
{
	struct sink *handoff = handoff_open(capture->trace, out);
	struct error reading_err = { 0 };
	int ret, sink_ret;

	set_reading_error(capture, &reading_err);
	ret = read_into(capture, mode, false, handoff);
	sink_ret = handoff_close(handoff);
	set_reading_error(capture, capture->err);
	if (ret < 0 && !sink_ret)
		*capture->err = reading_err;
	return sink_ret ?: ret;
}

int pass_run(struct capture *capture, enum pass_mode mode, bool wants_raw, struct sink *out)
{
	int ret = out && can_run_ahead(capture, mode, wants_raw) ?
			  read_ahead_of(capture, mode, out) :
			  read_into(capture, mode, wants_raw, out);

	if (ret >= 0 && mode != PASS_REPLAY)
		summary_finish(capture->trace);
	return ret;
}
