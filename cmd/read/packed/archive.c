// SPDX-License-Identifier: MIT
/* What libarchive unpacks: compressed files, and archives with one capture among their files. */
#include <archive.h>
#include <archive_entry.h>
#include <unistd.h>

#include "base/alloc.h"
#include "read/foreign.h"
#include "read/packed/packed.h"
#include "read/reader.h"

#define BLOCK_BYTES (64 << 10)
#define LISTED_NAMES_MAX 8

static struct archive *new_archive(void)
{
	struct archive *archive = archive_read_new();

	if (!archive)
		alloc_failed();
	return archive;
}

/* Not all filters: for some, libarchive would run another program. */
static struct archive *new_decompressor(void)
{
	struct archive *archive = new_archive();

	archive_read_support_filter_bzip2(archive);
	archive_read_support_filter_lz4(archive);
	archive_read_support_filter_xz(archive);
	archive_read_support_format_empty(archive);
	archive_read_support_format_raw(archive);
	return archive;
}

static struct archive *new_extractor(int (*support_zip)(struct archive *archive))
{
	struct archive *archive = new_archive();

	archive_read_support_format_tar(archive);
	support_zip(archive);
	return archive;
}

static bool open_input(struct archive *archive, const struct input *input)
{
	return lseek(input->fd, 0, SEEK_SET) == 0 &&
	       archive_read_open_fd(archive, input->fd, BLOCK_BYTES) == ARCHIVE_OK;
}

/* Appends the current file to plain, until that has at least size bytes. */
static int copy_data(struct archive *archive, struct input *plain, u64 size, struct error *err)
{
	char block[BLOCK_BYTES];
	la_ssize_t got = 0;
	int ret = 0;

	while (!ret && plain->size < size &&
	       (got = archive_read_data(archive, block, sizeof(block))) > 0)
		ret = input_append(plain, block, (size_t)got, err);
	plain->truncated |= got < 0;
	return ret;
}

/* Any bytes open as they are, so a failure is a filter's, which has met the end of the head. */
static bool compressed_recognises(struct text head)
{
	struct archive *archive = new_decompressor();
	bool found = head.len && (archive_read_open_memory(archive, head.ptr, head.len) < 0 ||
				  archive_filter_code(archive, 0) != ARCHIVE_FILTER_NONE);

	archive_read_free(archive);
	return found;
}

static int compressed_unpack(struct input *packed, struct input *plain, struct error *err)
{
	struct archive *archive = new_decompressor();
	struct archive_entry *entry;
	int status = open_input(archive, packed) ? archive_read_next_header(archive, &entry) :
						   ARCHIVE_FATAL;
	int ret = status == ARCHIVE_OK ? copy_data(archive, plain, S64_MAX, err) : 0;

	plain->truncated |= status < 0;
	archive_read_free(archive);
	return ret;
}

const struct packed_format packed_compressed = { compressed_recognises, compressed_unpack };

/*
 * A file of zeroes passes for an empty tar archive, but is more likely a capture gone wrong.
 * The seeking zip reader would claim any head that has a zip's last record near its end.
 */
static bool archive_recognises(struct text head)
{
	struct archive *archive = new_extractor(archive_read_support_format_zip_streamable);
	bool found = head.len && head.ptr[0] &&
		     archive_read_open_memory(archive, head.ptr, head.len) == ARCHIVE_OK;

	archive_read_free(archive);
	return found;
}

/* Names for a message: the first few, and how many there are. */
struct name_list {
	struct buf first;
	size_t count;
};

static void name_list_add(struct name_list *list, const char *name)
{
	if (list->count++ < LISTED_NAMES_MAX)
		buf_put_listed(&list->first, name);
}

static const char *name_list_finish(struct name_list *list)
{
	if (list->count > LISTED_NAMES_MAX)
		buf_printf(&list->first, " and %zu more", list->count - LISTED_NAMES_MAX);
	return buf_string(&list->first);
}

