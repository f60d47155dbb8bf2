// SPDX-License-Identifier: MIT
/* Every kind of marker decodes to the event that it was encoded from. */
#include "base/alloc.h"
#include "decode/decode.h"
#include "decode/marker/tracemark.h"
#include "format/event_marker.h"
#include "lib/protocol/marker_encode.h"
#include "read/ftrace/records.h"
#include "unit.h"

enum { PID = 4194304, NOW_NS = 2000000000 };

struct fixture {
	struct sink sink;
	struct sink *decode;
	struct trace *trace;
	struct records *records;
	struct error err;
	struct buf marker, string;
	struct event *decoded; /* the last one */
};

static const char *const odd_strings[] = {
	"plain", "a|b", "back\\slash", "\\x41", " padded ", "tm:frame", "tab\tand\nline\x7f", "語",
};

static int keep_event(struct sink *sink, const struct event *event)
{
	struct fixture *fixture = container_of(sink, struct fixture, sink);

	if (event_has_time(event)) {
		free(fixture->decoded);
		fixture->decoded = event_dup(event);
	}
	return 0;
}

static int set_up(void **state)
{
	struct event leader = event_of_task(PID, 0, PID, RANK_CLAIMED);
	struct fixture *fixture = xnew(struct fixture);

	fixture->sink.put = keep_event;
	fixture->trace = trace_new();
	fixture->records = records_new(fixture->trace);
	fixture->decode = decode_open(fixture->trace, false, &fixture->sink, &fixture->err);
	trace_apply_task(fixture->trace, &leader);
	*state = fixture;
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;

	decode_close(fixture->decode);
	records_free(fixture->records);
	trace_free(fixture->trace);
	buf_release(&fixture->marker);
	buf_release(&fixture->string);
	free(fixture->decoded);
	free(fixture);
	return 0;
}

static str_id intern(struct fixture *fixture, const char *string)
{
	return trace_intern(fixture->trace, text_of(string));
}

static u32 site_named(struct fixture *fixture, const char *string)
{
	return trace_intern_site(fixture->trace, (struct site){ .function = intern(fixture, string),
								.file = intern(fixture, string),
								.line = 7 });
}

static const struct event *decode(struct fixture *fixture, struct text marker)
{
	struct event raw = { .ts = NOW_NS, .kind = EVENT_RECORD, .tid = PID };
	struct event_line line = { .tid = PID,
				   .name = text_of("tracing_mark_write"),
				   .payload = marker };

	assert_in_range(marker.len, 1, MARKER_BYTES_MAX);
	assert_true(records_make(fixture->records, &line, &raw.record) >= 0);
	free(fixture->decoded);
	fixture->decoded = NULL;
	assert_true(sink_put(fixture->decode, &raw) >= 0);
	return fixture->decoded;
}

static struct text encode(struct fixture *fixture, struct event event)
{
	event.tid = PID;
	fixture->marker.len = 0;
	assert_true(marker_text(&fixture->marker, fixture->trace, &event));
	return buf_text(&fixture->marker);
}

static const struct event *round_trip(struct fixture *fixture, struct event event)
{
	const struct event *back = decode(fixture, encode(fixture, event));

	assert_non_null(back);
	assert_int_equal(back->kind, event.kind);
	assert_int_equal(back->flags & EVENT_INFERRED, event.flags);
	return back;
}

static const struct event *assert_survives(struct fixture *fixture, struct event event)
{
	const struct event *back = round_trip(fixture, event);

	assert_int_equal(back->name, event.name);
	assert_true(text_equal(back->text, event.text));
	return back;
}

static void blocks_survive(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(odd_strings); i++) {
		struct text text = text_of(odd_strings[(i + 1) % ARRAY_SIZE(odd_strings)]);
		str_id name = intern(*state, odd_strings[i]);

		for (int inferred = 0; inferred <= 1; inferred++) {
			struct event edge = { .kind = EVENT_END,
					      .flags = inferred ? EVENT_INFERRED : 0 };

			assert_survives(*state, edge);
			edge.name = name;
			assert_survives(*state, edge);
			edge.kind = EVENT_BEGIN;
			assert_survives(*state, edge);
			edge.text = text;
			assert_survives(*state, edge);
		}
	}
}

