// SPDX-License-Identifier: MIT
#include "record/costs/pfm.h"

#include <perfmon/pfmlib_perf_event.h>
#include <stdlib.h>

bool pfm_encode(const char *name, uint64_t *config, uint64_t *config1)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t argument = { .attr = &attr, .size = sizeof(argument) };

	/* libpfm4 4.13 does not recognise Alder Lake or Zen 5, but has the events that we need. */
	setenv("LIBPFM_ENCODE_INACTIVE", "1", true);
	unsetenv("LIBPFM_FORCE_PMU");
	if (pfm_initialize() != PFM_SUCCESS ||
	    pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT, &argument) != PFM_SUCCESS)
		return false;
	*config = attr.config;
	*config1 = attr.config1;
	return true;
}
