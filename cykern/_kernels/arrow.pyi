class Column:
    length: int
    format: str
    type_name: str
    kind: type | None
    def __init__(self, source: object) -> None: ...
    def close(self) -> None: ...
