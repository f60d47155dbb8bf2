// SPDX-License-Identifier: MIT
/* Walks a Chrome trace with yajl, keeping no more than the record that it is in. */
#include "read/chrome/parse.h"

#include <yajl/yajl_parse.h>

#include "base/alloc.h"
#include "read/io/bad_lines.h"
#include "read/io/lines.h"

#define BLOCK_BYTES (256 << 10)
#define STEP_BYTES (8 << 10)
#define PREAMBLE_BYTES_MAX 4096
#define SYSTEM_KEY "\"systemTraceEvents\""
#define ARGS_MAX 256
/* yajl holds a token whole. Screenshots make the longest that we have to get past. */
#define TOKEN_BYTES_MAX (32 << 20)

/* The objects and arrays that we look into. */
enum json_container {
	IN_NOTHING,
	IN_ROOT,
	IN_EVENTS,
	IN_RECORD,
	IN_ARGS,
	IN_ID2,
	IN_OTHER_DATA,
	IN_COST_COLUMNS,
	IN_WARNINGS,
	IN_IGNORED,
};

static const struct {
	enum json_container outer;
	const char *key; /* NULL for any */
	bool is_array;
	enum json_container inner;
} nestings[] = {
	{ IN_EVENTS, NULL, false, IN_RECORD },
	{ IN_RECORD, "args", false, IN_ARGS },
	{ IN_RECORD, "id2", false, IN_ID2 },
	{ IN_NOTHING, NULL, true, IN_EVENTS },
	{ IN_NOTHING, NULL, false, IN_ROOT },
	{ IN_ROOT, "traceEvents", true, IN_EVENTS },
	{ IN_ROOT, "otherData", false, IN_OTHER_DATA },
	{ IN_OTHER_DATA, "cost_columns", false, IN_COST_COLUMNS },
	{ IN_OTHER_DATA, "tracemark_warnings", true, IN_WARNINGS },
};

static const struct {
	enum json_container place;
	const char *key;
} field_keys[CHROME_FIELD_COUNT] = {
	[CHROME_PHASE] = { IN_RECORD, "ph" },	    [CHROME_NAME] = { IN_RECORD, "name" },
	[CHROME_CATEGORY] = { IN_RECORD, "cat" },   [CHROME_TS] = { IN_RECORD, "ts" },
	[CHROME_DURATION] = { IN_RECORD, "dur" },   [CHROME_PID] = { IN_RECORD, "pid" },
	[CHROME_TID] = { IN_RECORD, "tid" },	    [CHROME_ID] = { IN_RECORD, "id" },
	[CHROME_ID_SCOPE] = { IN_RECORD, "scope" }, [CHROME_LOCAL_ID] = { IN_ID2, "local" },
	[CHROME_GLOBAL_ID] = { IN_ID2, "global" },
};

struct json_parser {
	struct source *source;
	struct chrome_handler *handler;
	yajl_handle yajl;
	int status; /* of the callback that stopped yajl */

	struct buf block;
	struct text unfed; /* the end of block, from offset on */
	size_t held_back; /* of that: it may start SYSTEM_KEY, so the next block has it again */
	u64 offset; /* of the next byte for yajl */
	u64 token_bytes; /* fed since it last found a token */

	VEC(u8) places; /* outermost first */
	struct buf key;
	bool at_system_key, past_system_key;
	bool has_events, is_array, finished;

	struct chrome_record record;
	struct chrome_arg args[ARGS_MAX];
	/* What the record's texts point into; each keeps its memory for the next record. */
	struct buf field_texts[CHROME_FIELD_COUNT], arg_texts[ARGS_MAX];
};

static enum json_container place(const struct json_parser *parser)
{
	return parser->places.count ? vec_last(&parser->places) : IN_NOTHING;
}

/* Turns 0 or -errno into what yajl wants from a callback. */
static int proceed(struct json_parser *parser, int status)
{
	parser->status = status;
	parser->token_bytes = 0;
	parser->at_system_key = false;
	return status >= 0;
}

static int keep_field(struct json_parser *parser, struct text value)
{
	for (int field = 0; field < CHROME_FIELD_COUNT; field++) {
		struct buf *kept = &parser->field_texts[field];

		if (field_keys[field].place != place(parser) ||
		    !text_is(buf_text(&parser->key), field_keys[field].key))
			continue;
		if (value.len > LIMIT_TEXT_BYTES)
			return error_set(
				parser->source->err, -E2BIG,
				"the \"%s\" of event %llu is longer than the limit of 1 MiB",
				field_keys[field].key, parser->record.number);
		kept->len = 0;
		buf_put_text(kept, value);
		parser->record.fields[field] = buf_text(kept);
		break;
	}
	return 0;
}

