import subprocess
from pathlib import Path


def build_twin(library, folder):
    """The same driver under another path, so that FAULT_DRIVER can pick one side.

    A link would be resolved; an empty library that depends on the driver passes its symbols on.
    """
    twin = folder / "twin-driver.so"
    linking = ["-Wl,--no-as-needed", library, f"-Wl,-rpath,{Path(library).parent}"]
    subprocess.run(["cc", "-shared", "-o", twin, *linking], check=True)
    return twin
