// SPDX-License-Identifier: MIT
#include "cli/record_options.h"

#include <limits.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/units.h"
#include "cli/tags.h"
#include "cli/ftrace_options.h"
#include "record/flight/control.h"
#include "write/writer.h"

#define DEFAULT_WINDOW_NS (10 * NSEC_PER_SEC)
#define DEFAULT_FLIGHT_MIB 64
#define DEFAULT_MAX_SNAPSHOTS 10
#define SAMPLE_HZ_MAX 10000
#define MIB_SHIFT 20
#define SHELL_SPECIALS " \t!\"#$&()*;<>?[\\]^`{|}~"

static struct record_options given = { .output = DEFAULT_TRACE };
static string_list trigger_strings;
static VEC(struct trigger) triggers;
static string_list probe_strings;
static VEC(struct probe_spec) probes;
static struct table_options live_table;
static string_list tags;
static s64 pid = -1, buffer_kb = -1, duration_ns = -1, window_ns = -1;
static s64 flight_mib = -1, max_snapshots = -1, sample_hz = -1, sample_period = -1;
static bool live;

/* -p is also trace-cmd's letter for a tracer. */
static void take_pid_or_tracer(const char *word)
{
	struct text rest = text_of(word);
	s64 number;

	if (text_take_s64(&rest, &number) && !rest.len && number >= 0)
		pid = number;
	else
		cli_ftrace.options.tracer.name = strcmp(word, "nop") ? word : NULL;
}

const struct cli_option cli_recording_options[] = {
	{ "output", 'o', OPTION_STRING, &given.output, "FILE",
	  "where to write, in the format that its extension names; - is standard output" },
	CLI_GPUVIS_OPTION(&given.for_gpuvis),
	CLI_TAG_OPTION(&tags),
	{ "pid", 'p', OPTION_CALL, NULL, "PID",
	  "attach to a program that is running; -p also takes the name of a --tracer",
	  take_pid_or_tracer },
	{ "duration", 0, OPTION_DURATION, &duration_ns, "T",
	  "stop after T, and send the command SIGTERM" },
	{ "user", 0, OPTION_STRING, &given.user, "NAME",
	  "run the command as this user, not as the one who ran sudo" },
	{ "event", 'e', OPTION_CALL, NULL, "EVENT",
	  "add kernel events: SYSTEM:EVENT, either alone, or wildcards; !EVENT leaves out",
	  cli_add_event },
	{ "event-filter", 'f', OPTION_CALL, NULL, "FILTER",
	  "keep of the -e before it only what passes a kernel filter, such as 'irq == 9'",
	  cli_add_event_filter },
	CLI_FTRACE_OPTIONS,
	{ "buffer", 'b', OPTION_NUMBER, &buffer_kb, "KB", "size of each CPU's kernel buffer" },
	{ "top-level", 0, OPTION_FLAG, &cli_ftrace.options.top_level, NULL,
	  "use ftrace's top-level buffer, and restore its settings afterwards" },
	{ "strict", 0, OPTION_FLAG, &given.strict, NULL, "fail if any event is lost" },
	{ "fast", 0, OPTION_FLAG, &given.features.fast, NULL,
	  "take markers through shared memory, with no system calls" },
	{ "min-duration", 0, OPTION_DURATION, &given.features.min_duration_ns, "T",
	  "keep only blocks that last at least T" },
	{ "sample", 0, OPTION_NUMBER, &sample_hz, "HZ",
	  "take the stack of each running thread this often; about 1000 by default" },
	{ "sample-period", 0, OPTION_NUMBER, &sample_period, "N",
	  "with counters, take the line of every Nth miss or page fault" },
	{ "no-sample", 0, OPTION_FLAG, &given.features.no_sample, NULL,
	  "take no stacks, of running threads or of waiting ones" },
	{ "probe", 0, OPTION_LIST, &probe_strings, "[NAME=]WHAT",
	  "make blocks without a rebuild, of [OBJECT:]FUNCTION or usdt:PROVIDER:BEGIN..END" },
	{ "force-probes", 0, OPTION_FLAG, &given.features.probes.force, NULL,
	  "probe functions in code with exceptions or fibers; one that they cross ends the program" },
	{ "no-probe-children", 0, OPTION_FLAG, &given.features.probes.no_children, NULL,
	  "probe only the first process, and so leave it free for a debugger" },
	{ "cache", 0, OPTION_OPTIONAL, &given.features.cache, "auto|hw|sim",
	  "measure each block's cache misses, with counters or by simulation" },
	{ "perf-events", 0, OPTION_STRING, &given.features.perf_events, "LIST",
	  "count these perf events in each block, such as page-faults,task-clock" },
	{ "functions", 0, OPTION_FLAG, &given.features.functions, NULL,
	  "make a block of each call in code built with -finstrument-functions" },
	{ "function-depth", 0, OPTION_NUMBER, &given.features.function_depth, "N",
	  "leave out calls that are nested deeper than N" },
	{ "function-filter", 0, OPTION_STRING, &given.features.function_filter, "PATTERNS",
	  "record only functions that match: PATTERN,!PATTERN,..." },
	{ "allocs", 0, OPTION_FLAG, &given.features.allocs, NULL,
	  "record malloc, free and their family" },
	{ "stacks", 0, OPTION_FLAG, &given.features.stacks, NULL,
	  "record the call stack of each allocation" },
	{ "locks", 0, OPTION_FLAG, &given.features.locks, NULL,
	  "record pthread mutexes, rwlocks and condition waits" },
	{ "frames", 0, OPTION_FLAG, &given.features.frames, NULL,
	  "mark a frame at each present through GLX, EGL, Vulkan or Wayland" },
	{ "live", 0, OPTION_FLAG, &live, NULL, "redraw the blocks table every second" },
	{ "flight", 0, OPTION_DURATION, &window_ns, "T",
	  "keep only the last T, and save it on a trigger, SIGUSR1 or tracemark_snapshot()" },
	{ "trigger", 0, OPTION_LIST, &trigger_strings, "NAME>T",
	  "save when a block or frame takes longer than T; implies --flight 10s" },
	{ "flight-memory", 0, OPTION_NUMBER, &flight_mib, "MIB",
	  "the most that the flight recorder holds; 64 by default" },
	{ "max-snapshots", 0, OPTION_NUMBER, &max_snapshots, "N",
	  "the most files that triggers and the program may cause; 10 by default" },
	{ "name", 0, OPTION_STRING, &given.flight.name, "NAME",
	  "what \"snapshot\" and \"stop\" call this flight recorder" },
	{ 0 },
};