static void keep_arg(struct json_parser *parser, struct text value)
{
	size_t index = parser->record.arg_count, key_len = parser->key.len;
	struct buf *kept = &parser->arg_texts[index];

	if (index == ARGS_MAX || key_len + value.len > LIMIT_TEXT_BYTES)
		return;
	kept->len = 0;
	buf_put_text(kept, buf_text(&parser->key));
	buf_put_text(kept, value);
	parser->args[index] =
		(struct chrome_arg){ { kept->data, key_len }, { kept->data + key_len, value.len } };
	parser->record.arg_count++;
}

static int on_number(void *context, const char *bytes, size_t size)
{
	struct json_parser *parser = context;
	struct text value = { bytes, size };
	int ret = 0;

	if (place(parser) == IN_RECORD || place(parser) == IN_ID2)
		ret = keep_field(parser, value);
	else if (place(parser) == IN_ARGS)
		keep_arg(parser, value);
	else if (place(parser) == IN_COST_COLUMNS)
		ret = parser->handler->cost_column(parser->handler, buf_text(&parser->key), value);
	else if (place(parser) == IN_WARNINGS && value.len <= LIMIT_TEXT_BYTES)
		trace_warn(parser->source->trace, "%.*s", TEXT_ARGS(value));
	return proceed(parser, ret);
}

static int on_string(void *context, const unsigned char *bytes, size_t size)
{
	return on_number(context, (const char *)bytes, size);
}

static int on_boolean(void *context, int value)
{
	const char *word = value ? "true" : "false";

	return on_number(context, word, strlen(word));
}

static int on_null(void *context)
{
	return proceed(context, 0);
}

static int on_key(void *context, const unsigned char *bytes, size_t size)
{
	struct json_parser *parser = context;

	proceed(parser, 0);
	parser->key.len = 0;
	buf_put(&parser->key, bytes, size);
	parser->at_system_key =
		place(parser) == IN_ROOT && text_is(buf_text(&parser->key), "systemTraceEvents");
	return true;
}

static int enter(struct json_parser *parser, bool is_array)
{
	enum json_container inner = IN_IGNORED;

	if (parser->places.count == LIMIT_NESTING)
		return error_set(parser->source->err, -E2BIG, "its JSON nests more than %d deep",
				 LIMIT_NESTING);
	for (size_t i = 0; i < ARRAY_SIZE(nestings) && inner == IN_IGNORED; i++)
		if (nestings[i].outer == place(parser) && nestings[i].is_array == is_array &&
		    (!nestings[i].key || text_is(buf_text(&parser->key), nestings[i].key)))
			inner = nestings[i].inner;
	if (inner == IN_RECORD)
		parser->record = (struct chrome_record){ .number = parser->record.number + 1,
							 .args = parser->args };
	if (inner == IN_EVENTS) {
		parser->has_events = true;
		parser->is_array = !parser->places.count;
	}
	vec_push(&parser->places, (u8)inner);
	return 0;
}

static int on_object(void *context)
{
	return proceed(context, enter(context, false));
}

static int on_array(void *context)
{
	return proceed(context, enter(context, true));
}

static int on_close(void *context)
{
	struct json_parser *parser = context;
	bool is_record = place(parser) == IN_RECORD;

	parser->finished = !--parser->places.count;
	return proceed(parser,
		       is_record ? parser->handler->record(parser->handler, &parser->record) : 0);
}

static const yajl_callbacks callbacks = {
	.yajl_null = on_null,
	.yajl_boolean = on_boolean,
	.yajl_number = on_number,
	.yajl_string = on_string,
	.yajl_start_map = on_object,
	.yajl_map_key = on_key,
	.yajl_end_map = on_close,
	.yajl_start_array = on_array,
	.yajl_end_array = on_close,
};

static yajl_handle open_yajl(const yajl_callbacks *functions, void *context)
{
	yajl_handle yajl = yajl_alloc(functions, NULL, context);

	/* Tracers copy names into their files unchecked, and our outputs mend them. */
	yajl_config(yajl, yajl_dont_validate_strings, 1);
	return yajl;
}

/* The input from parser->offset on, as much as makes a block; empty at the end. */
static int read_block(struct json_parser *parser, struct text *block)
{
	u64 input_size = parser->source->input->size;
	u64 left = input_size - min(parser->offset, input_size);
	size_t size = min(max(BLOCK_BYTES, parser->token_bytes), left);
	char *bytes = buf_reserve(&parser->block, size);
	ssize_t got =
		input_read(parser->source->input, parser->offset, bytes, size, parser->source->err);

	*block = (struct text){ bytes, got > 0 ? (size_t)got : 0 };
	return got < 0 ? (int)got : 0;
}

