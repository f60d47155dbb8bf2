// SPDX-License-Identifier: MIT
/*
 * Every kind of event, with every member set, through the .tmk writer and reader.
 * Run with a path, this writes the file that tests/fixtures/version-1.tmk once was.
 * That file and the events here stay as they are; a new kind goes in a test of its own.
 */
#include "unit.h"

#include <stdio.h>

#include "read/reader.h"
#include "trace/batch.h"
#include "write/tmk/tmk.h"

#define FIXTURE "tests/fixtures/version-1.tmk"
#define VERSION_1_KINDS 24
#define START_NS 5000000000LL
#define STEP_NS 1000
#define UNKNOWN_PROBE 250

static const char format[] = "name: sample\nID: 77\nformat:\n"
			     "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
			     "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
			     "\tfield:unsigned long ip;\toffset:8;\tsize:4;\tsigned:0;\n"
			     "\tfield:const char * why;\toffset:12;\tsize:4;\tsigned:0;\n\n"
			     "print fmt: \"%ps: %s\", (void *)REC->ip, REC->why\n";
static const u8 record_data[] = { 0, 77, 0, 0, 0, 0, 0, 10, 0xc0, 0, 0x10, 8, 0xc1, 0, 0, 0xc1 };

static str_id name(struct trace *trace, const char *string)
{
	return trace_intern(trace, text_of(string));
}

static const struct record_type *add_kernel(struct trace *trace)
{
	struct kernel *kernel = kernel_new(trace);

	kernel->big_endian = true;
	kernel->long_size = sizeof(u32);
	buf_put_string(&kernel->kallsyms,
		       "c0000000 T unused\nc0001000 T caller\nc0002000 T after\n");
	buf_put_string(&kernel->printk_formats, "0xc10000c1 : \"because\"\n");
	return kernel_add_type(kernel, text_of("test"), text_of(format));
}

static void describe_capture(struct trace *trace)
{
	struct cost_column columns[] = {
		{ name(trace, "Ir"), name(trace, "instructions"), 0, COST_HARDWARE, true },
		{ name(trace, "D1mr"), 0, 0, COST_SIMULATED },
		{ name(trace, "Sum"), 0, name(trace, "Ir + 2 D1mr"), COST_DERIVED },
	};

	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		cost_column_add(trace, &columns[i]);
	trace_set_meta(trace, META_CLOCK, text_of("mono"));
	trace_warn(trace, "a warning");
	trace_note(trace, "a note");
	trace->truncated = true;
}

