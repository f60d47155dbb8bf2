/* SPDX-License-Identifier: MIT */
/* A hash table that only grows, which threads and signal handlers share without a lock. */
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "lib/core/sites.h"

#define SLOTS_TRIED_MAX 64
#define KEY_BEING_WRITTEN 2 /* neither an address nor odd */
#define HASH_MULTIPLIER 0x9e3779b97f4a7c15u
#define CONSTANT_RANGES_MAX 8

struct site_table tracemark_sites;

/* The parts of the executable that cannot be written. */
static struct {
	uintptr_t start, size;
} constant_ranges[CONSTANT_RANGES_MAX];

/* dl_iterate_phdr() would do, but it takes a lock. */
void tracemark_sites_init(void)
{
	const ElfW(Phdr) *segments = (const ElfW(Phdr) *)getauxval(AT_PHDR);
	size_t count = segments ? getauxval(AT_PHNUM) : 0, ranges = 0;
	uintptr_t bias = 0;

	for (size_t i = 0; i < count; i++)
		if (segments[i].p_type == PT_PHDR)
			bias = (uintptr_t)segments - segments[i].p_vaddr;
	for (size_t i = 0; i < count && ranges < CONSTANT_RANGES_MAX; i++) {
		if (segments[i].p_type == PT_GNU_RELRO ||
		    (segments[i].p_type == PT_LOAD && !(segments[i].p_flags & PF_W))) {
			constant_ranges[ranges].start = bias + segments[i].p_vaddr;
			constant_ranges[ranges++].size = segments[i].p_memsz;
		}
	}
}

void tracemark_sites_slow_down(void)
{
	constant_ranges[0].size = 0;
}

static bool is_constant(const void *address)
{
	for (size_t i = 0; i < CONSTANT_RANGES_MAX && constant_ranges[i].size; i++)
		if ((uintptr_t)address - constant_ranges[i].start < constant_ranges[i].size)
			return true;
	return false;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * HASH_MULTIPLIER;
	return hash ^ hash >> 32;
}

static uint64_t key_of(const struct tracemark_site *site)
{
	const char *name = site->name ? site->name : "";
	uint64_t hash, word;
	size_t left;

	if (is_constant(site))
		return (uintptr_t)site;
	left = strnlen(name, TRACEMARK_TEXT_MAX);
	hash = mix(mix((uintptr_t)site->file, site->line | (uint64_t)left << 32),
		   (uintptr_t)site->function);
	for (; left >= sizeof(word); left -= sizeof(word), name += sizeof(word)) {
		memcpy(&word, name, sizeof(word));
		hash = mix(hash, word);
	}
	for (word = 0; left; left--)
		word = word << 8 | (unsigned char)*name++;
	return mix(hash, word) | 1;
}

/* Addresses fill long runs of slots, so a collision jumps far. */
static struct known_site *nth_slot(uint64_t key, size_t n)
{
	size_t stride = (size_t)(key * HASH_MULTIPLIER >> 32) | 1;

	return &tracemark_sites.slots[(site_home(key) + n * stride) % SITE_SLOTS];
}

bool tracemark_site_find(const struct tracemark_site *site, struct known_site *known)
{
	*known = (struct known_site){ .key = key_of(site) };
	for (size_t n = 0; n < SLOTS_TRIED_MAX; n++) {
		const struct known_site *slot = nth_slot(known->key, n);
		uint64_t key = load_acquire(&slot->key);

		if (key == known->key) {
			known->id = slot->id;
			known->signature = slot->signature;
		}
		if (key == known->key || !key)
			return true;
	}
	return false;
}

/* Threads that meet a new site together may each describe it, which does no harm. */
void tracemark_site_remember(const struct known_site *known)
{
	store_relaxed(&tracemark_sites.any_known, true);
	for (size_t n = 0; n < SLOTS_TRIED_MAX; n++) {
		struct known_site *slot = nth_slot(known->key, n);
		uint64_t key = 0;

		if (compare_swap(&slot->key, &key, KEY_BEING_WRITTEN)) {
			slot->id = known->id;
			slot->signature = known->signature;
			store_release(&slot->key, known->key);
			return;
		}
		if (key == known->key)
			return;
	}
}

/* In the child of a fork, where an old kernel has not wiped them. */
void tracemark_sites_forget(void)
{
	if (tracemark_sites.any_known)
		memset(&tracemark_sites, 0, sizeof(tracemark_sites));
}
