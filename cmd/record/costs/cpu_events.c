// SPDX-License-Identifier: MIT
/*
 * The kernel opens a native event that the CPU lacks, which then counts nothing or something
 * else. So a family here names only the models whose event lists have its events.
 */
#include "record/costs/cpu_events.h"

#include <fnmatch.h>

#include "base/text.h"
#include "record/costs/pfm.h"

#define COST(name) BIT(TRACEMARK_COST_##name)
#define NATIVE(name, ...) [TRACEMARK_COST_##name] = { __VA_ARGS__ }

/* One of these is set. */
struct native_event {
	const char *pfm; /* libpfm4's name, with its table */
	const char *listed; /* the kernel's name in sysfs */
	u32 raw; /* where neither has a name */
};

struct cpu_family {
	const char *pmu, *model; /* patterns; NULL for any */
	u32 misleading; /* counters whose generic event counts something else */
	u32 flags;
	struct native_event native[TRACEMARK_COST_COUNT];
};

#define ZEN_L2_REQUESTS "amd64_fam19h_zen3::REQUESTS_TO_L2_GROUP1:"
#define ZEN_DISPATCH "amd64_fam17h_zen1::LS_DISPATCH:"

/* Every family that matches a core applies, and for each counter the first with an event wins. */
static const struct cpu_family families[] = {
	/* The generic read miss is L1D.REPLACEMENT, which writes cause too. */
	{ .model = "@(sandy|ivy)bridge",
	  .misleading = COST(D1MR) | COST(D1MW),
	  .native = { NATIVE(D1MR, "snb::L2_RQSTS:ALL_DEMAND_DATA_RD"),
		      NATIVE(D1MW, "snb::L2_RQSTS:RFO_ANY") } },
	{ .model = "@(haswell|broadwell|skylake|icelake)",
	  .misleading = COST(D1MR),
	  .native = { NATIVE(D1MR, "hsw::L2_RQSTS:ALL_DEMAND_DATA_RD"),
		      NATIVE(D1MW, "hsw::L2_RQSTS:ALL_RFO") } },
	{ .pmu = "cpu?(_core)",
	  .model = "@(sapphire_rapids|granite_rapids|alderlake_hybrid|meteorlake_hybrid)",
	  .native = { NATIVE(D1MW, "spr::L2_RQSTS:ALL_RFO") } },

	/* Intel's small cores have no generic L1 data miss. Gracemont has no native one either. */
	{ .model = "goldmont", .native = { NATIVE(D1MR, "glm::MEM_LOAD_UOPS_RETIRED:L1_MISS") } },
	{ .model = "Tremont", .native = { NATIVE(D1MR, "tmt::MEM_LOAD_UOPS_RETIRED:L1_MISS") } },
	/* MEM_LOAD_UOPS_RETIRED.L1_MISS, with the unit mask that is new in Crestmont. */
	{ .model = "crestmont", .native = { NATIVE(D1MR, .raw = 0x40d1) } },
	{ .pmu = "cpu_atom",
	  .model = "meteorlake_hybrid",
	  .native = { NATIVE(D1MR, .raw = 0x40d1) } },

	/* Zen 3 to 5. Zen counts the lines that come from beyond L3 for reads and writes as one. */
	{ .model = "AuthenticAMD-2[56]-*",
	  .native = { NATIVE(LLM, "amd64_fam19h_zen3::DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM:"
				  "EXT_CACHE_LCL:MEM_IO_LCL:EXT_CACHE_RMT:MEM_IO_RMT") } },
	/* Zen 2, from model 48. */
	{ .model = "AuthenticAMD-23-@(4[89]|[5-9]?|[12]?[0-9])",
	  .native = { NATIVE(LLM, "amd64_fam17h_zen2::DATA_CACHE_REFILLS_FROM_SYSTEM:"
				  "LS_MABRESP_LCL_DRAM:LS_MABRESP_RMT_CACHE:"
				  "LS_MABRESP_RMT_DRAM") } },
	/* Zen 1 to 5. */
	{ .model = "AuthenticAMD-2[356]-*",
	  .native = { NATIVE(DR, ZEN_DISPATCH "LD_DISPATCH"),
		      NATIVE(DW, ZEN_DISPATCH "STORE_DISPATCH"),
		      NATIVE(I1MR, ZEN_L2_REQUESTS "CACHEABLE_IC_READ"),
		      NATIVE(D1MR, ZEN_L2_REQUESTS "RD_BLK_L:LS_RD_BLK_C_S"),
		      NATIVE(D1MW, ZEN_L2_REQUESTS "RD_BLK_X") } },
	/* On any Zen the generic reads include writes. From Zen 3 on, its I1mr is undocumented. */
	{ .model = "@(AuthenticAMD|HygonGenuine)-@(2[3-9]|[3-9]?)-*",
	  .misleading = COST(DR) | COST(D1MR) },
	{ .model = "AuthenticAMD-@(2[5-9]|[3-9]?)-*", .misleading = COST(I1MR) },

	/* These cores end at L2: L2D_CACHE_REFILL_RD and _WR. */
	{ .pmu = "armv8_cortex_a@(57|72)",
	  .native = { NATIVE(DLMR, .raw = 0x52), NATIVE(DLMW, .raw = 0x53) } },
	{ .pmu = "armv8_cortex_a@(35|53|57|72|73)",
	  .native = { NATIVE(LLM, .listed = "l2d_cache_refill") } },
	/* L1D_CACHE_RD and _WR, L1D_CACHE_REFILL_RD and _WR. */
	{ .pmu = "armv[89]_@(cortex_@(a55|a57|a72|a76|a77|a78|a510|a710|x1|x2)|neoverse_[nv][12])",
	  .native = { NATIVE(DR, .raw = 0x40), NATIVE(DW, .raw = 0x41), NATIVE(D1MR, .raw = 0x42),
		      NATIVE(D1MW, .raw = 0x43) } },
	/*
	 * Arm's generic reads include writes. Linux 6.1 cannot open any generic event for one kind
	 * of core, so the others have their native names too.
	 */
	{ .pmu = "armv[789]_*",
	  .misleading = COST(DR) | COST(D1MR),
	  .native = { NATIVE(IR, .listed = "inst_retired"), NATIVE(CYCLES, .listed = "cpu_cycles"),
		      NATIVE(BM, .listed = "br_mis_pred"), NATIVE(BRANCHES, .listed = "br_retired"),
		      NATIVE(I1MR, .listed = "l1i_cache_refill"),
		      NATIVE(D1M, .listed = "l1d_cache_refill"),
		      NATIVE(DLMR, .listed = "ll_cache_miss_rd"),
		      NATIVE(CACHE_REFERENCES, .listed = "l1d_cache"),
		      NATIVE(CACHE_MISSES, .listed = "l1d_cache_refill"),
		      NATIVE(DTLB_MISSES, .listed = "l1d_tlb_refill"),
		      NATIVE(ITLB_MISSES, .listed = "l1i_tlb_refill") } },
	/* Most 32-bit drivers give one event for both reads and writes. */
	{ .pmu = "armv7_*", .misleading = COST(DW) | COST(D1MW) | COST(DLMR) | COST(DLMW) },

	/* The driver refuses an event that does not exclude guests. */
	{ .pmu = "apple_*",
	  .flags = PERF_ENCODING_NO_GUEST,
	  .native = { NATIVE(IR, .listed = "instructions"), NATIVE(CYCLES, .listed = "cycles") } },
};

