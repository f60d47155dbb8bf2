// SPDX-License-Identifier: MIT
#include "report/filter/dmtracedump.h"

#include "analyze/qualified_name.h"
#include "read/io/lines.h"

/* Each thread keeps a depth for each key. */
#define KEYS_MAX 65536

static struct filter_pattern parse_pattern(struct text text)
{
	struct filter_pattern pattern = { .name = text_trim(text) };

	pattern.is_method = !text_is(pattern.name, "()") && text_take_suffix(&pattern.name, "()");
	return pattern;
}

/* Returns what is wrong with the line, or NULL. */
static const char *parse_key(struct filter_file *file, struct text line)
{
	struct filter_key key = { .waits = text_take_prefix(&line, "+") };
	size_t comma = find_outer_comma(line);

	if (!file->filters.count)
		return "a key comes before the first filter";
	if (file->keys.count == KEYS_MAX)
		return "there are more than 65,536 keys";
	key.filter = file->filters.count - 1;
	key.start = key.end = parse_pattern((struct text){ line.ptr, comma });
	if (comma < line.len)
		key.end =
			parse_pattern((struct text){ line.ptr + comma + 1, line.len - comma - 1 });
	if (!key.start.name.len || !key.end.name.len)
		return "a key has no name";
	vec_last(&file->filters).waits |= key.waits;
	vec_push(&file->keys, key);
	return NULL;
}

static const char *parse_line(struct filter_file *file, struct text line)
{
	line = text_trim(line);
	if (!line.len || line.ptr[0] == '#')
		return NULL;
	line = arena_copy_text(&file->arena, line);
	if (!text_take_prefix(&line, "*"))
		return parse_key(file, line);
	if (!line.len)
		return "a filter has no name";
	if (file->filters.count == KEYS_MAX)
		return "there are more than 65,536 filters";
	vec_push(&file->filters, (struct filter){ .name = text_trim(line) });
	return NULL;
}

static int hint_at_syntax(struct error *err)
{
	return error_hint(
		err,
		"begin a filter with a line \"*Name\", then give one block, class or Class.method() on each line");
}

int filter_file_read(struct filter_file *file, const char *path, struct error *err)
{
	struct input input;
	struct lines lines = { .input = &input };
	const char *problem = NULL;
	struct text line;
	int ret = input_open(&input, path, false, err);

	if (ret < 0)
		return ret;
	while (!problem && (ret = lines_next(&lines, &line, err)) > 0) {
		while (!problem && line.len)
			problem = parse_line(file, text_take_line(&line));
	}
	if (problem) {
		error_describe(err, -EINVAL, "%s:%llu: %s", path, lines.number, problem);
		ret = hint_at_syntax(err);
	} else if (ret < 0) {
		error_prefix(err, "cannot read %s", path);
	} else if (!file->filters.count) {
		error_describe(err, -EINVAL, "%s defines no filter", path);
		ret = hint_at_syntax(err);
	}
	lines_release(&lines);
	input_close(&input);
	return ret;
}

void filter_file_release(struct filter_file *file)
{
	arena_release(&file->arena);
	vec_release(&file->filters);
	vec_release(&file->keys);
}

bool filter_pattern_matches(const struct filter_pattern *pattern, struct text block)
{
	struct qualified_name parts = qualified_name_split(block);

	if (text_equal(pattern->name, block))
		return true;
	return text_equal(pattern->name, pattern->is_method ? parts.both : parts.class_name);
}