static int on_system_piece(void *context, const unsigned char *bytes, size_t size)
{
	struct json_parser *parser = context;
	struct text piece = { (const char *)bytes, size };

	return proceed(parser, parser->handler->system_text(parser->handler, piece));
}

/* How much of a string's inside can be taken: up to its end, or else its last whole line. */
static size_t string_piece(struct text block, bool *is_last)
{
	size_t lines_end = 0;

	for (size_t i = 0; i < block.len; i++) {
		*is_last = block.ptr[i] == '"';
		if (*is_last)
			return i;
		if (block.ptr[i] == '\\' && ++i < block.len && block.ptr[i] == 'n')
			lines_end = i + 1;
	}
	return lines_end;
}

/* Has a second yajl unescape the string at parser->offset in pieces. Returns 1 if it ended. */
static int read_system_string(struct json_parser *parser)
{
	static const yajl_callbacks piece_callbacks = { .yajl_string = on_system_piece };
	static const u8 quote = '"';
	yajl_handle yajl = open_yajl(&piece_callbacks, parser);
	bool is_last = false, well_formed = true;
	struct text block;
	int ret = 0;

	yajl_config(yajl, yajl_allow_multiple_values, 1);
	while (!is_last && well_formed && (ret = read_block(parser, &block)) >= 0) {
		size_t size = string_piece(block, &is_last);

		well_formed = (size || is_last) && !yajl_parse(yajl, &quote, 1) &&
			      !yajl_parse(yajl, (const u8 *)block.ptr, size) &&
			      !yajl_parse(yajl, &quote, 1);
		parser->offset += size + is_last;
	}
	yajl_free(yajl);
	return ret < 0 ? ret : parser->status < 0 ? parser->status : well_formed;
}

/* Takes the value of systemTraceEvents past yajl, which would hold all of it. */
static int read_system_value(struct json_parser *parser)
{
	static const char stand_in[] = ":null";
	struct text block, rest;
	int ret = read_block(parser, &block);

	parser->past_system_key = true;
	rest = text_trim(block);
	if (ret < 0 || !text_take_prefix(&rest, ":"))
		return ret < 0 ? ret : 1;
	rest = text_trim(rest);
	if (!text_take_prefix(&rest, "\""))
		return 1;
	parser->offset += (u64)(rest.ptr - block.ptr);
	ret = read_system_string(parser);
	if (!ret)
		source_damaged(parser->source, "its systemTraceEvents break off at byte %llu",
			       parser->offset);
	yajl_parse(parser->yajl, (const u8 *)stand_in, strlen(stand_in));
	return ret;
}

static int malformed(struct json_parser *parser, struct text rest)
{
	u8 *reason = yajl_get_error(parser->yajl, 0, NULL, 0);
	struct text words = text_trim(text_of((const char *)reason));
	int ret = 0;

	/* Programs that write a comma after every event end their arrays in ",]". */
	if (parser->is_array && place(parser) == IN_EVENTS && text_is(text_trim(rest), "]"))
		ret = 0;
	else if (parser->finished)
		trace_warn(parser->source->trace,
			   "%s: what follows the JSON, at byte %llu, is ignored",
			   parser->source->input->name, parser->offset);
	else if (parser->record.number > 1)
		source_damaged(parser->source, "its JSON is malformed at byte %llu (%.*s)",
			       parser->offset, TEXT_ARGS(words));
	else
		ret = error_set(parser->source->err, -EINVAL,
				"its JSON is malformed at byte %llu (%.*s)", parser->offset,
				TEXT_ARGS(words));
	yajl_free_error(parser->yajl, reason);
	return ret;
}

static int at_end(struct json_parser *parser)
{
	/* The format lets an array go without its bracket, so that a crash leaves a valid trace. */
	if (parser->is_array && place(parser) == IN_EVENTS)
		trace_note(
			parser->source->trace,
			"%s: the array has no closing bracket, so the trace may have been cut short",
			parser->source->input->name);
	else if (!parser->finished)
		source_damaged(parser->source, "it ends inside its JSON, at byte %llu",
			       parser->offset);
	return 0;
}

