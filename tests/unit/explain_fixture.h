/* SPDX-License-Identifier: MIT */
/* A game's frames, one of them with a planted stall, go through a .tmk file into explain. */
#ifndef TESTS_UNIT_EXPLAIN_FIXTURE_H
#define TESTS_UNIT_EXPLAIN_FIXTURE_H

#include "analyze/explain/explain.h"
#include "event_builder.h"
#include "write/tmk/tmk.h"

enum { GAME = 10, LOADER = 11, DISK_USER = 12 };

#define FRAME_MS 10LL
#define STALL_MS 30LL
#define FRAMES 20
#define SLOW_FRAME 12

static struct {
	FILE *file;
	char path[64];
	const char *paths[1];
	struct error err;
	struct capture *capture;
	struct explanation explanation;
	void (*in_every_frame)(s64 ms); /* may add events to the first millisecond of "update" */
} run;

static inline int tear_down(void **state)
{
	explanation_release(&run.explanation);
	capture_close(run.capture);
	assert_int_equal(fclose(run.file), 0);
	memset(&run, 0, sizeof(run));
	return stream_tear_down(state);
}

#define explain_test(name) cmocka_unit_test_setup_teardown(name, stream_set_up, tear_down)

static inline void open_capture(void)
{
	struct capture_options options = { .paths = run.paths, .count = 1 };
	struct sink *writer;

	run.file = tmpfile();
	writer = tmk_writer_open(stream.trace, run.file, &run.err);
	stream_send(writer);
	assert_int_equal(tmk_writer_finish(writer), 0);
	tmk_writer_close(writer);
	snprintf(run.path, sizeof(run.path), "/proc/self/fd/%d", fileno(run.file));
	run.paths[0] = run.path;
	assert_int_equal(capture_open(&options, &run.capture, &run.err), 0);
	assert_int_equal(capture_scan(run.capture), 0);
}

static inline const struct explanation *explain_stream(s64 frame, size_t top)
{
	struct explain_options options = { .frame = frame, .top = top };

	open_capture();
	assert_int_equal(explain(run.capture, &options, &run.explanation, &run.err), 0);
	return &run.explanation;
}

#define assert_name(id, name) assert_string_equal(trace_string(run.explanation.trace, id), name)

/* stall() fills STALL_MS from its argument on, and leaves the game running. */
static inline void add_game(void (*stall)(s64 ms))
{
	s64 ms = 0;

	add_task(0, GAME, "game", TASK_UNTIMED)->task.pid = GAME;
	add_task(0, LOADER, "loader", TASK_UNTIMED)->task.pid = GAME;
	add_switch(0, IDLE, PREV_RUNNABLE, GAME);
	for (int frame = 0; frame < FRAMES; frame++, ms += FRAME_MS) {
		add(ms, GAME, EVENT_FRAME, NULL);
		add_begin(ms, GAME, "update");
		if (run.in_every_frame)
			run.in_every_frame(ms);
		if (frame == SLOW_FRAME) {
			stall(ms + 1);
			ms += STALL_MS;
		}
		add_end(ms + FRAME_MS / 2, GAME);
	}
	add(ms, GAME, EVENT_FRAME, NULL);
}

static inline const struct cause *expect_cause(void (*stall)(s64 ms), enum cause_kind kind)
{
	const struct slow_frame *frame;

	add_game(stall);
	assert_int_equal(explain_stream(-1, EXPLAIN_DEFAULT_TOP)->frames.count, 1);
	frame = &run.explanation.frames.items[0];
	assert_int_equal(frame->name.index, SLOW_FRAME);
	assert_int_equal(frame->causes.count, 1);
	assert_int_equal(frame->causes.items[0].kind, kind);
	assert_int_equal(cause_excess(&frame->causes.items[0]), STALL_MS * MS);
	assert_name(frame->causes.items[0].thread->name, "game");
	assert_name(frame->causes.items[0].block, "update");
	return &frame->causes.items[0];
}

static inline void wake_by_interrupt(s64 ms, s32 tid)
{
	add_wake(ms, IDLE, tid);
	add_switch(ms, IDLE, PREV_RUNNABLE, tid);
}

#endif
