// SPDX-License-Identifier: MIT
#include "record/symbols/cache.h"

/* What a program can make the recorder remember. Beyond that, a place is unknown. */
#define OBJECTS_MAX 65536
#define PLACES_MAX (1 << 20)
#define FRAMES_PER_PLACE_MAX 32

struct object {
	str_id name; /* without its directory */
};

static struct text base_name(struct text path)
{
	const char *slash = memrchr(path.ptr, '/', path.len);

	if (!slash)
		return path;
	return (struct text){ slash + 1, path.len - (size_t)(slash + 1 - path.ptr) };
}

void places_add_object(struct places *places, const struct event *ext)
{
	struct trace *trace = places->reader.session->trace;
	const u64 *words = ext->ext.words;
	struct object_file file;
	struct object *object;
	int ret;

	if (ext->ext.count < TRACEMARK_OBJECT_WORDS || !ext->text.len ||
	    places->objects.count >= OBJECTS_MAX || map_get(&places->objects, (u32)words[0], 0))
		return;
	file = (struct object_file){ (u32)words[0], ext->tid, words[1], words[2], ext->text };
	object = arena_new(&places->arena, struct object);
	object->name = trace_intern(trace, base_name(file.path));
	map_put(&places->objects, file.id, 0, object);

	/* What has no path, such as the vDSO, is not a file. */
	if (file.path.ptr[0] != '/')
		return;
	ret = symbol_reader_open(&places->reader, &file);
	if (ret < 0 && ret != -EPIPE)
		trace_warn(
			trace, "functions in %.*s are shown as addresses: %s", TEXT_ARGS(file.path),
			ret == -ESTALE ? "the file changed after it was loaded" : strerror(-ret));
}

static str_id intern_unless_empty(struct trace *trace, struct text text)
{
	return text.len ? trace_intern(trace, text) : 0;
}

/* "libgame.so+0x1a40", which addr2line can take further. */
static str_id name_from_address(struct trace *trace, const struct object *object, u64 location)
{
	struct buf name = { 0 };
	str_id id;

	buf_put_string(&name, object ? trace_string(trace, object->name) : "?");
	if (location)
		buf_printf(&name, "+%#x", tracemark_location_address(location));
	id = trace_intern(trace, buf_text(&name));
	buf_release(&name);
	return id;
}

static size_t read_frames(struct trace *trace, struct cursor reply, struct site *frames)
{
	size_t count = 0;

	for (; cursor_left(&reply) && count < FRAMES_PER_PLACE_MAX; count++) {
		frames[count].function = intern_unless_empty(trace, cursor_string(&reply));
		frames[count].file = intern_unless_empty(trace, cursor_string(&reply));
		frames[count].line = (u32)cursor_varint(&reply);
	}
	return count;
}

/* The inline functions of our own headers are of no interest in a stack. */
static bool is_ours(const struct trace *trace, const struct site *frame)
{
	struct text function = trace_text(trace, frame->function);

	return text_take_prefix(&function, "tracemark_");
}

static struct place *place_new(struct places *places, enum image_query query, u64 location)
{
	struct trace *trace = places->reader.session->trace;
	u32 id = tracemark_location_object(location);
	const struct object *object = map_get(&places->objects, id, 0);
	struct site frames[FRAMES_PER_PLACE_MAX] = { 0 };
	struct place *place;
	size_t count = 0;

	if (object)
		count = read_frames(trace,
				    symbol_reader_describe(&places->reader, query, id,
							   tracemark_location_address(location)),
				    frames);
	else if (location)
		trace_warn(
			trace,
			"some functions are shown as addresses: the marker that named their file was lost");

	count = query == IMAGE_VARIABLE ? 0 : max(count, 1);
	place = arena_alloc(&places->arena, sizeof(*place) + count * sizeof(place->sites[0]));
	for (struct site *frame = frames; frame < frames + count; frame++) {
		if (query == IMAGE_RETURN && is_ours(trace, frame))
			continue;
		if (object && frame->function)
			frame->object = object->name;
		else
			frame->function = name_from_address(trace, object, location);
		place->sites[place->count++] = trace_intern_site(trace, *frame);
	}
	place->name = frames[0].function;
	return place;
}

struct place *places_look_up(struct places *places, enum image_query query, u64 location)
{
	struct place *place;

	if (places->known.count >= PLACES_MAX)
		location = 0;
	place = map_get(&places->known, location, query);
	if (!place) {
		place = place_new(places, query, location);
		map_put(&places->known, location, query, place);
	}
	return place;
}

u32 places_stack(struct places *places, struct locations locations)
{
	places->frames.count = 0;
	for (size_t i = 0; i < locations.count; i++) {
		const struct place *place = places_get(places, IMAGE_RETURN, locations.items[i]);

		for (u32 frame = 0; frame < place->count; frame++)
			vec_push(&places->frames, place->sites[frame]);
	}
	return trace_intern_stack(places->reader.session->trace, places->frames.items,
				  places->frames.count);
}

void places_release(struct places *places)
{
	symbol_reader_release(&places->reader);
	map_release(&places->objects, NULL);
	map_release(&places->known, NULL);
	arena_release(&places->arena);
	vec_release(&places->frames);
}
