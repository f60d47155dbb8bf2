// SPDX-License-Identifier: MIT
#include "report/budget.h"

#include <math.h>

#include "base/alloc.h"
#include "base/escape.h"
#include "base/units.h"
#include "report/block_row.h"

#define PER_CALL "/call"
/* Lateness is mentioned if it adds this share to a figure. */
#define LATENESS_WORTH_TELLING 0.05

static const char *const subject_prefixes[] = {
	[BUDGET_SPANS] = "",
	[BUDGET_LATENESS] = "late_",
	[BUDGET_LATENCY] = "latency_",
};

static int refuse(const char *string, const char *problem, struct error *err)
{
	error_describe(err, ERROR_MISUSE, "the budget \"%s\" %s", string, problem);
	return error_hint(err,
			  "write BLOCK:FIGURE<LIMIT, as in 'frame:p99<16.6ms' or 'draw:D1mr<20k'");
}

int budget_parse(struct budget *budget, const char *string, struct error *err)
{
	/* The name may hold colons and angle brackets of its own. */
	const char *colon = strrchr(string, ':');
	const char *sign = colon ? strpbrk(colon, "<>") : NULL;
	struct text block =
		text_trim((struct text){ string, colon ? (size_t)(colon - string) : 0 });
	struct text *figure = &budget->figure;

	*budget = (struct budget){ .written = string };
	if (!block.len)
		return refuse(string, "names no block", err);
	if (!sign)
		return refuse(string, "has no limit", err);
	budget->block = xmemdup(block.ptr, block.len);
	*figure = text_trim((struct text){ colon + 1, (size_t)(sign - colon - 1) });
	budget->per_call = text_take_suffix(figure, PER_CALL);
	if (text_take_prefix(figure, subject_prefixes[BUDGET_LATENESS]))
		budget->subject = BUDGET_LATENESS;
	else if (text_take_prefix(figure, subject_prefixes[BUDGET_LATENCY]))
		budget->subject = BUDGET_LATENCY;
	budget->is_upper = *sign == '<';
	budget->is_inclusive = sign[1] == '=';
	budget->limit = sign + 1 + budget->is_inclusive;
	budget->limit += strspn(budget->limit, " ");
	return figure->len ? 0 : refuse(string, "names no figure", err);
}

void budget_release(struct budget *budget)
{
	free(budget->block);
}

/* 1500, 1.5k, 2M or 1G. */
static bool parse_count(const char *string, double *count)
{
	static const char prefixes[] = "kMG";
	const char *prefix;
	char *end;

	*count = strtod(string, &end);
	prefix = *end ? strchr(prefixes, *end) : NULL;
	if (prefix)
		*count *= pow(1000, (double)(prefix - prefixes + 1));
	return end != string && !end[prefix != NULL] && isfinite(*count);
}

static int parse_limit(const struct budget *budget, enum column_type type, double *limit,
		       struct error *err)
{
	s64 ns;

	if (type == COLUMN_COUNT && !parse_count(budget->limit, limit))
		return refuse(budget->written, "needs a number as its limit", err);
	if (type == COLUMN_COUNT)
		return 0;
	if (type != COLUMN_DURATION)
		return refuse(budget->written, "is on something that is not a figure", err);
	if (!parse_duration(budget->limit, &ns))
		return refuse(budget->written, "needs a time with a unit as its limit", err);
	*limit = (double)ns;
	return 0;
}

/* NAN if it is unknown. */
static double figure_of(const struct budget *budget, const struct table_field *field,
			const struct trace *trace, struct block_stats *block)
{
	struct cell cells[BLOCK_COLUMN_COUNT], cell;
	struct costs costs[COST_PARTS];
	double calls;

	if (!block)
		return NAN;
	calls = (double)totals_calls(&block->totals);
	block_cells(trace, block, costs, cells);
	for (int part = 0; part < COST_PARTS; part++)
		costs_derive(trace, &costs[part]);
	cell = field_cell(field, cells);
	if (!cell.known || (!calls && (budget->per_call || field->cost == NOT_A_COST)))
		return NAN;
	return (double)cell.integer / (budget->per_call ? calls : 1);
}

