registry = {}


class Exporter:
    async def update(
        self,
    ):
        """A text that
is indented less."""
        if registry:
# a comment
            registry[1] = 2

    cache = []
