"""Generates GPU events as the kernel defines them, as text or as binary records."""
from support.synthetic import TextTrace
from support.synthetic_dat import TraceDat

STRING = "__data_loc char[]"
CODES = {STRING: "I", "void *": "Q", "u64": "Q", "u32": "I", "int": "i", "u16": "H", "u8": "B",
         "bool": "B"}
HARDIRQ = 0x08


def fields(declarations):
    """Turns "u32 a b, str c" into [("u32", "a"), ("u32", "b"), (STRING, "c")]."""
    groups = [group.split() for group in declarations.split(",")]
    return [({"str": STRING, "ptr": "void *"}.get(c_type, c_type), name)
            for c_type, *names in groups for name in names]


FENCE = ("str driver timeline, u32 context seqno",
         "driver={driver} timeline={timeline} context={context} seqno={seqno}")
I915 = "dev={dev}, engine={class}:{instance}, ctx={ctx}, seqno={seqno}"
OLD_I915 = "dev={dev}, ring={ring}, ctx={ctx}, seqno={seqno}, global={global_seqno}"
MSM = "id={id} pid={pid} ring={ringid}"

# Each event's fields and text. "name@era" is another kernel's definition of an event.
DEFINITIONS = {
    "drm_sched_job drm_run_job": (
        "ptr entity fence, str name, u64 id, u32 job_count, int hw_job_count",
        "entity={entity:016x}, id={id}, fence={fence:016x}, ring={name}, job count:0, "
        "hw job count:0"),
    "drm_sched_job@5.10 drm_run_job@5.10": ("ptr entity fence name, u64 id", None),
    "drm_sched_process_job": ("ptr fence", "fence={fence:016x} signaled"),
    "drm_sched_job_queue drm_sched_job_run": (
        "str name, u32 job_count, int hw_job_count, str dev, "
        "u64 fence_context fence_seqno client_id",
        "dev={dev}, fence={fence_context}:{fence_seqno}, ring={name}, job count:0, "
        "hw job count:0, client_id:0"),
    "drm_sched_job_done": ("u64 fence_context fence_seqno",
                           "fence={fence_context}:{fence_seqno} signaled"),
    "dma_fence_init dma_fence_emit dma_fence_signaled dma_fence_wait_start dma_fence_wait_end "
    "fence_init fence_emit fence_signaled": FENCE,
    "amdgpu_cs_ioctl amdgpu_sched_run_job": (
        "u64 sched_job_id, str timeline, u32 context seqno, str ring, u32 num_ibs",
        "sched_job={sched_job_id}, timeline={timeline}, context={context}, seqno={seqno}, "
        "ring_name={timeline}, num_ibs=1"),
    "amdgpu_cs_ioctl@6.17 amdgpu_sched_run_job@6.17": (
        "str timeline, u64 context seqno, str ring, u32 num_ibs",
        "timeline={timeline}, fence={context}:{seqno}, ring_name={timeline}, num_ibs=1"),
    "i915_request_add i915_request_retire i915_request_wait_begin i915_request_wait_end": (
        "u32 dev, u64 ctx, u16 class instance, u32 seqno tail", I915 + ", tail=0"),
    "i915_request_in": ("u32 dev, u64 ctx, u16 class instance, u32 seqno port, int prio",
                        I915 + ", prio=0, port=0"),
    "i915_request_out": ("u32 dev, u64 ctx, u16 class instance, u32 seqno completed",
                         I915 + ", completed?={completed}"),
    "i915_gem_request_add i915_gem_request_in": ("u32 dev ring ctx seqno global_seqno", OLD_I915),
    "i915_gem_request_out": ("u32 dev ring ctx seqno global_seqno", OLD_I915),
    "xe_sched_job_exec xe_sched_job_run": (
        "str dev, u32 seqno lrc_seqno, u8 gt_id, u16 guc_id, ptr fence, u64 batch_addr",
        "dev={dev}, fence={fence:016x}, seqno={seqno}, lrc_seqno={seqno}, gt={gt_id}, "
        "guc_id={guc_id}, batch_addr=0x000000001000, guc_state=0x3, flags=0x0, error=0"),
    "xe_hw_fence_signal": ("str dev, u64 ctx, u32 seqno, ptr fence",
                           "dev={dev}, ctx=0x{ctx:016x}, fence={fence:016x}, seqno={seqno}"),
    "msm_gpu_submit": ("int pid, u32 id ringid nr_cmds nr_bos", MSM + " bos=1 cmds=1"),
    "msm_gpu_submit_flush": ("int pid, u32 id ringid seqno, u64 ticks", MSM + ":{seqno} ticks=0"),
    "msm_gpu_submit_retired": (
        "int pid, u32 id ringid seqno, u64 elapsed clock start_ticks end_ticks",
        MSM + ":{seqno} elapsed={elapsed} ns mhz=600 start=0 end=0"),
    "v3d_submit_cl": ("u32 dev, bool is_render, u64 seqno, u32 ctnqba ctnqea",
                      "dev={dev}, {list_name}, seqno={seqno}, 0x00001000..0x00002000"),
    "v3d_submit_tfu v3d_submit_csd v3d_bcl_irq v3d_rcl_irq v3d_tfu_irq v3d_csd_irq": (
        "u32 dev, u64 seqno", "dev={dev}, seqno={seqno}"),
    "virtio_gpu_cmd_queue virtio_gpu_cmd_response": (
        "int dev, u32 vq, ptr name, u32 type flags, u64 fence_id, u32 ctx_id",
        "vdev={dev} vq=0 name=control type=0x207 flags=0x{flags:x} fence_id={fence_id} ctx_id=1"),
    "drm_vblank_event": ("int crtc, u32 seq, u64 time, bool high_prec",
                         "crtc={crtc}, seq={seq}, time=0, high-prec=true"),
}
EVENTS = {name: (fields(declarations), text)
          for names, (declarations, text) in DEFINITIONS.items() for name in names.split()}