static bool is_within(const struct budget *budget, double value, double limit)
{
	if (value == limit)
		return budget->is_inclusive;
	return budget->is_upper ? value < limit : value > limit;
}

static void put_value(struct buf *out, enum column_type type, double value)
{
	s64 rounded = value < (double)S64_MAX ? llround(value) : S64_MAX;

	if (isnan(value))
		buf_put_string(out, "unknown");
	else
		buf_put_string(out, type == COLUMN_COUNT ? format_count(rounded).text :
							   format_duration(rounded).text);
}

/* Or NULL. */
static struct block_stats *subject_of(const struct budget *budget, const struct table_field *field,
				      const struct run_stats *run, struct block_stats *block)
{
	if (budget->subject == BUDGET_LATENESS)
		return block_set_find(&run->late.lateness, block->name);
	if (budget->subject == BUDGET_LATENCY)
		return block_set_find(&run->late.latency, block->name);
	if (!strcmp(field->key, "complete_ns"))
		return block; /* a sum, as the total is, and no deadline */
	return block_set_find(&run->late.whole, block->name) ?: block;
}

static bool check_block(const struct budget *budget, const struct table_field *field, double limit,
			struct run_stats *run, struct block_stats *block, struct buf *lines)
{
	double value = figure_of(budget, field, run->trace, subject_of(budget, field, run, block));
	double in_report = figure_of(budget, field, run->trace, block);
	bool met = is_within(budget, value, limit);

	buf_printf(lines, "budget %s: %s: %s%.*s%s of \"", met ? "met" : "missed", budget->written,
		   subject_prefixes[budget->subject], TEXT_ARGS(budget->figure),
		   budget->per_call ? PER_CALL : "");
	escape_terminal(lines, trace_text(run->trace, block->name));
	buf_put_string(lines, "\" is ");
	put_value(lines, field->type, value);
	if (budget->subject == BUDGET_SPANS && (value > in_report * (1 + LATENESS_WORTH_TELLING) ||
						met != is_within(budget, in_report, limit))) {
		buf_put_string(lines, " with the wait for a CPU before it, and ");
		put_value(lines, field->type, in_report);
		buf_put_string(lines, " without");
	}
	buf_put_byte(lines, '\n');
	return met;
}

static void say_no_block(const struct budget *budget, const struct trace *trace, struct buf *lines)
{
	str_id set = strtab_find(&trace->strings, text_of(budget->block));

	buf_printf(lines, "budget missed: %s: there is no block \"%s\"", budget->written,
		   budget->block);
	if (set && set < trace->summary.marks_by_set.count &&
	    trace->summary.marks_by_set.items[set])
		buf_printf(lines, "; for that set of frames, use --frame-set '%s' --budget '%s%s'",
			   budget->block, FRAME_NAME, strrchr(budget->written, ':'));
	buf_put_byte(lines, '\n');
}

static bool check_blocks(const struct budget *budget, const struct table_field *field, double limit,
			 struct run_stats *run, struct buf *lines)
{
	bool found = false, all_met = true;

	vec_for_each(block, &run->blocks.by_name) {
		if (!*block || !name_matches(budget->block, trace_text(run->trace, (*block)->name)))
			continue;
		all_met &= check_block(budget, field, limit, run, *block, lines);
		found = true;
	}
	if (!found)
		say_no_block(budget, run->trace, lines);
	return found && all_met;
}

int budget_check(const struct budget *budget, struct run_stats *run, struct buf *lines,
		 struct error *err)
{
	const struct table_field *field;
	field_list fields = { 0 };
	double limit = 0;
	int ret;

	fields_init(&fields, block_columns, run->trace);
	field = fields_find(&fields, run->trace, budget->figure, err);
	if (!field)
		ret = error_prefix(err, "cannot check the budget \"%s\"", budget->written);
	else if ((ret = parse_limit(budget, field->type, &limit, err)) == 0)
		ret = check_blocks(budget, field, limit, run, lines);
	fields_release(&fields);
	return ret;
}
