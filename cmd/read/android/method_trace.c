// SPDX-License-Identifier: MIT
/*
 * A method trace is a text key, which names threads and methods, then a binary
 * header and fixed-size records. In the streaming layout the header comes
 * first, names lie among the records, and the key comes last.
 */
#include "read/android/method_trace.h"

#include "base/alloc.h"
#include "read/io/bad_lines.h"
#include "read/io/lines.h"

#define VERSION_NEWEST 3
#define VERSION_STREAMING 0xf0
#define HEADER_BYTES 16 /* magic, version, offset of the records, start time */
#define ACTION_MASK 3
#define WINDOW_BYTES (64 << 10)

/* What follows a thread id of 0 in the streaming layout. */
enum stream_item { STREAM_METHOD = 1, STREAM_THREAD = 2, STREAM_SUMMARY = 3 };

enum key_section { KEY_VERSION, KEY_THREADS, KEY_METHODS, KEY_OTHER, KEY_END };

static void name_thread(struct method_trace *file, u16 tid, struct text name)
{
	*vec_at(&file->thread_names, tid) = trace_intern(file->source->trace, name);
}

/* id, class, method, signature, and perhaps file and line, with tabs between them. */
static bool parse_method(struct method_trace *file, struct text line)
{
	struct trace *trace = file->source->trace;
	struct text class, name, signature, source_file;
	struct buf text = { 0 };
	struct method *method;
	struct site site = { 0 };
	u64 id, number;

	if (!text_take_hex(&line, &id) || !text_take_prefix(&line, "\t"))
		return false;
	class = text_take_until(&line, '\t');
	name = text_take_until(&line, '\t');
	signature = text_take_until(&line, '\t');
	source_file = text_take_until(&line, '\t');

	method = map_get_or_new(&file->methods, id, 0, sizeof(*method));
	if (method->name)
		return true; /* an earlier pass met it */
	buf_put_text(&text, class);
	if (name.len) {
		buf_put_byte(&text, '.');
		buf_put_text(&text, name);
	}
	method->name = trace_intern(trace, buf_text(&text));
	if (signature.len) {
		buf_put_byte(&text, ' ');
		buf_put_text(&text, signature);
		method->text = trace_intern(trace, buf_text(&text));
	}
	buf_release(&text);

	if (source_file.len) {
		site.function = method->name;
		site.file = trace_intern(trace, source_file);
		site.line = text_take_u64(&line, &number) ? (u32)number : 0;
		method->site = trace_intern_site(trace, site);
	}
	return true;
}

static bool parse_thread(struct method_trace *file, struct text line)
{
	u64 tid;

	if (!text_take_u64(&line, &tid) || !line.len)
		return false;
	/* Records hold only the low 16 bits of a thread's id. */
	name_thread(file, (u16)tid, text_trim(line));
	return true;
}

static void parse_setting(struct method_trace *file, struct text line)
{
	if (text_take_prefix(&line, "clock="))
		file->stated_clock = text_is_one_of(line, "wall|global") ? METHOD_CLOCK_WALL :
				     text_is(line, "dual")		 ? METHOD_CLOCK_DUAL :
									   METHOD_CLOCK_CPU;
	else if (text_take_prefix(&line, "pid="))
		text_take_id(&line, &file->pid);
	else if (text_take_prefix(&line, "num-method-calls="))
		text_take_u64(&line, &file->records_stated);
	else if (text_is(line, "data-file-overflow=true"))
		trace_warn(file->source->trace,
			   "%s: the trace buffer filled up, so later calls are missing",
			   file->source->input->name);
}

static bool parse_key_line(struct method_trace *file, enum key_section *section, struct text line)
{
	if (text_take_prefix(&line, "*")) {
		*section = text_is(line, "version") ? KEY_VERSION :
			   text_is(line, "threads") ? KEY_THREADS :
			   text_is(line, "methods") ? KEY_METHODS :
			   text_is(line, "end")	    ? KEY_END :
						      KEY_OTHER;
		return true;
	}
	if (*section == KEY_THREADS)
		return parse_thread(file, line);
	if (*section == KEY_METHODS)
		return parse_method(file, line);
	if (*section == KEY_VERSION)
		parse_setting(file, line);
	return true;
}

