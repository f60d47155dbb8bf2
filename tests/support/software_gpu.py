"""Mesa's software drivers, which stand in for a GPU."""
import platform
from pathlib import Path

from support.harness import need
from support.programs import EXAMPLES, compile_program

LAVAPIPE = Path(f"/usr/share/vulkan/icd.d/lvp_icd.{platform.machine()}.json")
SOFTWARE = {"VK_ICD_FILENAMES": str(LAVAPIPE), "LIBGL_ALWAYS_SOFTWARE": "1",
            "MESA_SHADER_CACHE_DISABLE": "true",
            "ASAN_OPTIONS": "detect_leaks=0"}  # Mesa keeps memory until the process ends


def vulkan_example(folder):
    need(LAVAPIPE.exists() and Path("/usr/include/vulkan").exists(), "lavapipe is not installed")
    return compile_program(EXAMPLES / "vulkan.c", folder, "-lvulkan")
