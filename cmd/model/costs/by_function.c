// SPDX-License-Identifier: MIT
#include "model/costs/by_function.h"

#include "trace/function_name.h"

enum spelling { SPELLING_FULL, SPELLING_BARE, SPELLING_COUNT };

/* The reader calls a function "name [file]" if it has namesakes. A block's name has no file. */
static struct text without_place(struct text name)
{
	const char *bracket = text_find(name, " [");

	return bracket && name.ptr[name.len - 1] == ']' ? text_before(name, bracket) : name;
}

/* Without return type, scopes, template arguments, parameters or a compiler's suffix. */
static struct text bare_name(struct text name)
{
	static const char anonymous[] = "(anonymous namespace)";
	struct text bare = { name.ptr, 0 };
	size_t angles = 0;

	while (name.len) {
		char c = name.ptr[0];

		if (text_take_prefix(&name, anonymous))
			continue;
		if (!angles && (c == '(' || c == '.'))
			break;
		text_skip(&name, 1);
		if (c == '<')
			angles++;
		else if (angles)
			angles -= c == '>';
		else if (c == ':' || c == ' ')
			bare = (struct text){ name.ptr, 0 };
		else
			bare.len++;
	}
	return bare;
}

static struct text spell(struct text name, enum spelling spelling)
{
	return spelling == SPELLING_BARE ? bare_name(name) : name;
}

static void add_spelled(struct function_costs *table, const struct trace *trace,
			const struct event *event, enum spelling spelling)
{
	struct text name = without_place(trace_text(trace, event->name)), callee;
	bool is_inner = take_recursion_mark(&name);
	struct function_cost *function =
		map_get_or_new(&table->functions,
			       strtab_intern(&table->names, spell(name, spelling)), spelling,
			       sizeof(*function));

	if (event->kind == EVENT_PROFILE_SELF) {
		costs_add(&function->self, event->costs);
	} else {
		/* What a callee of the same name costs is added when its own lines come. */
		callee = without_place(trace_text(trace, event->call.callee));
		if (!take_recursion_mark(&callee) &&
		    text_equal(spell(callee, spelling), spell(name, spelling)))
			return;
	}
	if (!is_inner)
		costs_add(&function->total, event->costs);
}

void function_costs_add(struct function_costs *table, const struct trace *trace,
			const struct event *event)
{
	if ((event->kind != EVENT_PROFILE_SELF && event->kind != EVENT_PROFILE_CALL) ||
	    !event->costs)
		return;
	table->has_calls |= event->kind == EVENT_PROFILE_CALL;
	for (enum spelling spelling = 0; spelling < SPELLING_COUNT; spelling++)
		add_spelled(table, trace, event, spelling);
}

const struct function_cost *function_costs_find(const struct function_costs *table,
						struct text name)
{
	str_id id = strtab_find(&table->names, name);
	const struct function_cost *full = map_get(&table->functions, id, SPELLING_FULL);

	return full ? full : map_get(&table->functions, id, SPELLING_BARE);
}

void function_costs_release(struct function_costs *table)
{
	map_release(&table->functions, free);
	strtab_release(&table->names);
}
