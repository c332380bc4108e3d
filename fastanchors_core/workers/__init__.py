"""Running tasks here, on local cores or on a Dask cluster, and keeping their results."""
