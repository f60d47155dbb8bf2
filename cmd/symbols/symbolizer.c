// SPDX-License-Identifier: MIT
#include "symbols/symbolizer.h"

#include <errno.h>

#include "base/alloc.h"
#include "symbols/find_file.h"
#include "symbols/helper_client.h"
#include "symbols/unwind_place.h"

#define FRAMES_PER_ADDRESS_MAX 32

/* A capture from another machine may name hundreds. */
#define MISSING_FILES_NAMED 8

struct dso {
	struct symbolizer *symbolizer;
	u32 number; /* for the helper */
	str_id name; /* without its directory */
	struct dso_file first_file;
	struct elf_file *elf; /* with opens_here */
	bool has_file;
	VEC(struct dso_file) unopened; /* with after_recording */
	VEC(struct load_segment) segments;
	struct map resolved; /* struct resolved_address by address and kind */
};

struct symbolizer {
	struct trace *trace;
	const char *hidden_prefix;
	bool opens_here, after_recording;
	u32 missing_files;
	struct symbol_helper helper;
	struct strtab keys; /* build ids, and files as file_key() spells them */
	struct map by_file, by_build_id; /* struct dso by an id from keys */
	VEC(struct dso *) dsos;
	struct dso unknown; /* keeps the addresses that are in no DSO */
	size_t resolved_count;
	struct arena arena;
	struct buf scratch;
};

struct symbolizer *symbolizer_new(struct trace *trace, struct symbolizer_options options)
{
	struct symbolizer *symbolizer = xnew(struct symbolizer);

	symbolizer->trace = trace;
	symbolizer->hidden_prefix = options.hidden_prefix;
	symbolizer->opens_here = options.opens_here;
	symbolizer->after_recording = options.after_recording;
	symbolizer->helper.drop_privileges = options.drop_privileges;
	symbolizer->helper.context = options.context;
	if (options.forks_early)
		symbolizer->helper.failed = !symbol_helper_start(&symbolizer->helper);
	return symbolizer;
}

static void dso_release(struct dso *dso)
{
	vec_release(&dso->segments);
	map_release(&dso->resolved, NULL);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	symbol_helper_release(&symbolizer->helper);
	strtab_release(&symbolizer->keys);
	map_release(&symbolizer->by_file, NULL);
	map_release(&symbolizer->by_build_id, NULL);
	vec_for_each(dso, &symbolizer->dsos) {
		elf_file_close((*dso)->elf);
		vec_release(&(*dso)->unopened);
		dso_release(*dso);
	}
	vec_release(&symbolizer->dsos);
	dso_release(&symbolizer->unknown);
	arena_release(&symbolizer->arena);
	buf_release(&symbolizer->scratch);
	free(symbolizer);
}

static void warn_helper_failed(struct trace *trace)
{
	trace_warn(trace,
		   "some functions are shown as addresses: the process that reads symbols failed");
}

static void warn_of_missing_file(struct symbolizer *symbolizer, struct text path, int code)
{
	const char *stale = symbolizer->after_recording ?
				    "the file here is not known to be the one that was recorded" :
				    "the file changed after it was loaded";

	if (symbolizer->after_recording && symbolizer->missing_files++ >= MISSING_FILES_NAMED)
		trace_warn(symbolizer->trace, "functions in more files are shown as addresses too");
	else
		trace_warn(symbolizer->trace, "functions in %.*s are shown as addresses: %s",
			   TEXT_ARGS(path), code == -ESTALE ? stale : strerror(-code));
}

/* Answers as symbol_helper_open() does. */
static int open_here(struct symbolizer *symbolizer, struct dso *dso, const struct dso_file *file,
		     struct cursor *segments)
{
	struct elf_file *elf;
	int ret = dso->elf ? -EEXIST : dso_file_open(file, &elf);

	if (ret < 0)
		return ret;
	dso->elf = elf;
	symbolizer->scratch.len = 0;
	elf_file_put_segments(elf, &symbolizer->scratch);
	*segments = cursor_of(symbolizer->scratch.data, symbolizer->scratch.len);
	return 0;
}

static void dso_open(struct symbolizer *symbolizer, struct dso *dso, const struct dso_file *file)
{
	struct load_segment segment;
	struct cursor reply;
	int ret = symbolizer->opens_here ?
			  open_here(symbolizer, dso, file, &reply) :
			  symbol_helper_open(&symbolizer->helper, dso->number, file, &reply);

	if (ret == -EPIPE)
		warn_helper_failed(symbolizer->trace);
	else if (ret < 0 && !dso->has_file)
		warn_of_missing_file(symbolizer, file->path, ret);
	if (ret < 0)
		return;

	/* This file has more names than any that the DSO had before. */
	dso_release(dso);
	dso->has_file = true;
	while (cursor_left(&reply) >= sizeof(segment)) {
		memcpy(&segment, cursor_take(&reply, sizeof(segment)), sizeof(segment));
		vec_push(&dso->segments, segment);
	}
}

