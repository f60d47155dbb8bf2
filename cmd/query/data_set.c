// SPDX-License-Identifier: MIT
#include "query/data_set.h"

#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include "base/alloc.h"
#include "base/output.h"

/* Each so many bytes of rows are a zstd frame, so that all tables can share one compressor. */
#define FRAME_BYTES (512 << 10)

struct data_set {
	struct batch_target target;
	const char *folder;
};

struct table_file {
	char *path; /* NULL if the table is not to be written */
	struct output out;
	struct buf rows;
};

struct table_files {
	struct row_sink sink;
	VEC(struct table_file) files; /* by table */
	ZSTD_CCtx *zstd;
	struct buf packed;
};

/*
 * A file without a name leaves nothing behind, even after SIGKILL. Where there are none, as on
 * NFS, it has a name with a dot first, which the engines pass over.
 */
static int file_open(struct table_file *file, const char *folder, struct error *err)
{
	int fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);

	if (fd < 0)
		return output_open(&file->out, file->path, 0666, err);
	file->out = (struct output){ .file = fdopen(fd, "w"), .name = file->path };
	if (!file->out.file)
		alloc_failed();
	return 0;
}

static int file_link(struct table_file *file, struct error *err)
{
	char *self = xasprintf("/proc/self/fd/%d", fileno(file->out.file));
	int ret = 0;

	if (fflush(file->out.file) || ferror(file->out.file) ||
	    (linkat(AT_FDCWD, self, AT_FDCWD, file->path, AT_SYMLINK_FOLLOW) && errno != EEXIST))
		ret = error_errno(err, "cannot write %s", file->path);
	free(self);
	return ret;
}

static void write_frame(struct table_files *self, struct table_file *file)
{
	size_t room = ZSTD_compressBound(file->rows.len);
	char *packed = buf_reserve(&self->packed, room);
	size_t size = ZSTD_compress2(self->zstd, packed, room, file->rows.data, file->rows.len);

	/* With that much room, only memory can be lacking. */
	if (ZSTD_isError(size))
		alloc_failed();
	fwrite(packed, 1, size, file->out.file);
	file->rows.len = 0;
}

static void put_row(struct row_sink *sink, size_t table, struct text json)
{
	struct table_files *self = container_of(sink, struct table_files, sink);
	struct table_file *file = &self->files.items[table];

	if (!file->path)
		return;
	if (file->rows.len >= FRAME_BYTES)
		write_frame(self, file);
	buf_put_text(&file->rows, json);
}

/* Returns BATCH_ALREADY_THERE if no file is missing. */
static int open_missing(struct table_files *self, const char *root, struct row_source *source)
{
	int ret = BATCH_ALREADY_THERE;

	vec_for_each(table, &source->options->schema.tables) {
		struct table_file *file = vec_at(&self->files, self->files.count);
		char *folder = xasprintf("%s/%s", root, table->name);
		char *path = xasprintf("%s/" CAPTURE_ID_FORMAT DATA_SET_EXTENSION, folder,
				       source->digest);

		if (ret >= 0 && table->wanted && access(path, F_OK) < 0) {
			file->path = xstrdup(path);
			ret = file_open(file, folder, source->err);
		}
		free(path);
		free(folder);
	}
	return ret;
}

/* Backwards, so that a capture is in "captures" only once its other tables are there. */
static int publish(struct table_files *self, struct error *err)
{
	int ret = 0;

	for (size_t i = self->files.count; i-- && !ret;) {
		struct table_file *file = &self->files.items[i];

		if (!file->path)
			continue;
		write_frame(self, file);
		ret = file->out.temporary ? output_commit(&file->out, err) : file_link(file, err);
	}
	return ret;
}

static int add_capture(struct batch_target *target, struct row_source *source, FILE *spool)
{
	struct table_files self = { .sink = { put_row }, .zstd = ZSTD_createCCtx() };
	int ret;

	if (!self.zstd)
		alloc_failed();
	ZSTD_CCtx_setParameter(self.zstd, ZSTD_c_checksumFlag, 1);
	ret = open_missing(&self, container_of(target, struct data_set, target)->folder, source);
	ret = ret ?: row_source_read(source, &self.sink) ?: publish(&self, source->err);
	vec_for_each(file, &self.files) {
		output_discard(&file->out);
		buf_release(&file->rows);
		free(file->path);
	}
	vec_release(&self.files);
	buf_release(&self.packed);
	ZSTD_freeCCtx(self.zstd);
	return ret;
}

int data_set_add(const char *folder, struct batch *batch, struct error *err)
{
	struct data_set set = { { add_capture }, folder };

	return data_set_describe(folder, &batch->options.schema, err) ?:
		       batch_run(batch, &set.target, err);
}
