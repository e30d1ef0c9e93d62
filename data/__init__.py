"""Files in and out. `open_source` reads any source; the others write and read results."""

from lineforest.core.lazy import lazy_exports

__getattr__ = lazy_exports(
    __name__,
    {
        "Choices": "choices",
        "FileChoice": "choices",
        "load_models": "models",
        "open_source": "opening",
        "read_project": "project",
        "save_models": "models",
        "write_predictions": "export",
    },
)
