/* SPDX-License-Identifier: MIT */
/*
 * The file that a recording goes to. It is made with its owner's rights, for
 * the owner alone. Any format but .tmk is converted from one at the end.
 */
#ifndef RECORD_OUTPUT_FILE_H
#define RECORD_OUTPUT_FILE_H

#include "base/output.h"
#include "base/privileges.h"
#include "write/writer.h"

struct recording_file {
	struct output output; /* write .tmk to this */
	const struct user *owner;
	const char *path;
	const struct writer *writer; /* NULL for .tmk */
	char *interim_path;
	struct export_options export;
};

/* path and owner must outlive the file. Close it after a failure too. */
int recording_file_open(struct recording_file *file, const char *path, const struct user *owner,
			struct export_options export, struct error *err);

/* From now on the file replaces any earlier one, and is there even if we are killed. */
int recording_file_publish(struct recording_file *file, struct error *err);

/*
 * Closes and converts, which changes *bytes. The caller has become the owner,
 * who could have tampered with what is read back.
 */
int recording_file_commit(struct recording_file *file, u64 *bytes, struct error *err);

/* If err is about a write to this file, which the .tmk writer knows no name for, names it. */
void recording_file_blame(const struct recording_file *file, struct error *err);

void recording_file_close(struct recording_file *file);

#endif
