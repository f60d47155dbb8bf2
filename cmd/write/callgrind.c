// SPDX-License-Identifier: MIT
/* Blocks, and the functions below them, as a callgrind profile for KCachegrind and callgrind_annotate. */
#include <ctype.h>

#include "analyze/call_graph.h"
#include "base/escape.h"
#include "format/simulated_caches.h"
#include "trace/full_paths.h"
#include "write/callgrind_lines.h"
#include "write/writer.h"

#define TOP_LEVEL "(top level)"
#define UNKNOWN_FILE "???"

static const struct {
	const char *name, *title;
} state_events[STATE_UNKNOWN] = {
	[STATE_RUNNING] = { "Running", "Running (ns)" },
	[STATE_RUNNABLE] = { "Runnable", "Waiting for a CPU (ns)" },
	[STATE_BLOCKED] = { "Blocked", "Blocked (ns)" },
	[STATE_GPU_WAIT] = { "GpuWait", "Waiting for the GPU (ns)" },
};

struct function {
	u32 site;
	struct calls as_root;
	bool name_written, file_written; /* of the string with this id, whatever it is */
};

struct profile_writer {
	struct observer observer;
	struct trace *trace;
	FILE *out;
	struct call_graph graph;
	struct call_tree tree; /* only if there are stacks */
	struct cost_lines lines;
	struct map full_paths; /* see full_paths_find() */
	VEC(struct function) functions; /* by str_id */
	u32 states; /* a bit for each that the capture can tell */
	struct buf scratch;
};

static void note_site(struct profile_writer *writer, str_id name, u32 site)
{
	struct function *function = vec_at(&writer->functions, name);

	if (!function->site)
		function->site = site;
}

static void on_span_end(struct observer *self, const struct span *span)
{
	struct profile_writer *writer = container_of(self, struct profile_writer, observer);
	struct function *function = vec_at(&writer->functions, span->name);

	call_graph_add_span(&writer->graph, span);
	if (trace_has_samples_or_wait_stacks(writer->trace))
		call_tree_add(&writer->tree, span);
	note_site(writer, span->name, span->site);
	if (!span->path->parent) {
		function->as_root.name = span->name;
		function->as_root.count++;
		totals_add(&function->as_root.totals, span, true);
	}
}

static void on_event(struct observer *self, const struct event *event)
{
	struct profile_writer *writer = container_of(self, struct profile_writer, observer);

	call_graph_add_event(&writer->graph, event);
	if (event->kind == EVENT_PROFILE_SELF)
		note_site(writer, event->name, event->site);
	else if (event->kind == EVENT_PROFILE_LINE && trace_has(writer->trace, EVENT_PROFILE_SELF))
		cost_lines_add_own(&writer->lines, event->name, event->site, event->costs);
}

static void on_cost_sample(struct observer *self, const struct cost_sample *sample)
{
	struct profile_writer *writer = container_of(self, struct profile_writer, observer);

	if (sample->thread || !trace_has(writer->trace, EVENT_PROFILE_SELF))
		cost_lines_add_sample(&writer->lines, sample);
}

/* The graph goes by names, so a function must not share one with a block or another function. */
static str_id distinct_name(struct profile_writer *writer, const struct call_node *node)
{
	struct trace *trace = writer->trace;
	struct site site = trace_site(trace, node->function);
	u32 taken_by = vec_at(&writer->functions, node->name)->site;

	if (node->is_block ||
	    (!trace_span_count(trace, node->name) && (!taken_by || taken_by == node->function)))
		return node->name;
	writer->scratch.len = 0;
	buf_printf(&writer->scratch, "%s (%s)", trace_string(trace, node->name),
		   site.file || site.object ? trace_string(trace, site.file ?: site.object) :
					      UNKNOWN_FILE);
	return trace_intern(trace, buf_text(&writer->scratch));
}

static void add_function(struct profile_writer *writer, const struct call_node *node)
{
	str_id name = distinct_name(writer, node);
	struct calls *as_root;

	call_graph_add_function(&writer->graph, node, name,
				node->parent ? distinct_name(writer, node->parent) : 0);
	note_site(writer, name, node->function);
	if (node->parent)
		return;
	as_root = &writer->functions.items[name].as_root;
	as_root->name = name;
	as_root->count += node->stack_count;
	times_add(&as_root->totals.times, &node->totals.times);
}