/* How much of unfed a step takes. It stops right after SYSTEM_KEY, and then sets *at_key. */
static size_t step_size(const struct json_parser *parser, bool *at_key)
{
	struct text unfed = parser->unfed;
	/* yajl scans a token from its start each time that more of it comes. */
	size_t size = min(max(STEP_BYTES, parser->token_bytes), unfed.len - parser->held_back);
	const char *key;

	unfed.len = min(unfed.len, size + strlen(SYSTEM_KEY));
	key = text_find(unfed, SYSTEM_KEY);
	*at_key = key;
	return key ? (size_t)(key - unfed.ptr) + strlen(SYSTEM_KEY) : size;
}

/* Feeds a step to yajl. Returns 1 if there is more, else 0 or -errno. */
static int feed(struct json_parser *parser)
{
	bool at_key;
	size_t size = step_size(parser, &at_key);

	parser->token_bytes += size;
	if (yajl_parse(parser->yajl, (const u8 *)parser->unfed.ptr, size) != yajl_status_ok) {
		size_t good = min(max(yajl_get_bytes_consumed(parser->yajl), 1), size) - 1;

		parser->offset += good;
		text_skip(&parser->unfed, good);
		return parser->status < 0 ? parser->status : malformed(parser, parser->unfed);
	}
	parser->offset += size;
	text_skip(&parser->unfed, size);
	if (at_key && parser->at_system_key && !parser->past_system_key) {
		parser->unfed = TEXT_NONE;
		return read_system_value(parser);
	}
	if (parser->token_bytes > TOKEN_BYTES_MAX)
		return error_set(parser->source->err, -E2BIG,
				 "a JSON string at byte %llu is longer than the limit of %d MiB",
				 parser->offset, TOKEN_BYTES_MAX >> 20);
	return 1;
}

int chrome_parser_step(struct json_parser *parser)
{
	int ret = 0;

	if (parser->unfed.len <= parser->held_back) {
		ret = read_block(parser, &parser->unfed);
		parser->held_back = parser->unfed.len < BLOCK_BYTES ? 0 : strlen(SYSTEM_KEY);
	}
	if (ret >= 0)
		ret = parser->unfed.len ? feed(parser) : at_end(parser);
	if (!ret && !parser->has_events)
		return error_set(parser->source->err, -EINVAL,
				 "this JSON has no \"traceEvents\" array");
	return ret;
}

static bool starts_like_trace(struct text text)
{
	if (text_take_prefix(&text, "[")) {
		text = text_trim(text);
		if (!text.len || text_is(text, "]"))
			return true;
	}
	if (!text_take_prefix(&text, "{"))
		return false;
	text = text_trim(text);
	return text_take_prefix(&text, "\"") || text_take_prefix(&text, "}");
}

ssize_t chrome_find_start(struct text head)
{
	struct text rest = without_byte_order_mark(head);

	/* A systrace page has JSON inside it too. */
	for (rest = text_trim(rest); rest.len && rest.ptr[0] != '<'; rest = text_trim(rest)) {
		if (rest.ptr - head.ptr > PREAMBLE_BYTES_MAX)
			break;
		if (starts_like_trace(rest))
			return rest.ptr - head.ptr;
		text_take_line(&rest);
	}
	return -1;
}

u64 chrome_skip_preamble(struct source *source)
{
	struct text head = source->input->head;
	size_t start = (size_t)max(chrome_find_start(head), 0);
	struct text preamble = without_byte_order_mark((struct text){ head.ptr, start });
	struct bad_lines bad = { 0 };

	for (u64 number = 1; preamble.len; number++) {
		struct text line = text_trim(text_take_line(&preamble));

		if (line.len)
			bad_lines_add(&bad, number, line);
	}
	bad_lines_report(&bad, source);
	return start;
}

void chrome_parser_free(struct json_parser *parser)
{
	for (size_t i = 0; i < ARRAY_SIZE(parser->field_texts); i++)
		buf_release(&parser->field_texts[i]);
	for (size_t i = 0; i < ARRAY_SIZE(parser->arg_texts); i++)
		buf_release(&parser->arg_texts[i]);
	buf_release(&parser->key);
	buf_release(&parser->block);
	vec_release(&parser->places);
	yajl_free(parser->yajl);
	free(parser);
}

struct json_parser *chrome_parser_new(struct source *source, u64 start,
				      struct chrome_handler *handler)
{
	struct json_parser *parser = xnew(struct json_parser);

	parser->source = source;
	parser->handler = handler;
	parser->yajl = open_yajl(&callbacks, parser);
	parser->offset = start;
	return parser;
}

struct text chrome_arg(const struct chrome_record *record, const char *key)
{
	for (size_t i = 0; i < record->arg_count; i++)
		if (text_is(record->args[i].key, key))
			return record->args[i].value;
	return TEXT_NONE;
}
