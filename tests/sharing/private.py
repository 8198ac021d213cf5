"""A placeholder user, host and identifiers, none of which a report may hold."""

USER, HOST, DOMAIN = "qwzuser", "xkvbox", "lab.example.org"
UUID = "3f2a9c1e-77b0-4d5e-9a41-0c6de2f8b913"
SERIAL = "1652322007781"
ADDRESSES = ["192.0.2.77", "10.20.30.41", "2001:db8::7b", "00:00:5e:00:53:af"]
SECRET = "hunter2secret"
PRIVATE = [USER, HOST, DOMAIN, UUID, SERIAL, SECRET, *ADDRESSES]

# What a talkative driver, or a terminal around a paste, might say.
CHATTER = "\n".join(
    [
        f"{USER}@{HOST}:~$ clinfo",
        *ADDRESSES,
        f"\x1b[1m{USER}\x1b[0m on {HOST}.{DOMAIN}",
        f"cache in /home/{USER}/.cache/GPU-{UUID}",
        f"Serial Number: {SERIAL}",
        "runtime 6.1.0.13 is ready",
    ]
)


def leaks(text):
    return [item for item in PRIVATE if item in text]


def machine(folder):
    """Variables under which every Python process takes itself for that user on that host."""
    home = folder / "volume" / "account"
    home.mkdir(parents=True)
    rename = f"import socket; socket.gethostname = lambda: '{HOST}.{DOMAIN}'"
    (folder / "sitecustomize.py").write_text(rename)
    return {"PYTHONPATH": str(folder), "HOME": str(home), "LOGNAME": USER, "USER": USER}