/* The search of an archive for its capture. */
struct archive_search {
	struct archive *archive;
	struct input *first; /* the first capture, once there is one */
	struct name_list captures, others;
	const struct foreign_format *foreign; /* of a trace among the others, or NULL */
	bool damaged;
	char *reason; /* libarchive's first complaint, or NULL */
};

static void note_damage(struct archive_search *search)
{
	const char *reason = archive_error_string(search->archive);

	search->damaged = true;
	if (reason && !search->reason)
		search->reason = xstrdup(reason);
}

/* Returns whether the current file is a capture, or -errno. Only a likely one is copied whole. */
static int extract(struct archive *archive, struct input *file, struct error *err)
{
	int ret = copy_data(archive, file, INPUT_HEAD_BYTES, err);

	if (ret < 0 || !(reader_recognises(file->head) || packed_recognises(file->head)))
		return ret;
	ret = copy_data(archive, file, S64_MAX, err) ?: packed_open(file, err);
	if (ret == -ENODATA)
		return 0;
	return ret ?: reader_recognises(file->head);
}

static int examine_entry(struct archive_search *search, struct archive_entry *entry,
			 const struct input *packed, struct error *err)
{
	const char *name = archive_entry_pathname(entry) ?: "a file with an unreadable name";
	const struct foreign_format *foreign;
	struct input file;
	int ret;

	if (archive_entry_filetype(entry) != AE_IFREG)
		return 0;
	if (archive_entry_is_encrypted(entry))
		return error_set(err, -EACCES, "%s in the archive is encrypted; unpack it first",
				 name);
	file = input_inside(packed);
	ret = extract(search->archive, &file, err);
	name_list_add(ret > 0 ? &search->captures : &search->others, name);
	foreign = foreign_find(file.head);
	if (foreign && foreign->is_trace)
		search->foreign = foreign;
	if (file.truncated)
		note_damage(search);
	if (ret > 0 && search->captures.count == 1) {
		input_close(search->first);
		*search->first = file;
	} else {
		input_close(&file);
	}
	return min(ret, 0);
}

static int examine_entries(struct archive_search *search, const struct input *packed,
			   struct error *err)
{
	struct archive_entry *entry;
	int status, ret = 0;

	while (!ret &&
	       (status = archive_read_next_header(search->archive, &entry)) != ARCHIVE_EOF) {
		if (status < ARCHIVE_WARN || status == ARCHIVE_RETRY) {
			note_damage(search);
			search->first->truncated = true;
			break;
		}
		ret = examine_entry(search, entry, packed, err);
	}
	return ret;
}

static int expect_one_capture(struct archive_search *search, struct error *err)
{
	if (search->captures.count == 1)
		return 0;
	if (search->captures.count) {
		error_describe(err, -EINVAL, "the archive holds %zu captures: %s",
			       search->captures.count, name_list_finish(&search->captures));
		return error_hint(err, "unpack it, and name the ones to read");
	}
	if (search->reason)
		return error_set(err, -ENODATA,
				 "the archive is cut short, damaged or of an unsupported kind: %s",
				 search->reason);
	if (search->damaged)
		return error_set(
			err, -ENODATA,
			"the archive is cut short or damaged, and no capture in it can be read");
	if (!search->others.count)
		return error_set(err, -ENODATA, "the archive holds no file");
	error_describe(err, -ENODATA, "the archive holds no trace that tracemark reads, only %s",
		       search->foreign ? search->foreign->what : name_list_finish(&search->others));
	return search->foreign ? error_hint(err, "%s", search->foreign->hint) : error_code(err);
}

static int archive_unpack(struct input *packed, struct input *plain, struct error *err)
{
	struct archive_search search = { new_extractor(archive_read_support_format_zip), plain,
					 .damaged = packed->truncated };
	int ret = 0;

	if (open_input(search.archive, packed))
		ret = examine_entries(&search, packed, err);
	else
		note_damage(&search);
	ret = ret ?: expect_one_capture(&search, err);
	archive_read_free(search.archive);
	buf_release(&search.captures.first);
	buf_release(&search.others.first);
	free(search.reason);
	return ret;
}

const struct packed_format packed_archive = { archive_recognises, archive_unpack };