static void add_functions(struct profile_writer *writer, const struct model *model)
{
	call_tree_finish(&writer->tree, model);
	vec_for_each(node, &writer->tree.nodes)
		if (!(*node)->is_block)
			add_function(writer, *node);
}

static void add_lines(struct profile_writer *writer)
{
	cost_lines_finish(&writer->lines, &writer->graph);
	vec_for_each(line, &writer->lines.sorted)
		note_site(writer, (*line)->function, (*line)->site);
	full_paths_find(&writer->full_paths, writer->trace);
}

/* The format has no escapes, and a line end would start another record. */
static const char *one_line(struct profile_writer *writer, struct text text)
{
	writer->scratch.len = 0;
	escape_terminal(&writer->scratch, text);
	return buf_string(&writer->scratch);
}

static void write_column_name(struct profile_writer *writer, const struct cost_column *column)
{
	struct text name = trace_text(writer->trace, column->name);

	for (size_t i = 0; i < name.len; i++)
		fputc(isalnum((u8)name.ptr[i]) ? name.ptr[i] : '_', writer->out);
}

/* The measured columns from one source, or with COST_DERIVED from all. */
static void write_column_names(struct profile_writer *writer, const char *before,
			       enum cost_source source)
{
	for (u32 i = 0; i < writer->trace->cost_column_count; i++) {
		const struct cost_column *column = &writer->trace->cost_columns[i];

		if (column->source == COST_DERIVED ||
		    (source != COST_DERIVED && column->source != source))
			continue;
		fprintf(writer->out, "%s ", before);
		write_column_name(writer, column);
		before = "";
	}
}

static void write_descriptions(struct profile_writer *writer)
{
	const struct trace *trace = writer->trace;
	u32 sources = 0;

	simulated_caches_describe(trace, writer->out);
	vec_for_each(note, &trace->notes)
		fprintf(writer->out, "desc: %s: %s\n", note->is_warning ? "Warning" : "Note",
			one_line(writer, trace_text(trace, note->text)));
	for (u32 i = 0; i < trace->cost_column_count; i++)
		sources |= BIT(trace->cost_columns[i].source);
	for (enum cost_source source = 0; source < COST_DERIVED; source++) {
		if (!(sources & BIT(source)))
			continue;
		fprintf(writer->out, "desc: %s", cost_source_name(source));
		write_column_names(writer, ":", source);
		fputc('\n', writer->out);
	}
}

static void define_time_events(struct profile_writer *writer)
{
	const char *separator = "event: Wait = ";

	fputs("event: Time : Time (ns)\n", writer->out);
	for (int state = 0; state < STATE_UNKNOWN; state++)
		if (writer->states & BIT(state))
			fprintf(writer->out, "event: %s : %s\n", state_events[state].name,
				state_events[state].title);
	if (!(writer->states & ~BIT(STATE_RUNNING)))
		return;
	for (int state = STATE_RUNNABLE; state < STATE_UNKNOWN; state++) {
		if (!(writer->states & BIT(state)))
			continue;
		fprintf(writer->out, "%s%s", separator, state_events[state].name);
		separator = " + ";
	}
	fputs(" : All waiting (ns)\n", writer->out);
}

static void define_cost_event(struct profile_writer *writer, const struct cost_column *column)
{
	const struct trace *trace = writer->trace;

	if (column->source == COST_DERIVED ? !column->terms : !column->title)
		return;
	fputs("event: ", writer->out);
	write_column_name(writer, column);
	if (column->source == COST_DERIVED)
		fprintf(writer->out, " = %s", one_line(writer, trace_text(trace, column->formula)));
	if (column->title)
		fprintf(writer->out, " : %s", one_line(writer, trace_text(trace, column->title)));
	fputc('\n', writer->out);
}

/* The rest of a cost line. The format cannot say that a cost is unknown. */
static void write_costs(struct profile_writer *writer, const struct times *times,
			const struct costs *costs)
{
	if (writer->graph.has_times)
		fprintf(writer->out, " %lld", times_total(times));
	for (int state = 0; state < STATE_UNKNOWN; state++)
		if (writer->states & BIT(state))
			fprintf(writer->out, " %lld", times->ns[state]);
	for (u32 i = 0; i < writer->trace->cost_column_count; i++)
		if (writer->trace->cost_columns[i].source != COST_DERIVED)
			fprintf(writer->out, " %llu", costs->known & BIT(i) ? costs->value[i] : 0);
	fputc('\n', writer->out);
}

