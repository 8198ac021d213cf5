import subprocess
from pathlib import Path


def build_layer(folder):
    """Compile the fault layer; return the variable that loads it. Its source lists the others."""
    library = folder / "fault_layer.so"
    source = Path(__file__).with_name("fault_layer.c")
    flags = ["-std=gnu11", "-O1", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, source, "-o", library, "-lrt"], check=True)
    return {"OPENCL_LAYERS": str(library)}
