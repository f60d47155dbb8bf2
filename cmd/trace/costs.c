// SPDX-License-Identifier: MIT
/* Cost columns, and the formulas that derive one from others. */
#include "trace/costs.h"

#include <errno.h>

#include "trace/trace.h"

/* Callgrind's names, which hardware counters borrow. Valgrind 3.6 renamed "2" to "L". */
static const struct {
	const char *name, *title;
} known_titles[] = {
	{ "Ir", "Instructions" },
	{ "Dr", "Data reads" },
	{ "Dw", "Data writes" },
	{ "I1mr", "L1 instruction misses" },
	{ "D1mr", "L1 data read misses" },
	{ "D1mw", "L1 data write misses" },
	{ "D1m", "L1 data misses" },
	{ "I2mr", "L2 instruction misses" },
	{ "D2mr", "L2 data read misses" },
	{ "D2mw", "L2 data write misses" },
	{ "ILmr", "Last-level instruction misses" },
	{ "DLmr", "Last-level data read misses" },
	{ "DLmw", "Last-level data write misses" },
	{ "Bc", "Conditional branches" },
	{ "Bcm", "Mispredicted conditional branches" },
	{ "Bi", "Indirect branches" },
	{ "Bim", "Mispredicted indirect branches" },
	{ "Ge", "Global bus events" },
	{ "L1m", "L1 misses" },
	{ "L2m", "L2 misses" },
	{ "LLm", "Last-level misses" },
	{ "Bm", "Mispredicted branches" },
	{ "CEst", "Cycle estimate" },
};

struct standard_term {
	int weight;
	const char *name;
	bool is_main; /* without it the sum would not be what its name says */
	const char *old_name; /* stands in where name is absent, so that nothing counts twice */
	const char *part_of; /* a column that includes it, and is taken in its place */
};

/* KCachegrind's formulas. Each is written with the terms that the trace has. */
static const struct standard_formula {
	const char *name;
	int terms_to_expect; /* with this many of its terms, a reader would look for it */
	struct standard_term terms[6];
} standard_formulas[] = {
	{ "L1m",
	  1,
	  { { 1, "I1mr" },
	    { 1, "D1mr", true, .part_of = "D1m" },
	    { 1, "D1mw", .part_of = "D1m" } } },
	{ "L2m", 1, { { 1, "I2mr" }, { 1, "D2mr", true }, { 1, "D2mw" } } },
	{ "LLm", 1, { { 1, "ILmr" }, { 1, "DLmr", true }, { 1, "DLmw" } } },
	{ "Bm", 1, { { 1, "Bim" }, { 1, "Bcm", true } } },
	{ "CEst",
	  2,
	  { { 1, "Ir", true },
	    { 10, "Bm" },
	    { 10, "L1m", true },
	    { 20, "Ge" },
	    { 100, "LLm", true, "L2m" } } },
};

const char *cost_source_name(enum cost_source source)
{
	switch (source) {
	case COST_HARDWARE:
		return "hardware";
	case COST_SOFTWARE:
		return "software";
	case COST_SIMULATED:
		return "simulated";
	case COST_DERIVED:
		return "derived";
	}
	return "unknown";
}

int cost_source_find(struct text name)
{
	for (int source = 0; source < COST_DERIVED; source++)
		if (text_is(name, cost_source_name(source)))
			return source;
	return -ENOENT;
}

int cost_column_find(const struct trace *trace, struct text name)
{
	str_id id = strtab_find(&trace->strings, name);

	for (u32 i = 0; i < trace->cost_column_count; i++)
		if (trace->cost_columns[i].name == id)
			return (int)i;
	return -ENOENT;
}

bool cost_is_simulated(const struct trace *trace, u32 column)
{
	struct costs terms = { .known = trace->cost_columns[column].terms ?: BIT(column) };

	costs_for_each(i, &terms)
		if (trace->cost_columns[i].source != COST_SIMULATED)
			return false;
	return true;
}

/* Takes "+ 10 L1m" or "10 * L1m" from the front of a formula. */
static bool take_term(struct text *formula, s64 *weight, struct text *name)
{
	bool negative = text_take_prefix(formula, "-");
	u64 factor = 1;

	if (!negative)
		text_take_prefix(formula, "+");
	*formula = text_trim(*formula);
	if (text_take_u64(formula, &factor)) {
		*formula = text_trim(*formula);
		text_take_prefix(formula, "*");
		*formula = text_trim(*formula);
	}
	*name = text_take_name(formula);
	if (!name->len || factor > S64_MAX)
		return false;
	*formula = text_trim(*formula);
	*weight = negative ? -(s64)factor : (s64)factor;
	return true;
}

/* Adds weight times column index, which must be measured or already resolved, to sum. */
static bool add_term(const struct trace *trace, struct cost_column *sum, s64 weight, int index)
{
	const struct cost_column *term = &trace->cost_columns[index];
	bool derived = term->source == COST_DERIVED;
	u32 terms = derived ? term->terms : BIT(index);

	for (u32 i = 0; i < trace->cost_column_count; i++) {
		s64 product;

		if (!(terms & BIT(i)))
			continue;
		if (__builtin_mul_overflow(weight, derived ? term->weight[i] : 1, &product) ||
		    __builtin_add_overflow(sum->weight[i], product, &sum->weight[i]))
			return false;
	}
	sum->terms |= terms;
	return terms != 0;
}

