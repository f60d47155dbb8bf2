// SPDX-License-Identifier: MIT
#include "read/perf/profile.h"

#include <math.h>
#include <time.h>

#include "base/alloc.h"
#include "base/units.h"

#define LAST_SAMPLES_MAX 65536
#define STEPS_PER_DOUBLING 64

/* The gaps between samples in which an event came at about one rate. */
struct gap_sum {
	double ns, count;
};

enum cpu_modes { MODE_USER = BIT(0), MODE_KERNEL = BIT(1), MODE_BOTH = MODE_USER | MODE_KERNEL };

static const char *const quantity_names[] = {
	[PERF_COUNTS_CPU_CLOCK] = "cpu-clock",
	[PERF_COUNTS_TASK_CLOCK] = "task-clock",
	[PERF_COUNTS_CYCLES] = "cycles|cpu-cycles|cpu_cycles",
	[PERF_COUNTS_REF_CYCLES] = "ref-cycles",
	[PERF_COUNTS_SWITCHES] = "cs|context-switches",
};

#define SOFTWARE_EVENTS                                                                       \
	"cpu-clock|task-clock|faults|page-faults|minor-faults|major-faults|alignment-faults|" \
	"emulation-faults|migrations|cpu-migrations|cgroup-switches|offcpu-time"

struct sampled_event *perf_profile_add_type(struct perf_profile *profile, struct text name)
{
	struct sampled_event *type;

	if (profile->types.count == PERF_EVENT_TYPES_MAX)
		return NULL;
	type = xnew(struct sampled_event);
	*type = (struct sampled_event){ (u32)profile->types.count,
					trace_intern(profile->source->trace, name),
					name.len ? PERF_COUNTS_OTHER : PERF_COUNTS_UNNAMED,
					.cost_column = -ENOENT };
	vec_push(&profile->types, type);
	return type;
}

static void add_gap(struct sampled_event *type, double ns, double count)
{
	s64 step = (s64)floor(log2(ns / count) * STEPS_PER_DOUBLING);
	struct gap_sum *sum = map_get_or_new(&type->gaps, (u64)step, 0, sizeof(*sum));

	sum->ns += ns;
	sum->count += count;
}

void perf_profile_add_sample(struct perf_profile *profile, struct sampled_event *type,
			     const struct perf_origin *origin, u64 period)
{
	s64 *last_ns;

	type->samples++;
	type->lacks_periods |= !period;
	if (profile->last_samples.count == LAST_SAMPLES_MAX)
		map_release(&profile->last_samples, free);
	last_ns = map_get_or_new(&profile->last_samples, (u64)type->index << 32 | (u32)origin->tid,
				 (u32)origin->cpu, sizeof(*last_ns));
	if (*last_ns && origin->ts > *last_ns)
		add_gap(type, (double)(origin->ts - *last_ns), (double)max(period, 1));
	*last_ns = origin->ts;
}

static int compare_rates(const void *left, const void *right)
{
	const struct gap_sum *a = left, *b = right;

	return compare(a->ns / a->count, b->ns / b->count);
}

/* A gap is longer than the time that its thread ran if it slept, so this is the lower quartile. */
static double estimate_ns_per_count(const struct sampled_event *type)
{
	VEC(struct gap_sum) sums = { 0 };
	double total = 0, below = 0, estimate = 0;

	map_for_each(slot, &type->gaps) {
		vec_push(&sums, *(const struct gap_sum *)slot->value);
		total += vec_last(&sums).count;
	}
	vec_sort(&sums, compare_rates);
	for (size_t i = 0; i < sums.count && below < total / 4; i++) {
		below += sums.items[i].count;
		estimate = sums.items[i].ns / sums.items[i].count;
	}
	vec_release(&sums);
	return estimate;
}

/* A name is like "cycles:ppp", "cpu_core/cycles/P" or "cpu-clock/period=1000/". */
static bool has_part(const char *name, const char *alternatives)
{
	while (alternatives && *name) {
		struct text part = { name, strcspn(name, ":/,") };

		if (text_is_one_of(part, alternatives))
			return true;
		name += part.len + !!name[part.len];
	}
	return false;
}

static enum perf_quantity quantity_of(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(quantity_names); i++)
		if (has_part(name, quantity_names[i]))
			return (enum perf_quantity)i;
	return PERF_COUNTS_OTHER;
}

static enum cpu_modes modes_of(const char *name)
{
	const char *modifiers = name + strlen(name);

	while (modifiers > name && strchr(PERF_EVENT_MODIFIERS, modifiers[-1]))
		modifiers--;
	if (modifiers == name || !strchr(":/", modifiers[-1]) || !strpbrk(modifiers, "uk"))
		return MODE_BOTH;
	return (strchr(modifiers, 'u') ? MODE_USER : 0) |
	       (strchr(modifiers, 'k') ? MODE_KERNEL : 0);
}

/* The "cpu_core" of "cpu_core/cycles/", or 0. "cpu" is the one that needs no naming. */
static str_id pmu_name_of(struct trace *trace, const struct sampled_event *type)
{
	struct text rest = trace_text(trace, type->name), first = text_take_until(&rest, '/');

	if (!rest.len || text_is(first, "cpu") ||
	    text_is_one_of(first, quantity_names[type->quantity] ?: ""))
		return 0;
	return trace_intern(trace, first);
}

