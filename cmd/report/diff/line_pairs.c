// SPDX-License-Identifier: MIT
/*
 * An edit shifts line numbers, and the base's source is usually gone. But the lines of a function
 * keep their order, most keep their costs, and neighbours shift alike. So each function's lines are
 * aligned as sequences. A cost that then seems to have vanished here and appeared there has moved.
 */
#include "report/diff/line_pairs.h"

#include "base/alloc.h"

/* Aligning takes the product of the lengths, so of more lines only the costliest take part. */
#define ALIGNED_LINES_MAX 512

/* An alignment's score. Two lines that are alike in all traits add 1 more. */
#define SCORE_PAIR 0.1
#define SCORE_WHOLE_COST 4 /* for a pair that has all of the function's cost in common */
#define SCORE_FIRST_SHIFT (-0.25)
#define SCORE_OTHER_SHIFT (-0.5)

#define MOVED_LIKENESS_MIN 0.9
#define SETTLED_RATIO_MIN 0.6
#define MOVED_CANDIDATES_MAX 64

typedef VEC(struct run_line *) line_refs;

/* The best alignment whose last pair is this one. */
struct alignment {
	struct run_line *base, *new;
	double score;
	const struct alignment *before;
};

/* From 0 to 1. */
static double likeness(const struct run_line *a, const struct run_line *b)
{
	double sum = 0, count = 0;

	for (size_t i = 0; i < LINE_TRAITS; i++) {
		double larger = max(a->traits[i], b->traits[i]);

		if (larger > 0) {
			sum += min(a->traits[i], b->traits[i]) / larger;
			count++;
		}
	}
	return count ? sum / count : 0;
}

static void make_partners(struct run_line *base, struct run_line *new)
{
	if (base->partner)
		base->partner->partner = NULL;
	if (new->partner)
		new->partner->partner = NULL;
	base->partner = new;
	new->partner = base;
}

static int compare_functions(const struct run_line *a, const struct run_line *b)
{
	return compare(a->function, b->function) ?: compare(a->file, b->file);
}

static int by_place(const void *left, const void *right)
{
	const struct run_line *a = left, *b = right;

	return compare_functions(a, b) ?: compare(a->number, b->number);
}

static int refs_by_place(const void *left, const void *right)
{
	return by_place(*(struct run_line *const *)left, *(struct run_line *const *)right);
}

static int costliest_first(const void *left, const void *right)
{
	const struct run_line *a = *(struct run_line *const *)left;
	const struct run_line *b = *(struct run_line *const *)right;

	for (size_t i = 0; i < LINE_TRAITS; i++)
		if (a->traits[i] != b->traits[i])
			return compare(b->traits[i], a->traits[i]);
	return by_place(a, b);
}

static void sort_and_merge(run_line_list *lines)
{
	size_t kept = 0;

	vec_sort(lines, by_place);
	vec_for_each(line, lines) {
		if (!kept || by_place(&lines->items[kept - 1], line)) {
			lines->items[kept++] = *line;
			continue;
		}
		for (size_t i = 0; i < LINE_TRAITS; i++)
			lines->items[kept - 1].traits[i] += line->traits[i];
	}
	lines->count = kept;
}

/* Takes the lines of like's function from *at on, less any that moved. Returns their cost. */
static double take_function(run_line_list *lines, size_t *at, const struct run_line *like,
			    line_refs *out)
{
	double cost = 0;

	out->count = 0;
	for (; *at < lines->count && !compare_functions(&lines->items[*at], like); ++*at) {
		if (lines->items[*at].has_moved)
			continue;
		lines->items[*at].partner = NULL;
		vec_push(out, &lines->items[*at]);
		cost += run_line_cost(&lines->items[*at]);
	}
	if (out->count > ALIGNED_LINES_MAX) {
		vec_sort(out, costliest_first);
		out->count = ALIGNED_LINES_MAX;
		vec_sort(out, refs_by_place);
	}
	return cost;
}

static const struct alignment *better(const struct alignment *a, const struct alignment *b)
{
	return !a || (b && b->score > a->score) ? b : a;
}

static void try_after(struct alignment *pair, const struct alignment *before, double penalty)
{
	if (before && before->score + penalty > pair->score) {
		pair->score = before->score + penalty;
		pair->before = before;
	}
}

