"""How a build tells how far it is."""


class Progress:
    """This one tells nobody. `advance` is called from several threads."""

    def begin(self, stage: str, total_bytes: int | None) -> None:
        pass

    def advance(self, rows: int, nbytes: int) -> None:
        pass