static void send_every_kind(struct trace *trace, struct sink *sink)
{
	static const u64 words[] = { 1, ~0ULL, 0 };
	static const struct costs costs = { BIT(0) | BIT(1), { 1000, 7 } };
	static const struct costs some_costs = { BIT(1), { 0, 3 } };
	u32 sites[] = { trace_intern_site(trace,
					  (struct site){ name(trace, "draw"), name(trace, "game.c"),
							 12, name(trace, "game") }),
			trace_intern_site(trace, (struct site){ name(trace, "main") }) };
	u32 stack = trace_intern_stack(trace, sites, ARRAY_SIZE(sites));
	u16 buffer = trace_buffer(trace, text_of("gpu"));
	str_id block = name(trace, "mesh %d"), track = name(trace, "queue");
	struct text text = text_of("mesh 3");
	/* clang-format off */
	struct event events[] = {
		{ .kind = EVENT_TASK, .name = name(trace, "render"),
		  .task = { 9, RANK_CHOSEN, name(trace, "game") } },
		{ .kind = EVENT_RECORD, .buffer = buffer, .flags = EVENT_IN_INTERRUPT,
		  .record = { add_kernel(trace), record_data, sizeof(record_data) } },
		{ .kind = EVENT_EXT, .name = block, .site = sites[0], .text = text,
		  .ext = { words, ARRAY_SIZE(words), UNKNOWN_PROBE } },
		{ .kind = EVENT_LOST, .buffer = buffer, .lost = { 5, START_NS + 3500 } },
		{ .kind = EVENT_FRAME },
		{ .kind = EVENT_FRAME_LABEL, .text = text_of("menu") },
		{ .kind = EVENT_STACK, .name = block, .stack = stack },
		{ .kind = EVENT_BEGIN, .name = block, .text = text, .site = sites[0], .stack = stack,
		  .span.id = 4 },
		{ .kind = EVENT_ANNOTATE, .text = { "nul\0inside", 10 } },
		{ .kind = EVENT_ALLOC, .site = sites[1], .stack = stack,
		  .memory = { 0x7f0000001000, 64, HEAP_CUSTOM } },
		{ .kind = EVENT_FREE, .memory = { 0x7f0000001000, 0, HEAP_CUSTOM } },
		{ .kind = EVENT_LOCK, .name = name(trace, "lock"), .site = sites[0],
		  .lock = { 0x601040, LOCK_ACQUIRED, true } },
		{ .kind = EVENT_SWITCH, .sched_switch = { 11, -1, 120, PREV_UNINTERRUPTIBLE } },
		{ .kind = EVENT_WAKE, .wake = { 10, 120, 1, WAKE_WAKEUP } },
		{ .kind = EVENT_COSTS, .costs = &costs },
		{ .kind = EVENT_COSTS, .costs = &some_costs },
		{ .kind = EVENT_END, .name = block, .span.id = 4 },
		{ .kind = EVENT_BEGIN, .name = block, .flags = EVENT_INFERRED | EVENT_PRECOUNTED },
		{ .kind = EVENT_END },
		{ .kind = EVENT_SPAN, .name = name(trace, "zone"), .span = { 0, 2500, 0, track },
		  .flags = EVENT_BACKDATED | EVENT_WRITTEN_AT_END | EVENT_OVERLAPS | EVENT_ON_GPU },
		{ .kind = EVENT_ASYNC_BEGIN, .name = name(trace, "request"), .span = { ~0ULL, 0, 9, track } },
		{ .kind = EVENT_ASYNC_END, .name = name(trace, "request"), .span = { ~0ULL, 0, 9, track } },
		{ .kind = EVENT_MESSAGE, .text = text_of(""), .site = sites[1], .span.track = track },
		{ .kind = EVENT_COUNTER, .name = name(trace, "whole"), .counter.value = -42 },
		{ .kind = EVENT_COUNTER, .name = name(trace, "real"), .counter = { 0, 0.25, true } },
		{ .kind = EVENT_FRAME },
		{ .kind = EVENT_RECORD_COUNT, .name = name(trace, "other"), .record_count = 6 },
		{ .kind = EVENT_PROFILE_SELF, .name = block, .site = sites[0], .costs = &costs },
		{ .kind = EVENT_PROFILE_CALL, .name = name(trace, "main"), .costs = &costs,
		  .call = { 2, block } },
	};
	/* clang-format on */
	u64 kinds = 0;

	describe_capture(trace);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		events[i].ts = START_NS + (s64)i * STEP_NS;
		events[i].cpu =
			events[i].kind < EVENT_BEGIN || events[i].kind >= EVENT_SWITCH ? 1 : NO_CPU;
		events[i].tid = 10;
		kinds |= 1ULL << events[i].kind;
		assert_int_equal(sink_put(sink, &events[i]), 0);
	}
	assert_int_equal(__builtin_popcountll(kinds), VERSION_1_KINDS);
}

/* Spells events out, so that those of two traces can be compared. */
struct transcript {
	struct sink sink;
	struct trace *trace;
	struct buf text;
};

static void spell_name(struct transcript *self, str_id id)
{
	buf_printf(&self->text, " <%s>", id ? trace_string(self->trace, id) : "none");
}

static void spell_site(struct transcript *self, u32 id)
{
	struct site site = id ? trace_site(self->trace, id) : (struct site){ 0 };

	spell_name(self, site.function);
	spell_name(self, site.file);
	spell_name(self, site.object);
	buf_printf(&self->text, " %u", site.line);
}

static void spell_bytes(struct transcript *self, const void *bytes, size_t size)
{
	buf_put_string(&self->text, bytes ? " =" : " -");
	for (size_t i = 0; bytes && i < size; i++)
		buf_printf(&self->text, "%02x", ((const u8 *)bytes)[i]);
}

