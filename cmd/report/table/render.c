// SPDX-License-Identifier: MIT
/* What the renderers share. */
#include "report/table/render.h"

#include <math.h>

const struct renderer *renderer_find(const char *name)
{
	static const struct renderer *const renderers[] = { &text_renderer, &json_renderer,
							    &csv_renderer };

	for (size_t i = 0; i < ARRAY_SIZE(renderers); i++) {
		if (!strcmp(renderers[i]->name, name))
			return renderers[i];
	}
	return NULL;
}

/* A listing prints millions of these, and printf takes several times as long. */
static void render_real(struct buf *out, enum column_type type, double value)
{
	if (type != COLUMN_REAL)
		value = round(value * 1e4) / 1e4;
	if (value == floor(value) && fabs(value) < (double)S64_MAX)
		buf_put_integer(out, (s64)value);
	else
		buf_printf(out, "%.15g", value);
}

bool render_scalar(struct buf *out, enum column_type type, struct cell cell)
{
	bool is_real = type == COLUMN_PERCENT || type == COLUMN_REAL || type == COLUMN_CHANGE;

	if (!cell.known || (is_real && !isfinite(cell.real)))
		return false;
	if (is_real)
		render_real(out, type, cell.real);
	else if (type == COLUMN_BOOL)
		buf_put_string(out, cell.integer ? "true" : "false");
	else
		buf_put_integer(out, cell.integer);
	return true;
}