static void write_self_costs(struct profile_writer *writer, const struct totals *totals)
{
	write_costs(writer, &totals->self_times, self_costs_of(totals->costs));
}

static void write_header(struct profile_writer *writer)
{
	const char *command = trace_meta(writer->trace, META_COMMAND);

	fputs("# callgrind format\nversion: 1\ncreator: tracemark " TRACEMARK_RELEASE "\n",
	      writer->out);
	fprintf(writer->out, "cmd: %s\n",
		one_line(writer, text_of(command ? command : writer->trace->name)));
	write_descriptions(writer);
	fputs("positions: line\n", writer->out);
	if (writer->graph.has_times)
		define_time_events(writer);
	for (u32 i = 0; i < writer->trace->cost_column_count; i++)
		define_cost_event(writer, &writer->trace->cost_columns[i]);

	/* callgrind_annotate takes this line as the end of the header. */
	fputs(writer->graph.has_times ? "events: Time" : "events:", writer->out);
	for (int state = 0; state < STATE_UNKNOWN; state++)
		if (writer->states & BIT(state))
			fprintf(writer->out, " %s", state_events[state].name);
	write_column_names(writer, "", COST_DERIVED);
	fputs("\nsummary:", writer->out);
	write_self_costs(writer, &writer->graph.all);
}

/* Always with a number, so that a name such as "(1) x" is not taken for one. */
static void write_name(struct profile_writer *writer, const char *key, str_id id, bool *written)
{
	struct text name = text_trim(trace_text(writer->trace, id));

	fprintf(writer->out, "%s=(%u)", key, id);
	if (!*written)
		fprintf(writer->out, " %s", name.len ? one_line(writer, name) : "(unnamed)");
	fputc('\n', writer->out);
	*written = true;
}

static str_id file_of(struct profile_writer *writer, u32 site)
{
	str_id file = trace_site(writer->trace, site).file;

	return file ? full_path_of(&writer->full_paths, file) :
		      trace_intern(writer->trace, text_of(UNKNOWN_FILE));
}

static void write_file(struct profile_writer *writer, const char *key, str_id file)
{
	write_name(writer, key, file, &vec_at(&writer->functions, file)->file_written);
}

/* Returns the function's line, or 0. */
static u32 write_function(struct profile_writer *writer, const char *file_key, const char *key,
			  str_id name)
{
	u32 site = vec_at(&writer->functions, name)->site;

	write_file(writer, file_key, file_of(writer, site));
	write_name(writer, key, name, &vec_at(&writer->functions, name)->name_written);
	return trace_site(writer->trace, site).line;
}

static void write_calls(struct profile_writer *writer, u32 line, const struct calls *calls)
{
	const struct totals *totals = &calls->totals;
	u32 target = write_function(writer, "cfi", "cfn", calls->name);

	/* callgrind_annotate takes the cost of no calls for the caller's own. */
	fprintf(writer->out, "calls=%llu %u\n%u", max(calls->count + calls->recursive, 1), target,
		line);
	write_costs(writer, &totals->times, total_costs_of(totals->costs));
}

static str_id owner_of(const struct calls *calls)
{
	return calls->caller ? calls->caller : calls->name;
}

/* Each function, and after it the calls that it makes. */
static int compare_calls(const void *left, const void *right)
{
	const struct calls *a = *(const struct calls *const *)left;
	const struct calls *b = *(const struct calls *const *)right;

	if (owner_of(a) != owner_of(b))
		return compare(owner_of(a), owner_of(b));
	if (a->caller != b->caller)
		return compare(a->caller, b->caller);
	return a->name != b->name ? compare(a->name, b->name) : compare(a->line, b->line);
}

/* Those that have a line of their own are left to write_lines(). */
static void write_own_costs(struct profile_writer *writer, const struct calls *calls)
{
	struct costs *costs = self_costs_of(calls->totals.costs);

	cost_lines_subtract(&writer->lines, calls->name, costs);
	write_costs(writer, &calls->totals.self_times, costs);
}

