/* SPDX-License-Identifier: MIT */
/* A profile's costs by function, to be found by the name of a block. */
#ifndef MODEL_COSTS_BY_FUNCTION_H
#define MODEL_COSTS_BY_FUNCTION_H

#include "trace/trace.h"

struct function_cost {
	struct costs self, total;
};

/* A zeroed one is empty. */
struct function_costs {
	struct strtab names;
	struct map functions; /* struct function_cost by name and spelling */
	bool has_calls; /* else the totals are only the self costs */
};

/* Takes EVENT_PROFILE_SELF and EVENT_PROFILE_CALL, and passes over the rest. */
void function_costs_add(struct function_costs *table, const struct trace *trace,
			const struct event *event);

/*
 * The function of that name; or else the sum of all that __func__ would call so,
 * such as "Scene::draw(int)" and "draw.constprop.0" for "draw". NULL if none.
 */
const struct function_cost *function_costs_find(const struct function_costs *table,
						struct text name);

void function_costs_release(struct function_costs *table);

#endif