void cli_recording_say(const char *message)
{
	cli_say("%s", message);
}

/* The first option given that works only on a program that we launch, or NULL. */
static const char *option_needing_command(const struct record_options *options)
{
	const struct feature_options *features = &options->features;

	if (options->user)
		return "--user";
	if (features->allocs)
		return "--allocs";
	if (features->locks)
		return "--locks";
	if (features->frames)
		return "--frames";
	if (options->pid)
		return NULL;
	if (features->sample_hz)
		return "--sample";
	if (probe_strings.count)
		return "--probe";
	if (features->cache || features->perf_events)
		return features->cache ? "--cache" : "--perf-events";
	return features->functions ? "--functions" : NULL;
}

int cli_check_recorder_name(const char *name)
{
	if (!*name || strlen(name) > CONTROL_NAME_MAX)
		return cli_misuse("--name takes 1 to %d bytes", CONTROL_NAME_MAX);
	return EXIT_DONE;
}

int cli_check_recording_output(const char **output)
{
	const char *extension = strrchr(*output, '.');

	/* Only under this name is the program's own output kept out of it. */
	if (!strcmp(*output, "/dev/stdout"))
		*output = "-";
	if (!**output)
		return cli_misuse("-o needs a file name");
	if (!strcmp(*output, "-") && isatty(STDOUT_FILENO))
		return cli_misuse("a recording is binary, and standard output is a terminal");
	if (extension && !strcmp(extension, ".html"))
		return cli_misuse(
			"record to a .tmk file; \"tracemark report -o %s\" then makes the page",
			*output);
	return EXIT_DONE;
}