static void write_functions(struct profile_writer *writer)
{
	calls_list list = { 0 };
	u32 line = 0;

	map_for_each(slot, &writer->graph.blocks)
		vec_push(&list, slot->value);
	map_for_each(slot, &writer->graph.edges)
		vec_push(&list, slot->value);
	vec_sort(&list, compare_calls);
	vec_for_each(each, &list) {
		if ((*each)->caller) {
			write_calls(writer, (*each)->line ?: line, *each);
			continue;
		}
		fputc('\n', writer->out);
		line = write_function(writer, "fl", "fn", (*each)->name);
		fprintf(writer->out, "%u", (*each)->line ?: line);
		write_own_costs(writer, *each);
	}
	vec_release(&list);
}

/* A function may be listed twice, and its costs add up. */
static void write_lines(struct profile_writer *writer)
{
	str_id function = 0, file = 0;

	vec_for_each(each, &writer->lines.sorted) {
		const struct cost_line *line = *each;

		if (line->function != function) {
			function = line->function;
			file = file_of(writer, vec_at(&writer->functions, function)->site);
			fputc('\n', writer->out);
			write_function(writer, "fl", "fn", function);
		}
		if (file_of(writer, line->site) != file) {
			file = file_of(writer, line->site);
			write_file(writer, "fi", file);
		}
		fprintf(writer->out, "%u", trace_site(writer->trace, line->site).line);
		write_costs(writer, &(struct times){ 0 }, &line->costs);
	}
}

/* Only a call can say how often a block ran, so the outermost ones need a caller too. */
static void write_top_level(struct profile_writer *writer)
{
	fputc('\n', writer->out);
	write_function(writer, "fl", "fn", trace_intern(writer->trace, text_of(TOP_LEVEL)));
	for (size_t name = 0; name < writer->functions.count; name++) {
		struct calls calls = writer->functions.items[name].as_root;

		if (calls.count)
			write_calls(writer, 0, &calls);
	}
}

static int write_profile(struct profile_writer *writer, struct error *err)
{
	const struct trace *trace = writer->trace;

	if (!writer->graph.blocks.count && !trace->cost_column_count)
		return error_set(err, -ENODATA,
				 "%s has no blocks, and a profile holds nothing else", trace->name);
	for (int state = 0; state < STATE_UNKNOWN && writer->graph.has_times; state++)
		if (times_known(trace, &writer->graph.all.self_times, state) != TIME_UNKNOWN)
			writer->states |= BIT(state);
	write_header(writer);
	write_lines(writer);
	write_functions(writer);
	if (writer->graph.has_times)
		write_top_level(writer);
	fputs("\ntotals:", writer->out);
	write_self_costs(writer, &writer->graph.all);
	return 0;
}

static int callgrind_write(struct conversion *conversion)
{
	struct profile_writer writer = { .observer = { .span_end = on_span_end,
						       .event = on_event,
						       .cost_sample = on_cost_sample },
					 .lines.trace = conversion->trace,
					 .tree.by_line = true,
					 .trace = conversion->trace,
					 .out = conversion->out };
	struct model *model = model_new(conversion->trace, &conversion->model, conversion->err);
	int ret;

	model_observe(model, &writer.observer);
	call_tree_observe_stacks(&writer.tree, model, NULL);
	ret = model_run(model, conversion->capture, 0);
	if (ret >= 0) {
		add_functions(&writer, model);
		add_lines(&writer);
	}
	model_free(model);
	if (ret >= 0)
		ret = write_profile(&writer, conversion->err);

	vec_for_each(function, &writer.functions)
		totals_release(&function->as_root.totals);
	vec_release(&writer.functions);
	call_graph_release(&writer.graph);
	call_tree_release(&writer.tree);
	cost_lines_release(&writer.lines);
	map_release(&writer.full_paths, free);
	buf_release(&writer.scratch);
	return ret;
}

static const struct writer callgrind_writer = {
	.name = "callgrind",
	.extensions = { ".callgrind" },
	.summary = "time, waits and costs by block, function and call, for KCachegrind",
	.write = callgrind_write,
};
REGISTER(writers, callgrind_writer);
