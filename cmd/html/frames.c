// SPDX-License-Identifier: MIT
/* The frame chart's data, and where the timeline is to keep its detail. */
#include "analyze/stats/top_n.h"
#include "base/json.h"
#include "base/units.h"
#include "html/parts.h"
#include "model/frame_meter.h"
#include "report/budget.h"

#define POINTS_MAX 16384

struct frame_chart {
	struct view_run run;
	struct distribution durations;
	struct slowest slowest;
	VEC(struct occurrence) points; /* each the slowest of 1 << halvings frames */
	u32 halvings;
};

static struct occurrence slower(struct occurrence a, struct occurrence b)
{
	return b.duration_ns > a.duration_ns ? b : a;
}

static void halve_points(struct frame_chart *frames)
{
	struct occurrence *points = frames->points.items;

	frames->points.count /= 2;
	for (size_t i = 0; i < frames->points.count; i++)
		points[i] = slower(points[2 * i], points[2 * i + 1]);
	frames->halvings++;
}

static void add_point(struct frame_chart *frames, struct occurrence frame)
{
	if (frames->durations.count >> frames->halvings == POINTS_MAX)
		halve_points(frames);
	if (frames->durations.count >> frames->halvings == frames->points.count)
		vec_push(&frames->points, frame);
	else
		vec_last(&frames->points) = slower(vec_last(&frames->points), frame);
}

static void on_frame_end(struct observer *self, const struct frame *frame)
{
	struct frame_chart *frames = view_state(self, struct frame_chart);
	const struct selection *selection = frames->run.selection;
	struct occurrence occurrence = { .start_ns = frame->start_ns - frame->late_ns,
					 .id = (s64)frame->index };

	if (!selection_touches_frame(selection, frame))
		return;
	occurrence.duration_ns = frame->end_ns - occurrence.start_ns;
	add_point(frames, occurrence);
	slowest_add(&frames->slowest, occurrence);
	distribution_add(&frames->durations, occurrence.duration_ns);
}

/* A window reaches one frame of its own length to either side. */
static void choose_windows(struct html_page *page, const struct slowest *slowest)
{
	page->window_count = min(slowest->count, LANE_WINDOWS_MAX);
	for (size_t i = 0; i < page->window_count; i++) {
		const struct occurrence *frame = &slowest->items[i];
		s64 end_ns = frame->start_ns + frame->duration_ns;

		page->windows[i].start_ns = frame->start_ns - frame->duration_ns;
		page->windows[i].end_ns = add_saturating(end_ns, frame->duration_ns);
	}
}

/* Whether it limits how long a single frame may take. */
static bool is_on_frames(const struct budget *budget, const struct model_options *model)
{
	struct text figure = budget->figure;

	text_take_suffix(&figure, "_ns");
	return budget->is_upper && budget->subject == BUDGET_SPANS && !budget->per_call &&
	       text_is_one_of(figure, "mean|min|p50|p90|p95|p99|p999|p99.9|max") &&
	       name_matches(budget->block, text_of(model->frame_block ?: FRAME_NAME));
}

static void write_budgets(struct html_page *page, struct buf *out)
{
	json_open(out, '[');
	vec_for_each(written, &page->options->budgets) {
		struct budget budget;
		s64 limit_ns;

		if (budget_parse(&budget, *written, page->err) == 0 &&
		    is_on_frames(&budget, &page->report->model) &&
		    parse_duration(budget.limit, &limit_ns)) {
			json_open(out, '{');
			json_string(json_key(out, "text"), *written);
			json_integer(json_key(out, "ns"), limit_ns);
			json_close(out, '}');
		}
		budget_release(&budget);
	}
	json_close(out, ']');
}

static int frames_finish(struct view_run *run)
{
	struct frame_chart *frames = container_of(run, struct frame_chart, run);
	struct html_page *page = run->context;
	struct buf *out = &page->data;

	choose_windows(page, &frames->slowest);
	json_open(json_key(out, "frames"), '{');
	json_integer(json_key(out, "count"), (s64)frames->durations.count);
	json_integer(json_key(out, "median_ns"), distribution_percentile(&frames->durations, 50));
	json_bool(json_key(out, "are_vblanks"),
		  model_frame_source(run->observer.model) == FRAMES_VBLANKS);
	json_integer(json_key(out, "per_point"), 1LL << frames->halvings);
	write_budgets(page, json_key(out, "budgets"));
	json_open(json_key(out, "points"), '[');
	vec_for_each(point, &frames->points)
		occurrence_write(point, page->origin_ns, out);
	json_close(out, ']');
	json_close(out, '}');
	return 0;
}

static void frames_release(struct view_run *run)
{
	struct frame_chart *frames = container_of(run, struct frame_chart, run);

	distribution_release(&frames->durations);
	vec_release(&frames->points);
}

static bool has_timeline(const struct trace *trace)
{
	return trace->summary.start_ns != TIME_UNKNOWN;
}

const struct view page_frames = {
	.state_size = sizeof(struct frame_chart),
	.observer = { .frame_end = on_frame_end },
	.has_data = has_timeline,
	.finish = frames_finish,
	.release = frames_release,
};