static struct dso *dso_new(struct symbolizer *symbolizer, const struct dso_file *file)
{
	struct dso *dso = arena_new(&symbolizer->arena, struct dso);

	dso->symbolizer = symbolizer;
	dso->number = (u32)symbolizer->dsos.count;
	dso->name = trace_intern(symbolizer->trace, text_base_name(file->path));
	dso->first_file = *file;
	dso->first_file.path = arena_copy_text(&symbolizer->arena, file->path);
	vec_push(&symbolizer->dsos, dso);
	return dso;
}

static struct dso *dso_for_new_file(struct symbolizer *symbolizer, const struct dso_file *file)
{
	struct text build_id = build_id_text(&file->identity.build_id);
	struct dso *dso;
	str_id key;

	if (!build_id.len)
		return dso_new(symbolizer, file);
	key = strtab_intern(&symbolizer->keys, build_id);
	dso = map_get(&symbolizer->by_build_id, key, 0);
	if (!dso) {
		dso = dso_new(symbolizer, file);
		map_put(&symbolizer->by_build_id, key, 0, dso);
	}
	return dso;
}

/* The identity and the path. */
static struct text file_key(const struct dso_file *file, struct buf *key)
{
	struct text build_id = build_id_text(&file->identity.build_id);

	key->len = 0;
	buf_put_varint(key, build_id.len);
	buf_put_text(key, build_id);
	if (!build_id.len) {
		buf_put_varint(key, file->identity.size);
		buf_put_varint(key, file->identity.mtime_ns);
		buf_put_varint(key, file->identity.inode);
		buf_put_varint(key, file->identity.generation);
	}
	buf_put_text(key, file->path);
	return buf_text(key);
}

static void open_later(struct symbolizer *symbolizer, struct dso *dso, const struct dso_file *file)
{
	vec_push(&dso->unopened, *file);
	vec_last(&dso->unopened).path = arena_copy_text(&symbolizer->arena, file->path);
}

static out_of_line void open_now(struct dso *dso)
{
	vec_for_each(file, &dso->unopened)
		if (!dso->has_file)
			dso_open(dso->symbolizer, dso, file);
	vec_release(&dso->unopened);
}

struct dso *symbolizer_add_dso(struct symbolizer *symbolizer, const struct dso_file *file)
{
	struct text key = file_key(file, &symbolizer->scratch);
	struct dso *dso = map_get(&symbolizer->by_file, strtab_find(&symbolizer->keys, key), 0);

	if (dso || symbolizer->by_file.count >= DSO_FILES_MAX)
		return dso;
	dso = dso_for_new_file(symbolizer, file);
	map_put(&symbolizer->by_file, strtab_intern(&symbolizer->keys, key), 0, dso);
	if ((file->path.len && file->path.ptr[0] == '/') || text_is(file->path, VDSO_PATH))
		(symbolizer->after_recording ? open_later : dso_open)(symbolizer, dso, file);
	return dso;
}

const struct map *symbolizer_files(const struct symbolizer *symbolizer)
{
	return &symbolizer->by_file;
}

void symbolizer_close_dso(struct symbolizer *symbolizer, struct dso *dso)
{
	struct text key = file_key(&dso->first_file, &symbolizer->scratch);

	map_remove(&symbolizer->by_file, strtab_find(&symbolizer->keys, key), 0);
	if (dso->has_file && !symbolizer->opens_here)
		symbol_helper_close(&symbolizer->helper, dso->number);
	elf_file_close(dso->elf);
	dso->elf = NULL;
	symbolizer->resolved_count -= dso->resolved.count;
	dso_release(dso);
}

const struct dso_file *dso_first_file(const struct dso *dso)
{
	return &dso->first_file;
}

struct elf_file *dso_elf_file(const struct dso *dso)
{
	return dso->elf;
}

struct dso_address dso_address_at_offset(struct dso *dso, u64 offset)
{
	if (unlikely(dso->unopened.count))
		open_now(dso);
	if (!dso->has_file)
		return (struct dso_address){ dso, offset };
	vec_for_each(segment, &dso->segments)
		if (offset >= segment->offset && offset - segment->offset < segment->size)
			return (struct dso_address){ dso,
						     offset - segment->offset + segment->address };
	return (struct dso_address){ NULL, 0 };
}

struct cursor dso_unwind_place(struct dso_address at)
{
	struct symbolizer *symbolizer = at.dso->symbolizer;
	struct cursor place = cursor_of(NULL, 0);