# By the start of an event's name; the first that fits.
SYSTEMS = {"drm_vblank": "drm", "drm_": "gpu_scheduler", "dma_fence": "dma_fence", "fence": "fence",
           "amdgpu": "amdgpu", "i915": "i915", "xe": "xe", "msm": "drm_msm_gpu", "v3d": "v3d",
           "virtio": "virtio_gpu"}


def system_of(event):
    return next(system for start, system in SYSTEMS.items() if event.startswith(start))


def with_defaults(event, values):
    return {**{name: "" if c_type == STRING else 0 for c_type, name in EVENTS[event][0]}, **values}


class GpuText(TextTrace):
    def gpu(self, ns, tid, event, irq=False, **values):
        text = EVENTS[event][1].format(**with_defaults(event, values))
        self.event(ns, tid, event.split("@")[0], text, irq=irq)


class GpuDat(TraceDat):
    """Like GpuText, it takes events in any order."""

    def __init__(self, threads):
        super().__init__(threads)
        self.records = []

    def add(self, time, data, **place):
        self.records.append((time, data))

    def gpu(self, ns, tid, event, irq=False, **values):
        number, declared = 1000 + list(EVENTS).index(event), EVENTS[event][0]
        self.define(number, system_of(event), event.split("@")[0],
                    [(f"{c_type} {name}", CODES[c_type]) for c_type, name in declared], '""')
        values, strings = with_defaults(event, values), b""
        strings_at = len(self.record(number, tid, *[0] * len(declared)))
        for name in (name for c_type, name in declared if c_type == STRING):
            string = values[name].encode() + b"\0"
            values[name] = len(string) << 16 | strings_at + len(strings)
            strings += string
        data = bytearray(self.record(number, tid, *(values[name] for _, name in declared)))
        data[2] = HARDIRQ * irq
        self.add(ns, bytes(data) + strings + bytes(-len(strings) % 4))

    def save(self, path):
        for time, data in sorted(self.records, key=lambda record: record[0]):
            super().add(time, data)
        return super().save(path)
