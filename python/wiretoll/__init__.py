"""What network security costs a small device, as pandas data frames.

Each function runs the `wiretoll` program. A keyword is one of its flags: `esp_keys="sa"` is
`--esp-keys sa`, True is a bare flag, and a list repeats it.
"""

from ._fleet import fleet
from ._frames import accuracy, analyze, load, plan, power, run
from ._program import CheckFailed, InputError, LackingError, WiretollError, WiretollWarning

__all__ = [
    "CheckFailed",
    "InputError",
    "LackingError",
    "WiretollError",
    "WiretollWarning",
    "accuracy",
    "analyze",
    "fleet",
    "load",
    "plan",
    "power",
    "run",
]
