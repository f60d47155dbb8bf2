// SPDX-License-Identifier: MIT
/* trace-cmd's trace.dat, versions 6 and 7. */
#include "base/alloc.h"
#include "base/units.h"
#include "read/dat/dat.h"
#include "read/ftrace/parser.h"

struct dat_pass {
	struct text cmdlines, tgids; /* the lines that are yet to be sent */
	struct dat_records *records;
};

static enum reader_match dat_match(struct text head)
{
	return text_take_prefix(&head, DAT_MAGIC) ? MATCH_CERTAIN : MATCH_NONE;
}

static bool counts_nanoseconds(struct text clock)
{
	return !text_is(clock, "counter") && !text_is(clock, "uptime") &&
	       !text_is(clock, "x86-tsc") && !text_is(clock, "ppc-tb");
}

static void describe_clock(const struct dat *dat)
{
	struct trace *trace = dat->source->trace;
	struct text name = trace_text(trace, dat->clock.name);

	if (dat->clock.is_date)
		trace_set_meta(trace, META_CLOCK, text_of("realtime"));
	else if (name.len)
		trace_set_meta(trace, META_CLOCK, name);
	if (!counts_nanoseconds(name) && !dat->clock.multiplier)
		trace_warn(
			trace,
			"%s: the %s clock does not count nanoseconds, so every time shown is in its ticks; record with \"-C mono\"",
			dat->source->input->name, name.ptr);
}

static int dat_open(struct source *source)
{
	struct dat *dat = source->state = xnew(struct dat);
	int ret;

	dat->text_input = input_inside(source->input);
	if (source->input->live) {
		error_set(source->err, -ESPIPE, "a trace.dat cannot be followed as it arrives");
		return error_hint(source->err, "leave out --live");
	}
	dat->source = source;
	dat->kernel = kernel_new(source->trace);
	ret = dat_read_headers(dat);
	if (ret < 0)
		return ret;
	if (!dat->has_buffer)
		return dat_open_text(dat);

	kernel_share_tables(dat->kernel);
	describe_clock(dat);
	if (dat->bad_formats)
		source_damaged(source, "%s of its event formats are damaged",
			       format_count((s64)dat->bad_formats).text);
	return 0;
}

static bool take_id(struct text *line, s32 *id)
{
	return text_take_id(line, id) && *id;
}

/* Each line is a thread's id, then its name or its process's id. */
static int send_task(struct source *source, struct text *lines, bool are_names)
{
	struct text line = text_take_until(lines, '\n');
	struct event event = { .kind = EVENT_TASK, .cpu = NO_CPU };

	if (!take_id(&line, &event.tid) || !text_take_prefix(&line, " "))
		return 0;
	event.task.evidence = TASK_SAVED;
	event.task.rank = are_names ? RANK_CLAIMED : RANK_KERNEL;
	if (are_names && line.len && !text_is(line, "<...>"))
		event.name = trace_intern(source->trace, line);
	if (event.name || (!are_names && take_id(&line, &event.task.pid)))
		return sink_put(source->sink, &event);
	return 0;
}

static void dat_start(struct source *source)
{
	struct dat *dat = source->state;
	struct dat_pass *pass = source->pass;

	pass->cmdlines = buf_text(&dat->cmdlines);
	pass->tgids = buf_text(&dat->tgids);
	if (dat->has_buffer)
		pass->records = dat_records_open(dat);
	else
		reader_start(&ftrace_text_reader, &dat->text, source->sink);
}

static int dat_step(struct source *source)
{
	struct dat *dat = source->state;
	struct dat_pass *pass = source->pass;

	if (!pass->records)
		return ftrace_text_reader.step(&dat->text);
	if (pass->cmdlines.len)
		return send_task(source, &pass->cmdlines, true) ?: 1;
	if (pass->tgids.len)
		return send_task(source, &pass->tgids, false) ?: 1;
	return dat_records_step(pass->records, source->sink);
}

static void dat_stop(struct source *source)
{
	struct dat *dat = source->state;
	struct dat_pass *pass = source->pass;

	if (pass->records)
		dat_records_close(pass->records);
	reader_stop(&ftrace_text_reader, &dat->text);
}

static void dat_close(struct source *source)
{
	struct dat *dat = source->state;

	if (!dat)
		return;
	dat_close_text(dat);
	unpacker_release(&dat->unpacker);
	dat_clock_release(&dat->clock);
	map_release(&dat->stats, free);
	vec_release(&dat->formats);
	vec_release(&dat->cpus);
	vec_release(&dat->instances);
	buf_release(&dat->cmdlines);
	buf_release(&dat->tgids);
	free(dat);
}

static bool dat_can_run_ahead(const struct source *source)
{
	return ((const struct dat *)source->state)->has_buffer;
}

static const struct reader dat_reader = {
	.name = "trace-dat",
	.match = dat_match,
	.can_run_ahead = dat_can_run_ahead,
	.open = dat_open,
	.pass_size = sizeof(struct dat_pass),
	.start = dat_start,
	.step = dat_step,
	.stop = dat_stop,
	.close = dat_close,
};

REGISTER(readers, dat_reader);
