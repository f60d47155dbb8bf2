/* SPDX-License-Identifier: MIT */
/* The two ways to fill a trace.dat from its conversion's capture. */
#ifndef WRITE_DAT_DIALECTS_H
#define WRITE_DAT_DIALECTS_H

#include "write/dat/file.h"

/* Records as they are, and other events as the markers that the library would have written. */
int dat_fill_natively(struct dat_file *file);

/* Every span and GPU job anew, in the forms that gpuvis reads. */
int dat_fill_for_gpuvis(struct dat_file *file);

#endif
