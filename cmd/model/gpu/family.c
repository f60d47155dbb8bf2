// SPDX-License-Identifier: MIT
#include "model/gpu/family.h"

static const struct gpu_traits traits[GPU_FAMILY_COUNT] = {
	[GPU_DMA_FENCE] = { IDENTITY_FENCE, .in_order = true },
	[GPU_SCHEDULER] = { IDENTITY_FENCE, .is_scheduler = true, .in_order = true },
	[GPU_SCHEDULER_BY_ADDRESS] = { IDENTITY_ADDRESS, .is_scheduler = true, .in_order = true },
	[GPU_SCHEDULER_BY_ORDER] = { IDENTITY_PRIVATE, .is_scheduler = true },
	[GPU_AMDGPU] = { IDENTITY_FENCE, .is_scheduled = true, .in_order = true },
	[GPU_I915] = { IDENTITY_FENCE, .in_order = true, .signals_lazily = true,
		       .places_at_run = true, .merges = true },
	[GPU_XE] = { IDENTITY_ADDRESS, .is_scheduled = true, .names_own_rings = true,
		     .in_order = true },
	[GPU_MSM] = { IDENTITY_PRIVATE, .is_scheduled = true },
	[GPU_V3D] = { IDENTITY_PRIVATE, .is_scheduled = true, .in_order = true },
	[GPU_VIRTIO] = { IDENTITY_PRIVATE },
};

static const struct {
	const char *driver;
	u32 families;
} coverage[] = {
	{ "amdgpu", BIT(GPU_AMDGPU) | GPU_ANY_SCHEDULER },
	{ "i915", BIT(GPU_I915) },
	{ "xe", BIT(GPU_XE) | GPU_ANY_SCHEDULER },
	{ "msm", BIT(GPU_MSM) | GPU_ANY_SCHEDULER },
	{ "v3d", BIT(GPU_V3D) | GPU_ANY_SCHEDULER },
	{ "virtio_gpu", BIT(GPU_VIRTIO) },
};

static const char *const helper_drivers[] = {
	/* These only wrap other fences. */
	"drm_sched",
	"amd_sched",
	"dma_fence_array",
	"dma_fence_chain",
	"fence_array",
	"stub",

	/* These wait for a flush of the TLB, or for a process's memory to be evicted. */
	"amdgpu tlb fence",
	"amdgpu_tlb_fence",
	"amdgpu_eviction_fence",
	"amdkfd_fence",
};

const struct gpu_traits *gpu_family_traits(enum gpu_family family)
{
	return &traits[family];
}

/* i915 and xe give the device's PCI address, such as 0000:00:02.0, as the driver's name. */
static bool is_pci_address(struct text driver)
{
	u64 number;

	return text_take_hex(&driver, &number) && text_take_prefix(&driver, ":") &&
	       text_take_hex(&driver, &number) && text_take_prefix(&driver, ":");
}

bool gpu_fences_are_covered(struct text driver, u32 families)
{
	for (size_t i = 0; i < ARRAY_SIZE(coverage); i++) {
		if (text_is(driver, coverage[i].driver))
			return coverage[i].families & families;
	}
	return is_pci_address(driver) &&
	       (families & (BIT(GPU_I915) | BIT(GPU_XE) | GPU_ANY_SCHEDULER));
}

bool gpu_fence_is_helper(struct text driver, struct text timeline)
{
	for (size_t i = 0; i < ARRAY_SIZE(helper_drivers); i++) {
		if (text_is(driver, helper_drivers[i]))
			return true;
	}
	/* The out-fences of a display and of a writeback connector, in any driver's name. */
	return text_take_prefix(&timeline, "CRTC:") || text_take_prefix(&timeline, "CONNECTOR:");
}

bool gpu_ring_name_is_shared(struct text name)
{
	return text_is_one_of(name, "pan_js|panthor-queue|nouveau_sched") ||
	       text_take_suffix(&name, GPU_VIRTUAL_RING);
}
