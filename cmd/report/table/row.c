// SPDX-License-Identifier: MIT
#include "report/table/row.h"

#include "base/alloc.h"
#include "report/table/fields.h"

static size_t cell_data_size(enum column_type type, const struct cell *cell, const void **data)
{
	switch (cell->known ? type : COLUMN_ID) {
	case COLUMN_TEXT:
		*data = cell->text.ptr;
		return cell->text.len;
	case COLUMN_NAMES:
	case COLUMN_STACK:
		*data = cell->names.ids;
		return cell->names.count * sizeof(str_id);
	case COLUMN_NUMBERS:
		*data = cell->numbers.values;
		return cell->numbers.count * sizeof(s64);
	case COLUMN_COSTS:
		*data = cell->costs;
		return sizeof(struct costs);
	case COLUMN_COST_CHANGES:
		*data = cell->costs;
		return 2 * sizeof(struct costs);
	default:
		return 0;
	}
}

static void cell_point_at(enum column_type type, struct cell *cell, void *data)
{
	switch (cell->known ? type : COLUMN_ID) {
	case COLUMN_TEXT:
		cell->text.ptr = data;
		break;
	case COLUMN_NAMES:
	case COLUMN_STACK:
		cell->names.ids = data;
		break;
	case COLUMN_NUMBERS:
		cell->numbers.values = data;
		break;
	case COLUMN_COST_CHANGES:
	case COLUMN_COSTS:
		cell->costs = data;
		break;
	default:
		break;
	}
}

static size_t aligned(size_t size)
{
	return (size + sizeof(u64) - 1) & ~(sizeof(u64) - 1);
}

struct row *row_new(const struct trace *trace, const struct column *columns,
		    const struct cell *cells, size_t count)
{
	size_t head = sizeof(struct row) + count * sizeof(*cells), size = head;
	const void *data = NULL;
	struct row *row;
	char *to;

	for (size_t i = 0; i < count; i++)
		size += aligned(cell_data_size(columns[i].type, &cells[i], &data));
	row = xcalloc(1, size);
	*row = (struct row){ .size = size };
	to = (char *)row + head;
	for (size_t i = 0; i < count; i++) {
		size = cell_data_size(columns[i].type, &cells[i], &data);
		if (size)
			memcpy(to, data, size);
		row->cells[i] = cells[i];
		cell_point_at(columns[i].type, &row->cells[i], to);
		if (column_has_costs(&columns[i]))
			for (size_t k = 0; k < size / sizeof(struct costs); k++)
				costs_derive(trace, (struct costs *)to + k);
		to += aligned(size);
	}
	return row;
}

void row_relocate(struct row *row, const struct column *columns, size_t count)
{
	char *at = (char *)&row->cells[count];
	const void *data;

	row->parent = NULL;
	for (size_t i = 0; i < count; i++) {
		cell_point_at(columns[i].type, &row->cells[i], at);
		at += aligned(cell_data_size(columns[i].type, &row->cells[i], &data));
	}
}