/* Spells what the union points to, and clears the pointers. */
static void spell_references(struct transcript *self, struct event *event)
{
	str_id *string = NULL;

	if (event->kind == EVENT_RECORD) {
		record_print(&event->record, &self->text);
		spell_bytes(self, event->record.data, event->record.size);
		event->record.type = NULL;
		event->record.data = NULL;
	} else if (event->kind == EVENT_EXT) {
		spell_bytes(self, event->ext.words, event->ext.count * sizeof(u64));
		event->ext.words = NULL;
	} else if (event->kind >= EVENT_BEGIN && event->kind <= EVENT_MESSAGE) {
		string = &event->span.track;
	} else if (event->kind == EVENT_TASK) {
		string = &event->task.process_name;
	} else if (event->kind == EVENT_PROFILE_CALL) {
		string = &event->call.callee;
	}
	if (string) {
		spell_name(self, *string);
		*string = 0;
	}
}

static int spell_event(struct sink *sink, const struct event *original)
{
	struct transcript *self = container_of(sink, struct transcript, sink);
	struct event event = *original;
	size_t depth = 0;
	const u32 *stack = event.stack ? trace_stack(self->trace, event.stack, &depth) : NULL;

	buf_printf(&self->text, "%s %lld %x %d %d", event_kind_name(event.kind),
		   event_has_time(&event) ? event.ts : 0, event.flags, event.cpu, event.tid);
	spell_name(self, event.buffer ? self->trace->buffers.items[event.buffer] : 0);
	spell_name(self, event.name);
	spell_site(self, event.site);
	for (size_t i = 0; i < depth; i++)
		spell_site(self, stack[i]);
	spell_bytes(self, event.text.ptr, event.text.len);
	if (event.costs)
		costs_for_each(column, event.costs)
			buf_printf(&self->text, " %u:%llu", column, event.costs->value[column]);
	spell_references(self, &event);
	spell_bytes(self, &event.span, sizeof(event.span));
	buf_put_byte(&self->text, '\n');
	return 0;
}

static void spell_capture(struct transcript *self)
{
	const struct trace *trace = self->trace;

	for (u32 i = 0; i < trace->cost_column_count; i++) {
		const struct cost_column *column = &trace->cost_columns[i];

		spell_name(self, column->name);
		spell_name(self, column->title);
		spell_name(self, column->formula);
		buf_printf(&self->text, " %d %d\n", column->source, column->estimated);
	}
	vec_for_each(note, &trace->notes)
		buf_printf(&self->text, "%d %s\n", note->is_warning,
			   trace_string(trace, note->text));
	buf_printf(&self->text, "%s %d\n", trace_meta(trace, META_CLOCK) ?: "", trace->truncated);
}

typedef void sender(struct trace *trace, struct sink *sink);

static void write_file(FILE *out, sender *send)
{
	struct trace *trace = trace_new();
	struct error err;
	struct sink *writer = tmk_writer_open(trace, out, &err);

	send(trace, writer);
	assert_int_equal(tmk_writer_finish(writer), 0);
	tmk_writer_close(writer);
	trace_free(trace);
}

/* A capture reads its input more than once. */
static void read_twice(const char *path, struct transcript *transcript)
{
	struct error err;
	struct input input;
	struct source source = { &input, transcript->trace, &err };
	const struct reader *reader;

	assert_int_equal(input_open(&input, path, false, &err), 0);
	reader = reader_find(&input, &err);
	assert_int_equal(reader->open(&source), 0);
	for (int pass = 0; pass < 2; pass++) {
		int ret;

		transcript->text.len = 0;
		reader_start(reader, &source, &transcript->sink);
		do
			ret = reader->step(&source);
		while (ret > 0);
		reader_stop(reader, &source);
		assert_int_equal(ret, 0);
	}
	reader->close(&source);
	input_close(&input);
}

static void assert_file_holds(const char *path, sender *send)
{
	struct transcript sent = { { spell_event }, trace_new() };
	struct transcript read = { { spell_event }, trace_new() };

	/* So that no id is the same by chance. */
	name(read.trace, "padding");
	trace_intern_site(read.trace, (struct site){ .line = 1 });

	send(sent.trace, &sent.sink);
	read_twice(path, &read);
	spell_capture(&sent);
	spell_capture(&read);
	assert_string_equal(buf_string(&read.text), buf_string(&sent.text));

	buf_release(&sent.text);
	buf_release(&read.text);
	trace_free(sent.trace);
	trace_free(read.trace);
}

