// SPDX-License-Identifier: MIT
/*
 * An event that is in order goes straight through. The scan puts all others
 * in the sorter, and each later pass skips them where it meets them and takes
 * them from the sorter where they belong. Which is which depends only on the
 * input, so the passes agree.
 */
#include "order/pass.h"

#include "decode/decode.h"
#include "order/summary.h"

/* reader -> observed -> decode -> decoded -> out */
struct pass {
	struct sink observed, decoded;
	struct sink *decode, *out; /* out may be NULL */
	struct capture *capture;
	struct member *member;
	enum pass_mode mode;
	bool wants_raw;
	bool failed_downstream; /* so the error is not about the input */
	s64 newest_ns; /* of the events that were in order */
	s64 in_order_ns; /* what is decoded with this time is in order; TIME_UNKNOWN if nothing is */
	s64 next_late_ns;
};

static int skip_insane(struct pass *pass)
{
	source_damaged(&pass->member->source,
		       "events past the time limit of 73 years were left out");
	return 0;
}

static inline int send(struct pass *pass, const struct event *event)
{
	int ret = pass->out ? sink_put(pass->out, event) : 0;

	if (unlikely(ret < 0))
		pass->failed_downstream = true;
	return ret;
}

/* Sends the late events that come before until_ns. */
static out_of_line int send_late(struct pass *pass, s64 until_ns)
{
	const struct event *late;

	while ((late = sorter_peek(pass->capture->late)) && late->ts < until_ns) {
		int ret = pass->wants_raw || !event_is_raw(late) ? send(pass, late) : 0;

		if (ret >= 0)
			ret = sorter_advance(pass->capture->late);
		if (ret < 0)
			return ret;
	}
	pass->next_late_ns = late ? late->ts : S64_MAX;
	return 0;
}

static out_of_line int take_late(struct pass *pass, const struct event *event)
{
	if (pass->mode == PASS_REPLAY)
		return 0;
	if (pass->mode == PASS_LIVE)
		return event_is_raw(event) ? 0 : send(pass, event);
	if (!event_is_raw(event) || pass->wants_raw)
		pass->out = NULL; /* the hope of a single pass is gone */
	return sorter_add(pass->capture->late, event);
}

static inline int place(struct pass *pass, const struct event *event)
{
	if (unlikely(event->ts != pass->in_order_ns || event->kind == EVENT_SPAN ||
		     (event->flags & EVENT_BACKDATED)))
		return take_late(pass, event);
	if (unlikely(pass->next_late_ns < event->ts) && send_late(pass, event->ts) < 0)
		return error_code(pass->capture->err);
	return send(pass, event);
}

static const struct event *shift(const struct event *event, s64 offset_ns, struct event *copy)
{
	*copy = *event;
	copy->ts = add_saturating(copy->ts, offset_ns);
	if (copy->kind == EVENT_LOST)
		copy->lost.until_ns = add_saturating(copy->lost.until_ns, offset_ns);
	return copy;
}

static bool has_sane_times(const struct event *event)
{
	if (!time_within_limit(event->ts))
		return false;
	return event->kind != EVENT_SPAN || (event->span.duration_ns >= 0 &&
					     event->span.duration_ns <= LIMIT_TIME_NS - event->ts);
}

static int put_decoded(struct sink *sink, const struct event *event)
{
	struct pass *pass = container_of(sink, struct pass, decoded);

	if (unlikely(event_has_time(event) && !has_sane_times(event)))
		return skip_insane(pass);
	if (unlikely(event_is_raw(event) && !pass->wants_raw))
		return 0; /* an extension record that nothing decodes */
	if (pass->mode != PASS_REPLAY)
		summary_add_decoded(pass->capture->trace, event);
	return likely(event_has_time(event)) ? place(pass, event) : send(pass, event);
}

/* Decoders may read times from a marker's text, so an input's offset is added after them. */
static int put_decoded_with_offset(struct sink *sink, const struct event *event)
{
	struct pass *pass = container_of(sink, struct pass, decoded);
	struct event shifted;

	return put_decoded(sink, shift(event, pass->member->offset_ns, &shifted));
}

