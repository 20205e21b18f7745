"""Many recordings in one `run`: one after another, or spread over Dask."""