int cli_check_gpuvis_output(const char *output)
{
	if (!output || writer_for_path(output) != writer_find("trace-dat"))
		return cli_misuse("--gpuvis is for a trace.dat; add -o FILE.dat");
	return EXIT_DONE;
}

static int check_features(const struct record_options *options)
{
	const struct feature_options *features = &options->features;
	const char *first = options->command ? options->command[0] : "";

	if (!options->command && option_needing_command(options))
		return cli_misuse("%s needs a command to run", option_needing_command(options));
	if (!sample_hz || sample_hz > SAMPLE_HZ_MAX)
		return cli_misuse("--sample takes 1 to %d, not %lld", SAMPLE_HZ_MAX, sample_hz);
	if (features->sample_hz && features->no_sample)
		return cli_misuse("give either --sample or --no-sample, not both");
	if (!sample_period)
		return cli_misuse("--sample-period takes 1 or more");
	if (sample_period > 0 && features->no_sample)
		return cli_misuse("give either --sample-period or --no-sample, not both");
	if (sample_period > 0 && !features->perf_events &&
	    (!features->cache || !strcmp(features->cache, "sim")))
		return cli_misuse("--sample-period needs --cache=hw or --perf-events");
	if (!features->functions && (features->function_depth || features->function_filter))
		return cli_misuse("%s needs --functions", features->function_depth ?
								  "--function-depth" :
								  "--function-filter");
	if (features->cache && !strcmp(features->cache, "auto") &&
	    (!strcmp(first, "hw") || !strcmp(first, "sim")))
		return cli_misuse("write --cache=%s, or give the path of a program named so",
				  first);
	return EXIT_DONE;
}

static int prepare_probes(struct probe_options *options)
{
	struct error err;

	if (!probe_strings.count && (options->force || options->no_children))
		return cli_misuse("%s needs --probe",
				  options->force ? "--force-probes" : "--no-probe-children");
	vec_for_each(string, &probe_strings)
		if (probe_spec_parse(*string, vec_at(&probes, probes.count), &err) < 0)
			return cli_misuse("--probe \"%s\": %s", *string, err.message);
	options->specs = probes.items;
	options->count = probes.count;
	return EXIT_DONE;
}

static int prepare_flight(struct record_options *options)
{
	struct flight_options *flight = &options->flight;

	vec_for_each(string, &trigger_strings) {
		if (!trigger_parse(*string, vec_at(&triggers, triggers.count)))
			return cli_misuse("--trigger takes a name and a time in quotes, "
					  "such as 'frame>20ms', not \"%s\"",
					  *string);
	}
	if (window_ns < 0 && !triggers.count && !flight->name) {
		if (flight_mib < 0 && max_snapshots < 0)
			return EXIT_DONE;
		return cli_misuse("%s needs --flight",
				  flight_mib < 0 ? "--max-snapshots" : "--flight-memory");
	}
	flight_mib = flight_mib < 0 ? DEFAULT_FLIGHT_MIB : flight_mib;
	flight->max_snapshots = max_snapshots < 0 ? DEFAULT_MAX_SNAPSHOTS : max_snapshots;
	flight->window_ns = window_ns < 0 ? DEFAULT_WINDOW_NS : min(window_ns, LIMIT_TIME_NS);
	flight->memory_bytes = (size_t)min((u64)flight_mib, SIZE_MAX >> MIB_SHIFT) << MIB_SHIFT;
	flight->triggers = triggers.items;
	flight->trigger_count = triggers.count;
	if (!window_ns || !flight_mib)
		return cli_misuse("%s must be more than 0",
				  window_ns ? "--flight-memory" : "--flight");
	if (!strcmp(options->output, "-"))
		return cli_misuse("a flight recorder writes files; "
				  "\"tracemark snapshot -o -\" writes to a pipe");
	return flight->name ? cli_check_recorder_name(flight->name) : EXIT_DONE;
}

static void prepare_live(struct record_options *options)
{
	FILE *out = strcmp(options->output, "-") ? stdout : stderr;

	live_table = (struct table_options){ .renderer = &text_renderer,
					     .out = out,
					     .width = cli_width(out) };
	options->live = live ? &live_table : NULL;
}