static out_of_line int place_raw(struct pass *pass, const struct event *raw)
{
	struct event shifted;

	return place(pass, shift(raw, pass->member->offset_ns, &shifted));
}

static int put_observed(struct sink *sink, const struct event *event)
{
	struct pass *pass = container_of(sink, struct pass, observed);
	s64 ts = add_saturating(event->ts, pass->member->offset_ns);
	bool in_order;

	if (unlikely(event->cpu >= LIMIT_CPUS))
		return error_set(pass->capture->err, -E2BIG, "CPU %d is past the limit of %d CPUs",
				 event->cpu, LIMIT_CPUS);
	if (unlikely(!event_has_time(event)))
		return sink_put(&pass->decoded, event);
	if (unlikely(!time_within_limit(event->ts) || !time_within_limit(ts)))
		return skip_insane(pass);
	if (pass->mode != PASS_REPLAY)
		summary_add_observed(pass->capture->trace, event, ts);
	in_order = ts >= pass->newest_ns && !(event->flags & EVENT_BACKDATED);
	if (likely(in_order))
		pass->newest_ns = ts;
	pass->in_order_ns = in_order ? ts : TIME_UNKNOWN;
	if (!event_is_raw(event))
		return sink_put(&pass->decoded, event);
	if (unlikely(pass->wants_raw || !in_order) && place_raw(pass, event) < 0)
		return error_code(pass->capture->err);
	return sink_put(pass->decode, event);
}

static int read_member(struct member *member, struct sink *sink)
{
	int ret;

	member->input.pass++;
	member->input.bytes_read = 0;
	reader_start(member->reader, &member->source, sink);
	do
		ret = member->reader->step(&member->source);
	while (ret > 0);
	reader_stop(member->reader, &member->source);
	if (member->input.progress)
		member->input.progress(NULL);
	return ret;
}

static int pass_read(struct pass *pass, struct member *member)
{
	struct capture *capture = pass->capture;
	int ret;

	pass->member = member;
	pass->decoded.put = member->offset_ns ? put_decoded_with_offset : put_decoded;
	pass->decode = decode_open(capture->trace, false, &pass->decoded, capture->err);
	ret = read_member(member, &pass->observed);
	decode_close(pass->decode);
	if (ret < 0 && !pass->failed_downstream)
		error_prefix(capture->err, "cannot read %s", member->input.name);
	return min(ret, 0);
}

/* The merged trace is on the first input's clock, whatever the others say of theirs. */
static int pass_read_others(struct pass *pass)
{
	static const char *const keys[] = { META_CLOCK, META_SYNC_MONO, META_SYNC_REALTIME };
	struct capture *capture = pass->capture;
	const char *values[ARRAY_SIZE(keys)];
	int ret = 0;

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		values[i] = trace_meta(capture->trace, keys[i]);
	for (size_t i = 1; i < capture->count && !ret; i++)
		ret = pass_read(pass, &capture->members[i]);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		trace_set_meta(capture->trace, keys[i], text_of(values[i]));
	return ret;
}

static struct pass pass_of(struct capture *capture, enum pass_mode mode, bool wants_raw,
			   struct sink *out)
{
	return (struct pass){ .observed.put = put_observed,
			      .out = out,
			      .capture = capture,
			      .mode = mode,
			      .wants_raw = wants_raw,
			      .newest_ns = S64_MIN,
			      .next_late_ns = mode == PASS_REPLAY ? S64_MIN : S64_MAX };
}

int pass_scan_input(struct capture *capture, struct member *member)
{
	struct pass pass = pass_of(capture, PASS_LIVE, false, NULL);

	return pass_read(&pass, member);
}

int pass_run(struct capture *capture, enum pass_mode mode, bool wants_raw, struct sink *out)
{
	struct pass pass = pass_of(capture, mode, wants_raw, out);
	int ret = mode == PASS_REPLAY ? sorter_rewind(capture->late) : 0;

	if (!ret)
		ret = pass_read(&pass, &capture->members[0]);
	if (!ret)
		ret = pass_read_others(&pass);
	if (ret < 0)
		return ret;
	if (mode == PASS_REPLAY)
		return send_late(&pass, S64_MAX);
	summary_finish(capture->trace);
	return pass.out == out ? 0 : REPLAY_AGAIN;
}