static void measure_time(struct perf_profile *profile, struct sampled_event *type)
{
	struct trace *trace = profile->source->trace;
	const char *input = profile->source->input->name;

	if (type->quantity <= PERF_COUNTS_TASK_CLOCK && !type->lacks_periods) {
		type->ns_per_count = 1;
		return;
	}
	type->ns_per_count = estimate_ns_per_count(type);
	if (type->ns_per_count <= 0)
		return;
	if (type->lacks_periods)
		trace_note(
			trace,
			"%s: its samples have no periods, so each is taken for %s of running time, as their spacing suggests",
			input, format_duration((s64)type->ns_per_count).text);
	else
		trace_note(
			trace,
			"%s: running times are estimated from samples of %s, at the %.3g for each nanosecond that their spacing suggests",
			input, type->name ? trace_string(trace, type->name) : "an unnamed event",
			1 / type->ns_per_count);
}

static void measure_cost(struct perf_profile *profile, struct sampled_event *type)
{
	struct trace *trace = profile->source->trace;
	const char *name = trace_string(trace, type->name), *input = profile->source->input->name;
	struct cost_column column = { type->name, .source = has_part(name, SOFTWARE_EVENTS) ?
								    COST_SOFTWARE :
								    COST_HARDWARE };

	if (!*name)
		column.name = type->name = trace_intern(trace, text_of("samples"));
	type->cost_column = cost_column_add(trace, &column);
	if (type->cost_column < 0)
		trace_warn(trace, "%s: events past the limit of %d cost columns are only counted",
			   input, COST_COLUMNS_MAX);
	else
		trace_note(
			trace,
			"%s: \"report --view costs\" shows %s by function, always for all threads and all the time",
			input, trace_string(trace, type->name));
}

static void describe_machine(const struct perf_profile *profile)
{
	struct trace *trace = profile->source->trace;
	char *uname;

	if (!profile->release)
		return;
	uname = xasprintf("Linux %s %s %s", trace_string(trace, profile->hostname),
			  trace_string(trace, profile->release),
			  trace_string(trace, profile->architecture));
	trace_set_meta(trace, META_UNAME, text_of(uname));
	free(uname);
}

static enum perf_quantity best_quantity(struct perf_profile *profile)
{
	enum perf_quantity best = PERF_COUNTS_UNNAMED;

	vec_for_each(each, &profile->types) {
		struct sampled_event *type = *each;

		if (type->quantity == PERF_COUNTS_OTHER)
			type->quantity =
				quantity_of(trace_string(profile->source->trace, type->name));
		if (type->samples)
			best = min(best, type->quantity);
	}
	return best;
}

/*
 * Events of one quantity may divide the time between them: those of two kinds of CPU, or of the
 * user and the kernel. One that covers the same time again, as cycles:u beside cycles, is left out.
 */
static void choose_measures_of_time(struct perf_profile *profile)
{
	enum perf_quantity best = best_quantity(profile);
	struct trace *trace = profile->source->trace;
	struct map covered = { 0 }; /* enum cpu_modes by PMU */

	for (enum cpu_modes modes = MODE_BOTH; modes; modes--) {
		vec_for_each(each, &profile->types) {
			struct sampled_event *type = *each;
			enum cpu_modes *taken;

			if (!type->samples || type->quantity != best ||
			    modes_of(trace_string(trace, type->name)) != modes)
				continue;
			taken = map_get_or_new(&covered, type->pmu,
					       type->pmu ? 0 : pmu_name_of(trace, type),
					       sizeof(*taken));
			if (!(*taken & modes))
				measure_time(profile, type);
			*taken |= modes;
		}
	}
	map_release(&covered, free);
}

void perf_profile_finish(struct perf_profile *profile)
{
	struct trace *trace = profile->source->trace;

	choose_measures_of_time(profile);
	vec_for_each(each, &profile->types) {
		struct sampled_event *type = *each;

		if (type->samples && type->ns_per_count <= 0 &&
		    type->quantity != PERF_COUNTS_SWITCHES)
			measure_cost(profile, type);
		map_release(&type->gaps, free);
	}
	map_release(&profile->last_samples, free);
	describe_machine(profile);
	profile->stacks = (struct stack_store){ trace, STACK_STORE_BYTES };
	/* In a merge, its losses and its copies of switches are then told from the others'. */
	profile->buffer = trace_buffer(trace, text_of("perf"));
}

void perf_profile_set_clock(struct perf_profile *profile, s64 clock)
{
	/* As ftrace calls them. */
	static const char *const names[] = {
		[CLOCK_REALTIME] = "realtime",
		[CLOCK_MONOTONIC] = "mono",
		[CLOCK_MONOTONIC_RAW] = "mono_raw",
		[CLOCK_BOOTTIME] = "boot",
		[CLOCK_TAI] = "tai",
	};
	const char *name = (u64)clock < ARRAY_SIZE(names) ? names[clock] : NULL;

	trace_set_meta(profile->source->trace, META_CLOCK, text_of(clock < 0 ? "perf" : name));
}

void perf_profile_set_command(struct perf_profile *profile, struct text command)
{
	if (!trace_meta(profile->source->trace, META_COMMAND))
		trace_set_meta(profile->source->trace, META_COMMAND, text_trim(command));
}

void perf_profile_release(struct perf_profile *profile)
{
	vec_for_each(type, &profile->types) {
		map_release(&(*type)->gaps, free);
		free(*type);
	}
	vec_release(&profile->types);
	map_release(&profile->last_samples, free);
}

int perf_refuse_live(struct source *source)
{
	if (!source->input->live)
		return 0;
	error_describe(source->err, -ESPIPE, "perf's output cannot be followed as it arrives");
	return error_hint(source->err, "leave out --live");
}
