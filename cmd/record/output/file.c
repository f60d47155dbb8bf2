// SPDX-License-Identifier: MIT
#include "record/output/file.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"

#define OWNER_ONLY (S_IRUSR | S_IWUSR)

int recording_file_open(struct recording_file *file, const char *path, const struct user *owner,
			struct export_options export, struct error *err)
{
	const struct writer *writer = writer_for_path(path);
	int ret = user_enter(owner, err);

	*file = (struct recording_file){ .owner = owner, .path = path, .export = export };
	if (ret < 0)
		return ret;
	if (writer && strcmp(writer->name, "tmk") != 0) {
		file->writer = writer;
		file->interim_path = xasprintf("%s.%d.tmk", path, getpid());
	}
	ret = output_open(&file->output, file->interim_path ?: path, OWNER_ONLY, err);
	user_leave(owner);
	if (ret < 0)
		error_describe(err, ret, "cannot write %s: %s", path, strerror(-ret));
	if (ret == -EACCES && owner->is_other)
		error_hint(err,
			   "files are written with the rights of %s, not root's; "
			   "choose another place with -o",
			   owner->name ?: "whoever ran sudo");
	return ret;
}

int recording_file_publish(struct recording_file *file, struct error *err)
{
	int ret = user_enter(file->owner, err);

	if (ret < 0)
		return ret;
	ret = output_publish(&file->output, err);
	user_leave(file->owner);
	return ret;
}

static int convert(const struct recording_file *file, struct error *err)
{
	struct output out;
	int ret = output_open(&out, file->path, OWNER_ONLY, err);

	if (ret < 0)
		return ret;
	ret = writer_convert_file(file->writer, file->export, file->interim_path, out.file, err);
	ret = ret < 0 ? ret : output_commit(&out, err);
	output_discard(&out);
	return ret;
}

int recording_file_commit(struct recording_file *file, u64 *bytes, struct error *err)
{
	struct stat status;
	int ret = output_commit(&file->output, err);

	if (ret < 0 || !file->writer)
		return ret;
	if (convert(file, err) < 0)
		return error_hint(err, "the recording is safe in %s", file->interim_path);
	unlink(file->interim_path);
	if (!stat(file->path, &status))
		*bytes = (u64)status.st_size;
	return 0;
}

void recording_file_blame(const struct recording_file *file, struct error *err)
{
	int code = err->code;

	if (!file->output.file || !ferror(file->output.file))
		return;
	error_describe(err, code, "cannot write %s: %s", file->output.name,
		       code == -EINTR ? "nobody is reading it" : strerror(-code));
}

void recording_file_close(struct recording_file *file)
{
	output_discard(&file->output);
	free(file->interim_path);
	file->interim_path = NULL;
}
