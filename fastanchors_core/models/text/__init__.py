"""Text models from the Hugging Face hub or a folder. Only using one imports torch."""
