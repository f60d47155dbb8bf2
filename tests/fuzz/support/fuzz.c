// SPDX-License-Identifier: MIT
#include "fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

#include "analyze/explain/explain.h"
#include "write/writer.h"

/* libtraceevent 1.7.1 leaks a few bytes, once for each type, on some odd but valid expressions. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:libtraceevent.so\n";
}

const char *fuzz_file(struct text bytes)
{
	static struct {
		int fd;
		char path[32];
	} files[2];
	static unsigned int calls;
	typeof(*files) *file = &files[calls++ % ARRAY_SIZE(files)];

	if (!file->path[0]) {
		file->fd = memfd_create("fuzz", MFD_CLOEXEC);
		snprintf(file->path, sizeof(file->path), "/proc/self/fd/%d", file->fd);
	}
	if (ftruncate(file->fd, 0) < 0 ||
	    pwrite(file->fd, bytes.ptr, bytes.len, 0) != (ssize_t)bytes.len)
		abort();
	return file->path;
}

static FILE *nowhere(void)
{
	static FILE *file;

	if (!file)
		file = fopen("/dev/null", "we");
	return file;
}

struct capture *fuzz_open(const char *format, struct text bytes, struct error *err)
{
	const char *path = fuzz_file(bytes);
	struct capture *capture;

	if (capture_open(&(struct capture_options){ &path, 1 }, &capture, err) < 0)
		return NULL;
	if (!format || !strcmp(capture_trace(capture)->format, format))
		return capture;
	capture_close(capture);
	return NULL;
}

void fuzz_view(struct capture *capture, const struct view *view, const struct view_options *options,
	       struct error *err)
{
	static const struct renderer *const renderers[] = { &text_renderer, &json_renderer,
							    &csv_renderer };
	const struct trace *trace = capture_trace(capture);
	struct report_item item = { view, { .out = nowhere(), .width = 80 }, options };
	struct report report = REPORT_INIT;

	if (capture_scan(capture) < 0)
		return;
	item.table.renderer = renderers[trace->summary.events % ARRAY_SIZE(renderers)];
	report.capture = capture;
	report.selection.trace = trace;
	report_run(&report, &item, 1, err);
}

static void fuzz_writer(struct capture *capture, const struct writer *writer, struct error *err)
{
	struct conversion conversion = { capture, capture_trace(capture), .out = nowhere(),
					 .err = err };
	struct trim_options middle = { 0 };

	if (capture_scan(capture) < 0)
		return;
	if (conversion.trace->summary.events % 2) {
		const struct trace_summary *summary = &conversion.trace->summary;
		s64 third_ns = summary->end_ns / 3 - summary->start_ns / 3;

		middle = (struct trim_options){ summary->start_ns + third_ns,
						summary->end_ns - third_ns };
		capture_trim(capture, &middle);
	}
	writer->write(&conversion);
}

static void fuzz_explain(struct capture *capture, struct error *err)
{
	struct explain_options options = { .frame = -1,
					   .top = EXPLAIN_DEFAULT_TOP,
					   .wants_groups = true };
	struct explanation explanation;

	if (!explain(capture, &options, &explanation, err)) {
		explanation_print_frames(&explanation, nowhere(), 80);
		explanation_print_groups(&explanation, nowhere(), 80);
		explanation_print_json(&explanation, nowhere());
	}
	explanation_release(&explanation);
}

void fuzz_capture(const char *format, struct text bytes)
{
	size_t view_count = (size_t)(__stop_views - __start_views);
	size_t writer_count = (size_t)(__stop_writers - __start_writers);
	size_t turn = bytes.len % (view_count + writer_count + 1);
	struct error err;
	struct capture *capture = fuzz_open(format, bytes, &err);

	if (!capture)
		return;
	/* Half of the time, a .tmk is read by its index. */
	if (!strcmp(format, "tmk") && bytes.len / (view_count + writer_count + 1) % 2) {
		if (capture_skim(capture) < 0) {
			capture_close(capture);
			return;
		}
		capture_narrow(capture, 0, NSEC_PER_SEC);
	}
	if (turn < view_count)
		fuzz_view(capture, __start_views[turn], NULL, &err);
	else if (turn < view_count + writer_count)
		fuzz_writer(capture, __start_writers[turn - view_count], &err);
	else
		fuzz_explain(capture, &err);
	capture_close(capture);
}