static void sites_survive(void **state)
{
	struct fixture *fixture = *state;
	struct map declared = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(odd_strings); i++) {
		struct event begin = { .kind = EVENT_BEGIN,
				       .tid = PID,
				       .name = intern(fixture, odd_strings[i]),
				       .site = site_named(fixture, odd_strings[i]) };

		fixture->marker.len = 0;
		assert_true(marker_text_site(&fixture->marker, &declared, fixture->trace, &begin));
		assert_null(decode(fixture, buf_text(&fixture->marker)));
		assert_int_equal(assert_survives(fixture, begin)->site, begin.site);
	}
	map_release(&declared, free);
}

static void assert_async_survives(struct fixture *fixture, struct event event)
{
	for (event.kind = EVENT_ASYNC_BEGIN; event.kind <= EVENT_ASYNC_END; event.kind++) {
		const struct event *back = assert_survives(fixture, event);

		assert_int_equal(back->span.id, event.span.id);
		assert_int_equal(back->span.scope, event.span.scope);
		assert_int_equal(back->span.track, event.span.track);
	}
}

static void async_spans_and_counters_survive(void **state)
{
	static const s64 numbers[] = { 0, 1, -1, S64_MAX, S64_MIN };

	for (size_t i = 0; i < ARRAY_SIZE(odd_strings); i++) {
		str_id name = intern(*state, odd_strings[i]);
		s64 number = numbers[i % ARRAY_SIZE(numbers)];
		struct event counter = { .kind = EVENT_COUNTER,
					 .name = name,
					 .counter.value = number };
		struct event async = { .name = name, .span = { .id = (u64)number, .scope = 9 } };

		assert_int_equal(assert_survives(*state, counter)->counter.value, number);
		assert_async_survives(*state, async);
		async.span.track = intern(*state, "queue");
		assert_async_survives(*state, async);
	}
}

static void real_counters_survive(void **state)
{
	struct event counter = { .kind = EVENT_COUNTER,
				 .counter = { .real = -2.2250738585072014e-308, .is_real = true } };

	for (size_t i = 0; i < ARRAY_SIZE(odd_strings); i++) {
		counter.name = intern(*state, odd_strings[i]);
		assert_true(assert_survives(*state, counter)->counter.real == counter.counter.real);
	}
}

static void messages_and_frames_survive(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(odd_strings); i++)
		assert_survives(*state, (struct event){ .kind = EVENT_MESSAGE,
							.text = text_of(odd_strings[i]) });
	assert_survives(*state, (struct event){ .kind = EVENT_MESSAGE, .text = { "a\0b", 3 } });
	assert_survives(*state, (struct event){ .kind = EVENT_MESSAGE });
	assert_survives(*state, (struct event){ .kind = EVENT_FRAME });
}

static void assert_ext_survives(struct fixture *fixture, struct event event)
{
	struct marker_ext back;

	assert_true(marker_parse_ext(fixture->trace, &event, encode(fixture, event), &back));
	assert_int_equal(back.event.ext.kind, event.ext.kind);
	assert_int_equal(back.event.ext.count, event.ext.count);
	assert_memory_equal(back.words, event.ext.words, event.ext.count * sizeof(u64));
	assert_int_equal(back.event.name, event.name);
	assert_int_equal(back.event.site, event.site);
	assert_true(text_equal(back.event.text, event.text));
}

static void extension_records_survive(void **state)
{
	u64 words[EXT_WORDS_MAX];

	for (size_t i = 0; i < EXT_WORDS_MAX; i++)
		words[i] = i < 64 ? UINT64_MAX >> i : 0;
	for (size_t i = 0; i < ARRAY_SIZE(odd_strings); i++) {
		struct event ext = { .kind = EVENT_EXT,
				     .ext = { words, i % 2 ? EXT_WORDS_MAX : i, UINT8_MAX } };

		assert_ext_survives(*state, ext);
		ext.text = text_of(odd_strings[i]);
		assert_ext_survives(*state, ext);
		ext.name = intern(*state, odd_strings[i]);
		ext.site = site_named(*state, odd_strings[i]);
		assert_ext_survives(*state, ext);
	}
}

