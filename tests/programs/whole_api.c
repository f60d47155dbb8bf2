// SPDX-License-Identifier: MIT
/*
 * Every macro of <tracemark.h> and every function behind one, as C and as C++.
 * Programs like this exist, so it may only ever be added to.
 */
#include <stdio.h>

#include <tracemark.h>

static int evaluations;

static int evaluate(void)
{
	return ++evaluations;
}

static void blocks(int only_for_markers)
{
	const char *name = "trees";
	TRACEMARK_FUNC();
	TRACEMARK_BLOCK("block");
	TRACEMARK_BLOCKF("no arguments");
	TRACEMARK_BLOCKF("mesh %s %d", name, only_for_markers);

	{
		TRACEMARK_FUNC_STACK();
		TRACEMARK_BLOCK_STACK("with stack");
		TRACEMARK_BLOCKF_STACK("with stack %d", evaluate());

		TRACEMARK_ANNOTATE("note %d", evaluate());
	}
	TRACEMARK_BEGIN("begin");
	TRACEMARK_BEGINF("begin %d", evaluate());
	TRACEMARK_END("begin %d");
	TRACEMARK_END("begin");
}

static void instants(size_t count)
{
	TRACEMARK_THREAD_NAME("a thread with a long name");
	TRACEMARK_FRAME();
	TRACEMARK_FRAME_LABEL("level %d", evaluate());
	TRACEMARK_ASYNC_BEGIN("request", &evaluations);
	TRACEMARK_ASYNC_END("request", &evaluations);
	if (count)
		TRACEMARK_COUNTER("counter", count + (size_t)evaluate());
	else
		TRACEMARK_MESSAGE("no arguments");
	TRACEMARK_MESSAGE("message %d", evaluate());
	TRACEMARK_FRAME();
}

static void memory_and_locks(void)
{
	static char arena[32], lock;

	TRACEMARK_ALLOC(arena, 16);
	TRACEMARK_ALLOC_STACK(arena + 16, 16);
	TRACEMARK_FREE(arena);
	TRACEMARK_LOCK_WAIT("lock", &lock);
	TRACEMARK_LOCK_GAVE_UP("lock", &lock);
	TRACEMARK_LOCK_ACQUIRED("lock", &lock);
	TRACEMARK_LOCK_RELEASED("lock", &lock);
	TRACEMARK_LOCK_ACQUIRED_SHARED("lock", &lock);
	TRACEMARK_LOCK_RELEASED("lock", &lock);
}

static void functions(void)
{
#ifndef TRACEMARK_DISABLE
	const struct tracemark_site site = { "plain %d", "functions", __FILE__, __LINE__ };

	tracemark_stack(&site);
	tracemark_leave(&site, tracemark_begin(&site));
	tracemark_leave(&site, tracemark_begin_text(&site, "plain 1", 7));
	tracemark_beginf(&site, "plain %d", 2);
	tracemark_annotate("note");
	tracemark_annotatef("note %d", 2);
	tracemark_end(&site);
	tracemark_async_begin(&site, 1);
	tracemark_async_end(&site, 1);
	tracemark_counter(&site, 1);
	tracemark_messagef(&site, "plain %d", 3);
	tracemark_message_text(&site, "plain 4", 7);
	tracemark_frame_label("label");
	tracemark_frame_labelf("label %d", 2);
	tracemark_frame();
	tracemark_thread_name("name");
	tracemark_thread_namef("name %d", 2);
	tracemark_alloc(&site, 4096, 8, false);
	tracemark_free(&site, 4096);
	tracemark_lock(&site, 8192, TRACEMARK_OP_ACQUIRED);
	tracemark_lock(&site, 8192, TRACEMARK_OP_RELEASED);
#endif
}

int main(void)
{
	tracemark_set_enabled(true);
	blocks(1);
	instants(1);
	memory_and_locks();
	functions();
	tracemark_snapshot();
	printf("%d %d %d\n", tracemark_enabled(), tracemark_is_enabled(), evaluations);
	return 0;
}
