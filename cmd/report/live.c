// SPDX-License-Identifier: MIT
#include "report/live.h"

#include <sys/ioctl.h>

#include "base/alloc.h"
#include "base/units.h"

#define REDRAW_NS NSEC_PER_SEC
#define LINES_BESIDE_ROWS 8 /* the heading, the footer and the cursor */

struct live {
	struct report report;
	struct report_item item;
	struct table_options table;
	struct view_run *run;
	s64 drawn_ns;
	int lines_drawn; /* on a terminal */
};

int live_open(struct model *model, const struct report *report, const struct table_options *table,
	      struct live **out, struct error *err)
{
	struct live *live = xnew(struct live);
	int ret;

	live->report = report ? *report : REPORT_INIT;
	live->table = *table;
	live->item.options = &live->report.options;
	live->item.view = view_find("blocks", live->item.options);
	live->drawn_ns = monotonic_ns();
	selection_attach(&live->report.selection, model);
	ret = view_start(&live->item, &live->report.selection, model, &live->run, err);
	if (ret < 0) {
		live_close(live);
		return ret;
	}
	*out = live;
	return 0;
}

void live_close(struct live *live)
{
	if (!live)
		return;
	view_release(&live->item, live->run);
	selection_detach(&live->report.selection);
	free(live);
}

/* Only what is still on the screen can be erased, so a drawing must not scroll or wrap. */
static void fit_screen(struct table_options *table, const struct winsize *screen)
{
	u64 rows = (u64)max(screen->ws_row - LINES_BESIDE_ROWS, 1);

	table->limit = table->limit ? min(table->limit, rows) : rows;
	table->width = screen->ws_col;
}

static int count_lines(const char *text)
{
	int count = 0;

	for (; *text; text++)
		count += *text == '\n';
	return count;
}

static int draw(struct live *live, bool last)
{
	struct table_options *table = &live->item.table;
	FILE *out = live->table.out;
	struct winsize screen = { 0 };
	bool is_text = live->table.renderer == &text_renderer;
	bool redraws = is_text && ioctl(fileno(out), TIOCGWINSZ, &screen) == 0;
	char *drawing = NULL;
	size_t size = 0;
	int ret;

	*table = live->table;
	table->brief = !last;
	table->say = last ? table->say : NULL;
	if (redraws && !last && screen.ws_row)
		fit_screen(table, &screen);
	table->out = open_memstream(&drawing, &size);
	if (!table->out)
		return error_errno(live->run->err, "cannot draw the table");
	ret = view_finish(&live->item, live->run);
	fclose(table->out);

	if (live->lines_drawn)
		fprintf(out, "\033[%dF\033[J", live->lines_drawn); /* up, and erase from there */
	fwrite(drawing, 1, size, out);
	if (is_text && !redraws && !last)
		fputc('\n', out);
	live->lines_drawn = redraws ? count_lines(drawing) : 0;
	live->drawn_ns = monotonic_ns();
	free(drawing);
	if (fflush(out) != 0 && ret == 0)
		ret = error_errno(live->run->err, "cannot draw the table");
	return ret;
}

int live_tick(struct live *live)
{
	return monotonic_ns() - live->drawn_ns >= REDRAW_NS ? draw(live, false) : 0;
}

int live_finish(struct live *live)
{
	return draw(live, true);
}

struct live_follower {
	struct sink sink;
	struct model *model;
	struct live *live;
};

static int follower_put(struct sink *sink, const struct event *event)
{
	struct live_follower *follower = container_of(sink, struct live_follower, sink);
	int ret = sink_put(model_sink(follower->model), event);

	return ret < 0 ? ret : live_tick(follower->live);
}

static int follower_idle(struct sink *sink)
{
	return live_tick(container_of(sink, struct live_follower, sink)->live);
}

int live_follow(const struct report *report, const struct table_options *table, struct error *err)
{
	struct live_follower follower = {
		.sink.put = follower_put,
		.model = model_new(capture_trace(report->capture), &report->model, err),
	};
	int ret = live_open(follower.model, report, table, &follower.live, err);

	if (ret == 0)
		ret = capture_follow(report->capture, &follower.sink, follower_idle);
	if (ret == 0)
		ret = model_finish(follower.model);
	if (ret == 0)
		ret = live_finish(follower.live);
	live_close(follower.live);
	model_free(follower.model);
	return ret;
}
