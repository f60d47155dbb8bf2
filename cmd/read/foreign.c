// SPDX-License-Identifier: MIT
#include "read/foreign.h"

#include <fts.h>
#include <stdio.h>

#define MAGIC_BYTES_MAX 64

/* LTTng keeps a trace as deep as SESSION/ust/uid/1000/64-bit/metadata. */
#define FOLDER_DEPTH_MAX 5
#define FOLDER_ENTRIES_MAX 4096

static const struct foreign_format ctf = {
	"a CTF trace, as LTTng writes",
	"babeltrace2 prints it and Trace Compass shows it; neither converts it to a format that tracemark reads",
	true,
};
static const struct foreign_format tracy = {
	"a Tracy capture",
	"open it in Tracy, which exports no format that tracemark reads",
	true,
};
static const struct foreign_format go_trace = {
	"a Go execution trace",
	"\"go tool trace -http=127.0.0.1:6060 FILE\" serves it as Chrome JSON: save http://127.0.0.1:6060/jsontrace",
	true,
};
static const struct foreign_format simpleperf = {
	"a simpleperf report, as Android Studio saves",
	"take the perf.data that it was made from, and print that with the NDK's report_sample.py",
	true,
};
static const struct foreign_format uftrace = {
	"a uftrace recording",
	"convert its folder first: uftrace dump --chrome -d FOLDER > trace.json",
	true,
};
static const struct foreign_format program = { "a program",
					       "to trace it, run: tracemark record -- PROGRAM" };
static const struct foreign_format seven_zip = { "a 7-Zip archive", "unpack it first" };
static const struct foreign_format rar = { "a RAR archive", "unpack it first" };
static const struct foreign_format utf16 = { "UTF-16 text",
					     "convert it first: iconv -f UTF-16 -t UTF-8" };

static const struct {
	const char *magic;
	const struct foreign_format *format;
	const char *then; /* what must follow soon, if the magic is too common */
} magics[] = {
	/* A stream, and metadata in packets, in both byte orders; then CTF 1's and 2's as text. */
	{ "\301\037\374\301", &ctf },
	{ "\301\374\037\301", &ctf },
	{ "\127\035\321\165", &ctf },
	{ "\165\321\035\127", &ctf },
	{ "/* CTF 1.", &ctf },
	{ "\036{", &ctf, "\"preamble\"" },

	{ "tr\375P", &tracy },
	{ "tlZ\004", &tracy },
	{ "tZst", &tracy },
	{ "go 1.", &go_trace, " trace" },
	{ "SIMPLEPERF", &simpleperf },
	{ "Ftrace!", &uftrace },

	{ "\177ELF", &program },
	{ "7z\274\257", &seven_zip },
	{ "Rar!", &rar },
	{ "\377\376", &utf16 },
	{ "\376\377", &utf16 },
};

const struct foreign_format *foreign_find(struct text head)
{
	for (size_t i = 0; i < ARRAY_SIZE(magics); i++) {
		struct text start = { head.ptr, min(head.len, MAGIC_BYTES_MAX) };

		if (text_take_prefix(&start, magics[i].magic) &&
		    (!magics[i].then || text_find(start, magics[i].then)))
			return magics[i].format;
	}
	return NULL;
}

int foreign_refuse(const struct foreign_format *format, struct error *err)
{
	error_describe(err, -EINVAL, "not a trace that tracemark reads: it is %s", format->what);
	return error_hint(err, "%s", format->hint);
}

static const struct foreign_format *format_of_file(const char *path)
{
	FILE *file = fopen(path, "re");
	char head[MAGIC_BYTES_MAX];
	size_t size;

	if (!file)
		return NULL;
	size = fread(head, 1, sizeof(head), file);
	fclose(file);
	return foreign_find((struct text){ head, size });
}

/* uftrace's folder has a file "info" at its top, and each of CTF's has "metadata". */
static bool tells_format(const FTSENT *entry)
{
	return entry->fts_info == FTS_F &&
	       (!strcmp(entry->fts_name, "metadata") ||
		(!strcmp(entry->fts_name, "info") && entry->fts_level == 1));
}

static const struct foreign_format *format_of_folder(const char *path)
{
	char *roots[] = { (char *)path, NULL };
	FTS *walk = fts_open(roots, FTS_COMFOLLOW | FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
	const struct foreign_format *format = NULL;
	FTSENT *entry;

	if (!walk)
		return NULL;
	for (int i = 0; i < FOLDER_ENTRIES_MAX && !format && (entry = fts_read(walk)); i++) {
		if (entry->fts_level == FOLDER_DEPTH_MAX)
			fts_set(walk, entry, FTS_SKIP);
		if (tells_format(entry))
			format = format_of_file(entry->fts_path);
	}
	fts_close(walk);
	return format;
}

int foreign_refuse_folder(const char *path, struct error *err)
{
	const struct foreign_format *format = format_of_folder(path);

	if (format && format->is_trace)
		return foreign_refuse(format, err);
	error_describe(err, -EISDIR, "it is a folder");
	return error_hint(err, "name the captures in it");
}