/* Only the library writes these. */
static void late_blocks_snapshots_and_thread_keys_are_understood(void **state)
{
	struct marker_pid pid = tracemark_encode_pid(PID);
	struct marker_line line;

	for (size_t i = 0; i < ARRAY_SIZE(odd_strings); i++) {
		struct marker_string string = { odd_strings[i], strlen(odd_strings[i]) };
		const struct event *span;

		tracemark_encode_span(&line, &pid, NOW_NS - 500, NOW_NS - 100,
				      tracemark_examine_name(string), string);
		span = decode(*state, (struct text){ line.bytes, line.length });
		assert_int_equal(span->kind, EVENT_SPAN);
		assert_int_equal(span->ts, NOW_NS - 500);
		assert_int_equal(span->span.duration_ns, 400);
		assert_int_equal(span->name, intern(*state, odd_strings[i]));
		assert_true(text_is(span->text, odd_strings[i]));

		tracemark_encode_late_begin(&line, &pid, NOW_NS - 500, NOW_NS - 100,
					    tracemark_examine_name(string), string);
		span = decode(*state, (struct text){ line.bytes, line.length });
		assert_int_equal(span->kind, EVENT_BEGIN);
		assert_int_equal(span->ts, NOW_NS - 500);
		assert_int_equal(span->name, intern(*state, odd_strings[i]));
		assert_true(text_is(span->text, odd_strings[i]));
	}
	tracemark_encode_snapshot(&line, &pid);
	assert_null(decode(*state, (struct text){ line.bytes, line.length }));
	tracemark_encode_thread(&line, &pid, UINT64_MAX);
	assert_null(decode(*state, (struct text){ line.bytes, line.length }));
}

static void assert_is_start_of(struct text kept, struct text whole, size_t unit)
{
	assert_true(kept.len >= MARKER_NAME_BYTES_MAX / MARKER_ESCAPE_BYTES);
	assert_int_equal(kept.len % unit, 0);
	assert_memory_equal(kept.ptr, whole.ptr, kept.len);
}

static void long_strings_are_truncated_alike_in_every_marker(void **state)
{
	static const char *const units[] = { "x", "|", "語" };
	static const u8 named_kinds[] = { EVENT_END, EVENT_ASYNC_BEGIN, EVENT_ASYNC_END,
					  EVENT_COUNTER };
	struct fixture *fixture = *state;

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		struct event event = { .kind = EVENT_BEGIN, .text = text_of("text") };
		str_id name;

		for (fixture->string.len = 0; fixture->string.len < 2 * MARKER_BYTES_MAX;)
			buf_put_string(&fixture->string, units[i]);
		event.name = trace_intern(fixture->trace, buf_text(&fixture->string));
		name = round_trip(fixture, event)->name;
		assert_is_start_of(trace_text(fixture->trace, name), buf_text(&fixture->string),
				   strlen(units[i]));
		for (size_t k = 0; k < ARRAY_SIZE(named_kinds); k++) {
			event.kind = named_kinds[k];
			assert_int_equal(round_trip(fixture, event)->name, name);
		}

		event.name = intern(fixture, "name");
		event.text = buf_text(&fixture->string);
		event.kind = EVENT_BEGIN;
		assert_int_equal(round_trip(fixture, event)->name, event.name);
		assert_is_start_of(fixture->decoded->text, event.text, strlen(units[i]));
		event.kind = EVENT_MESSAGE;
		assert_is_start_of(round_trip(fixture, event)->text, event.text, strlen(units[i]));
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(blocks_survive),
		TEST(sites_survive),
		TEST(async_spans_and_counters_survive),
		TEST(real_counters_survive),
		TEST(messages_and_frames_survive),
		TEST(extension_records_survive),
		TEST(late_blocks_snapshots_and_thread_keys_are_understood),
		TEST(long_strings_are_truncated_alike_in_every_marker),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
