from tests.released.plant import released

__all__ = ["released"]