static void assert_round_trip(sender *send)
{
	FILE *file = tmpfile();
	char path[64];

	write_file(file, send);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(file));
	assert_file_holds(path, send);
	assert_int_equal(fclose(file), 0);
}

static void every_kind_comes_back_as_it_went_in(void **state)
{
	assert_round_trip(send_every_kind);
}

static void the_file_of_version_1_still_reads_the_same(void **state)
{
	assert_file_holds(FIXTURE, send_every_kind);
}

/* Runs of like events, which the writer guesses, between others; enough for several chunks. */
static void send_a_long_mixture(struct trace *trace, struct sink *sink)
{
	str_id names[] = { name(trace, "outer"), name(trace, "inner") };
	u32 random = 1;
	char text[16];

	for (int i = 0; i < 150000; i++) {
		struct event event = { .ts = START_NS + i,
				       .kind = i % 2 ? EVENT_END : EVENT_BEGIN,
				       .name = names[i / 2 % 2] };

		random = random * 1103515245 + 12345;
		if (random >> 29 == 0 && i > 135000) {
			snprintf(text, sizeof(text), "%u", random);
			event.text = text_of(text);
		} else if (random >> 26 == 8) {
			event.span.id = random;
		} else if (random >> 26 == 9) {
			event.span.track = names[0];
		} else if (random >> 26 == 10) {
			event.tid = (s32)(random % 20000);
			event.ts = -event.ts;
		}
		assert_int_equal(sink_put(sink, &event), 0);
	}
}

static void a_long_stream_in_any_order_comes_back(void **state)
{
	assert_round_trip(send_a_long_mixture);
}

/* Texts that keep their pattern, change it or have none; enough to fill chunks in both ways. */
static void send_batches(struct trace *trace, struct sink *sink)
{
	static const s64 extremes[] = { 0, -1, S64_MIN, S64_MAX };
	struct repeated_event repeated[] = {
		{ .event = { .kind = EVENT_BEGIN, .name = name(trace, "mesh %d") } },
		{ .event = { .kind = EVENT_END, .name = name(trace, "mesh %d") } },
		{ .event = { .kind = EVENT_MESSAGE, .tid = 7 } },
	};
	struct event_occurrence items[100];
	struct split_text texts[ARRAY_SIZE(items)];
	char patterns[ARRAY_SIZE(items)][16];

	for (s64 i = 0; i < 150000; i++) {
		size_t at = (size_t)i % ARRAY_SIZE(items);
		bool has_text = i % 3 != 1 && (i % 7 == 0 || i >= 135000);
		struct event alone = repeated[0].event;
		int length = snprintf(patterns[at], sizeof(patterns[at]), "%c of %c%lld", 0, 0,
				      i < 135000 ? i / 1000 % 20 : i);

		texts[at] = (struct split_text){ { patterns[at], (size_t)length },
						 (u32)(i / 50 % 3),
						 { i, extremes[i % 4] } };
		items[at] = (struct event_occurrence){ &repeated[i % 3], START_NS + i * i,
						       has_text ? &texts[at] : NULL };
		if (at + 1 < ARRAY_SIZE(items))
			continue;
		assert_int_equal(sink_put_batch(sink, (struct event_batch){ items, at + 1 }), 0);
		alone.ts = START_NS;
		alone.text = texts[at].pattern; /* its NULs are its own */
		assert_int_equal(sink_put(sink, &alone), 0);
	}
}

static void batches_come_back_as_their_events(void **state)
{
	assert_round_trip(send_batches);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_comes_back_as_it_went_in),
		cmocka_unit_test(the_file_of_version_1_still_reads_the_same),
		cmocka_unit_test(a_long_stream_in_any_order_comes_back),
		cmocka_unit_test(batches_come_back_as_their_events),
	};
	FILE *out = argc > 1 ? fopen(argv[1], "we") : NULL;

	if (!out)
		return cmocka_run_group_tests(tests, NULL, NULL);
	write_file(out, send_every_kind);
	return fclose(out) ? 1 : 0;
}
