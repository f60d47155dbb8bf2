// SPDX-License-Identifier: MIT
#include "model/gpu/family.h"

#define ANY_SCHEDULER \
	(BIT(GPU_SCHEDULER) | BIT(GPU_SCHEDULER_BY_ADDRESS) | BIT(GPU_SCHEDULER_BY_ORDER))
#define ALWAYS BIT(GPU_DMA_FENCE)

static const struct gpu_traits traits[GPU_FAMILY_COUNT] = {
	[GPU_DMA_FENCE] = { IDENTITY_FENCE, .in_order = true },
	[GPU_SCHEDULER] = { IDENTITY_FENCE, .is_scheduler = true, .in_order = true },
	[GPU_SCHEDULER_BY_ADDRESS] = { IDENTITY_ADDRESS, .is_scheduler = true, .in_order = true },
	[GPU_SCHEDULER_BY_ORDER] = { IDENTITY_PRIVATE, .is_scheduler = true },
	[GPU_AMDGPU] = { IDENTITY_FENCE, .is_scheduled = true, .in_order = true },
	[GPU_I915] = { IDENTITY_FENCE, .in_order = true, .merges = true },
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
	/* These only wrap other fences. */
	{ "drm_sched", ALWAYS },
	{ "amd_sched", ALWAYS },
	{ "dma_fence_array", ALWAYS },
	{ "dma_fence_chain", ALWAYS },
	{ "fence_array", ALWAYS },
	{ "stub", ALWAYS },

	{ "amdgpu", BIT(GPU_AMDGPU) | ANY_SCHEDULER },
	{ "i915", BIT(GPU_I915) },
	{ "xe", BIT(GPU_XE) | ANY_SCHEDULER },
	{ "msm", BIT(GPU_MSM) | ANY_SCHEDULER },
	{ "v3d", BIT(GPU_V3D) | ANY_SCHEDULER },
	{ "virtio_gpu", BIT(GPU_VIRTIO) },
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
			return coverage[i].families & (families | ALWAYS);
	}
	return is_pci_address(driver) && (families & (BIT(GPU_I915) | BIT(GPU_XE) | ANY_SCHEDULER));
}
