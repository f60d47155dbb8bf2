// SPDX-License-Identifier: MIT
/* Cost formulas, the scaling of counter readings, and the simulated caches. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "decode/decode.h"
#include "lib/protocol/perf_group.h"
#include "record/costs/callgrind.h"
#include "unit.h"

#define ABSENT (-1)

struct fixture {
	struct sink sink;
	struct trace *trace;
	struct costs costs;
};

static int keep_costs(struct sink *sink, const struct event *event)
{
	if (event->kind == EVENT_COSTS)
		container_of(sink, struct fixture, sink)->costs = *event->costs;
	return 0;
}

static int set_up(void **state)
{
	struct fixture *fixture = xnew(struct fixture);

	fixture->sink.put = keep_costs;
	fixture->trace = trace_new();
	*state = fixture;
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;

	trace_free(fixture->trace);
	free(fixture);
	return 0;
}

static int add_column(struct fixture *fixture, const char *name, const char *formula)
{
	struct cost_column column = { .name = trace_intern(fixture->trace, text_of(name)),
				      .formula = trace_intern(fixture->trace, text_of(formula)),
				      .source = formula ? COST_DERIVED : COST_SIMULATED };

	return cost_column_add(fixture->trace, &column);
}

static void measure(struct fixture *fixture, const char *name, u64 value)
{
	int index = add_column(fixture, name, NULL);

	fixture->costs.value[index] = value;
	fixture->costs.known |= BIT(index);
}

static s64 cost(struct fixture *fixture, const char *name)
{
	struct costs costs = fixture->costs;
	int index;

	cost_columns_add_derived(fixture->trace);
	costs_derive(fixture->trace, &costs);
	index = cost_column_find(fixture->trace, text_of(name));
	return index >= 0 && (costs.known & BIT(index)) ? (s64)costs.value[index] : ABSENT;
}

static void last_level_counts_once_under_both_names(void **state)
{
	measure(*state, "Ir", 1000);
	measure(*state, "D1mr", 7);
	measure(*state, "D2mr", 3);
	measure(*state, "DLmr", 3);
	assert_int_equal(cost(*state, "CEst"), 1000 + 70 + 300);
}

static void instructions_alone_derive_nothing(void **state)
{
	measure(*state, "Ir", 1000);
	assert_int_equal(cost(*state, "L1m"), ABSENT);
	assert_int_equal(cost(*state, "CEst"), ABSENT);
}

static void reads_and_writes_together_count_once(void **state)
{
	measure(*state, "I1mr", 5);
	measure(*state, "D1mr", 70);
	measure(*state, "D1mw", 30);
	measure(*state, "D1m", 100);
	assert_int_equal(cost(*state, "L1m"), 105);
}

/* After months of uptime, ticks times the multiplier no longer fits in 64 bits. */
static void a_perf_page_tells_its_age(void **state)
{
	struct perf_event_mmap_page page = { .time_mult = 1u << 30, .time_shift = 31 };
	u64 written_at = 1ULL << 55;

	page.time_offset = -(written_at / 2);
	assert_int_equal(perf_page_age_ns(&page, written_at + 2468), 1234);
	assert_int_equal(perf_page_age_ns(&page, written_at + 6000000000), 3000000000);
}

static void a_row_without_a_term_has_no_sum(void **state)
{
	measure(*state, "I1mr", 5);
	add_column(*state, "D1mr", NULL);
	assert_int_equal(cost(*state, "L1m"), ABSENT);
}

static void formulas_may_look_ahead_but_not_loop(void **state)
{
	add_column(*state, "Outer", "2 * Inner - A");
	add_column(*state, "Inner", "3A+B");
	add_column(*state, "Ping", "Pong + A");
	add_column(*state, "Pong", "Ping");
	measure(*state, "A", 10);
	measure(*state, "B", 1);
	assert_int_equal(cost(*state, "Outer"), 52);
	assert_int_equal(cost(*state, "Ping"), ABSENT);
}

static void sums_stop_at_the_end_of_the_range(void **state)
{
	measure(*state, "Ir", 1);
	measure(*state, "D1mr", 1);
	measure(*state, "DLmr", S64_MAX / 2);
	assert_int_equal(cost(*state, "CEst"), S64_MAX);
}

