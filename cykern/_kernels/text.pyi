from .._interop import Array
from .arrow import Column

LESS: int
EQUAL: int
GREATER: int
MISSING: int
TEXT_WITH_BYTES: int
NOT_A_STRING: int

class Operand:
    def __init__(
        self, array: Array, mask: Array | None, strings: Column | str | bytes | None = None, utf8: bool = False
    ) -> None: ...

def direct(a: object, b: object, wanted: int) -> Array | None: ...
def compare(
    a: Operand, b: Operand, wanted: int, markers: tuple[object, ...], out: Array | None
) -> tuple[Array, int]: ...
