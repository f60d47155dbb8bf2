// SPDX-License-Identifier: MIT
#include "symbols/probe_points.h"

#include <errno.h>

static int point_order(const void *left, const void *right)
{
	const struct probe_point *a = left, *b = right;

	return strcmp(a->name, b->name) ?: compare(a->offset, b->offset);
}

static void parse(struct probe_points *points)
{
	struct cursor in = cursor_of(points->strings.data, points->strings.len);

	points->traits = cursor_u8(&in);
	while (cursor_left(&in)) {
		struct probe_point point = { .kind = cursor_u8(&in) };

		point.offset = cursor_varint(&in);
		point.semaphore_offset = cursor_varint(&in);
		point.name = cursor_string(&in).ptr;
		point.detail = cursor_string(&in).ptr;
		if (!in.overrun && point.kind <= POINT_USDT)
			vec_push(&points->list, point);
	}
	vec_sort(&points->list, point_order);
}

int probe_points_load(struct probe_points *points, struct symbol_helper *helper,
		      const struct dso_file *file)
{
	const u32 dso = 1;
	struct cursor segments;
	int ret = symbol_helper_open(helper, dso, file, &segments);

	if (ret < 0)
		return ret;
	ret = symbol_helper_probe_points(helper, dso, &points->strings);
	symbol_helper_close(helper, dso);
	if (!ret)
		parse(points);
	return ret;
}

void probe_points_release(struct probe_points *points)
{
	vec_release(&points->list);
	buf_release(&points->strings);
}

const char *probe_points_strerror(int code)
{
	if (code == -ENOEXEC)
		return "it is not an ELF program or library";
	if (code == -ESTALE)
		return "it is not a regular file, or has just been replaced";
	return code == -EPIPE ? "the process that reads symbols failed" : strerror(-code);
}
