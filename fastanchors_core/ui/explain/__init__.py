"""The page that every kind of input shares."""
