"""Texts: words with their spans, masking, and HT between words."""
