// SPDX-License-Identifier: MIT
/* libpfm4 is not linked: relocating its tables would slow the start of every command. */
#include "record/costs/pfm.h"

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdlib.h>

static typeof(pfm_get_os_event_encoding) *get_encoding;

bool pfm_load(void)
{
	void *library = dlopen(PFM_LIBRARY, RTLD_LAZY);
	typeof(pfm_initialize) *initialize;

	if (!library)
		return false;
	initialize = dlsym(library, "pfm_initialize");
	get_encoding = dlsym(library, "pfm_get_os_event_encoding");
	if (!initialize || !get_encoding)
		return false;
	/* libpfm4 4.13 does not recognise Alder Lake or Zen 5, but has the events that we need. */
	setenv("LIBPFM_ENCODE_INACTIVE", "1", true);
	unsetenv("LIBPFM_FORCE_PMU");
	initialize(); /* if this fails, so does each encoding */
	return true;
}

bool pfm_encode(const char *name, uint64_t *config, uint64_t *config1)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t argument = { .attr = &attr, .size = sizeof(argument) };

	if (get_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT, &argument) != PFM_SUCCESS)
		return false;
	*config = attr.config;
	*config1 = attr.config1;
	return true;
}
