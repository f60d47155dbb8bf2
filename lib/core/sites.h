/* SPDX-License-Identifier: MIT */
/* The sites that this process has described to the recording, so that each is described once. */
#ifndef TRACEMARK_LIB_CORE_SITES_H
#define TRACEMARK_LIB_CORE_SITES_H

#include "lib/core/internal.h"

#pragma GCC visibility push(hidden)

#define SITE_SLOTS 32768

/*
 * A constant of the executable is keyed by its address. Any other site may give
 * way to a different one, on a stack or through dlclose(), and is keyed by an
 * odd hash of what it says.
 */
struct known_site {
	uint64_t key; /* 0 in a free slot; once set, the slot does not change */
	uint32_t id;
	union {
		/* For the segment: of its name as a format. */
		uint32_t signature;
		/* For trace_marker: of its name, or 0 if that needs care. */
		uint32_t verbatim_length;
	};
};

/* See wiped.h. */
struct site_table {
	PAGE_PADDING(before);
	struct known_site slots[SITE_SLOTS];
	bool any_known;
	PAGE_PADDING(after);
};

extern struct site_table tracemark_sites;

/* Neighbouring sites get neighbouring slots. */
static inline size_t site_home(uint64_t key)
{
	return key / sizeof(struct tracemark_site) % SITE_SLOTS;
}

/* Finds most sites of the executable, and no others. */
static inline const struct known_site *site_find_quickly(const struct tracemark_site *site)
{
	const struct known_site *slot = &tracemark_sites.slots[site_home((uintptr_t)site)];

	return load_acquire(&slot->key) == (uintptr_t)site ? slot : NULL;
}

/* Fills in *known. Its id is 0 for a new site; false if there is no room for that. */
bool tracemark_site_find(const struct tracemark_site *site, struct known_site *known);
void tracemark_site_remember(const struct known_site *known);

void tracemark_sites_init(void);
void tracemark_sites_forget(void);

/* From now on no new site can be found quickly. */
void tracemark_sites_slow_down(void);

#pragma GCC visibility pop

#endif