int cli_recording_prepare(int argc, char **argv, const char *default_name,
			  struct record_options *options)
{
	*options = given;
	options->flight.name = given.flight.name ?: default_name;
	options->command = argc ? argv : NULL;
	options->pid = (pid_t)max(pid, 0);
	options->duration_ns = max(duration_ns, 0);
	options->ftrace = cli_ftrace.options;
	options->ftrace.buffer_kb = max(buffer_kb, 0);
	options->features.sample_hz = max(sample_hz, 0);
	options->features.sample_period = max(sample_period, 0);
	options->tags = tags.items;
	options->tag_count = tags.count;
	options->say = cli_recording_say;

	if (!pid || pid > INT_MAX)
		return cli_misuse("-p takes a process id, not %lld", pid);
	if (!buffer_kb || !duration_ns)
		return cli_misuse("%s must be more than 0", buffer_kb ? "--duration" : "-b");
	if (options->pid && options->command)
		return cli_misuse("give either -p or a command, not both");
	if (check_features(options) || cli_check_recording_output(&options->output) ||
	    (options->for_gpuvis && cli_check_gpuvis_output(options->output)))
		return EXIT_MISUSE;
	if (cli_check_tags(&tags, writer_for_path(options->output)))
		return EXIT_MISUSE;
	prepare_live(options);
	if (prepare_probes(&options->features.probes) || prepare_flight(options))
		return EXIT_MISUSE;
	return cli_ftrace_prepare(options);
}

static void print_losses(const struct record_result *result)
{
	struct sample_loss samples = result->lost_samples;
	bool in_kernel = false;

	vec_for_each(loss, &result->losses) {
		const char *more = loss->uncounted ? "more than " : "";

		in_kernel |= loss->cpu != NO_CPU;
		if (loss->cpu == NO_CPU && !loss->count)
			cli_say("lost an unknown number of markers");
		else if (loss->cpu == NO_CPU)
			cli_say("lost %s%s markers", more, format_count(loss->count).text);
		else
			cli_say("lost %s%s events on CPU %d", more, format_count(loss->count).text,
				loss->cpu);
	}
	if (in_kernel)
		cli_say("to lose none, enlarge the buffers with -b KB, or record fewer events");
	if (samples.count)
		cli_say("lost %s%s samples; a lower --sample loses fewer",
			samples.may_be_more ? "at least " : "", format_count(samples.count).text);
	else if (samples.may_be_more)
		cli_say("lost an unknown number of samples");
}

static bool is_complete(const struct record_result *result)
{
	return !result->losses.count && !result->lost_samples.count &&
	       !result->lost_samples.may_be_more;
}

/* A viewer's format is not for us to read back. */
static void suggest(const char *command, const char *path)
{
	const struct writer *writer = writer_for_path(path);
	const char *quote = strpbrk(path, SHELL_SPECIALS) ? "'" : "";

	if (!strcmp(path, DEFAULT_TRACE))
		cli_say("next: tracemark %s", command);
	else if (!writer || writer->copies_events)
		cli_say("next: tracemark %s %s%s%s", command, quote, path, quote);
}

static void print_summary(const struct record_result *result)
{
	bool piped = result->path && !strcmp(result->path, "-");

	if (result->path)
		cli_say("wrote %s: %s events in %s, %s%s", piped ? "standard output" : result->path,
			format_count((s64)result->events).text,
			format_duration(result->duration_ns).text,
			format_bytes((s64)result->bytes).text,
			is_complete(result) ? ", none lost" : "");
	print_losses(result);
	if (result->last_snapshot)
		suggest("explain", result->last_snapshot);
	else if (result->path && !piped)
		suggest("report", result->path);
}

int cli_recording_run(const struct record_options *options)
{
	struct record_result result;
	struct error err = { 0 };

	if (record_run(options, &result, &err) < 0) {
		cli_fail(&err);
	} else {
		print_summary(&result);
		if (!options->for_gpuvis &&
		    writer_for_path(options->output) == writer_find("trace-dat"))
			cli_say("gpuvis shows blocks only if record or convert is given --gpuvis");
		if (options->strict && result.losses.count) {
			cli_say("events were lost, which --strict makes a failure");
			result.status = RECORD_FAILED;
		}
	}
	record_result_release(&result);
	return result.status;
}
