// SPDX-License-Identifier: MIT
#include <unistd.h>

#include "base/output.h"
#include "base/units.h"
#include "cli/batch_options.h"
#include "cli/report_options.h"
#include "cli/tags.h"
#include "model/costs/join.h"
#include "trace/origin.h"
#include "write/writer.h"

static struct conversion conversion = { .min_percent = DEFAULT_MIN_PERCENT };
static const char *output_path, *format, *since, *until, *costs_path;
static string_list offsets, pid_lists, tags;
static struct batch_flags batch_flags;

static const struct cli_option options[] = {
	{ "output", 'o', OPTION_STRING, &output_path, "FILE",
	  "where to write; - is standard output" },
	{ "to", 0, OPTION_STRING, &format, "FORMAT",
	  "the format to write; by default the output's extension says" },
	CLI_TAG_OPTION(&tags),
	CLI_OFFSET_OPTION(&offsets),
	{ "since", 0, OPTION_STRING, &since, "T",
	  "leave out what came before T: 1.5s from the start, or a timestamp, @5.38" },
	{ "until", 0, OPTION_STRING, &until, "T", "leave out what came after T" },
	{ "pid", 0, OPTION_LIST, &pid_lists, "PID",
	  "keep only this process or thread; repeat it, or give a list with commas" },
	CLI_FRAME_OPTIONS(&conversion.model),
	{ "costs", 0, OPTION_STRING, &costs_path, "FILE",
	  "take cost columns from a simulated run, or a callgrind or cachegrind file" },
	{ "weight", 0, OPTION_STRING, &conversion.weight, "COLUMN",
	  "folded, dot: what to weigh by, such as running or D1mr; the default is time" },
	{ "min-percent", 0, OPTION_PERCENT, &conversion.min_percent, "P",
	  "dot: leave out what weighs less than P% of the whole; the default is 1" },
	{ "gpuvis", 0, OPTION_FLAG, &conversion.for_gpuvis, NULL,
	  "trace-dat: write blocks and GPU jobs in the forms that gpuvis reads" },
	{ "speedscope", 0, OPTION_FLAG, &conversion.for_speedscope, NULL,
	  "chrome: leave out the arguments by which speedscope would split a block" },
	{ "table", 0, OPTION_LIST, &batch_flags.tables, "NAME",
	  "sqlite, tables: write only this table and \"captures\"; repeat it for more" },
	CLI_BATCH_OPTIONS(batch_flags, "sqlite, tables: "),
	{ 0 },
};

typedef VEC(s32) pid_list;

static void list_formats(FILE *out)
{
	fputs("Formats:\n", out);
	registry_for_each(writer, writers)
		fprintf(out, "  %s (%s)\n      %s\n", (*writer)->name, (*writer)->extensions[0],
			(*writer)->summary);
	fputs("  sqlite (.sqlite)\n      the tables of \"query\", with each input as a capture of its own\n"
	      "  tables\n      the same, added to a folder for DuckDB, polars or Spark\n",
	      out);
}

static int unknown_format(void)
{
	struct buf names = { 0 };

	registry_for_each(writer, writers)
		buf_put_listed(&names, (*writer)->name);
	buf_put_listed(&names, "sqlite, tables");
	if (format)
		cli_misuse("there is no format \"%s\"; the formats are %s", format,
			   buf_string(&names));
	else
		cli_misuse("the name \"%s\" does not say what to write; add --to with one of %s",
			   output_path, buf_string(&names));
	buf_release(&names);
	return EXIT_MISUSE;
}

static int check_options(const struct writer *writer)
{
	if (cli_batch_option_given(&batch_flags))
		return cli_misuse("%s is for sqlite and tables, not %s",
				  cli_batch_option_given(&batch_flags), writer->name);
	if (conversion.for_gpuvis && writer != writer_find("trace-dat"))
		return cli_misuse("--gpuvis is for trace-dat, not %s", writer->name);
	if (conversion.for_speedscope && writer != writer_find("chrome"))
		return cli_misuse("--speedscope is for chrome, not %s", writer->name);
	if (writer->copies_events && (costs_path || frames_option(&conversion.model)))
		return cli_misuse(
			"%s holds events as they were recorded; give %s to the command that reads it",
			writer->name, costs_path ? "--costs" : frames_option(&conversion.model));
	if (writer->copies_events && !strcmp(output_path, "-") && isatty(STDOUT_FILENO))
		return cli_misuse("%s is binary, and standard output is a terminal", writer->name);
	return cli_check_tags(&tags, writer);
}

static int parse_pids(pid_list *pids)
{
	vec_for_each(list, &pid_lists) {
		struct text rest = text_of(*list);

		do {
			struct text word = text_take_until(&rest, ',');
			s32 pid;

			if (!text_take_id(&word, &pid) || word.len)
				return cli_misuse("--pid takes numbers, not \"%s\"", *list);
			vec_push(pids, pid);
		} while (rest.len);
	}
	return EXIT_DONE;
}

