// SPDX-License-Identifier: MIT
/*
 * Android's markers: a letter, the writer's process and fields, between bars.
 * Nothing is escaped. Text that does not fit the form of its letter is left to
 * become a message, so "Entering idle" ends no block.
 */
#include "decode/marker/atrace.h"

int atrace_send_claim(struct decoding *decoding, const struct event *raw, s32 pid)
{
	struct event event = event_decoded_task(raw, RANK_CLAIMED);

	event.task.pid = pid;
	return sink_put(decoding->next, &event);
}

static int send(struct decoding *decoding, const struct event *event)
{
	return sink_put(decoding->next, event) ?: MARKER_TAKEN;
}

static bool parse_integer(struct text text, s64 *value)
{
	text = text_trim(text);
	return text_take_s64(&text, value) && !text.len;
}

static bool parse_cookie(struct text text, struct event *event)
{
	s64 cookie;

	if (parse_integer(text, &cookie)) {
		event->span.id = (u64)cookie;
		return true;
	}
	return text_take_u64(&text, &event->span.id) && !text.len;
}

bool atrace_parse_counter_value(struct text text, struct event *event)
{
	if (parse_integer(text, &event->counter.value))
		return true;
	event->counter.is_real = true;
	return text_to_real(text_trim(text), &event->counter.real);
}

/*
 * Splits "name|number" or "name|number|more", as Chrome writes it. The name
 * ends at the first field that is a number, so it may have bars of its own.
 */
static bool take_name_and_number(struct text fields, struct text *name, struct event *event,
				 bool (*parse)(struct text, struct event *))
{
	*name = text_take_until(&fields, '|');
	while (fields.len) {
		struct text field = text_take_until(&fields, '|');
		struct event parsed = *event;

		if (parse(field, &parsed)) {
			*event = parsed;
			return true;
		}
		name->len += 1 + field.len;
	}
	return false;
}

static int decode_counter(struct decoding *decoding, const struct event *raw, struct text fields)
{
	struct event event = event_decoded(raw, EVENT_COUNTER);
	struct text name;

	if (!take_name_and_number(fields, &name, &event, atrace_parse_counter_value))
		return 0;
	event.name = trace_intern_transient(decoding->trace, name);
	return send(decoding, &event);
}

/* S and F have "name|cookie"; G has "track|name|cookie", and H may leave the name out. */
static int decode_async(struct decoding *decoding, const struct event *raw, char letter, s32 pid,
			struct text fields)
{
	bool begins = letter == 'S' || letter == 'G';
	struct event event = event_decoded(raw, begins ? EVENT_ASYNC_BEGIN : EVENT_ASYNC_END);
	struct text track = TEXT_NONE, name = TEXT_NONE;

	if (letter == 'G' || letter == 'H')
		track = text_take_until(&fields, '|');
	if (!(letter == 'H' && parse_cookie(fields, &event)) &&
	    !take_name_and_number(fields, &name, &event, parse_cookie))
		return 0;
	if (name.ptr)
		event.name = trace_intern_transient(decoding->trace, name);
	if (track.ptr)
		event.span.track = trace_intern_transient(decoding->trace, track);
	event.span.scope = pid;
	return send(decoding, &event);
}

static int decode_instant(struct decoding *decoding, const struct event *raw, bool on_track,
			  struct text fields)
{
	struct event event = event_decoded(raw, EVENT_MESSAGE);

	if (on_track)
		event.span.track =
			trace_intern_transient(decoding->trace, text_take_until(&fields, '|'));
	event.text = fields.len ? fields : text_of("");
	return send(decoding, &event);
}

static int decode_begin(struct decoding *decoding, const struct event *raw, struct text name)
{
	struct event event = event_decoded(raw, EVENT_BEGIN);

	event.name = trace_intern_transient(decoding->trace, name);
	return send(decoding, &event);
}

static int decode_end(struct decoding *decoding, const struct event *raw)
{
	struct event event = event_decoded(raw, EVENT_END);

	return send(decoding, &event);
}

/* Notes what to add to the trace's times to get those of the clock that the marker read. */
static int decode_clock_sync(struct decoding *decoding, const struct event *raw, struct text text)
{
	const char *key;
	s64 unit_ns, clock_ns;

	if (!text_take_prefix(&text, "trace_event_clock_sync: "))
		return 0;
	if (text_take_prefix(&text, "parent_ts=")) {
		key = META_SYNC_MONO;
		unit_ns = NSEC_PER_SEC;
	} else if (text_take_prefix(&text, "realtime_ts=")) {
		key = META_SYNC_REALTIME;
		unit_ns = NSEC_PER_MSEC;
	} else {
		/* A token for the systrace tool's other agents. */
		return text_take_prefix(&text, "name=");
	}
	if (!text_take_decimal(&text, unit_ns, &clock_ns))
		return 0;
	trace_set_meta_number(decoding->trace, key, add_saturating(clock_ns, -raw->ts));
	return MARKER_TAKEN;
}

/*
 * A service may file counters and async spans under the process that it works
 * for, so those only say where the thread is if nothing else has.
 */
static int claim_pid(struct decoding *decoding, const struct event *raw, char letter, s32 pid)
{
	struct pid_claims *claims = decoding->state;

	if (letter != 'I' && atrace_claim_of(claims, raw->tid)->tid == raw->tid)
		return 0;
	return atrace_claim_pid(decoding, claims, raw, pid);
}

/* Not inlined, so that begins and ends do without its stack frame. */
static out_of_line int decode_other(struct decoding *decoding, const struct event *raw,
				    struct text text)
{
	char letter = text.ptr[0];
	s32 pid;
	int ret;

	if (!strchr("CINSFGH", letter) || !atrace_take_header(&text, &pid))
		return decode_clock_sync(decoding, raw, text);
	ret = claim_pid(decoding, raw, letter, pid);
	if (ret)
		return ret;
	if (letter == 'C')
		return decode_counter(decoding, raw, text);
	if (letter == 'I' || letter == 'N')
		return decode_instant(decoding, raw, letter == 'N', text);
	return decode_async(decoding, raw, letter, pid, text);
}

static int decode_atrace(struct decoding *decoding, const struct event *raw, struct text text)
{
	s32 pid;

	if (!text.len)
		return 0;
	if (text.ptr[0] == 'E' && (text.len == 1 || text.ptr[1] == '|'))
		return decode_end(decoding, raw);
	if (text.ptr[0] == 'B' && atrace_take_header(&text, &pid))
		return atrace_claim_pid(decoding, decoding->state, raw, pid) ?:
			       decode_begin(decoding, raw, text);
	return decode_other(decoding, raw, text);
}

static void forget_thread(void *state, s32 tid)
{
	atrace_forget_claim(state, tid);
}

static const struct marker_dialect atrace_dialect = {
	.order = ATRACE_ORDER,
	.decode = decode_atrace,
	.state_size = sizeof(struct pid_claims),
	.forget_thread = forget_thread,
};
REGISTER(marker_dialects, atrace_dialect);
