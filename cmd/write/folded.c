// SPDX-License-Identifier: MIT
/* Folded stacks: "frame;draw;cull 1200", one line per call path, with its self weight. */
#include "analyze/call_graph.h"
#include "analyze/call_tree.h"
#include "analyze/weight.h"
#include "base/escape.h"
#include "write/writer.h"

struct folded {
	struct observer observer;
	struct call_tree tree;
	struct call_graph profile;
	struct weight weight;
	struct conversion *conversion;
	struct buf line;
};

static void on_span_end(struct observer *self, const struct span *span)
{
	call_tree_add(&container_of(self, struct folded, observer)->tree, span);
}

static void on_event(struct observer *self, const struct event *event)
{
	call_graph_add_event(&container_of(self, struct folded, observer)->profile, event);
}

/* The format has no escaping, so a semicolon in a name becomes a colon. */
static void put_name(struct buf *line, struct text name)
{
	size_t start = line->len;

	escape_terminal(line, name.len ? name : text_of("[unnamed]"));
	for (size_t i = start; i < line->len; i++)
		if (line->data[i] == ';')
			line->data[i] = ':';
}

static void write_stack(struct folded *folded, const str_id *names, size_t count,
			const struct totals *totals)
{
	s64 weight = weight_self(&folded->weight, totals);
	struct buf *line = &folded->line;

	if (weight <= 0)
		return;
	line->len = 0;
	for (size_t i = 0; i < count; i++) {
		put_name(line, trace_text(folded->conversion->trace, names[i]));
		buf_put_byte(line, i + 1 < count ? ';' : ' ');
	}
	buf_printf(line, "%lld\n", weight);
	fwrite(line->data, 1, line->len, folded->conversion->out);
}

static void write_tree(struct folded *folded, const struct model *model)
{
	name_list names = { 0 };

	call_tree_finish(&folded->tree, model);
	vec_for_each(node, &folded->tree.nodes) {
		call_node_names(*node, &names);
		write_stack(folded, names.items, names.count, &(*node)->totals);
	}
	vec_release(&names);
}

static void write_profile(struct folded *folded)
{
	trace_warn(folded->conversion->trace,
		   "a profile does not hold whole call stacks, so each function stands alone");
	map_for_each(slot, &folded->profile.blocks) {
		const struct calls *function = slot->value;

		write_stack(folded, &function->name, 1, &function->totals);
	}
}

static int folded_write(struct conversion *conversion)
{
	struct folded folded = { .conversion = conversion };
	bool has_tree = trace_has_call_tree(conversion->trace);
	struct model *model;
	int ret = weight_prepare(&folded.weight, conversion->trace, conversion->weight,
				 conversion->err);

	if (ret < 0)
		return ret;
	model = model_new(conversion->trace, &conversion->model, conversion->err);
	folded.observer.span_end = on_span_end;
	folded.observer.event = has_tree ? NULL : on_event;
	model_observe(model, &folded.observer);
	call_tree_observe_stacks(&folded.tree, model, NULL);
	ret = model_run(model, conversion->capture, 0);
	if (ret == 0 && has_tree)
		write_tree(&folded, model);
	else if (ret == 0)
		write_profile(&folded);
	model_free(model);
	call_tree_release(&folded.tree);
	call_graph_release(&folded.profile);
	buf_release(&folded.line);
	return ret;
}

static const struct writer folded_writer = {
	.name = "folded",
	.extensions = { ".folded", ".collapsed" },
	.summary = "folded stacks, for flamegraph.pl, inferno and speedscope",
	.write = folded_write,
};
REGISTER(writers, folded_writer);