static bool resolve(const struct trace *trace, struct text formula, struct cost_column *sum)
{
	*sum = (struct cost_column){ 0 };
	for (formula = text_trim(formula); formula.len;) {
		struct text name;
		s64 weight;
		int index;

		if (!take_term(&formula, &weight, &name))
			return false;
		index = cost_column_find(trace, name);
		if (index < 0 || !add_term(trace, sum, weight, index))
			return false;
	}
	return sum->terms != 0;
}

/* A formula may name a later column; one that names itself, however indirectly, never resolves. */
static void resolve_pending(struct trace *trace)
{
	for (bool progress = true; progress;) {
		progress = false;
		for (u32 i = 0; i < trace->cost_column_count; i++) {
			struct cost_column *column = &trace->cost_columns[i], sum;

			if (column->source != COST_DERIVED || column->terms ||
			    !resolve(trace, trace_text(trace, column->formula), &sum))
				continue;
			column->terms = sum.terms;
			memcpy(column->weight, sum.weight, sizeof(sum.weight));
			progress = true;
		}
	}
}

const char *cost_title_of(struct text name)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_titles); i++)
		if (text_is(name, known_titles[i].name))
			return known_titles[i].title;
	return NULL;
}

static str_id known_title(struct trace *trace, str_id name)
{
	return trace_intern(trace, text_of(cost_title_of(trace_text(trace, name))));
}

int cost_column_add(struct trace *trace, const struct cost_column *column)
{
	int index;

	trace_will_change(trace);
	index = cost_column_find(trace, trace_text(trace, column->name));
	if (index >= 0) {
		trace->cost_columns[index].estimated |= column->estimated;
		return index;
	}
	if (trace->cost_column_count == COST_COLUMNS_MAX)
		return -E2BIG;
	index = (int)trace->cost_column_count++;
	trace->cost_columns[index] = (struct cost_column){
		.name = column->name,
		.title = column->title ? column->title : known_title(trace, column->name),
		.formula = column->formula,
		.source = column->source,
		.estimated = column->estimated,
	};
	resolve_pending(trace);
	return index;
}

static bool has_column(const struct trace *trace, const char *name)
{
	return name && cost_column_find(trace, text_of(name)) >= 0;
}

/* The column that the trace has for a term, or NULL. */
static const char *term_column(const struct trace *trace, const struct standard_term *term)
{
	return has_column(trace, term->part_of)	 ? term->part_of :
	       has_column(trace, term->name)	 ? term->name :
	       has_column(trace, term->old_name) ? term->old_name :
						   NULL;
}

/* Writes the terms that exist to out, and the main ones that do not to absent. Counts the former. */
static int write_formula(const struct trace *trace, const struct standard_formula *standard,
			 struct buf *out, struct buf *absent)
{
	const char *previous = "";
	int count = 0;

	for (const struct standard_term *term = standard->terms; term->name; term++) {
		const char *name = term_column(trace, term);

		if (!name && term->is_main)
			buf_printf(absent, "%s%s", absent->len ? " and " : "", term->name);
		if (!name || !strcmp(name, previous))
			continue;
		if (count++)
			buf_put_string(out, " + ");
		if (term->weight != 1)
			buf_printf(out, "%d ", term->weight);
		buf_put_string(out, name);
		previous = name;
	}
	return count;
}

/* What is derived from an estimate is one too. */
static void mark_estimates(struct trace *trace)
{
	u32 estimates = 0;

	for (u32 i = 0; i < trace->cost_column_count; i++)
		estimates |= trace->cost_columns[i].estimated ? BIT(i) : 0;
	for (u32 i = 0; i < trace->cost_column_count; i++)
		trace->cost_columns[i].estimated |= (trace->cost_columns[i].terms & estimates) != 0;
}

static void add_formula(struct trace *trace, const char *name, struct text formula)
{
	struct cost_column column = {
		.name = trace_intern(trace, text_of(name)),
		.formula = trace_intern(trace, formula),
		.source = COST_DERIVED,
	};

	if (cost_column_add(trace, &column) < 0)
		trace_note(trace, "%s is left out: there is room for only %d cost columns", name,
			   COST_COLUMNS_MAX);
}

static void add_standard(struct trace *trace, const struct standard_formula *standard)
{
	struct buf formula = { 0 }, absent = { 0 };
	int count = write_formula(trace, standard, &formula, &absent);

	if (!absent.len)
		add_formula(trace, standard->name, buf_text(&formula));
	else if (count >= standard->terms_to_expect)
		trace_note(trace, "%s is left out: it needs %s", standard->name,
			   buf_string(&absent));
	buf_release(&formula);
	buf_release(&absent);
}

void cost_columns_add_derived(struct trace *trace)
{
	for (size_t i = 0; i < ARRAY_SIZE(standard_formulas); i++)
		if (!has_column(trace, standard_formulas[i].name))
			add_standard(trace, &standard_formulas[i]);
	mark_estimates(trace);
}

static u64 evaluate(const struct cost_column *column, const struct costs *costs)
{
	s64 sum = 0;

	costs_for_each(i, costs) {
		s64 product;

		if (!(column->terms & BIT(i)))
			continue;
		if (__builtin_mul_overflow(column->weight[i], costs->value[i], &product))
			product = column->weight[i] < 0 ? S64_MIN : S64_MAX;
		sum = add_saturating(sum, product);
	}
	return (u64)max(sum, 0);
}

void costs_derive(const struct trace *trace, struct costs *costs)
{
	for (u32 i = 0; i < trace->cost_column_count; i++) {
		const struct cost_column *column = &trace->cost_columns[i];

		/* A sum with a term that was not measured here would pass it off as 0. */
		if (!column->terms || (column->terms & ~costs->known))
			continue;
		costs->value[i] = evaluate(column, costs);
		costs->known |= BIT(i);
	}
}
