"""What programs are tuned for. It is passed as an argument, so that a CPU can compile the programs of a GPU."""

import dataclasses
import functools
import pathlib

import jax

# What JAX lets one process have of a card that does not report its memory.
_SMALL_CARD_BYTES = 12 * 2**30
_CPU_INFO = pathlib.Path("/proc/cpuinfo")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Hardware:
    """A kind of device.

    Attributes:
        platform: "cpu", "gpu" or "tpu".
        fast_bfloat16: Whether it has instructions for bfloat16 matrix products. Without them, float32 is faster.
        memory_bytes: What JAX may use of an accelerator's memory.
    """

    platform: str
    fast_bfloat16: bool
    memory_bytes: int = _SMALL_CARD_BYTES

    @property
    def is_cpu(self) -> bool:
        return self.platform == "cpu"

    @property
    def subwords_per_batch(self) -> int:
        """A device's batch size for inference: one that fits a CPU's cache, or that keeps an accelerator busy."""
        return 512 if self.is_cpu else 16384

    @property
    def tile_size(self) -> int:
        """The most points along one side of a tile of a kernel matrix."""
        return 512 if self.is_cpu else 4096

    @property
    def random_bits_at_once(self) -> int:
        """As many random numbers as fit a CPU's cache, or keep an accelerator busy."""
        return 1 << (20 if self.is_cpu else 26)

    @property
    def most_shapes(self) -> int:
        """How many shapes of batch a training run may compile. Padding costs an accelerator little."""
        return 5 if self.is_cpu else 2

    @property
    def unrolling_gain(self) -> float:
        """The share of a training step that goes into the loop over layers: copying, and launching kernels."""
        return 0.06 if self.is_cpu else 0.3

    @property
    def flops_per_compilation(self) -> float:
        """The arithmetic that one more compilation must save a run.

        For a CPU, that is what it could do meanwhile. For an accelerator it is only a second's, though compiling
        takes tens of seconds, since it mostly runs many jobs, which share their programs.
        """
        return 5e11 if self.is_cpu else 5e13


# JAX takes three quarters of a card by default.
H100 = Hardware(platform="gpu", fast_bfloat16=True, memory_bytes=84_942_979_072 * 3 // 4)


def _cpu_has_bfloat16() -> bool:
    """Only x86 processors under Linux are recognised, as only they have been measured."""
    return _CPU_INFO.exists() and not {"avx512_bf16", "amx_bf16"}.isdisjoint(_CPU_INFO.read_text().split())


def describe(device: jax.Device) -> Hardware:
    if device.platform == "cpu":
        return Hardware(platform="cpu", fast_bfloat16=_cpu_has_bfloat16())
    # NVIDIA's cards have bfloat16 from compute capability 8 on. AMD's report a name instead, such as "gfx942".
    major = str(getattr(device, "compute_capability", "")).partition(".")[0]
    # Whole GiB, so that hosts whose drivers reserve slightly different amounts compile the same programs.
    memory = (device.memory_stats() or {}).get("bytes_limit", _SMALL_CARD_BYTES) >> 30 << 30
    return Hardware(platform=device.platform, fast_bfloat16=not major.isdigit() or int(major) >= 8, memory_bytes=memory)


@functools.cache
def local_hardware() -> Hardware:
    """Returns the hardware of this host's default devices."""
    return describe(jax.local_devices()[0])