static int parse_times(const struct trace *trace, struct trim_options *trim)
{
	const struct trace_summary *summary = &trace->summary;
	int status = cli_parse_time(trace, "since", since, &trim->since_ns);

	if (!status)
		status = cli_parse_time(trace, "until", until, &trim->until_ns);
	if (status || (!since && !until))
		return status;
	if (trim->since_ns >= trim->until_ns)
		return cli_misuse("--since %s is not before --until %s", since, until);
	if (summary->start_ns == TIME_UNKNOWN)
		return cli_misuse("%s has no timeline to trim", trace->name);
	if (trim->since_ns > summary->end_ns || trim->until_ns < summary->start_ns)
		return cli_misuse("that leaves nothing: %s lasts %s, from @%s to @%s", trace->name,
				  format_duration(summary->end_ns - summary->start_ns).text,
				  format_timestamp(summary->start_ns).text,
				  format_timestamp(summary->end_ns).text);
	return EXIT_DONE;
}

static bool has_id(const struct map *tasks, s32 id)
{
	map_for_each(slot, tasks) {
		const struct task *task = slot->value;

		if (task->tid == id || task->pid == id)
			return true;
	}
	return false;
}

static void warn_of_unknown_pids(const struct trace *trace, const pid_list *pids)
{
	vec_for_each(pid, pids) {
		if (!has_id(&trace->tasks.latest, *pid) && !has_id(&trace->tasks.earlier, *pid))
			cli_say("warning: %s names no process or thread %d; see \"tracemark report --view threads\"",
				trace->name, *pid);
	}
}

static void warn_of_speedscope_name(const struct writer *writer)
{
	struct text path = text_of(output_path);

	if (writer == writer_find("chrome") && text_take_suffix(&path, ".speedscope.json"))
		cli_say("warning: speedscope takes a file of this name for its own format, and will not open it; use --speedscope -o %.*s.json",
			TEXT_ARGS(path));
}

static int write_output(const struct writer *writer)
{
	struct output out;
	int ret = output_open(&out, output_path, 0666, conversion.err);

	if (ret < 0)
		return cli_fail(conversion.err);
	conversion.out = out.file;
	ret = writer->write(&conversion);
	if (ret >= 0)
		ret = output_commit(&out, conversion.err);
	else if (ferror(out.file))
		error_prefix(conversion.err, "%s", out.name);
	output_discard(&out);
	if (ret < 0)
		return cli_report_failed(conversion.err);
	cli_print_warnings(conversion.trace);
	warn_of_speedscope_name(writer);
	return EXIT_DONE;
}

/* A range needs only a skim, unless costs are to be matched to the blocks. */
static int scan(struct capture *capture)
{
	return (since || until) && !costs_path ? capture_skim(capture) : capture_scan(capture);
}

static int convert(const struct writer *writer, const pid_list *pids)
{
	struct trim_options trim = { S64_MIN, S64_MAX, pids->items, pids->count };
	struct capture *capture = conversion.capture;
	int status;

	conversion.trace = capture_trace(capture);
	if (scan(capture) < 0 ||
	    (costs_path &&
	     cost_join_open(costs_path, capture, &conversion.model.costs, conversion.err) < 0))
		return cli_fail(conversion.err);

	origin_set_tags(conversion.trace, tags.items, tags.count);
	status = parse_times(conversion.trace, &trim);
	if (status)
		return status;
	warn_of_unknown_pids(conversion.trace, pids);
	if (since || until || pids->count)
		capture_trim(capture, &trim);
	return write_output(writer);
}

static int convert_to_tables(int argc, char **argv, const char *table_format)
{
	struct batch batch;

	if (offsets.count || since || until || pid_lists.count || costs_path || conversion.weight ||
	    conversion.for_gpuvis || conversion.for_speedscope)
		return cli_misuse(
			"%s holds whole captures, and takes none of --offset, --since, --until, --pid, --costs, --weight, --gpuvis and --speedscope",
			table_format);
	if (cli_check_tags(&tags, NULL) ||
	    cli_batch_prepare(&batch, argc, argv, &batch_flags, &conversion.model))
		return EXIT_MISUSE;
	batch.options.tags = tags.items;
	batch.options.tag_count = tags.count;
	return cli_batch_convert(&batch, &batch_flags.tables, table_format, output_path);
}

static int run_convert(int argc, char **argv)
{
	static struct error err;
	const struct writer *writer;
	pid_list pids = { 0 };
	int status;

	if (!output_path)
		return cli_misuse("say where to write with -o FILE");
	if (cli_table_format(format, output_path))
		return convert_to_tables(argc, argv, cli_table_format(format, output_path));
	writer = format ? writer_find(format) : writer_for_path(output_path);
	if (!writer)
		return unknown_format();

	conversion.err = &err;
	status = check_options(writer);
	if (!status)
		status = parse_pids(&pids);
	if (!status)
		status = cli_open_capture(argc, argv, &offsets, &conversion.capture, &err);
	if (!status)
		status = convert(writer, &pids);
	cost_join_close(conversion.model.costs);
	capture_close(conversion.capture);
	vec_release(&pids);
	return status;
}

static const struct command convert_command = {
	.name = "convert",
	.order = 60,
	.summary = "merge or trim captures, and write them for other tools",
	.operands = "[INPUT...] -o OUTPUT",
	.description =
		"Reads captures of any format, merges them on one clock, and writes one file. A "
		"trimmed capture keeps the names of threads and the spans that cross its ends. An "
		"earlier file of that name is replaced only once the new one is whole.",
	.example = "tracemark convert trace.dat -o trace.pftrace\n"
		   "tracemark convert cpu.dat gpu.txt --offset -1.5ms -o all.tmk\n"
		   "tracemark convert long.tmk --since 10s --until 12s --pid 4242 -o short.tmk",
	.options = options,
	.more_help = list_formats,
	.run = run_convert,
};
REGISTER(commands, convert_command);
