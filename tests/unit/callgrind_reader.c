// SPDX-License-Identifier: MIT
/* The callgrind reader sends its last function only at the end of the file. */
#include "unit.h"

#include <errno.h>
#include <stdio.h>

#include "read/reader.h"

static int refuse_costs(struct sink *sink, const struct event *event)
{
	return event->kind == EVENT_PROFILE_SELF ? -ENOSPC : 0;
}

static void a_failure_to_take_the_last_function_fails_the_pass(void **state)
{
	struct sink sink = { refuse_costs };
	struct error err;
	struct input input;
	struct source source = { &input, trace_new(), &err };
	const struct reader *reader;
	FILE *file = tmpfile();
	char path[64];

	fputs("# callgrind format\nevents: Ir\nfn=main\n1 100\n", file);
	assert_int_equal(fflush(file), 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(file));
	assert_int_equal(input_open(&input, path, false, &err), 0);
	reader = reader_find(&input, &err);
	assert_int_equal(reader->open(&source), 0);
	reader_start(reader, &source, &sink);
	assert_int_equal(reader->step(&source), -ENOSPC);

	reader_stop(reader, &source);
	reader->close(&source);
	input_close(&input);
	trace_free(source.trace);
	assert_int_equal(fclose(file), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_failure_to_take_the_last_function_fails_the_pass),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
