// SPDX-License-Identifier: MIT
/* The call graph for Graphviz, without the blocks and calls that weigh too little. */
#include "analyze/call_graph.h"
#include "analyze/weight.h"
#include "base/escape.h"
#include "base/units.h"
#include "write/writer.h"

#define LABEL_CHARACTERS_MAX 120
#define PEN_WIDTH_MAX 5.0

/* Nodes are filled from white to this orange, by their self weight. */
#define FILL_HUE 0.07
#define FILL_SATURATION_MAX 0.75

struct dot {
	struct observer observer;
	struct call_graph graph;
	struct weight weight;
	struct conversion *conversion;
	s64 whole;
	struct buf name;
};

static void on_span_end(struct observer *self, const struct span *span)
{
	call_graph_add_span(&container_of(self, struct dot, observer)->graph, span);
}

static void on_event(struct observer *self, const struct event *event)
{
	call_graph_add_event(&container_of(self, struct dot, observer)->graph, event);
}

static double share_of(const struct dot *dot, s64 weight)
{
	return dot->whole > 0 ? min((double)weight / (double)dot->whole, 1.0) : 0;
}

static bool is_heavy(const struct dot *dot, const struct calls *calls)
{
	s64 weight = weight_total(&dot->weight, &calls->totals);

	return 100 * share_of(dot, weight) >= dot->conversion->min_percent;
}

static bool is_drawn(const struct dot *dot, str_id name)
{
	const struct calls *block = map_get(&dot->graph.blocks, name, 0);

	return block && is_heavy(dot, block);
}

/* In a label a backslash starts an escape, and an ampersand an entity. */
static void write_name(struct dot *dot, struct text name)
{
	FILE *out = dot->conversion->out;
	size_t characters = 0;

	dot->name.len = 0;
	escape_terminal(&dot->name, name);
	for (size_t i = 0; i < dot->name.len; i++) {
		char byte = dot->name.data[i];
		bool starts_character = (byte & 0xc0) != 0x80;

		if (starts_character && ++characters > LABEL_CHARACTERS_MAX) {
			fputs("...", out);
			return;
		}
		if (byte == '"' || byte == '\\')
			fputc('\\', out);
		fputc(byte, out);
		if (byte == '&')
			fputs("amp;", out);
	}
}

static void write_weight(const struct dot *dot, const char *prefix, s64 weight)
{
	bool is_time = weight_is_time(&dot->weight);

	fprintf(dot->conversion->out, "%s%s (%.1f%%)", prefix,
		is_time ? format_duration(weight).text : format_count(weight).text,
		100 * share_of(dot, weight));
}

static void write_calls(const struct dot *dot, const struct calls *calls)
{
	s64 count = (s64)min(calls->count + calls->recursive, (u64)S64_MAX);

	if (count)
		fprintf(dot->conversion->out, "\\n%s call%s", format_count(count).text,
			count == 1 ? "" : "s");
}

static void write_node(struct dot *dot, const struct calls *block)
{
	s64 self = weight_self(&dot->weight, &block->totals);
	FILE *out = dot->conversion->out;

	fprintf(out, "\tn%u [label=\"", block->name);
	write_name(dot, trace_text(dot->conversion->trace, block->name));
	write_weight(dot, "\\n", weight_total(&dot->weight, &block->totals));
	if (dot->weight.kind != WEIGHT_COUNT) {
		write_weight(dot, "\\nself ", self);
		write_calls(dot, block);
	}
	fprintf(out, "\", fillcolor=\"%.2f %.2f 1\"];\n", FILL_HUE,
		FILL_SATURATION_MAX * share_of(dot, self));
}

static void write_edge(const struct dot *dot, const struct calls *edge)
{
	s64 weight = weight_total(&dot->weight, &edge->totals);
	FILE *out = dot->conversion->out;

	fprintf(out, "\tn%u -> n%u [label=\"", edge->caller, edge->name);
	if (weight || !edge->recursive)
		write_weight(dot, " ", weight);
	else
		fputs(" recursive", out);
	if (dot->weight.kind != WEIGHT_COUNT)
		write_calls(dot, edge);
	fprintf(out, "\", penwidth=%.1f];\n", 1 + (PEN_WIDTH_MAX - 1) * share_of(dot, weight));
}

static int compare_calls(const void *a, const void *b)
{
	const struct calls *first = *(const struct calls *const *)a;
	const struct calls *second = *(const struct calls *const *)b;

	if (first->caller != second->caller)
		return compare(first->caller, second->caller);
	return compare(first->name, second->name);
}

static calls_list in_order(const struct map *map)
{
	calls_list list = { 0 };

	map_for_each(slot, map)
		vec_push(&list, slot->value);
	vec_sort(&list, compare_calls);
	return list;
}

static void write_graph(struct dot *dot)
{
	calls_list blocks = in_order(&dot->graph.blocks), edges = in_order(&dot->graph.edges);
	FILE *out = dot->conversion->out;
	size_t drawn = 0;

	vec_for_each(block, &blocks)
		dot->whole =
			add_saturating(dot->whole, weight_self(&dot->weight, &(*block)->totals));
	fputs("digraph calls {\n"
	      "\tgraph [fontname=\"sans-serif\", labelloc=t];\n"
	      "\tnode [fontname=\"sans-serif\", shape=box, style=\"filled,rounded\"];\n"
	      "\tedge [fontname=\"sans-serif\", fontsize=11, color=gray40];\n",
	      out);
	vec_for_each(block, &blocks) {
		if (is_heavy(dot, *block)) {
			write_node(dot, *block);
			drawn++;
		}
	}
	vec_for_each(edge, &edges) {
		if (is_drawn(dot, (*edge)->caller) && is_drawn(dot, (*edge)->name))
			write_edge(dot, *edge);
	}
	fputs("\tlabel=\"Weighted by ", out);
	write_name(dot, text_of(dot->weight.key));
	fprintf(out, ": the %zu of %zu blocks with at least %g%%\";\n}\n", drawn, blocks.count,
		dot->conversion->min_percent);
	vec_release(&blocks);
	vec_release(&edges);
}

static int dot_write(struct conversion *conversion)
{
	struct dot dot = { .observer = { .span_end = on_span_end, .event = on_event },
			   .conversion = conversion };
	struct model *model;
	int ret =
		weight_prepare(&dot.weight, conversion->trace, conversion->weight, conversion->err);

	if (ret < 0)
		return ret;
	if (!trace_has_calls(conversion->trace)) {
		error_describe(conversion->err, -ENODATA, "%s has no blocks to draw",
			       conversion->trace->name);
		return error_hint(conversion->err,
				  "for its functions, convert it to callgrind or folded");
	}
	writer_warn_of_stacks(conversion->trace, "the graph");
	model = model_new(conversion->trace, &conversion->model, conversion->err);
	model_observe(model, &dot.observer);
	ret = model_run(model, conversion->capture, 0);
	if (ret == 0) {
		call_graph_finish(&dot.graph);
		write_graph(&dot);
	}
	model_free(model);
	call_graph_release(&dot.graph);
	buf_release(&dot.name);
	return ret;
}

static const struct writer dot_writer = {
	.name = "dot",
	.extensions = { ".dot", ".gv" },
	.summary = "the call graph, for Graphviz",
	.write = dot_write,
};
REGISTER(writers, dot_writer);
