"""Pictures, as superpixels that are kept or hidden."""