/* Reads a key that starts at file->offset, and moves past it. Returns 1 if it was whole. */
static int read_key(struct method_trace *file)
{
	struct source *source = file->source;
	struct lines lines = { .input = source->input, .offset = file->offset };
	struct bad_lines bad = { 0 };
	enum key_section section = KEY_OTHER;
	struct text line;
	int ret = 0;

	while (section != KEY_END && (ret = lines_next(&lines, &line, source->err)) > 0)
		if (line.len && !parse_key_line(file, &section, line))
			bad_lines_add(&bad, lines.number, line);
	file->offset = lines_offset(&lines);
	bad_lines_report(&bad, source);
	lines_release(&lines);
	return ret < 0 ? ret : section == KEY_END;
}

/* Points cursor at the input from file->offset on: size bytes or more, unless it ends sooner. */
static int fetch(struct method_trace *file, size_t size, struct cursor *cursor)
{
	struct buf *window = &file->window;
	u64 skip = file->offset - file->window_offset;

	if (file->offset < file->window_offset || skip + size > window->len) {
		size_t wanted = max(size, WINDOW_BYTES);
		ssize_t got;

		window->len = 0;
		got = input_read(file->source->input, file->offset, buf_reserve(window, wanted),
				 wanted, file->source->err);
		if (got < 0)
			return (int)got;
		window->len = (size_t)got;
		file->window_offset = file->offset;
		skip = 0;
	}
	*cursor = cursor_of(window->data + skip, window->len - skip);
	return 0;
}

/* Moves file->offset to where a cursor from fetch() has got to. */
static void consume(struct method_trace *file, const struct cursor *cursor)
{
	file->offset = file->window_offset + (u64)((const char *)cursor->at - file->window.data);
}

static size_t tid_size(const struct method_trace *file)
{
	return file->version == 1 ? sizeof(u8) : sizeof(u16);
}

/* The room in a record after its first clock. */
static size_t spare_size(const struct method_trace *file)
{
	return file->record_size - tid_size(file) - 2 * sizeof(u32);
}

/* A streaming trace names its clock at the end, which may be missing. */
enum method_clock method_trace_clock(const struct method_trace *file)
{
	if (file->stated_clock == METHOD_CLOCK_CPU || file->stated_clock == METHOD_CLOCK_WALL)
		return file->stated_clock;
	return spare_size(file) >= sizeof(u32) ? METHOD_CLOCK_DUAL : METHOD_CLOCK_CPU;
}

static void take_clocks(const struct method_trace *file, struct cursor *cursor,
			struct method_record *record)
{
	size_t spare = spare_size(file);

	record->cpu_usec = record->wall_usec = cursor_u32(cursor);
	if (method_trace_clock(file) == METHOD_CLOCK_DUAL) {
		record->wall_usec = cursor_u32(cursor);
		spare -= sizeof(u32);
	}
	cursor_take(cursor, spare);
}

static int read_header(struct method_trace *file)
{
	struct error *err = file->source->err;
	struct cursor cursor;
	size_t smallest;
	u16 header_size;
	int ret = fetch(file, HEADER_BYTES + sizeof(u16), &cursor);

	if (ret < 0)
		return ret;
	if (!text_is(cursor_text(&cursor, strlen(METHOD_TRACE_MAGIC)), METHOD_TRACE_MAGIC))
		return error_set(err, -EINVAL, "no records follow the names in this method trace");
	file->version = cursor_u16(&cursor);
	file->streaming = (file->version & VERSION_STREAMING) == VERSION_STREAMING;
	if (file->streaming)
		file->version ^= VERSION_STREAMING;
	header_size = cursor_u16(&cursor);
	cursor_take(&cursor, sizeof(u64));
	smallest = tid_size(file) + 2 * sizeof(u32);
	file->record_size = file->version >= 3 ? cursor_u16(&cursor) : (u16)smallest;

	if (cursor.overrun)
		return error_set(err, -EINVAL, "the method trace ends inside its header");
	if (file->version < 1 || file->version > VERSION_NEWEST)
		return error_set(err, -ENOTSUP,
				 "this is a method trace of version %u; tracemark reads 1 to %d",
				 file->version, VERSION_NEWEST);
	if (header_size < HEADER_BYTES || file->record_size < smallest)
		return error_set(err, -EINVAL, "the method trace's header is damaged");
	file->records_offset = file->offset + header_size;
	return 0;
}