/* by_shift has the best alignment so far for each difference between the two line numbers. */
static void score_pair(struct alignment *pair, const struct alignment *best_before,
		       struct map *by_shift, double whole_cost)
{
	u64 shift = (u64)pair->new->number - pair->base->number;
	double shared_cost = min(run_line_cost(pair->base), run_line_cost(pair->new));

	pair->score = shift ? SCORE_FIRST_SHIFT : 0;
	try_after(pair, map_get(by_shift, shift, 0), 0);
	try_after(pair, best_before, SCORE_OTHER_SHIFT);
	pair->score += SCORE_PAIR + likeness(pair->base, pair->new) +
		       SCORE_WHOLE_COST * shared_cost / max(whole_cost, 1);
	map_put(by_shift, shift, 0, pair);
}

static void align(const line_refs *base, const line_refs *new, double whole_cost)
{
	struct alignment *pairs = xcalloc(base->count * new->count, sizeof(*pairs));
	/* best[j]: of the base's lines so far, and the new ones before j. */
	const struct alignment **best = xcalloc(new->count + 1, sizeof(*best));
	struct map by_shift = { 0 };

	for (size_t i = 0; i < base->count; i++) {
		struct alignment *row = &pairs[i * new->count];

		for (size_t j = 0; j < new->count; j++) {
			row[j] = (struct alignment){ base->items[i], new->items[j] };
			score_pair(&row[j], best[j], &by_shift, whole_cost);
		}
		for (size_t j = 0; j < new->count; j++)
			best[j + 1] = better(better(best[j + 1], best[j]), &row[j]);
	}
	for (const struct alignment *pair = best[new->count]; pair; pair = pair->before)
		make_partners(pair->base, pair->new);
	map_release(&by_shift, NULL);
	free(best);
	free(pairs);
}

static void align_functions(run_line_list *base, run_line_list *new)
{
	line_refs before = { 0 }, after = { 0 };

	for (size_t i = 0, j = 0; i < base->count && j < new->count;) {
		const struct run_line *first =
			compare_functions(&base->items[i], &new->items[j]) < 0 ? &base->items[i] :
										 &new->items[j];
		double base_cost = take_function(base, &i, first, &before);
		double new_cost = take_function(new, &j, first, &after);

		if (before.count && after.count)
			align(&before, &after, max(base_cost, new_cost));
	}
	vec_release(&before);
	vec_release(&after);
}

/* Whether it has no partner of about its cost. */
static bool is_unsettled(const struct run_line *line)
{
	return run_line_cost(line->partner) < SETTLED_RATIO_MIN * run_line_cost(line) ||
	       run_line_cost(line) < SETTLED_RATIO_MIN * run_line_cost(line->partner);
}

static line_refs unsettled_lines(run_line_list *lines)
{
	line_refs found = { 0 };

	vec_for_each(line, lines)
		if (is_unsettled(line))
			vec_push(&found, line);
	vec_sort(&found, costliest_first);
	return found;
}

/* Lines change places, and go to another function when one is renamed, split or inlined. */
static void pair_moved_lines(run_line_list *base, run_line_list *new)
{
	line_refs vanished = unsettled_lines(base), appeared = unsettled_lines(new);
	size_t first = 0;

	vec_for_each(each, &appeared) {
		struct run_line *line = *each, *best = NULL;
		double cost = run_line_cost(line), most = MOVED_LIKENESS_MIN;

		while (first < vanished.count &&
		       (!is_unsettled(vanished.items[first]) ||
			run_line_cost(vanished.items[first]) * MOVED_LIKENESS_MIN > cost))
			first++;
		for (size_t i = first; i < min(vanished.count, first + MOVED_CANDIDATES_MAX); i++) {
			struct run_line *other = vanished.items[i];

			if (is_unsettled(other) &&
			    run_line_cost(other) >= cost * MOVED_LIKENESS_MIN &&
			    likeness(other, line) > most) {
				most = likeness(other, line);
				best = other;
			}
		}
		if (best) {
			make_partners(best, line);
			best->has_moved = line->has_moved = true;
		}
	}
	vec_release(&vanished);
	vec_release(&appeared);
}

void lines_pair(run_line_list *base, run_line_list *new)
{
	sort_and_merge(base);
	sort_and_merge(new);
	align_functions(base, new);
	pair_moved_lines(base, new);
	/* Lines that moved may have led their neighbours astray. */
	align_functions(base, new);
}
