/* SPDX-License-Identifier: MIT */
/* Files and folders that people may well try, which tracemark knows and does not read. */
#ifndef READ_FOREIGN_H
#define READ_FOREIGN_H

#include "base/error.h"
#include "base/text.h"

struct foreign_format {
	const char *what;
	const char *hint; /* what to do with it instead */
	bool is_trace;
};

/* By the first bytes of a file; NULL if it is none of them. */
const struct foreign_format *foreign_find(struct text head);

/* Each sets an error that names the format and the next step, and returns its code. */
int foreign_refuse(const struct foreign_format *format, struct error *err);
int foreign_refuse_folder(const char *path, struct error *err);

#endif
