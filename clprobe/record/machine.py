"""What the operating system says about the machine. None means that it could not be read."""

from clprobe.record.base import Model


class DeviceNode(Model):
    path: str
    error: str | None = None  # errno name of a real open(); None when it opened
    group: str | None = None
    mode: str | None = None
    pci_address: str | None = None


class Gpu(Model):
    """A GPU on the PCI bus, with what its kernel driver or NVML says of it."""

    pci_address: str
    pci_id: str | None = None  # vendor:device:revision, in hexadecimal
    vendor: str | None = None
    name: str | None = None
    kernel_driver: str | None = None
    witness: str | None = None  # who gave the figures below: "NVML" or "kernel"
    compute_units: int | None = None
    memory_bytes: int | None = None
    memory_free_bytes: int | None = None
    partitioned: bool | None = None  # MIG or an AMD compute partition: drivers see a slice
    fp32_lanes: int | None = None
    fp64_lanes: int | None = None
    core_clock_mhz: int | None = None
    memory_clock_mhz: int | None = None
    memory_bus_bits: int | None = None
    pcie_generation: int | None = None
    pcie_lanes: int | None = None


class Machine(Model):
    id: str | None = None  # stable and pseudonymous; None for text from an unknown machine
    os: str | None = None
    kernel: str | None = None
    boot_parameters: str | None = None
    architecture: str | None = None
    cpu: str | None = None
    threads: int | None = None
    usable_threads: int | None = None
    memory_bytes: int | None = None
    memory_available_bytes: int | None = None
    last_level_cache_bytes: int | None = None
    login: str | None = None  # "ssh", "desktop" or "no desktop"
    displays: int | None = None
    python: str | None = None
    linker: str | None = None
    environment: dict[str, str] = {}
    gpus: list[Gpu] = []
    device_nodes: list[DeviceNode] = []
    kernel_modules: dict[str, str | None] = {}  # loaded GPU modules and their versions
    kernel_log: list[str] = []
    unregistered_libraries: list[str] = []
    hidden_from_python: list[str] = []  # system ICD files that this Python's loader does not read
    loader_ignores: list[str] = []  # variables that are set, and that the system's loader lacks
    unreadable: dict[str, str] = {}  # fact -> why it is absent