/* Sends a reading of 1000 instructions and 50 page faults; returns whether it was an estimate. */
static bool decode_reading(struct fixture *fixture, u64 core_kinds, u64 enabled_ns, u64 running_ns)
{
	u64 words[] = { BIT(TRACEMARK_COST_IR) | BIT(TRACEMARK_COST_PAGE_FAULTS),
			core_kinds,
			enabled_ns,
			running_ns,
			1000,
			50 };
	struct event ext = { .kind = EVENT_EXT,
			     .ext = { words, ARRAY_SIZE(words), TRACEMARK_EXT_COUNTED } };
	struct error err;
	struct sink *decode = decode_open(fixture->trace, false, &fixture->sink, &err);

	assert_int_equal(sink_put(decode, &ext), 0);
	decode_close(decode);
	assert_int_equal(cost(fixture, "page-faults"), 50);
	assert_false(fixture->trace->cost_columns[1].estimated);
	return fixture->trace->cost_columns[0].estimated;
}

static void multiplexed_counts_are_scaled_and_flagged(void **state)
{
	assert_false(decode_reading(*state, 1, 800, 800));
	assert_int_equal(cost(*state, "Ir"), 1000);
	assert_true(decode_reading(*state, 1, 800, 200));
	assert_int_equal(cost(*state, "Ir"), 4000);
}

static void a_counter_that_never_ran_is_absent(void **state)
{
	assert_true(decode_reading(*state, 1, 800, 0));
	assert_int_equal(cost(*state, "Ir"), ABSENT);
}

static void hybrid_counts_are_never_scaled(void **state)
{
	assert_false(decode_reading(*state, 2, NSEC_PER_MSEC, NSEC_PER_MSEC - 900));
	assert_true(decode_reading(*state, 2, NSEC_PER_MSEC, NSEC_PER_MSEC / 2));
	assert_int_equal(cost(*state, "Ir"), 1000);
}

static const char *const cache_files[] = { "level", "type", "size", "ways_of_associativity",
					   "coherency_line_size" };

/* Its last level has 40,960 sets, which is no power of two. */
static const char *const caches[][ARRAY_SIZE(cache_files)] = {
	{ "1", "Data", "48K", "12", "64" },
	{ "1", "Instruction", "32K", "8", "64" },
	{ "2", "Unified", "1280K", "10", "64" },
	{ "3", "Unified", "30720K", "12", "64" },
};

static void make_or_remove_caches(const char *directory, bool make)
{
	char folder[128], path[256];

	for (size_t index = 0; index < ARRAY_SIZE(caches); index++) {
		snprintf(folder, sizeof(folder), "%s/index%zu", directory, index);
		if (make)
			assert_int_equal(mkdir(folder, 0700), 0);
		for (size_t i = 0; i < ARRAY_SIZE(cache_files); i++) {
			FILE *file;

			snprintf(path, sizeof(path), "%s/%s", folder, cache_files[i]);
			file = fopen(path, "w");
			assert_non_null(file);
			fprintf(file, "%s\n", caches[index][i]);
			fclose(file);
			if (!make)
				unlink(path);
		}
		if (!make)
			rmdir(folder);
	}
}

static void caches_from_sysfs_suit_valgrind(void **state)
{
	const struct cache_model expected = { { 32 << 10, 8, 64 },
					      { 48 << 10, 12, 64 },
					      { 30 << 20, 15, 64 } };
	char directory[] = "/tmp/tracemark-caches-XXXXXX";
	struct cache_model model;

	assert_non_null(mkdtemp(directory));
	make_or_remove_caches(directory, true);
	cache_model_read(&model, directory);
	make_or_remove_caches(directory, false);
	rmdir(directory);
	assert_memory_equal(&model, &expected, sizeof(model));

	cache_model_read(&model, directory);
	assert_int_equal(model.last_level.bytes, 8 << 20);
}

#define cost_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cost_test(last_level_counts_once_under_both_names),
		cost_test(instructions_alone_derive_nothing),
		cost_test(reads_and_writes_together_count_once),
		cost_test(a_perf_page_tells_its_age),
		cost_test(a_row_without_a_term_has_no_sum),
		cost_test(formulas_may_look_ahead_but_not_loop),
		cost_test(sums_stop_at_the_end_of_the_range),
		cost_test(multiplexed_counts_are_scaled_and_flagged),
		cost_test(a_counter_that_never_ran_is_absent),
		cost_test(hybrid_counts_are_never_scaled),
		cmocka_unit_test(caches_from_sysfs_suit_valgrind),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
