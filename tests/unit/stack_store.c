// SPDX-License-Identifier: MIT
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "trace/stack_store.h"

#define LIMIT_BYTES 4096

static u32 site_at(struct trace *trace, const char *function, u32 line)
{
	return trace_intern_site(trace,
				 (struct site){ trace_intern(trace, text_of(function)), 0, line });
}

/* The kernel's frame, the program's innermost, and its caller's. */
static struct stack add(struct stack_store *store, char kernel, u32 own_line, u32 caller_line)
{
	struct trace *trace = store->trace;
	const u32 sites[] = { trace_kernel_site(trace, (struct text){ &kernel, 1 }),
			      site_at(trace, "save", own_line),
			      site_at(trace, "main", caller_line) };

	return stack_of(trace, stack_store_add(store, (struct stack){ sites, ARRAY_SIZE(sites) }));
}

static void past_the_limit_only_new_stacks_lose_their_callers(void **state)
{
	struct stack_store store = { trace_new(), LIMIT_BYTES };

	assert_int_equal(add(&store, 'a', 1, 1).depth, 3);
	assert_int_equal(store.trace->notes.count, 0);
	for (u32 line = 2; line < 10000; line++)
		add(&store, 'a', 1, line);
	assert_true(store.trace->stacks.strings.count < 100);
	assert_int_equal(add(&store, 'a', 1, 10000).depth, 2);
	assert_int_equal(add(&store, 'a', 1, 1).depth, 3);
	assert_int_equal(store.trace->notes.count, 1);
	trace_free(store.trace);
}

static void in_the_end_the_programs_line_is_all_that_is_kept(void **state)
{
	struct stack_store store = { trace_new(), LIMIT_BYTES };
	struct stack last;

	for (u32 line = 1; line <= 20; line++)
		for (const char *kernel = "abcdefghijklmnopqrstuvwxyz"; *kernel; kernel++)
			last = add(&store, *kernel, line, 1);
	assert_true(store.trace->stacks.strings.count < 150);
	assert_int_equal(last.depth, 1);
	assert_int_equal(last.sites[0], site_at(store.trace, "save", 20));
	trace_free(store.trace);
}

static void a_flight_recorders_stacks_stay_whole(void **state)
{
	struct stack_store store = { trace_new(), LIMIT_BYTES };

	store.trace->has_transients = true;
	for (u32 line = 1; line < 1000; line++) {
		assert_int_equal(add(&store, 'a', 1, line).depth, 3);
		trace_sweep(store.trace);
	}
	assert_int_equal(store.trace->stacks.strings.count, 1);
	assert_int_equal(store.trace->notes.count, 0);
	trace_free(store.trace);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(past_the_limit_only_new_stacks_lose_their_callers),
		cmocka_unit_test(in_the_end_the_programs_line_is_all_that_is_kept),
		cmocka_unit_test(a_flight_recorders_stacks_stay_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