	if (at.dso->elf) {
		symbolizer->scratch.len = 0;
		unwind_place_put(at.dso->elf, at.address, &symbolizer->scratch);
		return cursor_of(symbolizer->scratch.data, symbolizer->scratch.len);
	}
	if (at.dso->has_file && !symbolizer->opens_here &&
	    symbol_helper_unwind_place(&symbolizer->helper, at.dso->number, at.address, &place))
		warn_helper_failed(symbolizer->trace);
	return place;
}

static str_id intern_unless_empty(struct trace *trace, struct text text)
{
	return text.len ? trace_intern(trace, text) : 0;
}

/* Fills at most FRAMES_PER_ADDRESS_MAX, and returns how many. */
static size_t look_up_frames(struct symbolizer *symbolizer, enum address_kind kind,
			     struct dso_address at, struct site *frames)
{
	struct trace *trace = symbolizer->trace;
	struct cursor reply;
	size_t count = 0;

	if (!at.dso || !at.dso->has_file)
		return 0;
	if (symbol_helper_look_up(&symbolizer->helper, at.dso->number, kind, at.address, &reply))
		warn_helper_failed(trace);
	for (; cursor_left(&reply) && count < FRAMES_PER_ADDRESS_MAX; count++) {
		frames[count].function = intern_unless_empty(trace, cursor_string(&reply));
		frames[count].file = intern_unless_empty(trace, cursor_string(&reply));
		frames[count].line = (u32)cursor_varint(&reply);
		frames[count].object = frames[count].function ? at.dso->name : 0;
	}
	return count;
}

/* "libgame.so+0x1a40", which addr2line can take further. */
static str_id name_from_address(struct symbolizer *symbolizer, struct dso_address at)
{
	struct buf *name = &symbolizer->scratch;

	name->len = 0;
	buf_put_string(name, at.dso ? trace_string(symbolizer->trace, at.dso->name) : "?");
	if (at.dso || at.address)
		buf_printf(name, "+%#llx", at.address);
	return trace_intern(symbolizer->trace, buf_text(name));
}

static bool is_hidden(const struct symbolizer *symbolizer, const struct site *frame)
{
	struct text function = trace_text(symbolizer->trace, frame->function);

	return symbolizer->hidden_prefix && text_take_prefix(&function, symbolizer->hidden_prefix);
}

static const struct resolved_address *resolve(struct symbolizer *symbolizer, enum address_kind kind,
					      struct dso_address at, u64 function)
{
	struct site frames[FRAMES_PER_ADDRESS_MAX] = { 0 };
	size_t count = look_up_frames(symbolizer, kind, at, frames);
	struct resolved_address *resolved;

	if (function && at.dso && !frames[0].function)
		return symbolizer_resolve(symbolizer, ADDRESS_FUNCTION,
					  (struct dso_address){ at.dso, function });
	count = kind == ADDRESS_VARIABLE ? 0 : max(count, 1);
	resolved = arena_alloc(&symbolizer->arena,
			       sizeof(*resolved) + count * sizeof(resolved->sites[0]));
	for (struct site *frame = frames; frame < frames + count; frame++) {
		if (kind == ADDRESS_RETURN && is_hidden(symbolizer, frame))
			continue;
		if (!frame->function)
			frame->function = name_from_address(symbolizer, at);
		resolved->sites[resolved->count++] = trace_intern_site(symbolizer->trace, *frame);
	}
	resolved->name = frames[0].function;
	return resolved;
}

static struct map *cache_of(struct symbolizer *symbolizer, struct dso *dso)
{
	return dso ? &dso->resolved : &symbolizer->unknown.resolved;
}

static out_of_line const struct resolved_address *resolve_and_keep(struct symbolizer *symbolizer,
								   enum address_kind kind,
								   struct dso_address at,
								   u64 function)
{
	const struct resolved_address *resolved;

	if (symbolizer->resolved_count >= RESOLVED_ADDRESSES_MAX)
		at = (struct dso_address){ NULL, 0 };
	resolved = map_get(cache_of(symbolizer, at.dso), at.address, kind);
	if (!resolved) {
		resolved = resolve(symbolizer, kind, at, function);
		map_put(cache_of(symbolizer, at.dso), at.address, kind, (void *)resolved);
		symbolizer->resolved_count++;
	}
	return resolved;
}

const struct resolved_address *symbolizer_resolve(struct symbolizer *symbolizer,
						  enum address_kind kind, struct dso_address at)
{
	const struct resolved_address *resolved =
		map_get(cache_of(symbolizer, at.dso), at.address, kind);

	return likely(resolved) ? resolved : resolve_and_keep(symbolizer, kind, at, 0);
}

const struct resolved_address *symbolizer_resolve_frame(struct symbolizer *symbolizer,
							enum address_kind kind,
							struct dso_address at, u64 function)
{
	return map_get(cache_of(symbolizer, at.dso), at.address, kind) ?:
		       resolve_and_keep(symbolizer, kind, at, function);
}