int method_trace_open(struct method_trace *file)
{
	struct text head = file->source->input->head;

	if (!text_take_prefix(&head, METHOD_TRACE_MAGIC)) {
		int ret = read_key(file);

		if (ret < 0)
			return ret;
		if (!ret)
			return error_set(file->source->err, -EINVAL,
					 "the method trace ends inside its list of names");
	}
	return read_header(file);
}

void method_trace_rewind(struct method_trace *file)
{
	file->offset = file->records_offset;
	buf_release(&file->window);
}

static int stop_at_damage(struct method_trace *file, const char *what)
{
	source_damaged(file->source, "%s at byte %llu", what, file->offset);
	return 0;
}

/* Takes a name or the key from among the records. Returns 1 if more follows, else 0 or -errno. */
static int read_stream_item(struct method_trace *file)
{
	struct cursor cursor;
	struct text text;
	u32 size;
	u16 tid;
	int ret = fetch(file, 3 * sizeof(u16) + sizeof(u8), &cursor);
	u8 item;

	if (ret < 0)
		return ret;
	cursor_take(&cursor, sizeof(u16));
	item = cursor_u8(&cursor);
	tid = item == STREAM_THREAD ? cursor_u16(&cursor) : 0;
	size = item == STREAM_SUMMARY ? cursor_u32(&cursor) : cursor_u16(&cursor);
	if (cursor.overrun)
		return stop_at_damage(file, "it ends inside a name");
	if (item < STREAM_METHOD || item > STREAM_SUMMARY)
		return stop_at_damage(file, "there is an unknown kind of record");
	consume(file, &cursor);

	if (item == STREAM_SUMMARY) {
		ret = read_key(file);
		return ret ? min(ret, 0) : stop_at_damage(file, "it ends inside its summary");
	}
	ret = fetch(file, size, &cursor);
	if (ret < 0)
		return ret;
	text = cursor_text(&cursor, size);
	if (cursor.overrun)
		return stop_at_damage(file, "it ends inside a name");
	if (item == STREAM_THREAD)
		name_thread(file, tid, text);
	else if (!parse_method(file, text_trim(text)))
		return stop_at_damage(file, "a method's name is malformed");
	consume(file, &cursor);
	return 1;
}

int method_trace_next(struct method_trace *file, struct method_record *record)
{
	struct cursor cursor;
	u32 word;

	for (;;) {
		int ret = fetch(file, file->record_size, &cursor);

		if (ret < 0)
			return ret;
		if (!cursor_left(&cursor) && file->streaming)
			return stop_at_damage(file, "it ends without its summary");
		if (!cursor_left(&cursor))
			return 0;
		record->tid = (u16)cursor_uint(&cursor, tid_size(file));
		if (record->tid || !file->streaming)
			break;
		ret = read_stream_item(file);
		if (ret <= 0)
			return ret;
	}
	word = cursor_u32(&cursor);
	record->method = word & ~ACTION_MASK;
	record->action = word & ACTION_MASK;
	take_clocks(file, &cursor, record);
	if (cursor.overrun)
		return stop_at_damage(file, "it ends inside a record");
	if (record->action >= METHOD_ACTION_COUNT)
		return stop_at_damage(file, "a record is neither an entry nor an exit");
	consume(file, &cursor);
	return 1;
}

void method_trace_part_overloads(struct method_trace *file)
{
	VEC(u32) namesakes = { 0 }; /* by str_id */

	map_for_each(slot, &file->methods)
		++*vec_at(&namesakes, ((struct method *)slot->value)->name);
	map_for_each(slot, &file->methods) {
		struct method *method = slot->value;

		if (method->text && *vec_at(&namesakes, method->name) > 1) {
			method->name = method->text;
			method->text = 0;
		}
	}
	vec_release(&namesakes);
}

const struct method *method_trace_method(struct method_trace *file, u32 id)
{
	struct method *method = map_get_or_new(&file->methods, id, 0, sizeof(*method));

	if (!method->name) {
		char *name = xasprintf("unknown method %#x", id);

		method->name = trace_intern(file->source->trace, text_of(name));
		free(name);
	}
	return method;
}

void method_trace_release(struct method_trace *file)
{
	map_release(&file->methods, free);
	vec_release(&file->thread_names);
	buf_release(&file->window);
}
