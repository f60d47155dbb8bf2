/* SPDX-License-Identifier: MIT */
/* The constants of trace-cmd's file format; see trace-cmd.dat.v6(5) and trace-cmd.dat.v7(5). */
#ifndef FORMAT_TRACE_DAT_H
#define FORMAT_TRACE_DAT_H

#define DAT_MAGIC "\x17\x08\x44tracing"

/* Version 6 introduces what follows the headers with one of these. Each ends in a NUL. */
#define DAT_TAG_OPTIONS "options  "
#define DAT_TAG_FLYRECORD "flyrecord"
#define DAT_TAG_LATENCY "latency  "

/* In version 7 a section has the number of the option that points to it. */
enum dat_option {
	DAT_OPTION_DONE = 0,
	DAT_OPTION_DATE = 1,
	DAT_OPTION_CPU_STATS = 2,
	DAT_OPTION_BUFFER = 3,
	DAT_OPTION_CLOCK = 4,
	DAT_OPTION_UNAME = 5,
	DAT_OPTION_OFFSET = 7,
	DAT_OPTION_CPU_COUNT = 8,
	DAT_OPTION_VERSION = 9,
	DAT_OPTION_TIME_SHIFT = 12,
	DAT_OPTION_TSC_TO_NS = 14,
	DAT_OPTION_STRINGS = 15,
	DAT_OPTION_HEADERS = 16,
	DAT_OPTION_FTRACE_FORMATS = 17,
	DAT_OPTION_EVENT_FORMATS = 18,
	DAT_OPTION_KALLSYMS = 19,
	DAT_OPTION_PRINTK = 20,
	DAT_OPTION_CMDLINES = 21,
	DAT_OPTION_BUFFER_TEXT = 22,
	DAT_OPTION_TGIDS = 32, /* gpuvis's own */
	DAT_OPTION_WARNING = 0x746d, /* ours: a sentence about the capture */
};

/*
 * KernelShark and trace-cmd complain of each option that they do not know. They read the writer's
 * version only up to its NUL, so after this one come those last two: a 16-bit id and a string each.
 */
#define DAT_OWN_VERSION "tracemark"

#define DAT_SECTION_COMPRESSED 1

/* The largest sub-buffer that a kernel makes: 128 pages of 64 KiB. */
#define DAT_PAGE_SIZE_MAX (8 << 20)

#endif