static bool matches(const char *pattern, const char *name)
{
	return !pattern || !fnmatch(pattern, name, FNM_EXTMATCH);
}

static bool is_set(const struct native_event *native)
{
	return native->pfm || native->listed || native->raw;
}

/* All that the table says of a kind of core. */
static struct cpu_family family_of(const struct pmu *pmu)
{
	struct cpu_family sum = { 0 };

	for (const struct cpu_family *family = families; family < families + ARRAY_SIZE(families);
	     family++) {
		if (!matches(family->pmu, pmu->name) || !matches(family->model, pmu->model))
			continue;
		sum.misleading |= family->misleading;
		sum.flags |= family->flags;
		for (int cost = 0; cost < TRACEMARK_COST_COUNT; cost++)
			if (!is_set(&sum.native[cost]))
				sum.native[cost] = family->native[cost];
	}
	return sum;
}

bool cpu_generic_event(const struct pmu *pmu, enum tracemark_cost cost, struct perf_encoding *event)
{
	struct cpu_family family = family_of(pmu);
	/* What a CPU has in place of D1mr is its reads and writes together. */
	bool stands_in = cost == TRACEMARK_COST_D1M && (family.misleading & COST(D1MR));

	if ((family.misleading & BIT(cost)) ||
	    !tracemark_perf_generic(stands_in ? TRACEMARK_COST_D1MR : cost, pmu->core_type, event))
		return false;
	event->flags |= family.flags;
	/* A native D1m is safer: on the Cortex-A15 the generic D1mr really is for reads alone. */
	return !stands_in || !is_set(&family.native[cost]);
}

bool cpu_native_event(const struct pmu *pmu, enum tracemark_cost cost, struct perf_encoding *event)
{
	struct cpu_family family = family_of(pmu);
	const struct native_event *native = &family.native[cost];
	u64 config = native->raw;

	*event = (struct perf_encoding){ .type = pmu->type, .flags = family.flags };
	if (native->pfm)
		return pfm_encode(native->pfm, &event->config, &event->config1);
	if (native->listed && !pmu_listed_event(pmu, native->listed, &config))
		return false;
	event->config = config;
	return is_set(native);
}
